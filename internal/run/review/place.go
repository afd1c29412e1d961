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

const (
	permissions = 0o7777
	nowhere     = -1 // stands for a directory that does not exist, and so holds nothing
)

// stamp is what is known of a file without reading it. The zero stamp is that of a file that does not exist.
type stamp struct {
	Mode     uint32 `json:"mode"`
	Inode    uint64 `json:"inode"`
	Size     int64  `json:"size"`
	Modified int64  `json:"mtime"`
	Changed  int64  `json:"ctime"`
	Linked   bool   `json:"linked,omitempty"` // it has another name
}

func (s stamp) exists() bool { return s.Mode != 0 }
func (s stamp) kind() uint32 { return s.Mode & unix.S_IFMT }
func (s stamp) perm() uint32 { return s.Mode & permissions }
func (s stamp) isDir() bool  { return s.kind() == unix.S_IFDIR }
func (s stamp) isFile() bool { return s.kind() == unix.S_IFREG }
func (s stamp) isLink() bool { return s.kind() == unix.S_IFLNK }

// still reports whether the file that had stamp s is untouched now.
func (s stamp) still(now stamp) bool {
	if s.Linked { // removing one name moves the ctime of the others
		now.Changed, now.Linked = s.Changed, true
	}
	return s == now
}

// place is a name in an open directory. No method follows a link there.
type place struct {
	dir  int
	name string
}

func (p place) stat() (stamp, error) {
	if p.dir == nowhere {
		return stamp{}, nil
	}
	var st unix.Stat_t
	if err := unix.Fstatat(p.dir, p.name, &st, unix.AT_SYMLINK_NOFOLLOW); errors.Is(err, unix.ENOENT) {
		return stamp{}, nil
	} else if err != nil {
		return stamp{}, err
	}
	s := stamp{Mode: st.Mode, Inode: st.Ino, Size: st.Size, Modified: st.Mtim.Nano(), Changed: st.Ctim.Nano()}
	s.Linked = st.Nlink > 1 && !s.isDir()
	return s, nil
}

// handle opens a file of any type and mode, but not for reading.
func (p place) handle(flags int) (int, error) {
	return unix.Openat(p.dir, p.name, unix.O_PATH|unix.O_NOFOLLOW|unix.O_CLOEXEC|flags, 0)
}

// enter opens the directory that has stamp s, and adds the owner's bits that it lacks. leave gives it a last mode.
func (p place) enter(s stamp, bits uint32) (dir int, leave func(perm uint32) error, err error) {
	if !s.isDir() {
		return nowhere, func(uint32) error { return nil }, nil
	}
	if dir, err = p.handle(unix.O_DIRECTORY); err != nil {
		return nowhere, nil, err
	}
	current := s.perm()
	// Another user's directory cannot be changed, and may be open to us as it is.
	if current&bits != bits && unix.Chmod(pathOf(dir), current|bits) == nil {
		current |= bits
	}
	return dir, func(perm uint32) error {
		defer unix.Close(dir)
		if perm == current {
			return nil
		}
		return unix.Chmod(pathOf(dir), perm)
	}, nil
}

func (p place) chmod(perm uint32) error {
	fd, err := p.handle(0)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	return unix.Chmod(pathOf(fd), perm)
}

func (p place) setModified(nanoseconds int64) error {
	times := []unix.Timespec{{Nsec: unix.UTIME_OMIT}, unix.NsecToTimespec(nanoseconds)}
	return unix.UtimesNanoAt(p.dir, p.name, times, unix.AT_SYMLINK_NOFOLLOW)
}

// open cannot be stalled by a pipe.
func (p place) open(flags int) (*os.File, error) {
	fd, err := unix.Openat(p.dir, p.name, flags|unix.O_NOFOLLOW|unix.O_NONBLOCK|unix.O_CLOEXEC, 0o600)
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(fd), p.name), nil
}

func (p place) readlink() (string, error) {
	var target [unix.PathMax]byte
	n, err := unix.Readlinkat(p.dir, p.name, target[:])
	return string(target[:max(n, 0)]), err
}

// pathOf names an open file for the calls that take no descriptor.
func pathOf(fd int) string { return "/proc/self/fd/" + strconv.Itoa(fd) }

// openBeneath opens a path under dir that has no link in any part.
func openBeneath(dir int, path string, flags uint64) (int, error) {
	return unix.Openat2(dir, path, &unix.OpenHow{Flags: flags | unix.O_CLOEXEC, Resolve: unix.RESOLVE_BENEATH | unix.RESOLVE_NO_SYMLINKS})
}

func list(dir int) ([]string, error) {
	if dir == nowhere {
		return nil, nil
	}
	file, err := place{dir, "."}.open(unix.O_DIRECTORY)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	names, err := file.Readdirnames(-1)
	slices.Sort(names)
	return names, err
}

// alike reports whether two files that are not directories have one type, mode and content. Unreadable ones differ.
func alike(a place, ofA stamp, b place, ofB stamp) bool {
	switch {
	case ofA.Mode != ofB.Mode || ofA.Size != ofB.Size:
		return false
	case ofA.isLink():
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
