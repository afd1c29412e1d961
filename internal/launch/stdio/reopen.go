package stdio

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"

	"paddock/internal/launch/mount"
	"paddock/internal/launch/rootuser"
	"paddock/internal/ui"
)

const console = "/dev/console"

// prepareInput keeps a file that was opened for reading from being written, truncated or given another mode.
func (f *Files) prepareInput(s *stream) (err error) {
	if s.offset, err = s.original.Seek(0, io.SeekCurrent); err != nil {
		return err
	}
	if f.bind(s, mount.BindReadOnly) {
		return nil
	}
	return s.copyToMemory()
}

// reopenDevice reports whether the sandbox has, or can be given, the same device on a read-only mount.
func (f *Files) reopenDevice(s *stream, isTerminal bool) bool {
	for _, path := range f.devices {
		if info, err := os.Stat(path); path != console && err == nil && s.sameAs(info) {
			s.reopenAt = path
			return true
		}
	}
	// Opening another kind of device again can have effects, and opening /dev/ptmx makes a new terminal.
	if !isTerminal || s.stat().Rdev == unix.Mkdev(5, 2) {
		return false
	}
	if _, reachable := s.path(); reachable && s.sameAs(f.terminal.info) && slices.Contains(f.devices, console) {
		s.reopenAt = console
		return true
	}
	return f.bind(s, mount.BindDevice)
}

// bind adds a mount of the stream's file to the sandbox, if the file has a path that bwrap can reach.
func (f *Files) bind(s *stream, kind mount.Kind) bool {
	source, reachable := s.path()
	if reachable {
		s.reopenAt = "/run/paddock/fd/" + strconv.Itoa(s.number)
		f.Mounts = append(f.Mounts, mount.Op{Kind: kind, Path: s.reopenAt, Source: source})
	}
	return reachable
}

// path returns the path of the stream's file. A deleted file, such as a shell's here-document, has none.
func (s *stream) path() (path string, reachable bool) {
	path, _ = os.Readlink("/proc/self/fd/" + strconv.Itoa(int(s.original.Fd())))
	var found fs.FileInfo
	err := rootuser.WithoutCapabilities(func() (err error) {
		found, err = os.Lstat(path)
		return errors.Join(err, unix.Faccessat(unix.AT_FDCWD, path, unix.R_OK, unix.AT_EACCESS))
	})
	return path, err == nil && os.SameFile(found, s.info)
}

// sameAs reports whether other is the stream's file, or another node for the same device.
func (s *stream) sameAs(other fs.FileInfo) bool {
	if s.info.Mode().IsRegular() {
		return os.SameFile(s.info, other)
	}
	return other.Mode().Type() == s.info.Mode().Type() && other.Sys().(*syscall.Stat_t).Rdev == s.stat().Rdev
}

// reopen opens the substitute through the sandbox's mounts. Nothing but pid 1 runs there yet.
func (s *stream) reopen(pid int) error {
	// O_NONBLOCK keeps the open of a serial terminal from waiting for a carrier.
	const flags = unix.O_NOCTTY | unix.O_NONBLOCK | unix.O_NOFOLLOW | unix.O_CLOEXEC
	fd, err := unix.Open(fmt.Sprintf("/proc/%d/root%s", pid, s.reopenAt), s.flags&unix.O_ACCMODE|flags, 0)
	if err != nil {
		return err
	}
	if _, err := unix.FcntlInt(uintptr(fd), unix.F_SETFL, s.flags); err != nil {
		unix.Close(fd)
		return err
	}
	file := os.NewFile(uintptr(fd), s.name())
	if info, err := file.Stat(); err != nil || !s.sameAs(info) {
		file.Close()
		return errors.New("it was replaced while the sandbox was being built")
	}
	return s.useSubstitute(file)
}

func (s *stream) copyToMemory() error {
	const largest = 256 << 20
	if s.info.Size() > largest {
		return ui.Hint(errors.New("the file has no path that paddock can mount, and is too large to copy"),
			"pass it through a pipe: cat | paddock run ...")
	}
	fd, err := unix.MemfdCreate(s.name(), unix.MFD_CLOEXEC|unix.MFD_ALLOW_SEALING)
	if err != nil {
		return err
	}
	file := os.NewFile(uintptr(fd), s.name())
	if _, err = io.Copy(file, io.NewSectionReader(s.original, 0, largest)); err == nil {
		_, err = unix.FcntlInt(uintptr(fd), unix.F_ADD_SEALS, unix.F_SEAL_WRITE|unix.F_SEAL_GROW|unix.F_SEAL_SHRINK|unix.F_SEAL_SEAL)
	}
	if err != nil {
		file.Close()
		return err
	}
	return s.useSubstitute(file)
}

func (s *stream) useSubstitute(file *os.File) error {
	if s.isInputFile() {
		if _, err := file.Seek(s.offset, io.SeekStart); err != nil {
			file.Close()
			return err
		}
	}
	s.substitute = file
	return nil
}

func (s *stream) isInputFile() bool {
	return s.info.Mode().IsRegular() && s.flags&unix.O_ACCMODE == unix.O_RDONLY
}

// returnOffset moves the original's offset by as much as the command moved the substitute's, so that the next reader
// goes on where the command stopped, as in `(paddock run -- head -n1; cat) <file`.
func (s *stream) returnOffset() error {
	if !s.isInputFile() {
		return nil
	}
	offset, err := s.substitute.Seek(0, io.SeekCurrent)
	if err == nil {
		_, err = s.original.Seek(offset-s.offset, io.SeekCurrent)
	}
	return err
}
