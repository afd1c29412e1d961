package run

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"paddock/internal/fspath"
	"paddock/internal/project"
	"paddock/internal/run/advice"
	"paddock/internal/ui"
	"paddock/netproxy"
	"paddock/profiles"
	"paddock/sandbox"
)

// mostLines bounds each part of the summary, whose length a hostile command would otherwise choose.
const mostLines = 10

// printSummary says what a run was refused and what it left behind. With nothing to say it prints nothing.
func (r *Run) printSummary(outcome Outcome, withRefusals bool) {
	plan, quiet, traced := r.Plan, r.request.Quiet, r.request.Trace
	if outcome.Reason != nil {
		ui.PrintError(outcome.Reason)
	}
	if withRefusals && !quiet && !traced {
		sayAtMost(mostLines, refusalLines(plan, outcome.Refusals))
	}
	printPlanted(outcome.Planted, func(path string) string { return nearby(plan, path) }, quiet)
	// The dynamic loader exits with this code too.
	if outcome.Reason == nil && outcome.Code == exitNotFound && !quiet && !traced && plan.At("/etc/ld.so.cache").Kind == "" {
		ui.Say("if a shared library was not found, add --optional ld_so_cache")
	}
	const interrupted, brokenPipe, terminated = 130, 141, 143
	failed := outcome.Reason == nil && !slices.Contains([]int{0, interrupted, brokenPipe, terminated}, outcome.Code)
	if failed && !quiet {
		for _, line := range advice.AfterFailure(plan.Policy) {
			ui.Say("%s", line)
		}
	}
	if line := protectionsLine(plan); failed && !quiet && !traced && line != "" {
		ui.Say("%s; --trace shows what the command was refused", line)
	}
}

// printPlanted reports what a sweep found. spell gives each path as the user would type it.
func printPlanted(planted []project.Planted, spell func(path string) string, quiet bool) {
	var moved, reported []string
	for _, file := range planted {
		switch name := spell(file.Path); {
		case file.Error != "":
			ui.Say("warning: %s is new, would run outside the sandbox, and could not be quarantined: %s", name, file.Error)
		case file.Unguarded:
			moved = append(moved, fmt.Sprintf("warning: %s is no longer a package, workspace or submodule, so the next run will not protect its source", name))
		case file.MovedTo != "":
			moved = append(moved, fmt.Sprintf("%s is new and would run unasked outside the sandbox: renamed to %s; rename it back if you trust it",
				name, spell(file.MovedTo)))
		case !quiet:
			reported = append(reported, fmt.Sprintf("%s is new or changed, and takes effect later outside the sandbox: read it first", name))
		}
	}
	sayAtMost(mostLines, moved)
	sayAtMost(mostLines, reported)
}

func sayAtMost(most int, lines []string) {
	for _, line := range lines[:min(most, len(lines))] {
		ui.Say("%s", line)
	}
	if len(lines) > most {
		ui.Say("and %d more; `paddock log` lists them", len(lines)-most)
	}
}

func refusalLines(plan *sandbox.Plan, refusals []netproxy.Refusal) []string {
	var lines []string
	seen := map[[2]string]bool{}
	for _, refusal := range refusals {
		// A lookup and a connection to one host have one fix.
		if key := [2]string{refusal.Host, refusal.Fix}; !seen[key] {
			seen[key], lines = true, append(lines, refusal.String())
		}
	}
	if mode := plan.Policy.Network.Mode; len(lines) > 0 && mode.Value == profiles.NetOff && mode.Origin.Kind == profiles.FlagsLayer {
		lines = append(lines, "--net=off overrides --domain: leave it out to allow a host")
	}
	return lines
}

// protectionsLine names what was hidden or read-only in the project.
func protectionsLine(plan *sandbox.Plan) string {
	var parts []string
	for _, part := range []struct {
		kind       sandbox.Kind
		word, flag string
	}{{sandbox.Hidden, "hidden", "--ro"}, {sandbox.ReadOnly, "read-only", "--rw"}} {
		var names []string
		for _, mount := range plan.Mounts {
			if mount.Kind == part.kind && fspath.Within(mount.Path, plan.Policy.Project) {
				names = append(names, nearby(plan, mount.Path))
			}
		}
		const mostNames = 6
		slices.SortStableFunc(names, func(a, b string) int { return strings.Count(a, "/") - strings.Count(b, "/") })
		if len(names) > mostNames {
			names = append(names[:mostNames], fmt.Sprintf("%d more", len(names)-mostNames))
		}
		if len(names) > 0 {
			parts = append(parts, fmt.Sprintf("%s: %s (%s PATH opens one)", part.word, strings.Join(names, ", "), part.flag))
		}
	}
	return strings.Join(parts, "; ")
}

// nearby spells a path as the user would from where they stand.
func nearby(plan *sandbox.Plan, path string) string {
	if relative, err := filepath.Rel(plan.Policy.Workdir, path); err == nil && fspath.Within(path, plan.Policy.Project) {
		return relative
	}
	return path
}
