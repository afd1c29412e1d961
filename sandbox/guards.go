package sandbox

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"

	"paddock/internal/fspath"
	"paddock/internal/project"
	"paddock/profiles"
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
	case !at.showsHost():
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

// guardProject applies the project's defaults, and notes its run-later files for the sweep after the run.
func (p *planner) guardProject() error {
	root, defaults := p.Policy.Project, p.Policy.Defaults
	if root == "" {
		return nil
	}
	tree, err := project.Open(root)
	if err != nil {
		return fmt.Errorf("cannot read the project: %w", err)
	}
	defer tree.Close()
	workdir, err := filepath.Rel(root, p.Policy.Workdir)
	if err != nil {
		return err
	}
	if git, found := tree.OutsideGit(); found {
		p.showOutsideGit(git)
	}
	guarded := slices.Compact(slices.Sorted(slices.Values(append(tree.Guarded(workdir), p.Policy.Guarded...))))
	for _, dir := range guarded {
		if err := tree.Readable(dir); err != nil {
			return err
		}
		names := tree.Match(dir, slices.Concat(defaults.ReadOnly, defaults.RunLater))
		if hooks := tree.HooksPath(dir); hooks != "" {
			names = append(names, hooks)
		}
		for _, name := range names {
			if name := filepath.Join(root, name); defaults.OpenGit && filepath.Base(name) == ".git" {
				p.guardOpenGit(name)
			} else {
				p.guard(ReadOnly, name)
			}
		}
		p.hideEnvFiles(tree, root, dir)
	}
	later := project.Later{Reported: defaults.RunLater, Quarantined: defaults.Quarantine}
	p.baselines = append(p.baselines, tree.Baseline(workdir, guarded, later))
	return nil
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
		p.baselines = append(p.baselines, tree.Baseline(".", []string{"."}, later))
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

func (p *planner) guardSecrets() error {
	for _, secret := range p.Policy.Secrets {
		p.guard(Hidden, secret)
	}
	return nil
}

// guardPaddock keeps paddock's own files, and the programs that it runs outside, from a run that was granted a parent.
func (p *planner) guardPaddock() error {
	for _, own := range p.Policy.Dirs.Own() {
		target, err := p.resolver.Resolve(own)
		if at := p.At(target.Path); errors.Is(err, fs.ErrNotExist) && at.showsHost() && at.Kind == Writable {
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
