package sandbox

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"paddock/internal/fspath"
	"paddock/internal/project"
	"paddock/profiles"
)

// guardProjects applies the project's defaults to the project and to each directory that the user granted. A granted
// directory keeps its source writable, since changing that is what the grant is for.
func (p *planner) guardProjects() error {
	roots := p.grantedTrees()
	for _, dir := range p.scriptPackages {
		if filepath.Base(dir) != "node_modules" && p.mounts[dir].Kind == ReadOnly && !p.mounts[dir].named {
			roots = append(roots, dir)
		}
	}
	if root := p.Policy.Project; root != "" {
		if err := p.checkOwner(root); err != nil {
			return err
		}
		roots = append(roots, root)
	}
	skip := slices.Concat(roots, p.realPaths(p.Policy.Dependencies))
	for path := range p.hides {
		skip = append(skip, path)
	}
	for _, root := range roots {
		search := project.Search{Defaults: p.Policy.Defaults, Skip: relativeTo(root, skip)}
		if root == p.Policy.Project {
			search.Defaults = p.Policy.ProjectDefaults
			search.Packages = slices.Concat([]string{"."}, relativeTo(root, append(p.grantedRepositories(), p.Policy.Workdir)), p.Policy.Packages)
		}
		// Under --review, the user sees each change to the source before it is made. With --rw .git, a checkout or a
		// stash would stop halfway.
		if root != p.Policy.Project && !slices.Contains(p.NamedPackages, root) || p.options.StageIn != nil || p.mounts[root+"/.git"].Kind == Writable {
			search.Defaults.Source = nil
		}
		if err := p.guardTree(root, search); err != nil {
			return err
		}
	}
	return nil
}

// grantedTrees returns the directories outside the project that the user granted: each writable one, and each
// read-only one that is or directly holds a repository, or is a package that a project uses.
func (p *planner) grantedTrees() (roots []string) {
	for _, m := range p.mounts.ordered() {
		if !m.named || !m.dir || !m.ShowsRealFiles() || fspath.Within(m.Path, p.Policy.Project) || p.hides.covering(m.Path).Kind != "" {
			continue
		}
		if m.Kind == Writable || len(p.Policy.Defaults.Hidden) > 0 && (project.HoldsRepository(m.Path) || p.Policy.Project != "" && p.IsPackage(m.Path)) {
			roots = append(roots, m.Path)
		}
	}
	return roots
}

// grantedRepositories matters for a repository among the project's dependencies, where the search would not look.
func (p *planner) grantedRepositories() (dirs []string) {
	for _, m := range p.mounts {
		if m.named && m.dir && fspath.Within(m.Path, p.Policy.Project) && exists(m.Path+"/.git") {
			dirs = append(dirs, m.Path)
		}
	}
	return dirs
}

func (p *planner) realPaths(paths []string) (real []string) {
	for _, path := range paths {
		target, _ := p.resolver.Resolve(path)
		real = append(real, target.Path)
	}
	return real
}

// relativeTo returns those of paths that lie below root, relative to it.
func relativeTo(root string, paths []string) (relative []string) {
	for _, path := range paths {
		if path != root && fspath.Within(path, root) {
			relative = append(relative, strings.TrimPrefix(path[len(root):], "/"))
		}
	}
	return relative
}

// guardTree protects what the search finds in one tree. If the run can write there, it also takes a baseline for the sweep.
func (p *planner) guardTree(root string, search project.Search) error {
	tree, err := project.Open(root)
	if err != nil {
		return fmt.Errorf("cannot read %s to find what needs protecting: %w", root, err)
	}
	defer tree.Close()
	dirs, err := tree.Directories(search)
	if err != nil {
		return err
	}
	p.searched = append(p.searched, searchedTree{root, search, tree.IsSearchedDeeply(search)})
	writable := root == p.Policy.Project || p.At(root).Kind == Writable
	if writable {
		p.showWorktreeRepositories(tree, root, search.Defaults)
	}
	var exact, hidden []string
	for _, dir := range dirs {
		if dir.IsUnlisted {
			// The command could give itself access again with chmod, which a read-only mount prevents.
			p.guardByDefault(ReadOnly, filepath.Join(root, dir.Path))
			continue
		}
		if !dir.IsOutput {
			exact = append(exact, p.guardDirectory(tree, root, dir, search.Defaults)...)
			p.hideTokens(tree, root, dir.Path, search.Defaults)
		}
		hidden = append(hidden, p.hideEnvFiles(tree, root, dir.Path, search.Defaults)...)
	}
	if search.Defaults.AsCommitted {
		p.showAsCommitted(hidden)
	}
	if writable {
		p.Baselines = append(p.Baselines, tree.Baseline(search, dirs, exact))
	}
	return nil
}

