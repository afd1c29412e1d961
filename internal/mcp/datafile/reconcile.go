package datafile

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"

	"paddock/internal/safefile"
	"paddock/internal/ui"
)

// name is an entry of an open directory.
type name struct {
	dir  *os.File
	base string
}

// version is the regular file that a name had. The zero value stands for no file.
type version struct {
	file *os.File
	info fs.FileInfo
}

func (v version) same(other version) bool {
	return v.file == nil && other.file == nil || os.SameFile(v.info, other.info)
}

func (v version) isCopyOf(other version) bool {
	const mostCompared = 16 << 20
	first, firstErr := safefile.Read(procPath(v.file), mostCompared)
	second, secondErr := safefile.Read(procPath(other.file), mostCompared)
	return firstErr == nil && secondErr == nil && bytes.Equal(first, second)
}

// reconcile passes a change of one side on to the other. If both have changed, the user's side wins, and the server's
// version is kept beside it.
func reconcile(outside, inside, record name, when moment) error {
	ours, err := outside.open()
	if err != nil {
		return err
	}
	defer ours.file.Close()
	theirs, err := inside.open()
	if err != nil {
		return err
	}
	defer theirs.file.Close()
	last, err := record.open()
	if err != nil {
		return err
	}
	defer last.file.Close()
	agreed := ours
	switch {
	case ours.same(theirs):
	// A file that left the private home between two runs was not removed by the server.
	case theirs.same(last), theirs.file == nil && (when == atStart || !ours.same(last)):
		err = inside.set(ours)
	case ours.same(last), ours.file == nil:
		agreed, err = theirs, outside.set(theirs)
	case theirs.info.Size() == 0, theirs.isCopyOf(ours):
		err = inside.set(ours)
	default:
		aside := name{outside.dir, outside.base + ".paddock-" + time.Now().Format("20060102-150405.000")}
		if err = aside.set(theirs); err == nil {
			ui.Say("the server had its own version of %s, which is now %s", outside.path(), aside.path())
			err = inside.set(ours)
		}
	}
	if err == nil && !agreed.same(last) {
		err = record.set(agreed)
	}
	if errors.Is(err, unix.ENOENT) {
		return nil // the version was replaced meanwhile, and the event for that is waiting
	}
	return err
}

func (n name) path() string { return filepath.Join(n.dir.Name(), n.base) }

// open holds on to the file, so that the server cannot swap in a symlink between the check and the hard link.
func (n name) open() (version, error) {
	fd, err := unix.Openat(int(n.dir.Fd()), n.base, unix.O_PATH|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if errors.Is(err, unix.ENOENT) {
		return version{}, nil
	} else if err != nil {
		return version{}, err
	}
	file := os.NewFile(uintptr(fd), n.base)
	info, err := file.Stat()
	if err == nil && !info.Mode().IsRegular() {
		err = fmt.Errorf("%s is not a plain file", n.path())
	}
	if err != nil {
		file.Close()
		return version{}, err
	}
	return version{file, info}, nil
}

// set atomically makes the name a hard link to v, or removes it.
func (n name) set(v version) error {
	dir := int(n.dir.Fd())
	if v.file == nil {
		return unix.Unlinkat(dir, n.base, 0)
	}
	temporary := ".paddock-" + rand.Text()
	if err := unix.Linkat(unix.AT_FDCWD, procPath(v.file), dir, temporary, unix.AT_SYMLINK_FOLLOW); err != nil {
		return err
	}
	defer unix.Unlinkat(dir, temporary, 0) //nolint:errcheck // rename leaves it only if it fails or both names are one file
	return unix.Renameat(dir, temporary, dir, n.base)
}

func procPath(file *os.File) string { return fmt.Sprintf("/proc/self/fd/%d", file.Fd()) }
