package sandbox

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"paddock/internal/fspath"
)

// guard takes access away from whatever path leads to, if the run would see that and the user did not name it.
// Following a hostile link is safe here: the worst it can do is to tighten something else.
func (p *planner) guard(kind Kind, path string) {
	target, err := p.resolver.Resolve(path)
	if err != nil {
		return
	}
	at := p.At(target.Path)
	switch {
	case !at.ShowsHost():
	case at.Path == target.Path && at.named:
		at.overrides = true
		p.add(at)
	case target.Path == p.Policy.Project || fspath.Within(p.Policy.Workdir, target.Path) && kind == Hidden:
	case kind == Hidden:
		p.add(hiddenMount(target, "core"))
	case at.Kind == Writable:
		p.add(readOnlyGuard(target, "core"))
	}
}

func (p *planner) guardSecrets() error {
	for _, secret := range p.Policy.Secrets {
		if p.At(secret).ShowsHost() { // the list also has where each link leads
			p.guard(Hidden, secret)
		}
	}
	return nil
}

// guardPaddock keeps paddock's own files, and the programs that it runs outside, from a run that was granted a parent.
func (p *planner) guardPaddock() error {
	for _, own := range p.Policy.Dirs.Own() {
		target, err := p.resolver.Resolve(own)
		if at := p.At(target.Path); errors.Is(err, fs.ErrNotExist) && at.ShowsHost() && at.Kind == Writable {
			p.missing = append(p.missing, target.Path)
			p.add(Mount{Kind: Hidden, Path: target.Path, Layer: "core", dir: true, guard: true})
		}
		p.guard(Hidden, own)
	}
	// A dotfile manager links these to a repository, which may be this very project.
	entries, _ := os.ReadDir(p.Policy.Dirs.Config)
	for _, entry := range entries {
		if entry.Type() == fs.ModeSymlink {
			p.guard(ReadOnly, filepath.Join(p.Policy.Dirs.Config, entry.Name()))
		}
	}
	p.guard(ReadOnly, p.mounts[SelfPath].Source)
	p.guard(ReadOnly, p.bwrap.Path)
	return nil
}
