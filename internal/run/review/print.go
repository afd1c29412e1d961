package review

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"paddock/internal/ui"
)

// Print writes the report: warnings first, then the changes, then conflicts. Each part lists at most maxLines entries.
func (r *Report) Print(w io.Writer, maxLines int) {
	for _, part := range []struct {
		title string
		lines []string
	}{
		{"Read these first, since they take effect outside the sandbox:", r.warningLines()},
		{fmt.Sprintf("Staged by `%s` (%s):", shorten(ui.Quote(r.Command...)), r.Totals()), r.changeLines()},
		{"Changed in the project since the run began:", r.Conflicts},
	} {
		if len(part.lines) > 0 {
			ui.Line(w, "%s", part.title)
		}
		for _, line := range part.lines[:min(maxLines, len(part.lines))] {
			ui.Line(w, "  %s", line)
		}
		if len(part.lines) > maxLines {
			ui.Line(w, "  and %d more; `paddock review show` lists them", len(part.lines)-maxLines)
		}
	}
	if r.Interrupted {
		ui.Line(w, "An earlier apply was interrupted: `paddock review apply` finishes it.")
	}
}

// Totals counts the changes, as in "3 added, 1 deleted".
func (r *Report) Totals() string { return totals(r.Changes) }

func totals(changes []Change) string {
	counts := map[Action]int{}
	for _, c := range changes {
		counts[c.Action]++
	}
	var parts []string
	for _, action := range []Action{actionAdded, actionChanged, actionDeleted} {
		if counts[action] > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", counts[action], action))
		}
	}
	return strings.Join(parts, ", ")
}

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}

func (r *Report) warningLines() []string {
	var warned []Change
	for _, c := range r.Changes {
		if c.Warning != "" {
			warned = append(warned, c)
		}
	}
	slices.SortStableFunc(warned, func(a, b Change) int { return cmp.Compare(a.urgency, b.urgency) })
	var lines []string
	for i, c := range warned {
		// Many packages ship their workflows, and a warning that always fills the screen is soon not read.
		if more := len(warned) - i - 1; c.urgency == inDependency && c.FoldedIn != "" && more > 0 {
			return append(lines, fmt.Sprintf("%s: %s (and %d more in folded directories; `paddock review show .` lists them)",
				c.label(), c.Warning, more))
		}
		lines = append(lines, c.label()+": "+c.Warning)
	}
	return lines
}

func (r *Report) changeLines() []string {
	var lines []string
	for rest := r.Changes; len(rest) > 0; {
		first, run := rest[0], 1
		for first.FoldedIn != "" && run < len(rest) && rest[run].FoldedIn == first.FoldedIn {
			run++
		}
		if run == 1 {
			lines = append(lines, fmt.Sprintf("%-7s  %s%s", first.Action, first.label(), first.detail()))
		} else {
			lines = append(lines, foldedLine(rest[:run]))
		}
		rest = rest[run:]
	}
	return lines
}

func foldedLine(changes []Change) string {
	action, programs := actionChanged, 0
	if first := changes[0]; first.Path == first.FoldedIn {
		action = first.Action
	}
	for _, c := range changes {
		if isProgram(c.node.New) {
			programs++
		}
	}
	counts := totals(changes)
	if programs > 0 {
		counts += "; " + count(programs, "executable")
	}
	return fmt.Sprintf("%-7s  %s/ (%s)", action, ui.Quote(changes[0].FoldedIn), counts)
}

// label returns the path, quoted so that a hostile file name cannot pass for paddock's own words.
func (c Change) label() string {
	switch name := ui.Quote(c.Path); {
	case c.Type == "directory":
		return name + "/"
	case c.Target != "":
		return name + " -> " + ui.Quote(c.Target)
	default:
		return name
	}
}

func (c Change) detail() string {
	switch n := c.node; {
	case c.Action == actionChanged && n.Old.kind() != n.New.kind():
		return fmt.Sprintf(" (a %s, was a %s)", c.Type, typeName(n.Old))
	case c.Action == actionChanged && c.Mode != c.OldMode:
		return fmt.Sprintf(" (mode %s, was %s)", c.Mode, c.OldMode)
	case c.Type == "pipe" || c.Type == "socket":
		return " (a " + c.Type + ")"
	}
	return ""
}
