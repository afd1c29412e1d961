package project

// Root returns the directory that the baseline is of.
func (b *Baseline) Root() string { return b.root }

// Later returns what runs later in that directory, by pattern and by path.
func (b *Baseline) Later() Later { return b.later }
