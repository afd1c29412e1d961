package review

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"

	"golang.org/x/sys/unix"
)

// maxDepth bounds the nesting of directories, because the scan holds file descriptors open at each level.
const maxDepth = 256

// node is a path that the run touched, or a directory on the way to one. Old is its stamp in the project, and New in
// the upper layer.
type node struct {
	Name        []byte  `json:"name"` // need not be UTF-8
	Old         stamp   `json:"old,omitzero"`
	New         stamp   `json:"new,omitzero"`
	Target      []byte  `json:"target,omitempty"` // if New is a symlink
	Same        bool    `json:"same,omitempty"`   // Old and New differ at most in times and hard links
	UserChanged bool    `json:"stale,omitempty"`  // the user changed it while the command ran
	Children    []*node `json:"children,omitempty"`
}

// changed reports whether the path itself, and not just what is under it, differs.
func (n *node) changed() bool { return !n.Same }

func (n *node) differs() bool { return n.changed() || slices.ContainsFunc(n.Children, (*node).differs) }

// scanner compares the upper layer with the project. It looks only at those parts of the project that were written.
type scanner struct {
	*Stage
	modes   map[uint64]uint32 // by inode, the modes that makeReadable replaced
	journal *os.File
	existed map[string]bool // the paths that the project had before the run
}

// position is what a path inherits from the directories above it.
type position struct {
	path     string
	depth    int
	replaced bool // the run replaced a directory above, so whatever the layer lacks here is deleted
	moved    bool // the user moved a directory here while the command ran
}

func (s *Stage) scan() (*node, error) {
	existed, err := s.readListing()
	if err != nil {
		return nil, err
	}
	scan := scanner{Stage: s, modes: map[uint64]uint32{}, existed: existed}
	if err := scan.openJournal(); err != nil {
		return nil, err
	}
	defer scan.journal.Close()
	if err := scan.joinLayers(); err != nil {
		return nil, err
	}
	return scan.compare(dirEntry{unix.AT_FDCWD, s.root}, dirEntry{unix.AT_FDCWD, s.path(upperDir)}, position{path: "."})
}

func (s *scanner) compare(original, staged dirEntry, at position) (*node, error) {
	n := &node{Name: []byte(path.Base(at.path))}
	var errOld, errNew error
	n.Old, errOld = original.stat()
	n.New, errNew = s.makeReadable(staged)
	if err := cmp.Or(errOld, errNew); err != nil {
		return nil, withPath(at.path, err)
	}
	if n.New.kind() == unix.S_IFCHR { // overlayfs's mark of a deletion (a whiteout); a sandbox cannot create a real device
		n.New = stamp{}
	}
	touched := n.Old.Changed > s.run.Started.UnixNano()
	if n.Old.isDir() {
		// Adding an entry changes a directory's ctime and mtime. Renaming it, or a chmod, changes only its ctime.
		touched = touched && n.Old.Changed != n.Old.Modified
	}
	n.UserChanged = n.Old.exists() && (touched || at.moved) || !n.Old.exists() && s.existed[at.path]
	if n.New.isSymlink() {
		target, err := staged.readlink()
		if err != nil {
			return nil, withPath(at.path, err)
		}
		n.Target = []byte(target)
	}
	if !n.Old.isDir() && !n.New.isDir() {
		n.Same = sameContent(original, n.Old, staged, n.New)
		return n, nil
	}
	n.Same = n.Old.Mode == n.New.Mode
	return n, withPath(at.path, s.compareEntries(n, original, staged, at))
}

func (s *scanner) compareEntries(n *node, original, staged dirEntry, at position) error {
	if at.depth > maxDepth {
		return &fs.PathError{Op: "read", Path: fmt.Sprintf("%.60s...", at.path), Err: fmt.Errorf("directories nest deeper than the limit of %d", maxDepth)}
	}
	lower, leaveLower, err := original.enter(n.Old, 0o500)
	if err != nil {
		return err
	}
	defer leaveLower(n.Old.perm()) //nolint:errcheck // it only restores a mode that enter was able to change
	upper, leaveUpper, err := staged.enter(n.New, 0)
	if err != nil {
		return err
	}
	defer leaveUpper(n.New.perm()) //nolint:errcheck // it only closes
	names, err := readNames(upper)
	if err != nil {
		return err
	}
	if at.replaced = at.replaced || upper == noDir; !at.replaced && lower != noDir {
		if at.replaced, err = isOpaque(upper); err != nil {
			return err
		}
	}
	if at.replaced {
		hidden, err := readNames(lower)
		if err != nil {
			return err
		}
		names = slices.Compact(slices.Sorted(slices.Values(append(names, hidden...))))
	}
	for _, name := range names {
		below := position{path.Join(at.path, name), at.depth + 1, at.replaced, n.UserChanged}
		child, err := s.compare(dirEntry{lower, name}, dirEntry{upper, name}, below)
		if err != nil {
			return err
		}
		if child.Old.exists() || child.New.exists() {
			n.Children = append(n.Children, child)
		}
	}
	return nil
}

// withPath adds path to a bare errno. An error from deeper in the tree already has its own path.
func withPath(path string, err error) error {
	if errno, bare := err.(unix.Errno); bare { //nolint:errorlint // a wrapped one has its path
		return fmt.Errorf("%s: %w", path, errno)
	}
	return err
}
