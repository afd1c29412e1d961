package project

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"paddock/internal/ui"
)

// Tree is a project at one moment. Its paths are relative to the root, which is ".".
type Tree struct {
	root     *os.Root
	listings map[string][]fs.DirEntry
	unlock   bool // give ourselves back the access that a command took away to hide something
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
	if t.unlock {
		t.grant(dir, 0o500)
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

// Readable fails for a directory that can be entered but not listed, where the defaults would miss their files.
func (t *Tree) Readable(dir string) error {
	full := path.Join(t.root.Name(), dir)
	if len(t.list(dir)) == 0 && unix.Access(full, unix.R_OK) != nil && unix.Access(full, unix.X_OK) == nil {
		return ui.Hint(fmt.Errorf("cannot list %s to find what needs protecting", full), "chmod u+r %s", ui.Quote(full))
	}
	return nil
}

func (t *Tree) grant(dir string, bits fs.FileMode) {
	if info, err := t.root.Lstat(dir); err == nil && info.IsDir() && info.Mode()&bits != bits {
		_ = t.root.Chmod(dir, info.Mode()|bits)
	}
}

// Match returns what patterns name under dir. A pattern has slashes and the wildcards of path.Match.
// A link in the middle of a pattern is returned in place of whatever lies behind it.
func (t *Tree) Match(dir string, patterns []string) []string {
	return t.match(dir, patterns, func(fs.DirEntry) bool { return true })
}

func (t *Tree) match(dir string, patterns []string, keep func(fs.DirEntry) bool) []string {
	var found []string
	for _, pattern := range patterns {
		first, rest, deeper := strings.Cut(pattern, "/")
		// Comparing the literal start keeps a huge directory cheap.
		literal := first[:strings.IndexAny(first+"*", `*?[\`)]
		for _, entry := range t.list(dir) {
			if !strings.HasPrefix(entry.Name(), literal) {
				continue
			}
			if matched, _ := path.Match(first, entry.Name()); !matched {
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

// Links returns the links among the run-later files under dir, and directly in the run-later directories.
func (t *Tree) Links(dir string, later Later) []string {
	patterns := slices.Concat(later.Reported, later.Quarantined)
	for _, pattern := range later.Reported {
		patterns = append(patterns, pattern+"/*")
	}
	return t.match(dir, patterns, func(entry fs.DirEntry) bool { return entry.Type() == fs.ModeSymlink })
}

func (t *Tree) has(dir, name string) bool {
	return slices.ContainsFunc(t.list(dir), func(entry fs.DirEntry) bool { return entry.Name() == name })
}

// read returns the start of a regular file, or "". A pipe in its place cannot stall it.
func (t *Tree) read(name string) (text string, whole bool) {
	const limit = 1 << 20
	file, err := t.root.OpenFile(name, os.O_RDONLY|unix.O_NONBLOCK, 0)
	if err != nil {
		return "", false
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return "", false
	}
	data, err := io.ReadAll(io.LimitReader(file, limit))
	return string(data), err == nil && len(data) < limit
}

// Guarded returns the directories that get the project's defaults: the root, the declared workspaces and
// submodules, repositories directly below the root, and also those given.
func (t *Tree) Guarded(also ...string) []string {
	dirs := slices.Concat([]string{"."}, also, t.workspaces(), t.submodules())
	for _, entry := range t.list(".") {
		if entry.IsDir() && t.isRepository(entry.Name()) {
			dirs = append(dirs, entry.Name())
		}
	}
	slices.Sort(dirs)
	return slices.Compact(dirs)
}

func (t *Tree) isRepository(dir string) bool {
	_, err := t.root.Lstat(dir + "/.git")
	if t.unlock && errors.Is(err, fs.ErrPermission) {
		return t.has(dir, ".git")
	}
	return err == nil
}
