package review

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path"

	"golang.org/x/sys/unix"

	"paddock/internal/ui"
)

// ConflictError lists the paths that both the run and the user changed.
type ConflictError struct {
	Paths  []string
	Partly bool // some of the other changes have already been applied
}

func (e *ConflictError) Error() string {
	outcome := "nothing was applied"
	if e.Partly {
		outcome = "the rest is only partly applied"
	}
	return fmt.Sprintf("%s changed in the project since the run began, so %s", count(len(e.Paths), "path"), outcome)
}

// applier walks the changes twice: once to find conflicts, and once to write. The second walk checks each path again
// and skips what is already in place, so it can also finish an apply that was interrupted.
//
// In its methods, n is a change, to is its path in the project, now is the stamp that this path has at present, staged
// is its path in the upper layer, and name is its path relative to the project.
type applier struct {
	*Stage
	writing   bool // this is the second walk
	resumed   bool // an earlier apply was interrupted
	conflicts []string
	project   int               // a file descriptor for the project's root
	placed    map[uint64]string // for each staged inode with several hard links, a path at which it is already applied
	copied    bool              // some file was copied, and not hard-linked
}

// Apply makes the staged changes in the project, and removes the stage. A path that the user changed meanwhile is a
// ConflictError, found before anything is written; with keepMine it is left as it is, and returned.
func (s *Stage) Apply(keepMine bool) (kept []string, err error) {
	resumed := s.interrupted()
	if conflicts, err := s.conflicts(); err != nil {
		return nil, err
	} else if len(conflicts) > 0 && !keepMine {
		return nil, &ConflictError{conflicts, resumed}
	}
	if err := os.WriteFile(s.path(applyingFile), nil, 0o600); err != nil {
		return nil, err
	}
	a := &applier{Stage: s, writing: true, resumed: resumed, placed: map[uint64]string{}}
	if err := a.walk(); err != nil {
		return nil, ui.Hint(fmt.Errorf("cannot apply %w", err), "the work is still staged: fix that, and run `paddock review apply` again to finish")
	}
	if len(a.conflicts) > 0 && !keepMine {
		return nil, &ConflictError{a.conflicts, true}
	}
	return a.conflicts, s.remove()
}

func (s *Stage) conflicts() ([]string, error) {
	a := &applier{Stage: s, resumed: s.interrupted()}
	err := a.walk()
	return a.conflicts, err
}

func (a *applier) walk() (err error) {
	root := dirEntry{unix.AT_FDCWD, a.root}
	if a.project, err = root.openPath(unix.O_DIRECTORY); err != nil {
		return withPath(a.root, err)
	}
	defer unix.Close(a.project)
	if err := a.visit(a.tree, root, dirEntry{unix.AT_FDCWD, a.path(upperDir)}, "."); err != nil || !a.copied {
		return err
	}
	// The copies must reach the disk before the stage is removed, or a power cut could lose both.
	dir, err := root.open(unix.O_DIRECTORY)
	if err != nil {
		unix.Sync()
		return nil
	}
	defer dir.Close()
	return withPath(a.root, unix.Syncfs(int(dir.Fd())))
}

func (a *applier) visit(n *node, to, staged dirEntry, name string) error {
	now, err := to.stat()
	switch {
	case err != nil:
	case n.New.isDir():
		err = a.makeDirectory(n, to, now, staged, name)
	case n.Old.isDir() && now.isDir():
		err = a.removeDirectory(n, to, now, staged, name)
	default:
		err = a.replace(n, to, now, staged, name)
	}
	return withPath(name, err)
}

func (a *applier) conflict(name string) { a.conflicts = append(a.conflicts, name) }

// replace applies a change whose result is a file, a symlink or a deletion. It is not for a directory that is still in
// the project: removeDirectory handles that.
func (a *applier) replace(n *node, to dirEntry, now stamp, staged dirEntry, name string) error {
	untouched := n.Old.unchanged(now) && !n.UserChanged || n.Old.isDir() && !now.exists()
	switch {
	case !now.exists() && !n.New.exists():
	case untouched && !a.writing:
	case untouched && !n.New.exists():
		return unix.Unlinkat(to.dir, to.name, 0)
	case untouched && n.Same && !n.New.HardLinked && keepInPlace(n, to):
	case untouched:
		return a.put(n, to, now.exists(), staged, name)
	case a.resumed && now.Mode == n.New.Mode && now.Size == n.New.Size && now.Modified == n.New.Modified:
		a.notePlaced(n, name)
	case n.changed() && !sameContent(to, now, staged, n.New):
		a.conflict(name)
	}
	return nil
}

