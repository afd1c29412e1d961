package sandbox

import (
	"cmp"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"paddock/internal/fspath"
	"paddock/internal/project"
	"paddock/internal/ui"
	"paddock/profiles"
)

// GitObstacle is a reason why git in the sandbox would not do what it does outside. The repository is then read-only,
// so that git fails before it changes anything.
type GitObstacle struct {
	Why string
	// Grant is the flag that removes the obstacle. Otherwise is another way, or "".
	Grant        profiles.FlagValue
	Otherwise    string
	StopsReading bool // even `git log` fails
	IsPointer    bool // the repository points at Grant's path, which is outside the project
}

// Flag returns Grant as typed into a shell.
func (o GitObstacle) Flag() string { return "--" + o.Grant.Name + " " + ui.Quote(o.Grant.Value) }

// workTree is a git working tree, and the mounts in it that git could stumble over.
type workTree struct {
	project.GitDirs
	top      string
	index    string
	standIns []Mount // they hide or replace a file
}

// reconcileGit keeps git from taking what the sandbox hides or lacks for a change of the user's.
func (p *planner) reconcileGit() error {
	if len(p.Policy.Command) == 0 {
		return nil // a plan for the lock, which must not depend on what is staged today
	}
	trees := map[string]*workTree{}
	own := &workTree{top: p.Policy.Project}
	if dirs, found := p.Policy.GitDirs(); found && dirs.Exists() {
		own.GitDirs, trees[own.top] = dirs, own
		if index := p.Env["GIT_INDEX_FILE"].Value; index != "" { // git sets it for hooks
			own.index = fspath.Abs(index, own.top, p.home)
		}
	}
	for _, m := range p.mounts.ordered() {
		above := p.mounts.above(m.Path)
		if !m.guard || m.Kind == ReadOnly || !above.ShowsRealFiles() && !above.replacesProjectDir() {
			continue
		}
		top, found := project.WorkTreeOf(m.Path, p.home)
		if own.Own != "" && fspath.Within(m.Path, own.top) && (!found || !fspath.Within(top, own.top)) {
			top, found = own.top, true // GIT_DIR names its repository
		}
		if found && !fspath.Within(m.Path, top+"/.git") {
			if trees[top] == nil {
				trees[top] = &workTree{GitDirs: project.FollowGit(top + "/.git"), top: top}
			}
			trees[top].standIns = append(trees[top].standIns, m)
		}
	}
	for _, top := range slices.Sorted(maps.Keys(trees)) {
		tree := trees[top]
		tree.index = cmp.Or(tree.index, tree.Own+"/index")
		if tree == own {
			p.checkPointers(tree)
			p.checkSetAside(tree)
			if err := p.checkCheckout(tree); err != nil {
				return err
			}
		}
		if p.At(tree.Own).ShowsRealFiles() && tree.Exists() {
			p.reconcileStandIns(tree)
			p.addGitScratch(tree)
			if p.writesGit(tree) {
				p.git.writable = append(p.git.writable, tree)
			}
		}
	}
	return nil
}

// WritesGit reports whether the run can change the project's repository.
func (p *Plan) WritesGit() bool {
	dirs, found := p.Policy.GitDirs()
	return found && slices.Contains([]Kind{Writable, Staged}, p.At(dirs.Own).Kind)
}

func (p *planner) writesGit(tree *workTree) bool { return p.At(tree.Own).Kind == Writable }

// closeGit makes a repository read-only.
func (p *planner) closeGit(tree *workTree, obstacle GitObstacle) {
	p.GitObstacles = append(p.GitObstacles, obstacle)
	for _, dir := range []string{tree.Own, tree.Common + "/objects", tree.Common + "/refs"} {
		if target, err := p.resolver.Resolve(dir); err == nil && p.At(target.Path).Kind == Writable {
			p.add(readOnlyGuard(target, profiles.Core))
		}
	}
}

// adoptGrantedRepository treats a repository that is kept outside the project, and that the user has granted by name,
// like a .git in it: it is writable only with profile git, and its hooks and config never are.
func (p *planner) adoptGrantedRepository(tree *project.Tree, defaults project.Defaults) {
	dirs, found := p.Policy.GitDirs()
	granted := p.mounts[dirs.Common]
	if !found || !granted.named || granted.Kind != Writable || fspath.Within(dirs.Common, p.Policy.Project) || !dirs.Exists() {
		return
	}
	if _, pointsBack := tree.OutsideGit("."); pointsBack || !fspath.Within(dirs.Own, dirs.Common) {
		return
	}
	granted.Kind = ReadOnly
	if p.add(granted); defaults.OpensGit() {
		p.openWorktree(dirs, defaults)
	}
}

