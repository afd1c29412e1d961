package trace

import (
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"text/tabwriter"

	"paddock/internal/fspath"
	"paddock/internal/ui"
	"paddock/profiles"
)

// These limits keep a report readable. The saved record has everything.
const (
	maxGroups   = 20
	maxPerGroup = 8
)

// Empty reports whether nothing was refused.
func (r *Record) Empty() bool { return len(r.Secrets)+len(r.Paths)+len(r.Hosts)+len(r.Calls) == 0 }

// Tilde shortens a path under home to begin with "~".
func Tilde(path, home string) string {
	if home != "/" && fspath.Within(path, home) {
		return "~" + path[len(home):]
	}
	return path
}

// Report writes the record for a person: secrets first, then paths by directory, hosts and system calls. It ends with
// the command that grants what Propose would.
func (r *Record) Report(out io.Writer, policy *profiles.Policy) {
	home := fspath.Real(policy.Dirs.Home)
	w := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	defer w.Flush()
	section := func(count int, title string) {
		if count > 0 {
			ui.Line(w, "paddock: %s", title)
		}
	}
	by := func(programs []string) string { return "by " + strings.Join(programs, ", ") }
	fix := func(flags string) string {
		if flags == "" {
			return ""
		}
		return policy.AllowCommand(flags)
	}

	section(len(r.Secrets), "warning: the command tried to reach secrets, and was refused:")
	printUpTo(w, "  ", r.Secrets, maxGroups, func(p Path) { ui.Line(w, "  %s\t%s\t%s", Tilde(p.Path, home), p.Want, by(p.Programs)) })
	for _, part := range []struct {
		title    string
		readOnly bool
	}{{"hidden, though they exist outside:", false}, {"written to, though read-only:", true}} {
		groups := map[string][]Path{}
		for _, p := range r.Paths {
			if p.ReadOnly == part.readOnly {
				groups[filepath.Dir(p.Path)] = append(groups[filepath.Dir(p.Path)], p)
			}
		}
		section(len(groups), part.title)
		printUpTo(w, "  ", slices.Sorted(maps.Keys(groups)), maxGroups, func(dir string) {
			ui.Line(w, "  %s/", strings.TrimSuffix(Tilde(dir, home), "/"))
			printUpTo(w, "    ", groups[dir], maxPerGroup, func(p Path) { ui.Line(w, "    %s\t%s\t%s", p.name(), p.Want, by(p.Programs)) })
		})
	}
	section(len(r.Hosts), "hosts:")
	printUpTo(w, "  ", r.Hosts, maxGroups, func(h Host) { ui.Line(w, "  %s\t%s\t%s", h.name(), by(h.Programs), fix(h.Fix)) })
	section(len(r.Calls), "system calls:")
	printUpTo(w, "  ", r.Calls, maxGroups, func(c Call) { ui.Line(w, "  %s\t%s\t%s", c.Call, by(c.Programs), fix(c.Fix)) })
	if r.Truncated {
		ui.Line(w, "paddock: this trace is incomplete: it holds at most %d refusals of each kind", maxFindings)
	}
	var flags []string
	for _, grant := range Propose(&Record{Paths: r.Paths}, policy).Grants {
		flags = append(flags, "--"+grant.Name, grant.Value)
	}
	if len(flags) > 0 && len(flags) <= 2*maxGroups {
		ui.Line(w, "paddock: to grant these paths, except for secrets and files that run outside the sandbox: %s", fix(ui.Quote(flags...)))
	}
}

func printUpTo[T any](w io.Writer, indent string, items []T, limit int, print func(T)) {
	for _, item := range items[:min(limit, len(items))] {
		print(item)
	}
	if len(items) > limit {
		ui.Line(w, "%sand %d more", indent, len(items)-limit)
	}
}

func (p Path) name() string {
	if p.Dir {
		return filepath.Base(p.Path) + "/"
	}
	return filepath.Base(p.Path)
}

func (h Host) name() string {
	if h.Port == 0 {
		return h.Host
	}
	return fmt.Sprintf("%s:%d", h.Host, h.Port)
}
