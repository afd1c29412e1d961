package sandbox

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"paddock/internal/fspath"
	"paddock/profiles"
)

// guard hides what path leads to, or makes it read-only, if the run would see it and the user did not name it. It
// returns the mount that it added, if any. Following a hostile symlink is safe here: the worst that it can do is to
// tighten something else.
func (p *planner) guard(kind Kind, path string) (added Mount) {
	target, err := p.resolver.Resolve(path)
	if err != nil {
		return added
	}
	at := p.At(target.Path)
	switch {
	case !at.ShowsRealFiles():
	case at.Path == target.Path && at.named:
		at.overrides = true
		p.add(at)
	case target.Path == p.Policy.Project || fspath.Within(p.Policy.Workdir, target.Path) && kind == Hidden:
	case p.checkRootCanReach(filepath.Dir(target.Path)) != nil: // neither can the command, and bwrap could not mount there
	case kind == Hidden:
		added = hiddenMount(target, profiles.Core)
	case at.Kind == Writable:
		added = readOnlyGuard(target, profiles.Core)
	}
	if added.Kind != "" {
		p.add(added)
	}
	return added
}

// guardByDefault is guard for a file that one of the project's defaults matches.
func (p *planner) guardByDefault(kind Kind, path string) (added Mount) {
	if added = p.guard(kind, path); added.Kind != "" {
		added.ProjectDefault = true
		p.add(added)
	}
	return added
}

func hiddenMount(target fspath.Resolved, origin profiles.Origin) Mount {
	return Mount{Kind: Hidden, Path: target.Path, Origin: origin, dir: target.Info.IsDir(), guard: true}
}

func readOnlyGuard(target fspath.Resolved, origin profiles.Origin) Mount {
	return Mount{Kind: ReadOnly, Path: target.Path, Source: target.Path, Origin: origin, dir: target.Info.IsDir(), guard: true}
}

// guardSecrets hides keys and tokens, such as ~/.ssh, from a run that was granted a directory above them.
func (p *planner) guardSecrets() error {
	for _, secret := range p.Policy.Secrets {
		if p.At(secret).ShowsRealFiles() { // the list also has the target of each symlink
			p.guard(Hidden, secret)
		}
	}
	return nil
}

// guardPaddock protects paddock's own files, and the programs that it runs outside the sandbox, from a run that was
// granted a directory above them.
func (p *planner) guardPaddock() error {
	for _, own := range p.Policy.Dirs.Own() {
		// A directory that does not exist yet cannot be covered. This run could then create it, or could read it
		// once another run has. So Start creates it first.
		target, err := p.resolver.Resolve(own)
		if errors.Is(err, fs.ErrNotExist) && p.At(target.Path).ShowsRealFiles() && canWrite(target.Path) && p.checkRootCanReach(target.Path) == nil {
			p.missing = append(p.missing, target.Path)
			p.add(Mount{Kind: Hidden, Path: target.Path, Origin: profiles.Core, dir: true, guard: true})
		}
		p.guard(Hidden, own)
	}
	// A dotfile manager makes these files symlinks into a repository, which may be this very project.
	entries, _ := os.ReadDir(p.Policy.Dirs.Config)
	for _, entry := range entries {
		if entry.Type() == fs.ModeSymlink {
			p.guard(ReadOnly, filepath.Join(p.Policy.Dirs.Config, entry.Name()))
		}
	}
	p.guard(ReadOnly, p.mounts[SelfPath].Source)
	if bwrap, found := p.Policy.Search().Find("bwrap"); found {
		p.guard(ReadOnly, bwrap)
	}
	return nil
}
