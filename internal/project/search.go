package project

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"runtime"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"paddock/internal/ui"
)

// deepestSearch bounds the file descriptors that the search holds open, one for each level.
const deepestSearch = 64

// Search says where in a tree the defaults apply. Its paths are relative to the tree's root.
type Search struct {
	Defaults Defaults
	// Packages are directories that count as packages whatever they hold, such as the current directory.
	Packages []string
	// Skip lists directories that are hidden, that the user calls dependencies, or that another search covers.
	Skip []string
}

// Directory is one of a project's own directories in which the defaults have something to act on.
type Directory struct {
	Path       string
	IsPackage  bool // it has a manifest or is a repository, or the project declares it
	IsOutput   bool // it lies in a directory of Defaults.Outputs
	IsUnlisted bool // its owner has taken away their own access, so nothing is known of its content
}

// Directories searches the tree, and returns what it finds in order of path. It follows no symlink.
//
// A project is searched at every depth. A directory that is no project, such as ~/code or ~/Documents, may be very
// large, so only the directory itself and the repositories directly below it are.
func (t *Tree) Directories(search Search) ([]Directory, error) {
	s := t.newSearcher(search)
	if !t.IsSearchedDeeply(search) {
		s.record(Directory{Path: "."}, t.list("."))
		s.seen["."] = true
	}
	// The search from the root does not reach a declared package that lies among the dependencies.
	for _, dir := range sortedKeys(s.declared) {
		if s.seen[dir] || s.skip[dir] {
			continue
		}
		parent, err := t.root.OpenFile(path.Dir(dir), unix.O_PATH|unix.O_DIRECTORY, 0)
		if err != nil {
			continue
		}
		s.visit(int(parent.Fd()), Directory{Path: dir}, 0)
		if parent.Close(); s.err != nil {
			return nil, s.err
		}
	}
	slices.SortFunc(s.found, func(a, b Directory) int { return strings.Compare(a.Path, b.Path) })
	return s.found, nil
}

// IsSearchedDeeply reports whether the tree is a project, which is searched at every depth.
func (t *Tree) IsSearchedDeeply(search Search) bool {
	return len(search.Packages) > 0 || t.has(".", ".git") || t.has(".", ConfigName) || holdsAny(t.list("."), search.Defaults.Manifests)
}

func holdsAny(entries []fs.DirEntry, names []string) bool {
	return slices.ContainsFunc(entries, func(entry fs.DirEntry) bool { return slices.Contains(names, entry.Name()) })
}

// searcher is one search. It lists directories on every core, because a large project has thousands of them.
type searcher struct {
	*Tree
	Search
	declared, skip map[string]bool
	defaults       nameFilter    // the first components of the defaults' patterns
	idle           chan struct{} // one entry for each core that may take a directory

	mutex sync.Mutex // guards the fields below, and the tree's listings
	seen  map[string]bool
	found []Directory
	err   error
}

func (t *Tree) newSearcher(search Search) *searcher {
	d := search.Defaults
	s := &searcher{
		Tree: t, Search: search, declared: setOf(t.Declared(search.Packages...)), skip: setOf(search.Skip), seen: map[string]bool{},
		defaults: newNameFilter(slices.Concat(d.Source, d.ReadOnly, d.Hidden, d.Readable, d.Tokens, d.RunLater, d.Quarantine)),
		idle:     make(chan struct{}, runtime.GOMAXPROCS(0)-1),
	}
	for range cap(s.idle) {
		s.idle <- struct{}{}
	}
	return s
}

// record keeps a directory and its listing, if a pattern can match there.
func (s *searcher) record(dir Directory, entries []fs.DirEntry) {
	if !slices.ContainsFunc(entries, func(entry fs.DirEntry) bool { return s.defaults.mayMatch(entry.Name()) }) {
		return
	}
	if s.restoreAccess != nil {
		s.restoreAccess(dir.Path)
	}
	dir.IsPackage = s.declared[dir.Path] || !dir.IsOutput && (holdsAny(entries, s.Defaults.Manifests) || holdsAny(entries, []string{".git"}))
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.listings[dir.Path], s.found = entries, append(s.found, dir)
}

