package stdio

import (
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"paddock/internal/ui"
)

// pipeSize is the most that Linux gives an ordinary user by default. Some programs, such as Node with process.exit,
// lose the output that does not fit into a pipe when they exit.
const pipeSize = 1 << 20

// output copies a pipe to a file. Given the file itself, the command could read or truncate what is already in it,
// such as the rest of a log.
type output struct {
	to          *stream
	read, write *os.File
	copied      chan error
}

func (f *Files) prepareOutput(s *stream) error {
	// stdout and stderr share a pipe if they share a file, which keeps their lines in order.
	for _, o := range f.outputs {
		if os.SameFile(o.to.info, s.info) {
			s.substitute = o.write
			return nil
		}
	}
	read, write, err := os.Pipe()
	if err != nil {
		return err
	}
	_, _ = unix.FcntlInt(write.Fd(), unix.F_SETPIPE_SZ, pipeSize) // the default size works too
	o := &output{to: s, read: read, write: write, copied: make(chan error, 1)}
	s.substitute, f.outputs = write, append(f.outputs, o)
	go func() {
		// After an error, the closed pipe makes the command's next write fail.
		defer read.Close()
		o.copied <- o.copy()
	}()
	return nil
}

func (o *output) copy() error {
	// The wrappers keep io.Copy from using splice, which refuses a file that is open for appending.
	_, err := io.Copy(struct{ io.Writer }{o.to.original}, struct{ io.Reader }{o.read})
	if !errors.Is(err, os.ErrDeadlineExceeded) {
		return err
	}
	// The sandbox has ended, so all its output is in the pipe, and one read that does not wait gets it.
	raw, err := o.read.SyscallConn()
	if err != nil {
		return err
	}
	var rest []byte
	err = raw.Control(func(fd uintptr) {
		size, _ := unix.IoctlGetInt(int(fd), unix.TIOCINQ)
		rest = make([]byte, size)
		n, _ := unix.Read(int(fd), rest)
		rest = rest[:max(n, 0)]
	})
	if err == nil && len(rest) > 0 {
		_, err = o.to.original.Write(rest)
	}
	return err
}

// finish does not wait for the pipe's end, because the command may have passed it to a service outside the sandbox.
func (o *output) finish() error {
	_ = o.read.SetReadDeadline(time.Now()) // it fails only if the copy has already ended
	if err := <-o.copied; err != nil {
		return ui.Hint(fmt.Errorf("cannot write the command's %s: %w", o.to.name(), err), "make room for it, or redirect it elsewhere")
	}
	return nil
}
