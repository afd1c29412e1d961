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
	Partly bool // some of the other changes are in the project
}

func (e *ConflictError) Error() string {
	outcome := "nothing was applied"
	if e.Partly {
		outcome = "the rest is only partly applied"
	}
	return fmt.Sprintf("%s changed in the project since the run began, so %s", count(len(e.Paths), "path"), outcome)
}

// applier walks the changes twice: once to find conflicts, and once to write. The second walk judges each path
// again, and passes over what is already in place, so that it can also finish one that was cut short.
type applier struct {
	*Stage
	writing   bool
	resumed   bool
	conflicts []string
	project   int               // the root, while writing
	placed    map[uint64]string // by staged inode, where a file with several names already is
	copied    bool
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
		return nil, ui.Hint(fmt.Errorf("cannot apply %w", err), "the work is still staged: mend that, and run `paddock review apply` again to finish")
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
	root := place{unix.AT_FDCWD, a.root}
	if a.project, err = root.handle(unix.O_DIRECTORY); err != nil {
		return failedAt(a.root, err)
	}
	defer unix.Close(a.project)
	if err := a.visit(a.tree, root, place{unix.AT_FDCWD, a.path(upperDir)}, "."); err != nil || !a.copied {
		return err
	}
	// The copies must be on the disk before the stage goes.
	dir, err := root.open(unix.O_DIRECTORY)
	if err != nil {
		unix.Sync()
		return nil
	}
	defer dir.Close()
	return failedAt(a.root, unix.Syncfs(int(dir.Fd())))
}

func (a *applier) visit(n *node, to, staged place, name string) error {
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
	return failedAt(name, err)
}

func (a *applier) conflict(name string) { a.conflicts = append(a.conflicts, name) }

// replace handles a path that is to hold no directory, and does not hold the one that it had.
func (a *applier) replace(n *node, to place, now stamp, staged place, name string) error {
	untouched := n.Old.still(now) && !n.Stale || n.Old.isDir() && !now.exists()
	switch {
	case !now.exists() && !n.New.exists():
	case untouched && !a.writing:
	case untouched && !n.New.exists():
		return unix.Unlinkat(to.dir, to.name, 0)
	case untouched && n.Same && !n.New.Linked && keep(n, to):
	case untouched:
		return a.put(n, to, now.exists(), staged, name)
	case a.resumed && now.Mode == n.New.Mode && now.Size == n.New.Size && now.Modified == n.New.Modified:
		a.notePlaced(n, name)
	case n.changed() && !alike(to, now, staged, n.New):
		a.conflict(name)
	}
	return nil
}

// keep reports whether a file that the run only opened or touched can stay. To replace it would part it from its
// other names, and from the programs that have it open.
func keep(n *node, to place) bool {
	return n.Old.Modified == n.New.Modified || !n.Old.Linked && to.setModified(n.New.Modified) == nil
}

func (a *applier) makeDirectory(n *node, to place, now stamp, staged place, name string) error {
	fresh := !now.isDir()
	// Between the removal of a file and the directory that replaces it, there is nothing.
	untouched := !n.Old.isDir() && (n.Old.still(now) && !n.Stale || a.resumed && !now.exists())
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
	switch unlocked := a.resumed && now.perm() == n.Old.perm()|0o700; {
	case fresh, now.perm() == perm, unlocked, a.resumed && !n.Old.isDir():
	case !n.Old.isDir() || !n.changed():
		perm = now.perm() // the user's own choice, which the run did not contest
	case now.perm() != n.Old.perm() || n.Stale:
		perm = now.perm()
		a.conflict(name)
	}
	if err := a.visitEntries(n, to, now, staged, name, perm); err != nil || !fresh || !a.writing {
		return err
	}
	return to.setModified(n.New.Modified)
}

func (a *applier) removeDirectory(n *node, to place, now stamp, staged place, name string) error {
	before := len(a.conflicts)
	if err := a.visitEntries(n, to, now, staged, name, now.perm()); err != nil || !a.writing || len(a.conflicts) > before {
		return err
	}
	if err := unix.Unlinkat(to.dir, to.name, unix.AT_REMOVEDIR); err != nil || !n.New.exists() {
		return err
	}
	return a.put(n, to, false, staged, name)
}

// visitEntries leaves the directory with mode perm, if it is writing.
func (a *applier) visitEntries(n *node, to place, now stamp, staged place, name string, perm uint32) (err error) {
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
		if err := unix.Unlinkat(dir, a.run.Spare, 0); err != nil && !errors.Is(err, unix.ENOENT) {
			return err
		}
	}
	for _, child := range n.Children {
		entry := string(child.Name)
		if err := a.visit(child, place{dir, entry}, place{upper, entry}, path.Join(name, entry)); err != nil {
			return err
		}
	}
	if n.New.isDir() {
		return nil
	}
	return a.findStrangers(n, dir, name)
}

// findStrangers reports what the user has put in a directory that the run removed.
func (a *applier) findStrangers(n *node, dir int, name string) error {
	known := map[string]bool{a.run.Spare: true}
	for _, child := range n.Children {
		known[string(child.Name)] = true
	}
	entries, err := list(dir)
	for _, entry := range entries {
		if !known[entry] {
			a.conflict(path.Join(name, entry))
		}
	}
	return err
}
