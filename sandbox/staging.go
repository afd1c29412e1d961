package sandbox

import (
	"fmt"
	"slices"

	"paddock/internal/fspath"
	"paddock/internal/project"
	"paddock/internal/ui"
	"paddock/profiles"
)

// stageProject replaces each writable mount of the project with an overlay, for --review.
func (p *planner) stageProject() error {
	root := p.Policy.Project
	own := slices.IndexFunc(p.Baselines, func(b project.Baseline) bool { return b.Root == root })
	if own < 0 {
		return ui.Hint(fmt.Errorf("--review needs a project, and %s is not one", p.Policy.Workdir), "change into one")
	}
	// The run cannot change the project, so the review takes the place of its sweep.
	p.StagedLater = p.Baselines[own].Later()
	p.Baselines = slices.Delete(p.Baselines, own, own+1)

	if at := p.At(root); at.Kind == Writable && at.ShowsRealFiles() && at.Path != root {
		p.add(Mount{Kind: Writable, Path: root, Source: root, Origin: profiles.Core, dir: true})
	}
	for _, m := range p.mounts.ordered() {
		switch {
		case m.Kind != Writable || !m.ShowsRealFiles():
		case !fspath.Within(m.Path, root):
			p.notice("--review stages only the project: other writes under %s take effect at once", m.Path)
		case p.mounts.above(m.Path).Kind == Staged:
			delete(p.mounts, m.Path)
		case !m.dir:
			m.Source, _ = p.options.StageIn(m.Path)
			p.add(m)
		default:
			m.Kind = Staged
			m.upper, m.work = p.options.StageIn(m.Path)
			p.add(m)
		}
	}
	return nil
}
