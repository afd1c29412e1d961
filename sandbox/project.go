package sandbox

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"

	"paddock/internal/fspath"
	"paddock/internal/project"
	"paddock/internal/ui"
	"paddock/profiles"
)

// guardProject applies the project's defaults. A granted repository gets them too, also in a run with no project,
// except for its source, which is what the grant is for.
func (p *planner) guardProject() error {
	root, defaults := p.Policy.Project, p.Policy.Defaults
	for _, m := range p.mounts.ordered() {
		if m.Kind != Writable || !m.named || !m.dir || fspath.Within(m.Path, root) {
			continue
		}
		if _, err := os.Lstat(m.Path + "/.git"); err == nil {
			if err := p.guardTree(m.Path, []string{"."}, defaults.RunLater); err != nil {
				return err
			}
		}
	}
	if root == "" {
		return nil
	}
	if err := p.checkOwner(root); err != nil {
		return err
	}
	workdir, err := filepath.Rel(root, p.Policy.Workdir)
	if err != nil {
		return err
	}
	return p.guardTree(root, append([]string{workdir}, p.Policy.Guarded...), slices.Concat(defaults.ReadOnly, defaults.RunLater))
}

// checkOwner speaks up for root, who inside has no power over other users' files.
func (p *planner) checkOwner(root string) error {
	const othersWrite = 0o002
	if err := p.checkReach(root); err != nil {
		return ui.Hint(err, "run paddock as that user")
	}
	if p.closedToRoot(root, othersWrite) {
		p.Notices = append(p.Notices, fmt.Sprintf("%s is another user's, and root in a sandbox cannot write there; "+
			"run paddock as the owner, or give the directory to root: chown -R root %s", root, ui.Quote(root)))
	}
	return nil
}

// checkReach fails if root, without its capabilities, cannot get to path.
func (p *planner) checkReach(path string) error {
	const othersEnter = 0o001
	for ; path != "/"; path = filepath.Dir(path) {
		if p.closedToRoot(path, othersEnter) {
			return fmt.Errorf("%s is another user's, and root in a sandbox cannot enter it", path)
		}
	}
	return nil
}

func (p *planner) closedToRoot(path string, othersMay os.FileMode) bool {
	if os.Getuid() != 0 {
		return false
	}
	found, err := p.resolver.Resolve(path)
	return err == nil && fspath.Owner(found.Info) != 0 && found.Info.Mode()&othersMay == 0
}

// guardTree protects the guarded directories of one tree, and notes its run-later files for the sweep after the run.
func (p *planner) guardTree(root string, alwaysGuarded, readOnly []string) error {
	defaults := p.Policy.Defaults
	tree, err := project.Open(root)
	if err != nil {
		return fmt.Errorf("cannot read the project: %w", err)
	}
	defer tree.Close()
	if git, found := tree.OutsideGit(); found {
		p.showOutsideGit(git)
	}
	later := project.Later{Reported: defaults.RunLater, Quarantined: defaults.Quarantine}
	guarded := tree.Guarded(alwaysGuarded...)
	for _, dir := range guarded {
		if err := tree.Readable(dir); err != nil {
			return err
		}
		for _, name := range tree.Match(dir, readOnly) {
			if name := filepath.Join(root, name); defaults.OpenGit && filepath.Base(name) == ".git" {
				p.guardOpenGit(name)
			} else {
				p.guard(ReadOnly, name)
			}
		}
		for _, name := range append(tree.Links(dir, later), tree.GitReferences(dir)...) {
			later.Exact = append(later.Exact, p.guardReferred(root, name)...)
		}
		p.hideEnvFiles(tree, root, dir)
	}
	p.baselines = append(p.baselines, tree.Baseline(alwaysGuarded, guarded, later))
	return nil
}

// guardReferred protects what a run-later link or a git setting leads to. It returns what no mount can protect,
// relative to root: the links on the way, and a target that does not exist yet.
func (p *planner) guardReferred(root, name string) (unguarded []string) {
	name = filepath.Join(root, name)
	p.guard(ReadOnly, name)
	target, err := p.resolver.Resolve(name)
	var paths []string
	for _, link := range target.Links {
		paths = append(paths, link.Path)
	}
	if err != nil {
		paths = append(paths, target.Path)
	}
	for _, path := range paths {
		if relative, err := filepath.Rel(root, path); err == nil && filepath.IsLocal(relative) {
			unguarded = append(unguarded, relative)
		}
	}
	return unguarded
}

func (p *planner) hideEnvFiles(tree *project.Tree, root, dir string) {
	for _, name := range tree.Match(dir, p.Policy.Defaults.Hidden) {
		isExample := slices.ContainsFunc(p.Policy.Defaults.Visible, func(pattern string) bool {
			matched, _ := path.Match(pattern, path.Base(name))
			return matched
		})
		// A Python environment is often called .env.
		_, err := os.Lstat(filepath.Join(root, name, "pyvenv.cfg"))
		if isVenv := err == nil; !isExample && !isVenv {
			p.guard(Hidden, filepath.Join(root, name))
		}
	}
}

// showOutsideGit mounts the repository of a worktree or a submodule.
func (p *planner) showOutsideGit(git project.GitDirs) {
	common, err := p.resolver.Resolve(git.Common)
	if err != nil || p.Policy.TooBroad(common.Path) {
		return
	}
	if !p.Policy.Defaults.OpenGit {
		p.show(ReadOnly, common, profiles.Origin{Layer: "core", Builtin: true})
		return
	}
	// Only what a commit writes: the rest also belongs to the other worktrees.
	origin := profiles.Origin{Layer: "profile git", Builtin: true}
	p.show(ReadOnly, common, origin)
	for _, dir := range []string{git.Own, git.Common + "/objects", git.Common + "/refs", git.Common + "/logs"} {
		if target, err := p.resolver.Resolve(dir); err == nil && target.Path == dir {
			p.add(Mount{Kind: Writable, Path: dir, Source: dir, Layer: origin.Layer, dir: true})
		}
	}
	p.guardOpenGit(git.Own)
	if tree, err := project.Open(git.Own); err == nil {
		later := project.Later{Quarantined: []string{"commondir", "config.worktree", "hooks/*"}}
		p.baselines = append(p.baselines, tree.Baseline(nil, []string{"."}, later))
		tree.Close()
	}
}

// guardOpenGit keeps read-only what would make git run a program, in a repository that is otherwise writable.
func (p *planner) guardOpenGit(dir string) {
	if target, err := p.resolver.Resolve(dir); err != nil || !target.Info.IsDir() {
		p.guard(ReadOnly, dir) // a pointer
		return
	}
	for _, name := range []string{"hooks", "config", "config.worktree", "commondir", "gitdir", "modules", "worktrees"} {
		p.guard(ReadOnly, filepath.Join(dir, name))
	}
}
