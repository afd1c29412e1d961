package sandbox

import (
	"path/filepath"
	"slices"
	"strings"

	"paddock/internal/fspath"
)

// splitAgentSymlinks serves a user whose ~/.claude, or ~/.config, is a symlink into their dotfiles. In the private home
// that has to be a directory, because it holds the agent's settings and login. So it gets a symlink for each granted entry.
func (p *planner) splitAgentSymlinks() error {
	for _, part := range slices.Concat(p.Policy.Agent.Settings, p.Policy.Agent.Logins) {
		relative, _ := filepath.Rel(p.Policy.Dirs.Home, filepath.Dir(part.File))
		dir := p.home
		for name := range strings.SplitSeq(relative, "/") {
			if dir = filepath.Join(dir, name); p.mounts[dir].Kind == Symlink && p.isPrivateHome(p.mounts.above(dir)) {
				p.splitSymlink(p.mounts[dir])
			}
		}
	}
	return nil
}

func (p *planner) splitSymlink(link Mount) {
	delete(p.mounts, link.Path)
	real := fspath.Real(link.Path)
	linkEntry := func(dir, path string) {
		if rest, within := strings.CutPrefix(path, dir+"/"); within && exists(path) {
			name, _, _ := strings.Cut(rest, "/")
			p.addSymlinks([]fspath.Symlink{{Path: filepath.Join(link.Path, name), Target: filepath.Join(real, name)}}, link.Origin)
		}
	}
	for _, m := range p.mounts.ordered() {
		if !m.ProjectDefault {
			linkEntry(real, m.Path)
		}
	}
	for _, rule := range p.Policy.Paths { // a granted path has no mount of its own if the dotfiles are the project
		linkEntry(link.Path, rule.Path)
	}
}
