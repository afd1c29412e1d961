package project

import (
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// Tree is a project at one moment: it lists each directory once. Its paths are relative to the root, which is ".".
type Tree struct {
	root     *os.Root
	listings map[string][]fs.DirEntry
	// restoreAccess is set during a sweep, and is called for each directory before it is listed.
	restoreAccess func(dir string)
}

// Open opens the project at a real path.
func Open(dir string) (*Tree, error) {
	root, err := os.OpenRoot(dir)
	return &Tree{root: root, listings: map[string][]fs.DirEntry{}}, err
}

// Close frees the tree.
func (t *Tree) Close() { t.root.Close() }

func (t *Tree) list(dir string) []fs.DirEntry {
	entries, known := t.listings[dir]
	if known {
		return entries
	}
	if t.restoreAccess != nil {
		t.restoreAccess(dir)
	}
	if handle, err := t.root.OpenFile(dir, os.O_RDONLY|unix.O_DIRECTORY, 0); err == nil {
		// A directory opened in a Root stats every entry that it lists; a copy of the descriptor does not.
		if fd, err := unix.FcntlInt(handle.Fd(), unix.F_DUPFD_CLOEXEC, 0); err == nil {
			plain := os.NewFile(uintptr(fd), dir)
			entries, _ = plain.ReadDir(-1)
			plain.Close()
		}
		handle.Close()
	}
	t.listings[dir] = entries
	return entries
}

// addMode adds permission bits to a directory.
func (t *Tree) addMode(dir string, bits fs.FileMode) {
	if info, err := t.root.Lstat(dir); err == nil && info.IsDir() && info.Mode()&bits != bits {
		_ = t.root.Chmod(dir, info.Mode()|bits)
	}
}

// Match returns what patterns name under dir. A pattern has slashes and the wildcards of path.Match.
// A symlink in the middle of a pattern is returned in place of whatever lies behind it.
func (t *Tree) Match(dir string, patterns []string) []string {
	return t.match(dir, patterns, func(fs.DirEntry) bool { return true })
}

func (t *Tree) match(dir string, patterns []string, keep func(fs.DirEntry) bool) []string {
	var found []string
	entries := t.list(dir)
	for _, pattern := range patterns {
		first, rest, deeper := strings.Cut(pattern, "/")
		for _, entry := range entries {
			if !matches(first, entry.Name()) {
				continue
			}
			name := path.Join(dir, entry.Name())
			if deeper && entry.IsDir() {
				found = append(found, t.match(name, []string{rest}, keep)...)
			} else if (!deeper || entry.Type() == fs.ModeSymlink) && keep(entry) {
				found = append(found, name)
			}
		}
	}
	slices.Sort(found)
	return slices.Compact(found)
}

// RunLaterSymlinks returns the symlinks among the run-later files under dir, and directly in its run-later directories.
func (t *Tree) RunLaterSymlinks(dir string, defaults Defaults) []string {
	patterns := slices.Clone(defaults.Quarantine)
	for _, pattern := range defaults.RunLater {
		if t.mayMatch(dir, pattern) && !slices.Contains(defaults.Rewritable, pattern) {
			patterns = append(patterns, pattern, pattern+"/*")
		}
	}
	return t.match(dir, patterns, func(entry fs.DirEntry) bool { return entry.Type() == fs.ModeSymlink })
}

// mayMatch reports whether dir has an entry for the first component of a pattern.
func (t *Tree) mayMatch(dir, pattern string) bool {
	first, _, _ := strings.Cut(pattern, "/")
	return slices.ContainsFunc(t.list(dir), func(entry fs.DirEntry) bool { return matches(first, entry.Name()) })
}

func (t *Tree) has(dir, name string) bool {
	return slices.ContainsFunc(t.list(dir), func(entry fs.DirEntry) bool { return entry.Name() == name })
}

// read returns the first MiB of a regular file, or "". A named pipe in the file's place cannot stall it.
func (t *Tree) read(name string) (text string, whole bool) {
	return t.readUpTo(name, 1<<20)
}

func (t *Tree) readUpTo(name string, limit int) (text string, whole bool) {
	file, err := t.root.OpenFile(name, os.O_RDONLY|unix.O_NONBLOCK, 0)
	if err != nil {
		return "", false
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return "", false
	}
	data, err := io.ReadAll(io.LimitReader(file, int64(limit)))
	return string(data), err == nil && len(data) < limit
}