// claim reports whether a declared package has yet to be searched.
func (s *searcher) claim(dir string) bool {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	first := !s.seen[dir]
	s.seen[dir] = true
	return first
}

// visit searches a directory, given a file descriptor of its parent.
func (s *searcher) visit(parent int, dir Directory, depth int) {
	if s.declared[dir.Path] {
		if !s.claim(dir.Path) {
			return
		}
		dir.IsOutput = false
	}
	fd, err := s.open(parent, dir.Path)
	if err != nil {
		s.unlisted(dir, err)
		return
	}
	handle := os.NewFile(uintptr(fd), dir.Path)
	defer handle.Close()
	entries, err := handle.ReadDir(-1)
	if err != nil {
		s.unlisted(dir, err)
		return
	}
	s.record(dir, entries)
	var others sync.WaitGroup
	defer others.Wait()
	for _, entry := range entries {
		if !entry.IsDir() || depth == deepestSearch {
			continue
		}
		child := Directory{Path: path.Join(dir.Path, entry.Name())}
		if s.skip[child.Path] || endsWithAny(child.Path, s.Defaults.Dependencies) {
			continue
		}
		child.IsOutput = dir.IsOutput || endsWithAny(child.Path, s.Defaults.Outputs)
		select {
		case <-s.idle:
			others.Go(func() {
				s.visit(fd, child, depth+1)
				s.idle <- struct{}{}
			})
		default:
			s.visit(fd, child, depth+1)
		}
	}
}

// open opens a directory to list it. A sweep first undoes a chmod by which the command closed it, or its parent.
func (s *searcher) open(parent int, dir string) (fd int, err error) {
	const flags = unix.O_RDONLY | unix.O_DIRECTORY | unix.O_NOFOLLOW | unix.O_CLOEXEC
	fd, err = unix.Openat(parent, path.Base(dir), flags, 0)
	if errors.Is(err, unix.EACCES) && s.restoreAccess != nil {
		s.restoreAccess(path.Dir(dir))
		s.restoreAccess(dir)
		return unix.Openat(parent, path.Base(dir), flags, 0)
	}
	return fd, err
}

// unlisted deals with a directory that cannot be listed. A command could still open a file in it by name, so it is an
// error unless the directory is gone or cannot be entered either.
func (s *searcher) unlisted(dir Directory, cause error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	full := path.Join(s.root.Name(), dir.Path)
	var info unix.Stat_t
	switch {
	case unix.Lstat(full, &info) != nil || info.Mode&unix.S_IFMT != unix.S_IFDIR:
	case unix.Access(full, unix.X_OK) == nil:
		s.err = ui.Hint(fmt.Errorf("cannot list %s to find what needs protecting: %w", full, cause), "chmod u+r %s", ui.Quote(full))
	case int(info.Uid) == os.Getuid():
		dir.IsUnlisted = true
		s.found = append(s.found, dir)
	}
}

// Declared returns the directories that are packages because the project says so: the root, its workspaces and
// submodules, the repositories directly below it, and also those given. It reads only the root and its manifests.
func (t *Tree) Declared(also ...string) []string {
	dirs := slices.Concat([]string{"."}, also, t.workspaces(), t.submodules(), t.Repositories())
	slices.Sort(dirs)
	return slices.Compact(dirs)
}

// Repositories returns the directories directly below the root that have a .git.
func (t *Tree) Repositories() (dirs []string) {
	for _, entry := range t.list(".") {
		if !entry.IsDir() {
			continue
		}
		if t.restoreAccess != nil {
			t.restoreAccess(entry.Name())
		}
		if _, err := t.root.Lstat(entry.Name() + "/.git"); err == nil {
			dirs = append(dirs, entry.Name())
		}
	}
	return dirs
}

func setOf(names []string) map[string]bool {
	set := make(map[string]bool, len(names))
	for _, name := range names {
		set[name] = true
	}
	return set
}

// sortedKeys puts the root first, although a name such as "-x" sorts before ".".
func sortedKeys(set map[string]bool) []string {
	keys := []string{"."}
	for key := range set {
		if key != "." {
			keys = append(keys, key)
		}
	}
	slices.Sort(keys[1:])
	return keys
}
