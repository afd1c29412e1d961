package project

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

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
	s := &searcher{Tree: t, Search: search, declared: setOf(t.Declared(search.Packages...)), skip: setOf(search.Skip), seen: map[string]bool{}}
	s.indexFirstNames()
	if len(search.Packages) == 0 && !t.isProject(search.Defaults) {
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
		err = s.visit(int(parent.Fd()), Directory{Path: dir}, 0)
		if parent.Close(); err != nil {
			return nil, err
		}
	}
	slices.SortFunc(s.found, func(a, b Directory) int { return strings.Compare(a.Path, b.Path) })
	return s.found, nil
}

func (t *Tree) isProject(defaults Defaults) bool {
	return t.has(".", ".git") || t.has(".", ConfigName) || holdsAny(t.list("."), defaults.Manifests)
}

func holdsAny(entries []fs.DirEntry, names []string) bool {
	return slices.ContainsFunc(entries, func(entry fs.DirEntry) bool { return slices.Contains(names, entry.Name()) })
}

type searcher struct {
	*Tree
	Search
	declared, skip, seen map[string]bool
	firstNames           map[string]bool // the literal first components of the defaults' patterns
	firstPatterns        []string        // the first components that have wildcards
	found                []Directory
}

func (s *searcher) indexFirstNames() {
	s.firstNames = map[string]bool{}
	d := s.Defaults
	for _, pattern := range slices.Concat(d.Source, d.ReadOnly, d.Hidden, d.Readable, d.RunLater, d.Quarantine) {
		if first, _, _ := strings.Cut(pattern, "/"); strings.ContainsAny(first, `*?[\`) {
			s.firstPatterns = append(s.firstPatterns, first)
		} else {
			s.firstNames[first] = true
		}
	}
}

func (s *searcher) mayMatch(entry fs.DirEntry) bool {
	name := entry.Name()
	return s.firstNames[name] || slices.ContainsFunc(s.firstPatterns, func(pattern string) bool { return matches(pattern, name) })
}

// record keeps a directory and its listing, if a pattern can match there.
func (s *searcher) record(dir Directory, entries []fs.DirEntry) {
	if slices.ContainsFunc(entries, s.mayMatch) {
		dir.IsPackage = s.declared[dir.Path] || !dir.IsOutput && (holdsAny(entries, s.Defaults.Manifests) || holdsAny(entries, []string{".git"}))
		s.listings[dir.Path], s.found = entries, append(s.found, dir)
	}
}

// visit searches a directory, given a file descriptor of its parent.
func (s *searcher) visit(parent int, dir Directory, depth int) error {
	if s.declared[dir.Path] {
		s.seen[dir.Path], dir.IsOutput = true, false
	}
	full := path.Join(s.root.Name(), dir.Path)
	if s.restoreAccess != nil {
		s.restoreAccess(dir.Path)
	}
	fd, err := unix.Openat(parent, path.Base(dir.Path), unix.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return s.unlisted(dir, full, err)
	}
	handle := os.NewFile(uintptr(fd), full)
	defer handle.Close()
	entries, err := handle.ReadDir(-1)
	if err != nil {
		return s.unlisted(dir, full, err)
	}
	s.record(dir, entries)
	for _, entry := range entries {
		if !entry.IsDir() || depth == deepestSearch {
			continue
		}
		child := path.Join(dir.Path, entry.Name())
		if s.skip[child] || s.seen[child] || endsWithAny(child, s.Defaults.Dependencies) {
			continue
		}
		if err := s.visit(fd, Directory{Path: child, IsOutput: dir.IsOutput || endsWithAny(child, s.Defaults.Outputs)}, depth+1); err != nil {
			return err
		}
	}
	return nil
}

// unlisted deals with a directory that cannot be listed. A command could still open a file in it by name, so it is an
// error unless the directory is gone or cannot be entered either.
func (s *searcher) unlisted(dir Directory, full string, cause error) error {
	var info unix.Stat_t
	switch {
	case unix.Lstat(full, &info) != nil || info.Mode&unix.S_IFMT != unix.S_IFDIR:
	case unix.Access(full, unix.X_OK) == nil:
		return ui.Hint(fmt.Errorf("cannot list %s to find what needs protecting: %w", full, cause), "chmod u+r %s", ui.Quote(full))
	case int(info.Uid) == os.Getuid():
		dir.IsUnlisted = true
		s.found = append(s.found, dir)
	}
	return nil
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
