package review

import (
	"cmp"
	"errors"
	"io"
	"os"

	"golang.org/x/sys/unix"
)

// put brings a staged file, symlink, FIFO or socket into the project atomically: by a hard link if it can, and
// otherwise by a copy under a temporary name and a rename.
func (a *applier) put(n *node, to dirEntry, replacing bool, staged dirEntry, name string) error {
	temp := dirEntry{to.dir, a.run.TempName}
	if !replacing && a.hardLink(n, staged, to) {
		a.notePlaced(n, name)
		return nil
	}
	var err error
	if !a.hardLink(n, staged, temp) {
		a.copied = true
		err = recreate(n, staged, temp)
	}
	if err == nil {
		err = unix.Renameat(temp.dir, temp.name, to.dir, to.name)
	}
	if err != nil {
		_ = unix.Unlinkat(temp.dir, temp.name, 0)
		return err
	}
	a.notePlaced(n, name)
	return nil
}

func (a *applier) notePlaced(n *node, name string) {
	if a.writing && n.New.HardLinked {
		a.placed[n.New.Inode] = name
	}
}

// hardLink tries to create to as a hard link, and reports whether it did. The source is an already applied name of the
// same file if there is one, and otherwise the staged file.
func (a *applier) hardLink(n *node, staged, to dirEntry) bool {
	if otherName, found := a.placed[n.New.Inode]; found {
		if fd, err := openBeneath(a.project, otherName, unix.O_PATH|unix.O_NOFOLLOW); err == nil {
			defer unix.Close(fd)
			if unix.Linkat(unix.AT_FDCWD, procPath(fd), to.dir, to.name, unix.AT_SYMLINK_FOLLOW) == nil {
				return true
			}
		}
	}
	if madeAccessible := n.New.perm()&0o400 == 0; n.New.isFile() && (madeAccessible || stripOverlay(staged) != nil) {
		return false
	}
	return unix.Linkat(staged.dir, staged.name, to.dir, to.name, 0) == nil
}

// recreate makes a copy of a staged file of any type, with its mode and mtime.
func recreate(n *node, staged, to dirEntry) (err error) {
	switch {
	case n.New.isSymlink():
		err = unix.Symlinkat(string(n.Target), to.dir, to.name)
	case n.New.isFile():
		err = copyFile(staged, to, n.New.Size)
	default:
		err = unix.Mknodat(to.dir, to.name, n.New.Mode, 0)
	}
	if err == nil && !n.New.isSymlink() {
		err = to.chmod(n.New.perm())
	}
	if err != nil {
		return err
	}
	return to.setModified(n.New.Modified)
}

func copyFile(from, to dirEntry, size int64) error {
	source, err := from.open(unix.O_RDONLY)
	if err != nil {
		return err
	}
	defer source.Close()
	target, err := to.open(unix.O_WRONLY | unix.O_CREAT | unix.O_EXCL)
	if err != nil {
		return err
	}
	err = cmp.Or(target.Truncate(size), copyData(source, target), target.Close())
	if errno, ok := errors.AsType[unix.Errno](err); ok {
		return errno // without the temporary name, which would mean nothing to the user
	}
	return err
}

// copyData skips holes. A command can make a huge sparse file at no cost, and a full copy of it could fill the disk.
func copyData(source, target *os.File) error {
	for end := int64(0); ; {
		start, err := source.Seek(end, unix.SEEK_DATA)
		if errors.Is(err, unix.ENXIO) {
			return nil
		} else if err != nil {
			return err
		}
		if end, err = source.Seek(start, unix.SEEK_HOLE); err != nil {
			return err
		}
		if _, err := io.Copy(io.NewOffsetWriter(target, start), io.NewSectionReader(source, start, end-start)); err != nil {
			return err
		}
	}
}
