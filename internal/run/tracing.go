package run

import (
	"fmt"
	"os"

	"paddock/internal/fspath"
	"paddock/internal/run/trace"
	"paddock/internal/ui"
)

// reportTrace prints what a traced run was refused, and keeps the record for `paddock add --from-trace`.
func (r *Run) reportTrace(record *trace.Record) {
	dirs := r.Plan.Policy.Dirs
	home, path := fspath.Real(dirs.Home), trace.LastPath(dirs)
	record.Report(os.Stderr, r.Plan.Policy)
	switch err := record.Save(path); {
	case err != nil:
		ui.PrintError(fmt.Errorf("cannot keep the trace: %w", err))
	case record.Empty():
		ui.Say("the command was refused nothing")
	case r.Plan.Policy.Project == "":
		ui.Say("the trace is in %s", trace.Tilde(path, home))
	default:
		ui.Say("the trace is in %s; `paddock add --from-trace` proposes grants for paddock.toml", trace.Tilde(path, home))
	}
}

// startTracing comes last before the command starts.
func (s *supervisor) startTracing() (err error) {
	if s.tracer == nil {
		return nil
	}
	if s.finishTracing, err = s.tracer.Follow(s.sandbox.Pid1().PID(), s.beforeRename); err != nil {
		return cannotTrace(err)
	}
	return nil
}

func cannotTrace(err error) error {
	return ui.Hint(fmt.Errorf("cannot trace: %w", err),
		"--trace needs Linux 5.6 or later and ptrace, so it cannot work under `strace -f` or with kernel.yama.ptrace_scope=3")
}