// guardDirectory makes the source and the run-later files of one directory read-only. It returns the run-later paths
// that no mount can protect.
func (p *planner) guardDirectory(tree *project.Tree, root string, dir project.Directory, defaults project.Defaults) (unguarded []string) {
	patterns := defaults.ReadOnly
	if dir.IsPackage {
		patterns = slices.Concat(defaults.Source, patterns)
	}
	for _, name := range tree.Match(dir.Path, patterns) {
		p.guardByDefault(ReadOnly, filepath.Join(root, name))
	}
	p.protectEnvFiles(tree, root, dir.Path, defaults)
	// A .git that is a file points git at a repository, whose hooks git would run. No profile lifts that.
	for _, name := range tree.Match(dir.Path, []string{".git"}) {
		if isFile(filepath.Join(root, name)) {
			p.guardByDefault(ReadOnly, filepath.Join(root, name))
		}
	}
	for _, name := range append(tree.RunLaterSymlinks(dir.Path, defaults), tree.GitReferences(dir.Path)...) {
		unguarded = append(unguarded, p.guardReferred(root, name)...)
	}
	return unguarded
}

// guardReferred protects what a run-later symlink or a git setting leads to. It returns what no mount can protect,
// relative to root: the symlinks on the way, and a target that does not exist yet.
func (p *planner) guardReferred(root, name string) (unguarded []string) {
	name = filepath.Join(root, name)
	p.guardByDefault(ReadOnly, name)
	target, err := p.resolver.Resolve(name)
	for _, symlink := range target.Symlinks {
		unguarded = append(unguarded, symlink.Path)
	}
	if err != nil {
		unguarded = append(unguarded, target.Path)
	}
	return relativeTo(root, unguarded)
}

// showWorktreeRepositories mounts the repository of a worktree or a submodule, which lies outside its directory. For
// a worktree directly below root, that is done only if its repository is in the same tree.
func (p *planner) showWorktreeRepositories(tree *project.Tree, root string, defaults project.Defaults) {
	if git, found := tree.OutsideGit("."); found {
		p.showRepository(git, defaults)
	}
	if root == p.Policy.Project {
		p.adoptGrantedRepository(tree, defaults)
	}
	if !defaults.OpensGit() {
		return
	}
	for _, dir := range tree.Repositories() {
		if git, found := tree.OutsideGit(dir); found && git.Own != git.Common && fspath.Within(git.Common, root) {
			p.openWorktree(git, defaults)
		}
	}
}

func (p *planner) showRepository(git project.GitDirs, defaults project.Defaults) {
	common, err := p.resolver.Resolve(git.Common)
	if err != nil || p.Policy.TooBroad(common.Path) {
		return
	}
	defer p.hideRepositoryTokens(common.Path, defaults)
	if !defaults.OpensGit() {
		p.show(ReadOnly, common, profiles.Core)
		return
	}
	p.show(ReadOnly, common, p.Policy.Lifted[".git"])
	p.openWorktree(git, defaults)
}

// openWorktree makes writable only what a commit writes. The rest also belongs to the repository's other worktrees.
func (p *planner) openWorktree(git project.GitDirs, defaults project.Defaults) {
	for _, dir := range []string{git.Own, git.Common + "/objects", git.Common + "/refs", git.Common + "/logs", git.Common + "/lfs"} {
		if target, err := p.resolver.Resolve(dir); err == nil && target.Path == dir {
			p.add(Mount{Kind: Writable, Path: dir, Source: dir, Origin: p.Policy.Lifted[".git"], dir: true})
		}
	}
	// The patterns for .git apply to this directory, which stands in for it.
	inGit := func(patterns []string) (inside []string) {
		for _, pattern := range patterns {
			if rest, found := strings.CutPrefix(pattern, ".git/"); found {
				inside = append(inside, rest)
			}
		}
		return inside
	}
	for _, name := range inGit(defaults.ReadOnly) {
		p.guard(ReadOnly, filepath.Join(git.Own, name))
	}
	if tree, err := project.Open(git.Own); err == nil {
		defer tree.Close()
		search := project.Search{Defaults: project.Defaults{Quarantine: inGit(defaults.Quarantine)}}
		p.Baselines = append(p.Baselines, tree.Baseline(search, []project.Directory{{Path: "."}}, nil))
	}
}

// noteExposure tells each baseline what the finished plan lets the command write.
func (p *planner) noteExposure() {
	exposures := make(map[string]project.Exposure, len(p.mounts))
	for path, m := range p.mounts {
		switch {
		case m.Kind != Writable || !m.ShowsRealFiles():
			exposures[path] = project.Protected
		case m.overrides || m.named && p.liesInProtectedPath(path):
			exposures[path] = project.Granted
		default:
			exposures[path] = project.Exposed
		}
	}
	for _, path := range p.absentGrants {
		exposures[path] = project.Granted
	}
	git, _ := p.Policy.Search().Find("git")
	for i := range p.Baselines {
		p.Baselines[i].Exposure, p.Baselines[i].Git, p.Baselines[i].Home = exposures, git, p.home
	}
}

// liesInProtectedPath is true of a path such as .git/hooks, which lies below one that the defaults protect.
func (p *planner) liesInProtectedPath(path string) bool {
	for dir := filepath.Dir(path); dir != "/"; dir = filepath.Dir(dir) {
		if p.mounts[dir].ProjectDefault || filepath.Base(dir) == ".git" {
			return true
		}
	}
	return false
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
