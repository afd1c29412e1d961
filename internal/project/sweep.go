package project

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"
)

// Later says which files run later, outside the sandbox. A staged review stores it under these field names.
type Later struct {
	Reported    []string // patterns
	Quarantined []string // patterns of the files that an editor, an agent or git would act on unasked
	Exact       []string // like Quarantined, but paths from the root
}

// Planted is a run-later file that a run made or changed.
type Planted struct {
	Path    string `json:"path"`
	MovedTo string `json:"moved_to,omitempty"`
	Error   string `json:"error,omitempty"` // why it could not be quarantined
	Tool    string `json:"tool,omitempty"`  // what would act on it, if a pattern names the file
	// Expected marks a file that the command is meant to write, such as an agent's own instructions.
	Expected bool `json:"-"`
	// Unguarded marks a directory that the run made cease to be a package, so the next run would not protect its source.
	Unguarded bool `json:"unguarded,omitempty"`
}

// Restore gives a quarantined file its name back, unless another file has taken that name.
func (p Planted) Restore() error {
	if err := unix.Renameat2(unix.AT_FDCWD, p.MovedTo, unix.AT_FDCWD, p.Path, unix.RENAME_NOREPLACE); err != nil {
		return &os.LinkError{Op: "rename", Old: p.MovedTo, New: p.Path, Err: err}
	}
	return nil
}

// Exposure is what a run could do to a path.
type Exposure int

// The exposures of a path.
const (
	Protected Exposure = iota // not writable inside, so a change is the user's own
	Exposed                   // writable
	Granted                   // writable because the user named it: a change is reported, but left in place
)

// Baseline is the state of a tree's run-later files before a run. A mount cannot protect a file that does not exist
// yet, so the sweep compares the tree with its baseline afterwards. It is plain data, which can be stored.
type Baseline struct {
	Root      string
	Search    Search
	Exact     []string            // run-later paths that no pattern names, such as git's core.hooksPath
	Exposure  map[string]Exposure // by the absolute path of each mount; it holds for all that is under the path
	Packages  []string            // those that had source to protect
	Stamps    map[string]stamp
	Git, Home string // the git program outside the sandbox, or "", and the user's real home
	Taken     int64  // nanoseconds, on the clock that file times come from
}

// stamp tells whether a file has been replaced or changed. No process can set the change time.
type stamp struct {
	Inode   uint64
	Changed int64
}

// Later returns what runs later in the tree.
func (b Baseline) Later() Later {
	return Later{Reported: b.Search.Defaults.RunLater, Quarantined: b.Search.Defaults.Quarantine, Exact: b.Exact}
}

// With returns the baseline of a run in which these paths had another exposure.
func (b Baseline) With(exposure Exposure, paths []string) Baseline {
	if len(paths) > 0 {
		b.Exposure = maps.Clone(b.Exposure)
	}
	for _, file := range paths {
		b.Exposure[file] = exposure
	}
	return b
}

// Baseline notes the run-later files in the directories that search found. The caller adds Exposure, Git and Home.
func (t *Tree) Baseline(search Search, dirs []Directory, exact []string) Baseline {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_REALTIME_COARSE, &now)
	b := Baseline{
		Root: t.root.Name(), Search: search, Exact: exact, Packages: t.packagesWithSource(dirs, search.Defaults),
		Stamps: map[string]stamp{}, Taken: now.Nano(),
	}
	for _, name := range slices.Concat(t.runLaterFiles(dirs, search.Defaults), exact) {
		b.Stamps[name], _ = t.stamp(name)
	}
	return b
}

func (t *Tree) runLaterFiles(dirs []Directory, defaults Defaults) (names []string) {
	patterns := slices.Concat(defaults.RunLater, defaults.Quarantine)
	for _, dir := range dirs {
		names = append(names, t.Match(dir.Path, patterns)...)
	}
	return names
}

func (t *Tree) packagesWithSource(dirs []Directory, defaults Defaults) (packages []string) {
	for _, dir := range dirs {
		if dir.IsPackage && len(t.Match(dir.Path, defaults.Source)) > 0 {
			packages = append(packages, dir.Path)
		}
	}
	return packages
}

func (t *Tree) stamp(name string) (stamp, fs.FileInfo) {
	info, err := t.root.Lstat(name)
	if err != nil {
		return stamp{}, nil
	}
	stat := info.Sys().(*syscall.Stat_t)
	switch {
	case path.Base(name) == "HEAD" && t.isGitDirectory(path.Dir(name)):
		// git rewrites HEAD all the time. The threat is only that a directory becomes a repository.
		return stamp{Inode: 1}, info
	case info.IsDir():
		return stamp{Inode: stat.Ino}, info
	}
	return stamp{stat.Ino, stat.Ctim.Nano()}, info
}

