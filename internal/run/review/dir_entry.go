package review

import (
	"bytes"
	"errors"
	"io"
	"os"
	"slices"
	"strconv"

	"golang.org/x/sys/unix"
)

// noDir takes the place of a file descriptor for a directory that does not exist. It has no entries.
const noDir = -1

// dirEntry is a name in a directory that is held open by a file descriptor. No method follows a symlink at that name.
type dirEntry struct {
	dir  int
	name string
}

func (p dirEntry) stat() (stamp, error) {
	if p.dir == noDir {
		return stamp{}, nil
	}
	var st unix.Stat_t
	if err := unix.Fstatat(p.dir, p.name, &st, unix.AT_SYMLINK_NOFOLLOW); errors.Is(err, unix.ENOENT) {
		return stamp{}, nil
	} else if err != nil {
		return stamp{}, err
	}
	s := stamp{Mode: st.Mode, Inode: st.Ino, Size: st.Size, Modified: st.Mtim.Nano(), Changed: st.Ctim.Nano()}
	s.HardLinked = st.Nlink > 1 && !s.isDir()
	return s, nil
}

// openPath opens the entry with O_PATH, which works for a file of any type and mode but does not allow reading.
func (p dirEntry) openPath(flags int) (int, error) {
	return unix.Openat(p.dir, p.name, unix.O_PATH|unix.O_NOFOLLOW|unix.O_CLOEXEC|flags, 0)
}

// enter opens the directory that has stamp s, and adds any of the permission bits that it lacks. leave sets the
// directory's final mode and closes it. If s is not a directory, dir is noDir.
func (p dirEntry) enter(s stamp, bits uint32) (dir int, leave func(perm uint32) error, err error) {
	if !s.isDir() {
		return noDir, func(uint32) error { return nil }, nil
	}
	if dir, err = p.openPath(unix.O_DIRECTORY); err != nil {
		return noDir, nil, err
	}
	current := s.perm()
	// chmod fails on another user's directory, which may be accessible all the same.
	if current&bits != bits && unix.Chmod(procPath(dir), current|bits) == nil {
		current |= bits
	}
	return dir, func(perm uint32) error {
		defer unix.Close(dir)
		if perm == current {
			return nil
		}
		return unix.Chmod(procPath(dir), perm)
	}, nil
}

func (p dirEntry) chmod(perm uint32) error {
	fd, err := p.openPath(0)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	return unix.Chmod(procPath(fd), perm)
}

func (p dirEntry) setModified(nanoseconds int64) error {
	times := []unix.Timespec{{Nsec: unix.UTIME_OMIT}, unix.NsecToTimespec(nanoseconds)}
	return unix.UtimesNanoAt(p.dir, p.name, times, unix.AT_SYMLINK_NOFOLLOW)
}

// open uses O_NONBLOCK, so that a FIFO at this name cannot hang paddock.
func (p dirEntry) open(flags int) (*os.File, error) {
	fd, err := unix.Openat(p.dir, p.name, flags|unix.O_NOFOLLOW|unix.O_NONBLOCK|unix.O_CLOEXEC, 0o600)
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(fd), p.name), nil
}

func (p dirEntry) readlink() (string, error) {
	var target [unix.PathMax]byte
	n, err := unix.Readlinkat(p.dir, p.name, target[:])
	return string(target[:max(n, 0)]), err
}

// procPath returns a path for an open file, for system calls that take no file descriptor.
func procPath(fd int) string { return "/proc/self/fd/" + strconv.Itoa(fd) }

// openBeneath opens a path under dir, and fails if any part of it is a symlink.
func openBeneath(dir int, path string, flags uint64) (int, error) {
	return unix.Openat2(dir, path, &unix.OpenHow{Flags: flags | unix.O_CLOEXEC, Resolve: unix.RESOLVE_BENEATH | unix.RESOLVE_NO_SYMLINKS})
}

func readNames(dir int) ([]string, error) {
	if dir == noDir {
		return nil, nil
	}
	file, err := dirEntry{dir, "."}.open(unix.O_DIRECTORY)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	names, err := file.Readdirnames(-1)
	slices.Sort(names)
	return names, err
}

// sameContent reports whether two files, neither a directory, have the same type, mode and content. A file that cannot
// be read counts as different.
func sameContent(a dirEntry, ofA stamp, b dirEntry, ofB stamp) bool {
	switch {
	case ofA.Mode != ofB.Mode || ofA.Size != ofB.Size:
		return false
	case ofA.isSymlink():
		first, errA := a.readlink()
		second, errB := b.readlink()
		return errA == nil && errB == nil && first == second
	case !ofA.isFile():
		return true
	}
	first, err := a.open(unix.O_RDONLY)
	if err != nil {
		return false
	}
	defer first.Close()
	second, err := b.open(unix.O_RDONLY)
	if err != nil {
		return false
	}
	defer second.Close()
	size := min(ofA.Size+1, 256<<10)
	for x, y := make([]byte, size), make([]byte, size); ; {
		n, errA := io.ReadFull(first, x)
		m, errB := io.ReadFull(second, y)
		if same := bytes.Equal(x[:n], y[:m]); !same || errA != nil || errB != nil {
			return same && (errors.Is(errA, io.EOF) || errors.Is(errA, io.ErrUnexpectedEOF))
		}
	}
}
