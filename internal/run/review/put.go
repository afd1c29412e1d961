package review

import (
	"cmp"
	"errors"
	"io"
	"os"

	"golang.org/x/sys/unix"
)

// put brings a staged file, link, pipe or socket into the project. It appears whole, or not at all.
func (a *applier) put(n *node, to place, replacing bool, staged place, name string) error {
	spare := place{to.dir, a.run.Spare}
	if !replacing && a.link(n, staged, to) {
		a.notePlaced(n, name)
		return nil
	}
	var err error
	if !a.link(n, staged, spare) {
		a.copied = true
		err = recreate(n, staged, spare)
	}
	if err == nil {
		err = unix.Renameat(spare.dir, spare.name, to.dir, to.name)
	}
	if err != nil {
		_ = unix.Unlinkat(spare.dir, spare.name, 0)
		return err
	}
	a.notePlaced(n, name)
	return nil
}

func (a *applier) notePlaced(n *node, name string) {
	if a.writing && n.New.Linked {
		a.placed[n.New.Inode] = name
	}
}

// link gives a file one more name, which costs no copy. It reports whether that could be done.
func (a *applier) link(n *node, staged, to place) bool {
	if twin, found := a.placed[n.New.Inode]; found {
		if fd, err := openBeneath(a.project, twin, unix.O_PATH|unix.O_NOFOLLOW); err == nil {
			defer unix.Close(fd)
			if unix.Linkat(unix.AT_FDCWD, pathOf(fd), to.dir, to.name, unix.AT_SYMLINK_FOLLOW) == nil {
				return true
			}
		}
	}
	if unlocked := n.New.perm()&0o400 == 0; n.New.isFile() && (unlocked || stripOverlay(staged) != nil) {
		return false
	}
	return unix.Linkat(staged.dir, staged.name, to.dir, to.name, 0) == nil
}

func recreate(n *node, staged, to place) (err error) {
	switch {
	case n.New.isLink():
		err = unix.Symlinkat(string(n.Target), to.dir, to.name)
	case n.New.isFile():
		err = copyFile(staged, to, n.New.Size)
	default:
		err = unix.Mknodat(to.dir, to.name, n.New.Mode, 0)
	}
	if err == nil && !n.New.isLink() {
		err = to.chmod(n.New.perm())
	}
	if err != nil {
		return err
	}
	return to.setModified(n.New.Modified)
}

func copyFile(from, to place, size int64) error {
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
		return errno // without the spare name, which would mean nothing to the user
	}
	return err
}

// copyData skips holes, which cost a command nothing to make and could fill the disk.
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