// Sweep finds the run-later files that have appeared or changed since the baseline, and quarantines those that would
// run unasked. Only a sweep after the last process of the run is sure to find all. A tree that is gone has nothing to sweep.
func (b Baseline) Sweep() ([]Planted, error) {
	tree, err := Open(b.Root)
	if errors.Is(err, fs.ErrPermission) && os.Chmod(b.Root, 0o700) == nil {
		tree, err = Open(b.Root)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer tree.Close()
	s := sweeper{Baseline: b, tree: tree}
	tree.restoreAccess = s.restoreAccess
	dirs, err := tree.Directories(b.Search)
	if err != nil {
		return nil, err
	}
	s.checkPackages(dirs)
	for _, dir := range dirs {
		urgent := tree.Match(dir.Path, b.Search.Defaults.Quarantine)
		for _, name := range tree.runLaterFiles([]Directory{dir}, b.Search.Defaults) {
			s.check(name, slices.Contains(urgent, name))
		}
	}
	for _, name := range b.Exact {
		s.check(name, true)
	}
	return s.planted, nil
}

type sweeper struct {
	Baseline
	tree    *Tree
	planted []Planted
}

// restoreAccess gives the user back their access to a directory, which the command can have taken away to hide
// something from the sweep. A mode that is older than the run is the user's own choice.
func (s *sweeper) restoreAccess(dir string) {
	var info unix.Stat_t
	if unix.Lstat(path.Join(s.Root, dir), &info) == nil && info.Mode&0o500 != 0o500 && info.Ctim.Nano() >= s.Taken {
		s.tree.addMode(dir, 0o500)
	}
}

func (s *sweeper) exposure(file string) Exposure {
	for ; ; file = filepath.Dir(file) {
		if exposure, isMount := s.Exposure[file]; isMount || file == "/" {
			return exposure
		}
	}
}

// checkPackages reports each directory whose source is still there, but which is no longer a package.
func (s *sweeper) checkPackages(dirs []Directory) {
	now := setOf(s.tree.packagesWithSource(dirs, s.Search.Defaults))
	for _, dir := range s.Packages {
		if !now[dir] && len(s.tree.Match(dir, s.Search.Defaults.Source)) > 0 {
			s.planted = append(s.planted, Planted{Path: filepath.Join(s.Root, dir), Unguarded: true})
		}
	}
}

// check compares one file with the baseline. An urgent file is one that would run unasked.
func (s *sweeper) check(name string, urgent bool) {
	exposure := s.exposure(filepath.Join(s.Root, name))
	if exposure == Protected {
		return
	}
	now, info := s.tree.stamp(name)
	if info == nil || s.Stamps[name] == now {
		return
	}
	defaults := s.Search.Defaults
	found := Planted{Path: filepath.Join(s.Root, name), Tool: defaults.toolOf(name), Expected: endsWithAny(name, defaults.Rewritable)}
	harmless := info.Mode().IsRegular() && s.tree.namesNoProgram(name, defaults)
	switch {
	case harmless && found.Expected:
		return
	case info.IsDir() && path.Base(name) == ".git": // other patterns cover what is in it
		return
	case info.Mode().IsRegular() && (s.tree.inert(name) || s.matchesCommit(name)):
		return
	case exposure == Exposed && urgent && !harmless:
		if suffix, err := s.tree.quarantine(name); err != nil {
			found.Error = err.Error()
		} else {
			found.MovedTo = found.Path + suffix
		}
	}
	s.planted = append(s.planted, found)
}

// matchesCommit reports whether a file is as the checked-out commit has it, as after the user's own `git checkout`.
// That counts only if the command cannot have made the commit: the repository was there before the run, and the
// command either could not write to it or found the commit in it.
func (s *sweeper) matchesCommit(name string) bool {
	file := filepath.Join(s.Root, name)
	repository, found := RepositoryOf(file, s.Home)
	if !found || s.Git == "" || !repository.MayTrack(file) {
		return false
	}
	if git, _ := filepath.Rel(s.Root, repository.top+"/.git"); filepath.IsLocal(git) {
		if now, _ := s.tree.stamp(git); s.Stamps[git] != now {
			return false
		}
	}
	commit, err := repository.ReadHead(s.Git, []string{file})
	text, whole := s.tree.read(name)
	if committed, tracked := commit.Files[file]; err != nil || !tracked || !whole || text != string(committed) {
		return false
	}
	protected := s.exposure(repository.dirs.Own) == Protected && s.exposure(repository.dirs.Common+"/refs") == Protected
	return protected || repository.storedBefore(commit.ID, s.Taken)
}

// quarantine renames a file without replacing another, and returns what it added to the name.
func (t *Tree) quarantine(name string) (suffix string, err error) {
	t.addMode(path.Dir(name), 0o700)
	suffix = ".quarantined"
	if _, err := t.root.Lstat(name + suffix); err == nil {
		suffix = "." + rand.Text()[:6] + suffix
	}
	return suffix, t.root.Rename(name, name+suffix)
}