// checkPointers finds the places outside the sandbox that the project's repository needs. The project is hostile, so
// only the user can grant them.
func (p *planner) checkPointers(tree *workTree) {
	need := func(path, what, flag string, stopsReading bool) (visible bool) {
		target, err := p.resolver.Resolve(path)
		if err != nil || target.Path == os.DevNull || p.hides.covering(target.Path).Kind != "" {
			return true
		}
		if at := p.At(target.Path); !at.ShowsRealFiles() && at.Kind != Generated {
			p.closeGit(tree, GitObstacle{
				Why:   fmt.Sprintf("this repository %s %s, which is outside the sandbox", what, target.Path),
				Grant: profiles.FlagValue{Name: flag, Value: target.Path}, StopsReading: stopsReading, IsPointer: true,
			})
			return false
		}
		for _, link := range target.Symlinks {
			if kind := p.At(link.Path).Kind; kind == "" || kind == Scratch {
				p.addSymlinks([]fspath.Symlink{link}, profiles.Core)
			}
		}
		return true
	}
	flag := "ro"
	if p.Policy.ProjectDefaults.OpensGit() {
		flag = "rw"
	}
	if !need(tree.Common, "is kept in", flag, true) {
		return
	}
	writes := p.writesGit(tree)
	for _, store := range tree.ObjectStores() {
		need(store, "borrows objects from", "ro", true)
	}
	if writes {
		for _, file := range tree.NamedFiles(tree.top, p.Policy.Dirs.Home) {
			need(file, "takes settings or hooks from", "ro", false)
		}
	}
}

// addGitScratch serves git-lfs, which writes a temporary file even to tell that a file has not changed.
func (p *planner) addGitScratch(tree *workTree) {
	if dir := tree.Common + "/lfs/tmp"; p.At(dir).Kind == ReadOnly && p.canMountAt(dir, fs.ModeDir) {
		p.add(Mount{Kind: Scratch, Path: dir, Origin: profiles.Core, dir: true})
	}
}

// checkSetAside deals with `git stash`, pre-commit and lint-staged, which take unstaged edits out of the files and put them back
// later. If one of those files is read-only, they fail in between, and none of the edits comes back.
func (p *planner) checkSetAside(tree *workTree) {
	usesPreCommit := exists(tree.top + "/.pre-commit-config.yaml")
	verb, _, names := gitCommand(p.Policy.Command)
	stashes := verb == "stash" && (len(names) == 0 || slices.Equal(names, []string{"push"}) || names[0] == "save")
	if !p.writesGit(tree) || !stashes && !usesPreCommit && !exists(tree.top+"/node_modules/.bin/lint-staged") {
		return
	}
	if _, isSet := p.Env["PRE_COMMIT_HOME"]; usesPreCommit && !isSet {
		// pre-commit keeps its only copy of the edits here, so this must outlast a killed run and `paddock clean`.
		p.Env["PRE_COMMIT_HOME"] = profiles.Entry[string]{Value: tree.Own + "/pre-commit", Origin: profiles.Core}
	}
	var guarded []Mount
	for _, m := range p.mounts {
		if m.Kind == ReadOnly && m.Path != tree.top && fspath.Within(m.Path, tree.top) {
			guarded = append(guarded, m)
		}
	}
	index, err := tree.readIndex(guarded)
	root, rootErr := os.OpenRoot(tree.top)
	if err != nil || rootErr != nil {
		return
	}
	defer root.Close()
	for _, entry := range index.Entries {
		if path := filepath.Join(tree.top, entry.Name); p.At(path).Kind == ReadOnly && !entry.Ignored() && inspect(root, entry).changed {
			p.closeGit(tree, GitObstacle{
				Why:   fmt.Sprintf("%s is read-only and has unstaged changes, which git could not stash and restore", entry.Name),
				Grant: profiles.FlagValue{Name: "rw", Value: path}, Otherwise: "stage or undo them outside the sandbox",
			})
			return
		}
	}
}
