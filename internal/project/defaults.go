package project

import (
	"path"
	"slices"
	"strings"
)

// Defaults says what paddock protects in a project that has no configuration. The lists come from the [project]
// tables of the built-in profiles. A pattern has slashes and the wildcards of path.Match, and applies in each of the
// project's own directories.
type Defaults struct {
	Source   []string // read-only in each package
	ReadOnly []string
	Hidden   []string
	Readable []string // secrets that the run may read, but not change
	Visible  []string // exceptions to Hidden and Readable
	// Tokens are settings files that may hold a token, and are then shown without it. GitTokens are git's.
	Tokens, GitTokens []string
	// AsCommitted shows a hidden file that git tracks with the content of its commit.
	AsCommitted bool

	RunLater   []string // a new or changed one is reported after the run
	Quarantine []string // a new one is renamed after the run
	Rewritable []string // those of RunLater that the command is meant to write
	// Tools names the tool that acts on each of those patterns.
	Tools map[string]string
	// Triggers has, for the name of a settings file, the texts without which it cannot make its tool run a program.
	Triggers map[string][]string

	Manifests    []string // a directory that holds one of these files is a package
	Dependencies []string // directories that are not the project's own, and are not searched
	// Outputs are directories that builds delete and fill again. A mount in one would make that deletion fail, so
	// nothing in them is made read-only. Their secrets are still hidden, and they are still swept.
	Outputs []string
}

// Lift stops protecting what a pattern names. The sweep still reports it.
func (d *Defaults) Lift(pattern string) {
	for _, list := range []*[]string{&d.Source, &d.ReadOnly, &d.Hidden} {
		*list = slices.DeleteFunc(slices.Clone(*list), func(other string) bool { return other == pattern })
	}
}

// OpensGit reports whether a profile has lifted .git, so that the command can commit.
func (d Defaults) OpensGit() bool { return !slices.Contains(d.ReadOnly, ".git") }

// Hides reports whether a file of that name is hidden.
func (d Defaults) Hides(name string) bool {
	return endsWithAny(name, d.Hidden) && !endsWithAny(name, d.Visible)
}

// ShowsReadOnly reports whether a file of that name is a secret that the run may read.
func (d Defaults) ShowsReadOnly(name string) bool {
	return endsWithAny(name, d.Readable) && !endsWithAny(name, d.Visible)
}

// Protects reports whether a default would apply to a path, if the path existed in a package.
func (d Defaults) Protects(file string) bool {
	return d.Hides(file) || endsWithAny(file, slices.Concat(d.Source, d.ReadOnly, d.RunLater))
}

// RunsLater reports whether the sweep looks at a path.
func (d Defaults) RunsLater(file string) bool {
	return endsWithAny(file, d.RunLater) || endsWithAny(file, d.Quarantine)
}

// IsGenerated reports whether a directory holds dependencies or the output of a build.
func (d Defaults) IsGenerated(dir string) bool {
	return endsWithAny(dir, d.Dependencies) || endsWithAny(dir, d.Outputs)
}

// endsWithAny reports whether the last components of a path match one of the patterns.
func endsWithAny(file string, patterns []string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		start := len(file)
		for range strings.Count(pattern, "/") + 1 {
			start = strings.LastIndexByte(file[:max(start, 0)], '/')
		}
		return matches(pattern, file[start+1:])
	})
}

// matches is path.Match. It compares the literal start and end of the pattern first, because the search of a large
// project calls it for every name, and nearly all of them differ there.
func matches(pattern, name string) bool {
	isLiteral := func(c byte) bool { return c != '*' && c != '?' && c != '[' && c != ']' && c != '\\' }
	for i := 0; i < len(pattern) && isLiteral(pattern[i]); i++ {
		if i == len(name) || pattern[i] != name[i] {
			return false
		}
	}
	if last := len(pattern) - 1; last >= 0 && name != "" && isLiteral(pattern[last]) && pattern[last] != name[len(name)-1] {
		return false
	}
	matched, _ := path.Match(pattern, name)
	return matched
}

// nameFilter tells quickly whether a name can be the first component of one of many patterns.
type nameFilter struct {
	literal   map[string]bool
	wildcards []string
}

func newNameFilter(patterns []string) nameFilter {
	filter := nameFilter{literal: map[string]bool{}}
	for _, pattern := range patterns {
		if first, _, _ := strings.Cut(pattern, "/"); strings.ContainsAny(first, `*?[\`) {
			filter.wildcards = append(filter.wildcards, first)
		} else {
			filter.literal[first] = true
		}
	}
	return filter
}

func (f nameFilter) mayMatch(name string) bool {
	return f.literal[name] || slices.ContainsFunc(f.wildcards, func(pattern string) bool { return matches(pattern, name) })
}