// keepInPlace reports whether a file that the run only opened or touched can stay, and updates its mtime if so.
// Replacing it would cut it off from its other hard links, and from programs that have it open.
func keepInPlace(n *node, to dirEntry) bool {
	return n.Old.Modified == n.New.Modified || !n.Old.HardLinked && to.setModified(n.New.Modified) == nil
}

func (a *applier) makeDirectory(n *node, to dirEntry, now stamp, staged dirEntry, name string) error {
	fresh := !now.isDir()
	// An interrupted apply may have removed the old file and not yet created the directory that replaces it.
	untouched := !n.Old.isDir() && (n.Old.unchanged(now) && !n.UserChanged || a.resumed && !now.exists())
	if fresh && !untouched {
		if n.differs() {
			a.conflict(name)
		}
		return nil
	}
	if fresh && a.writing {
		if now.exists() {
			if err := unix.Unlinkat(to.dir, to.name, 0); err != nil {
				return err
			}
		}
		var errStat error
		errMake := unix.Mkdirat(to.dir, to.name, 0o700)
		if now, errStat = to.stat(); errMake != nil || errStat != nil {
			return cmp.Or(errMake, errStat)
		}
	}
	perm := n.New.perm()
	switch madeAccessible := a.resumed && now.perm() == n.Old.perm()|0o700; {
	case fresh, now.perm() == perm, madeAccessible, a.resumed && !n.Old.isDir():
	case !n.Old.isDir() || !n.changed():
		perm = now.perm() // the user set this mode, and the run did not change it
	case now.perm() != n.Old.perm() || n.UserChanged:
		perm = now.perm()
		a.conflict(name)
	}
	if err := a.visitEntries(n, to, now, staged, name, perm); err != nil || !fresh || !a.writing {
		return err
	}
	return to.setModified(n.New.Modified)
}

func (a *applier) removeDirectory(n *node, to dirEntry, now stamp, staged dirEntry, name string) error {
	before := len(a.conflicts)
	if err := a.visitEntries(n, to, now, staged, name, now.perm()); err != nil || !a.writing || len(a.conflicts) > before {
		return err
	}
	if err := unix.Unlinkat(to.dir, to.name, unix.AT_REMOVEDIR); err != nil || !n.New.exists() {
		return err
	}
	return a.put(n, to, false, staged, name)
}

// visitEntries visits the changes inside a directory. On the writing walk it leaves the directory with mode perm.
func (a *applier) visitEntries(n *node, to dirEntry, now stamp, staged dirEntry, name string, perm uint32) (err error) {
	bits := uint32(0o700)
	if !a.writing {
		bits, perm = 0o500, now.perm()
	}
	dir, leave, err := to.enter(now, bits)
	if err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, leave(perm)) }()
	upper, leaveUpper, err := staged.enter(n.New, 0)
	if err != nil {
		return err
	}
	defer leaveUpper(n.New.perm()) //nolint:errcheck // it only closes
	if a.writing && a.resumed {
		if err := unix.Unlinkat(dir, a.run.TempName, 0); err != nil && !errors.Is(err, unix.ENOENT) {
			return err
		}
	}
	for _, child := range n.Children {
		entry := string(child.Name)
		if err := a.visit(child, dirEntry{dir, entry}, dirEntry{upper, entry}, path.Join(name, entry)); err != nil {
			return err
		}
	}
	if n.New.isDir() {
		return nil
	}
	return a.findUserAdditions(n, dir, name)
}

// findUserAdditions records a conflict for each file that the user has added to a directory that the run removed.
func (a *applier) findUserAdditions(n *node, dir int, name string) error {
	known := map[string]bool{a.run.TempName: true}
	for _, child := range n.Children {
		known[string(child.Name)] = true
	}
	entries, err := readNames(dir)
	for _, entry := range entries {
		if !known[entry] {
			a.conflict(path.Join(name, entry))
		}
	}
	return err
}
