package sandbox

import (
	"fmt"
	"os"

	"golang.org/x/sys/unix"

	"paddock/internal/ui"
	"paddock/seccomp"
)

// Listener takes over a run's seccomp filter, to hear of the command's system calls.
type Listener interface {
	// Filter returns the program to load in place of the preset's, which it must enforce.
	Filter(seccomp.Options) ([]unix.SockFilter, error)
	// Serve answers notifications until done becomes readable. initPID is the sandbox's pid 1.
	Serve(notifications, done *os.File, initPID int) error
}

// listen serves the notifications until stopListening is called. Once they are closed, each watched call fails.
func (r *run) listen(notifications *os.File) error {
	done, stop, err := os.Pipe()
	if err != nil {
		notifications.Close()
		return err
	}
	result := make(chan error, 1)
	go func() {
		defer done.Close()
		defer notifications.Close()
		result <- r.options.Listener.Serve(notifications, done, r.bwrap.Line.PID())
	}()
	r.stopListening = func() {
		stop.Close()
		if err := <-result; err != nil {
			r.end(ExitRefused, ui.Hint(fmt.Errorf("cannot trace: %w", err), "--trace needs Linux 5.6 or later"))
		}
	}
	return nil
}
