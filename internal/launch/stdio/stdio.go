// Package stdio keeps a command from doing more with its stdin, stdout and stderr than the user meant.
//
// A file descriptor refers to a mount outside the sandbox, so the sandbox's own mounts do not limit it. Through
// /proc/self/fd, a command can open the file again in any mode that the file's permissions allow, or change those
// permissions. So the command gets a substitute for each file where that matters:
//
//	a file to read                    the same file, opened through a read-only mount (reopen.go)
//	the same, if it has no path       a sealed copy in memory (reopen.go)
//	an append, or a file with content a pipe, which the supervisor copies to the file (output.go)
//	root's terminal or /dev/null      the same device, opened through a read-only mount (reopen.go)
//
// Pipes, sockets, an empty output file and a file that is open for both reading and writing are passed as they are.
package stdio

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"paddock/internal/launch/mount"
	"paddock/internal/ui"
)

// Files are the files of one command.
type Files struct {
	// Mounts must be added to the sandbox.
	Mounts []mount.Op

	streams  []*stream
	devices  []string
	outputs  []*output
	terminal *stream // the first that is one, which becomes /dev/console
}

// stream is one of the command's file descriptors.
type stream struct {
	number   int // in the command
	original *os.File
	info     fs.FileInfo
	flags    int // of the open file, as in open(2)

	reopenAt   string   // if set, the path in the sandbox at which Open finds the substitute
	substitute *os.File // nil if the command gets the original
	offset     int64    // of a file to read, when the command started
}

// Prepare decides what the command gets for each of files, from its file descriptor 0 up. devices are the paths of
// the device nodes that the sandbox will have on read-only mounts. The caller must call Close.
func Prepare(files []*os.File, devices []string) (*Files, error) {
	f := &Files{devices: devices}
	for number, file := range files {
		if file == nil {
			continue
		}
		s := &stream{number: number, original: file}
		f.streams = append(f.streams, s)
		if err := f.prepare(s); err != nil {
			return nil, errors.Join(fmt.Errorf("cannot give the command its %s: %w", s.name(), err), f.Close())
		}
	}
	return f, nil
}

func (f *Files) prepare(s *stream) (err error) {
	if s.info, err = s.original.Stat(); err != nil {
		return err
	}
	if s.flags, err = unix.FcntlInt(s.original.Fd(), unix.F_GETFL, 0); err != nil {
		return err
	}
	mode, access := s.info.Mode(), s.flags&unix.O_ACCMODE
	switch {
	case mode.IsDir():
		return ui.Hint(errors.New("it is a directory, through which the command could reach every file of yours"),
			"redirect a file or a pipe, and grant a directory with --ro")
	case mode.IsRegular() && access == unix.O_RDONLY && s.commandCouldChange():
		return f.prepareInput(s)
	case mode.IsRegular() && access == unix.O_WRONLY && (s.info.Size() > 0 || s.flags&unix.O_APPEND != 0):
		return f.prepareOutput(s)
	case mode&fs.ModeDevice != 0:
		return f.prepareDevice(s)
	}
	return nil
}

func (f *Files) prepareDevice(s *stream) error {
	isTerminal := term.IsTerminal(int(s.original.Fd()))
	if isTerminal && f.terminal == nil {
		f.terminal = s
	}
	access := s.flags & unix.O_ACCMODE
	ownedByRoot := os.Getuid() == 0 && s.stat().Uid == 0
	writableDisk := s.info.Mode()&fs.ModeCharDevice == 0 && access == unix.O_RDONLY && s.commandCouldChange()
	switch {
	case !ownedByRoot && !writableDisk, f.reopenDevice(s, isTerminal), isTerminal:
		return nil
	case access == unix.O_WRONLY:
		return f.prepareOutput(s)
	}
	return ui.Hint(errors.New("it is a device that the command could change"), "pass its data through a pipe: cat DEVICE | paddock run ...")
}

func (s *stream) stat() *syscall.Stat_t { return s.info.Sys().(*syscall.Stat_t) }

// commandCouldChange is false for another user's file that only its owner may write.
func (s *stream) commandCouldChange() bool {
	return int(s.stat().Uid) == os.Getuid() || s.info.Mode()&0o022 != 0
}

func (s *stream) name() string {
	if names := []string{"stdin", "stdout", "stderr"}; s.number < len(names) {
		return names[s.number]
	}
	return "file descriptor " + strconv.Itoa(s.number)
}

// Terminal returns the first of the files that is a terminal, or nil.
func (f *Files) Terminal() *os.File {
	if f.terminal == nil {
		return nil
	}
	return f.terminal.original
}

// Open returns the file descriptors to give to the command, by the numbers that they get there. pid is the sandbox's pid 1.
func (f *Files) Open(pid int) (map[int]int, error) {
	descriptors := map[int]int{}
	for _, s := range f.streams {
		if s.reopenAt != "" {
			if err := s.reopen(pid); err != nil {
				return nil, ui.Hint(fmt.Errorf("cannot give the command its %s: %w", s.name(), err), "use a pipe in its place")
			}
		}
		file := s.original
		if s.substitute != nil {
			file = s.substitute
		}
		descriptors[s.number] = int(file.Fd())
	}
	return descriptors, nil
}

// Close must be called when the sandbox has ended. It brings the original files up to date with what the command
// read and wrote, and fails if some output could not be written.
func (f *Files) Close() (err error) {
	for _, s := range f.streams {
		if s.substitute != nil {
			err = errors.Join(err, s.returnOffset())
			s.substitute.Close()
		}
	}
	for _, o := range f.outputs {
		err = errors.Join(err, o.finish())
	}
	return err
}
