package run

import (
	"fmt"
	"os"

	"paddock/internal/launch/rootuser"
	"paddock/internal/ui"
	"paddock/seccomp"
)

// startListening answers the system calls that the seccomp filter passes to the supervisor, until stopListening is
// called. Once the listener is closed, the kernel fails each such call.
func (s *supervisor) startListening(listener *os.File) error {
	done, stop, err := os.Pipe()
	if err != nil {
		listener.Close()
		return err
	}
	result := make(chan error, 1)
	go func() {
		defer done.Close()
		defer listener.Close()
		result <- s.serveListener(listener, done)
	}()
	s.stopListening = func() {
		stop.Close()
		if err := <-result; err != nil {
			s.end(ExitRefused, err)
		}
	}
	return nil
}

func (s *supervisor) serveListener(listener, done *os.File) error {
	if s.tracer != nil {
		if err := s.tracer.Serve(listener, done, s.sandbox.Pid1().PID()); err != nil {
			return ui.Hint(fmt.Errorf("cannot trace: %w", err), "--trace needs Linux 5.6 or later")
		}
	} else if err := seccomp.Serve(listener, done, s.answerCall); err != nil {
		return ui.Hint(fmt.Errorf("cannot check the modes that root sets: %w", err), "run paddock as an ordinary user")
	}
	return nil
}

func (s *supervisor) answerCall(call seccomp.Call) seccomp.Response {
	if call.Name == "connect" {
		return s.beforeConnect(call)
	}
	return rootuser.ChmodDirectory(call)
}
