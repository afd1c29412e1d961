package main

import (
	"fmt"
	"os"

	"paddock/internal/fspath"
	"paddock/internal/run/trace"
	"paddock/internal/ui"
	"paddock/sandbox"
)

// reportTrace prints what a traced run was refused, and keeps the record.
func reportTrace(plan *sandbox.Plan, record *trace.Record) {
	home, path := fspath.Real(plan.Policy.Dirs.Home), trace.LastPath(plan.Policy.Dirs)
	record.Report(os.Stderr, home)
	switch err := record.Save(path); {
	case err != nil:
		ui.PrintError(fmt.Errorf("cannot keep the trace: %w", err))
	case record.Empty():
		ui.Say("the command was refused nothing")
	default:
		ui.Say("the trace is in %s; `paddock add --from-trace` proposes grants", trace.Tilde(path, home))
	}
}
