package run

import (
	"fmt"
	"os"
	"slices"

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
		if err := seccomp.Serve(listener, done, s.tracer.Answer); err != nil {
			return cannotTrace(err)
		}
	} else if err := seccomp.Serve(listener, done, s.answerCall); err != nil {
		return ui.Hint(fmt.Errorf("cannot check the command's system calls: %w", err), "if you are root, run paddock as an ordinary user")
	}
	return nil
}

// watchedCalls are those that the supervisor hears of before the kernel carries them out.
func (s *supervisor) watchedCalls() (calls []string) {
	if s.watchesConnect() {
		calls = append(calls, "connect")
	}
	if s.stage != nil && s.tracer == nil { // the tracer stops these calls itself
		calls = append(calls, renameCalls()...)
	}
	return calls
}

func (s *supervisor) answerCall(call seccomp.Call) seccomp.Response {
	if call.Name == "connect" {
		return s.beforeConnect(call)
	}
	if slices.Contains(renameCalls(), call.Name) {
		s.beforeRename(call)
		return seccomp.Response{Continue: true}
	}
	return rootuser.ChmodDirectory(call)
}
