package run

import (
	"fmt"
	"os"

	"paddock/internal/fspath"
	"paddock/internal/run/trace"
	"paddock/internal/ui"
)

// startTracing answers the seccomp notifications of a traced command until stopTracing is called. Once their file
// is closed, the kernel fails each system call that would be traced.
func (s *supervisor) startTracing(notifications *os.File) error {
	done, stop, err := os.Pipe()
	if err != nil {
		notifications.Close()
		return err
	}
	result := make(chan error, 1)
	go func() {
		defer done.Close()
		defer notifications.Close()
		result <- s.tracer.Serve(notifications, done, s.sandbox.Pid1().PID())
	}()
	s.stopTracing = func() {
		stop.Close()
		if err := <-result; err != nil {
			s.end(ExitRefused, ui.Hint(fmt.Errorf("cannot trace: %w", err), "--trace needs Linux 5.6 or later"))
		}
	}
	return nil
}

// reportTrace prints what a traced run was refused, and keeps the record for `paddock add --from-trace`.
func (r *Run) reportTrace(record *trace.Record) {
	dirs := r.Plan.Policy.Dirs
	home, path := fspath.Real(dirs.Home), trace.LastPath(dirs)
	record.Report(os.Stderr, home)
	switch err := record.Save(path); {
	case err != nil:
		ui.PrintError(fmt.Errorf("cannot keep the trace: %w", err))
	case record.Empty():
		ui.Say("the command was refused nothing")
	case r.Plan.Policy.Project == "":
		ui.Say("the trace is in %s", trace.Tilde(path, home))
	default:
		ui.Say("the trace is in %s; `paddock add --from-trace` proposes grants", trace.Tilde(path, home))
	}
}
