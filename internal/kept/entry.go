package kept

import (
	"cmp"
	"errors"
	"os"
	"strconv"

	"golang.org/x/sys/unix"
)

// entry is a handle to a file of any type that a command made. All access goes through the handle, so the command
// cannot redirect it by putting a symlink or a FIFO in the file's place.
type entry struct {
	fd   int
	stat unix.Stat_t
}

func openEntry(dir int, name string) (e entry, err error) {
	if e.fd, err = unix.Openat(dir, name, unix.O_PATH|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0); err != nil {
		return e, err
	}
	if err = unix.Fstat(e.fd, &e.stat); err != nil {
		e.close()
	}
	return e, err
}

func (e entry) close() { unix.Close(e.fd) }

func (e entry) isDir() bool { return e.stat.Mode&unix.S_IFMT == unix.S_IFDIR }

func (e entry) isSymlink() bool { return e.stat.Mode&unix.S_IFMT == unix.S_IFLNK }

// canBeKept is false for a socket or a FIFO, which has no content.
func (e entry) canBeKept() bool {
	return e.isDir() || e.isSymlink() || e.stat.Mode&unix.S_IFMT == unix.S_IFREG
}

// open opens a file or a directory for reading, also if the command has taken that right from its owner.
func (e entry) open() (*os.File, error) {
	path, needed := "/proc/self/fd/"+strconv.Itoa(e.fd), uint32(0o400)
	if e.isDir() {
		needed = 0o500
	}
	if e.stat.Mode&needed != needed {
		_ = unix.Chmod(path, e.stat.Mode&0o777|needed) // opening reports a failure
	}
	fd, err := unix.Open(path, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(fd), path), nil
}

// eachChild visits the wanted entries of a directory. It goes on after an error, and returns the first. It leaves out
// mounts, whose files are the user's real ones, even where the command has moved one by renaming its parent.
func (e entry) eachChild(wanted func(name string) bool, visit func(name string, child entry) error) error {
	dir, err := e.open()
	if err != nil {
		return err
	}
	names, first := dir.Readdirnames(-1)
	dir.Close()
	for _, name := range names {
		if !wanted(name) {
			continue
		}
		child, err := openEntry(e.fd, name)
		if errors.Is(err, unix.ENOENT) {
			continue
		} else if err == nil {
			if child.stat.Dev == e.stat.Dev {
				err = visit(name, child)
			}
			child.close()
		}
		first = cmp.Or(first, err)
	}
	return first
}
