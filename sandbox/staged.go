package sandbox

import (
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sys/unix"

	"paddock/internal/fspath"
	"paddock/internal/project"
	"paddock/internal/ui"
)

// Stage changes the plan so that no write reaches the project. layer is asked where to keep the writes to each
// directory that needs an overlay, outer ones first. The directories that it names must exist when the run starts.
// For a writable file in a read-only directory, upper must be a copy of the file.
//
// The project is then not swept after the run, which could only unlock its directories. What the sweep would have
// looked for is returned.
func (p *Plan) Stage(layer func(dir string) (upper, work string)) (project.Later, error) {
	own := slices.IndexFunc(p.baselines, func(b *project.Baseline) bool { return b.Root() == p.Policy.Project })
	if own < 0 {
		return project.Later{}, ui.Hint(fmt.Errorf("--review needs a project, and %s is not one", p.Policy.Workdir), "change into one")
	}
	if err := p.checkOverlays(); err != nil {
		return project.Later{}, err
	}
	later := p.baselines[own].Later()
	p.baselines = slices.Delete(p.baselines, own, own+1)
	p.stageMounts(layer)
	return later, nil
}

func (p *Plan) stageMounts(layer func(dir string) (upper, work string)) {
	root := p.Policy.Project
	if at := p.At(root); at.Kind == Writable && at.ShowsHost() && at.Path != root {
		p.mounts[root] = Mount{Kind: Writable, Path: root, Source: root, Layer: "core", dir: true}
	}
	for _, m := range p.mounts.ordered() {
		switch {
		case m.Kind != Writable || !m.ShowsHost():
		case !fspath.Within(m.Path, root):
			p.Notices = append(p.Notices, fmt.Sprintf("--review stages only the project: other writes under %s take effect at once", m.Path))
		case p.mounts.above(m.Path).Kind == Staged:
			delete(p.mounts, m.Path)
		case !m.dir:
			m.Source, _ = layer(m.Path)
			p.mounts[m.Path] = m
		default:
			m.Kind = Staged
			m.upper, m.work = layer(m.Path)
			p.mounts[m.Path] = m
		}
	}
	p.Mounts = p.mounts.ordered()
}

func (p *Plan) checkOverlays() error {
	if !p.bwrap.Overlay {
		return ui.Hint(fmt.Errorf("--review needs overlays, which bubblewrap %s lacks", p.bwrap.Version),
			"install bubblewrap 0.11 or later, or leave out --review")
	}
	var system unix.Utsname
	if err := unix.Uname(&system); err != nil {
		return err
	}
	var major, minor int
	_, _ = fmt.Sscanf(unix.ByteSliceToString(system.Release[:]), "%d.%d", &major, &minor)
	if major < 5 || major == 5 && minor < 11 {
		return ui.Hint(errors.New("--review needs overlays, which this kernel keeps from ordinary users"),
			"use Linux 5.11 or later (this is %d.%d), or leave out --review", major, minor)
	}
	return nil
}
