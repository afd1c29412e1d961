package runlog

import (
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"time"

	"paddock/internal/run/inventory"
	"paddock/internal/ui"
	"paddock/netproxy"
)

// Print writes the record for a person.
func (r Record) Print(w io.Writer) {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	row := func(name, value string) {
		if value != "" {
			ui.Line(table, "%s\t%s", name, value)
		}
	}
	row("command", ui.Quote(r.Command...))
	row("started", r.Started.Local().Format(time.DateTime)+" in "+r.Workdir)
	if r.Refused {
		row("ended", fmt.Sprintf("exit code %d: paddock did not start the command", r.Code))
	} else {
		row("ended", fmt.Sprintf("exit code %d after %g s", r.Code, r.Seconds))
	}
	row("error", r.Error)
	for _, hint := range r.Hints {
		row("hint", hint)
	}
	if given := r.Sandbox; given != nil {
		row("project", given.Project)
		row("profiles", strings.Join(given.Profiles, ", "))
		row("network", given.Network)
		row("seccomp", given.Seccomp)
		row("modules", strings.Join(given.Modules, ", "))
	}
	_ = table.Flush()
	r.printBlocked(w)
	r.printPlanted(w)
	if r.Sandbox != nil {
		printMounts(w, r.Sandbox.Mounts)
	}
}

func (r Record) printBlocked(w io.Writer) {
	if len(r.Blocked) > 0 {
		fmt.Fprintln(w, "\nRefused:")
	}
	for _, blocked := range r.Blocked {
		ui.Line(w, "  %s", netproxy.Refusal{Host: blocked.Host, Port: blocked.Port, Reason: blocked.Reason, Fix: blocked.Fix})
	}
}

func (r Record) printPlanted(w io.Writer) {
	if len(r.Planted) > 0 {
		fmt.Fprintln(w, "\nNew or changed files that take effect outside the sandbox:")
	}
	for _, file := range r.Planted {
		switch {
		case file.Error != "":
			ui.Line(w, "  %s, which could not be quarantined: %s", file.Path, file.Error)
		case file.MovedTo != "":
			ui.Line(w, "  %s, renamed to %s", file.Path, file.MovedTo)
		default:
			ui.Line(w, "  %s", file.Path)
		}
	}
	if r.Unlisted > 0 {
		fmt.Fprintf(w, "  and %d more\n", r.Unlisted)
	}
}

func printMounts(w io.Writer, mounts []inventory.Mount) {
	fmt.Fprintln(w, "\nMounted:")
	for _, mount := range mounts {
		path := mount.Path
		if mount.Source != "" {
			path += " -> " + mount.Source
		}
		ui.Line(w, "  %-9s  %s  (%s)", mount.Kind, path, mount.Layer)
	}
}
