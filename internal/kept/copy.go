package kept

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// copier copies hostile trees. It follows no symlink, replaces nothing, and drops setuid and setgid bits. It keeps
// holes and hard links, so that a copy takes no more space than the command could fill.
type copier struct {
	copies map[[2]uint64]string // by device and inode, for files with several names
}

// copy makes target, which must not exist, a copy of source. After an error, target holds all that could be copied.
func (c *copier) copy(source entry, target string) (err error) {
	mode := fs.FileMode(source.stat.Mode).Perm()
	switch {
	case source.isDir():
		// A directory that its owner cannot write could not be moved or removed.
		if err := os.Mkdir(target, mode|0o700); err != nil {
			return err
		}
		err = source.eachChild(func(string) bool { return true }, func(name string, child entry) error {
			return c.copy(child, filepath.Join(target, name))
		})
	case source.isSymlink():
		err = copySymlink(source, target)
	case source.canBeKept():
		err = c.copyFile(source, target, mode|0o400)
	}
	if err != nil || !source.canBeKept() {
		return err
	}
	// Build tools, and Python's bytecode, compare modification times.
	return unix.UtimesNanoAt(unix.AT_FDCWD, target, []unix.Timespec{source.stat.Atim, source.stat.Mtim}, unix.AT_SYMLINK_NOFOLLOW)
}

func copySymlink(source entry, target string) error {
	text := make([]byte, unix.PathMax)
	length, err := unix.Readlinkat(source.fd, "", text)
	if err != nil {
		return err
	}
	return os.Symlink(string(text[:length]), target)
}

func (c *copier) copyFile(source entry, target string, mode fs.FileMode) error {
	identity := [2]uint64{source.stat.Dev, source.stat.Ino}
	if earlier, found := c.copies[identity]; found {
		return os.Link(earlier, target)
	}
	in, err := source.open()
	if err != nil {
		return err
	}
	defer in.Close()
	out, err := os.OpenFile(target, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	if err := cmp.Or(copyData(out, in), out.Truncate(source.stat.Size), out.Close()); err != nil {
		_ = os.Remove(target) // a part of a file would pass for all of it
		return err
	}
	if source.stat.Nlink > 1 {
		if c.copies == nil {
			c.copies = map[[2]uint64]string{}
		}
		c.copies[identity] = target
	}
	return nil
}

// copyData copies each stretch of a file that is not a hole.
func copyData(out, in *os.File) error {
	for end := int64(0); ; {
		start, err := in.Seek(end, unix.SEEK_DATA)
		if errors.Is(err, unix.ENXIO) {
			return nil
		} else if err != nil {
			return err
		}
		if end, err = in.Seek(start, unix.SEEK_HOLE); err != nil {
			return err
		}
		if _, err := io.Copy(io.NewOffsetWriter(out, start), io.NewSectionReader(in, start, end-start)); err != nil {
			return err
		}
	}
}

// Copy copies a hostile file or directory to target, and creates the directories above it. It never replaces a file.
func Copy(source, target string) error {
	file, err := openEntry(unix.AT_FDCWD, source)
	if err != nil {
		return &fs.PathError{Op: "open", Path: source, Err: err}
	}
	defer file.close()
	if err := os.MkdirAll(filepath.Dir(target), 0o777); err != nil {
		return err
	}
	return new(copier).copy(file, target)
}
