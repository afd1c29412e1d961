package review

import (
	"cmp"
	"crypto/rand"
	"errors"
	"os"
	"path"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// PrepareRename makes it possible to rename name, a path in the sandbox whose pid 1 is pid, if that is a directory of
// the project. isStaged reports whether a real directory is in one of the stage's overlays.
//
// An ordinary user's overlay refuses to rename a directory that is also in the lower layer (EXDEV). So PrepareRename
// replaces the directory with an equal one that is only in the upper layer. It works through the sandbox's own mounts,
// and the command's rename then meets every check of the kernel. If anything fails here, that rename fails as it would have.
func PrepareRename(pid int, name string, isStaged func(dir string) bool) {
	root, err := unix.Open("/proc/"+strconv.Itoa(pid)+"/root", unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return
	}
	defer unix.Close(root)
	parent, last := path.Split(strings.TrimRight(name, "/"))
	dir, err := unix.Openat2(root, parent, &unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC, Resolve: unix.RESOLVE_IN_ROOT})
	if err != nil {
		return
	}
	defer unix.Close(dir)
	real, _ := os.Readlink(procPath(dir))
	if !path.IsAbs(real) || !isStaged(real) || last == "" || last == "." || last == ".." {
		return
	}
	if lower, err := os.Lstat(real + "/" + last); err != nil || !lower.IsDir() {
		return
	}
	own, aside := dirEntry{dir, last}, dirEntry{dir, ".paddock-" + rand.Text()}
	_ = move(own, aside)
	_ = move(aside, own) // after a failure too, for the part that was moved
}

// move renames from, or moves its entries one by one into to, which may exist.
func move(from, to dirEntry) error {
	// paddock is outside the sandbox's mount namespace, so the kernel would let it rename a mount point. That would free
	// a guarded path, and copy the file under the guard.
	handle, err := unix.Openat2(from.dir, from.name, &unix.OpenHow{Flags: unix.O_PATH | unix.O_NOFOLLOW | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_XDEV})
	if err != nil {
		return err
	}
	unix.Close(handle)
	err = unix.Renameat2(from.dir, from.name, to.dir, to.name, unix.RENAME_NOREPLACE)
	if old, _ := from.stat(); err != nil && old.isDir() {
		return moveEntries(from, to, old)
	}
	return err
}

func moveEntries(from, to dirEntry, old stamp) error {
	if err := unix.Mkdirat(to.dir, to.name, 0o700); err != nil && !errors.Is(err, unix.EEXIST) {
		return err
	}
	made, err := to.stat()
	if err != nil || !made.isDir() {
		return cmp.Or[error](err, unix.ENOTDIR)
	}
	target, leaveTarget, err := to.enter(made, 0o700)
	if err != nil {
		return err
	}
	defer leaveTarget(old.perm()) //nolint:errcheck // it sets the mode of a directory that is ours
	source, leaveSource, err := from.enter(old, 0o700)
	if err != nil {
		return err
	}
	names, err := readNames(source)
	for i := 0; err == nil && i < len(names); i++ {
		err = move(dirEntry{source, names[i]}, dirEntry{target, names[i]})
	}
	if err := cmp.Or(err, leaveSource(old.perm())); err != nil {
		return err
	}
	return cmp.Or(to.setModified(old.Modified), unix.Unlinkat(from.dir, from.name, unix.AT_REMOVEDIR))
}
