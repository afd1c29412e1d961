package run

import (
	"cmp"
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
	"paddock/scanner/secrets"
)

// mostLines bounds each part of the summary, whose length a hostile command would otherwise choose.
const mostLines = 10

// mostDeadPorts is lower, because a tool that looks for a free port is refused by many.
const mostDeadPorts = 3

// printSummary says what a run was refused and what it left behind. With nothing to say it prints nothing.
func (r *Run) printSummary(outcome Outcome, withRefusals bool) {
	plan, quiet, traced := r.Plan, r.request.Quiet, r.request.Trace
	if outcome.Reason != nil {
		ui.PrintError(outcome.Reason)
	}
	if withRefusals && !quiet && !traced {
		sayAtMost(refusalLines(plan, outcome.Refusals))
	}
	printPlanted(outcome.Planted, func(path string) string { return nearby(plan, path) }, quiet)
	if !quiet {
		sayAtMost(r.privateWorkLines())
	}
	const interrupted, brokenPipe, terminated = 130, 141, 143
	failed := outcome.Reason == nil && !slices.Contains([]int{0, interrupted, brokenPipe, terminated}, outcome.Code)
	if failed && !quiet {
		r.explainFailure(outcome)
	}
	// A command that succeeds without its settings may have given a wrong result, unless the user wants it so.
	// An agent is never meant to have them, and some look at each start.
	if outcome.Code == 0 && !quiet && !traced && !plan.Policy.DeclinedDev && plan.Policy.Agent.Name == "" {
		sayAtMost(r.openedLines(outcome.Opened, ", and went on without its content"))
	}
}

// openedLines names the hidden .env files that the command opened.
func (r *Run) openedLines(paths []string, result string) (lines []string) {
	policy := r.Plan.Policy
	// A lasting grant for `python3 -c` would be one for python3, and so also for `python3 -m pip install`.
	once := !policy.Task && policy.TakesGrants && len(policy.CommandName) == 1 && len(policy.Command) > 1 && strings.HasPrefix(policy.Command[1], "-")
	for _, path := range paths {
		name := nearby(r.Plan, path)
		fix := policy.AllowCommand("--ro " + ui.Quote(name))
		if once {
			fix = r.repeatWith("--ro", name)
		}
		lines = append(lines, fmt.Sprintf("the command opened %s, which is hidden%s; to show it: %s", name, result, fix))
	}
	return lines
}

// explainFailure names the causes for which there is evidence. With none, it gives the command that would find some.
func (r *Run) explainFailure(outcome Outcome) {
	policy := r.Plan.Policy
	for _, line := range advice.AfterFailure(policy) {
		ui.Say("%s", line)
	}
	for _, port := range outcome.DeadPorts[:min(mostDeadPorts, len(outcome.DeadPorts))] {
		ui.Say("the command could not connect to localhost:%d, and nothing listens there on this machine either; if that server should run, start it, then: %s",
			port, policy.AllowCommand(fmt.Sprint("--forward ", port)))
	}
	sayAtMost(outcome.HangUps)
	if !r.askedForGit() {
		sayAtMost(advice.GitNotices(r.Plan))
	}
	if r.request.Trace {
		return
	}
	causes := append(r.openedLines(outcome.Opened, ""), r.localPackageHints()...)
	sayAtMost(causes)
	// In a project with nothing to protect, most failures are the command's own. The dynamic loader exits with 127.
	suspect := outcome.Code == exitNotFound || policy.Script != "" && !fspath.Within(policy.Script, policy.Project) ||
		slices.ContainsFunc(r.Plan.Mounts, func(m sandbox.Mount) bool { return m.ProjectDefault })
	if suspect && len(causes) == 0 && len(outcome.Refusals) == 0 {
		ui.Say("if the sandbox caused this failure, this shows what it refused: %s", r.traceCommand())
	}
}

// traceCommand returns the command line that repeats this run under --trace, as its user would type it.
func (r *Run) traceCommand() string {
	if r.request.Policy.NoProject {
		return "add --trace after `paddock mcp run`"
	}
	return r.repeatWith("--trace")
}

// repeatWith returns the command line that repeats this run with more flags.
func (r *Run) repeatWith(flags ...string) string {
	policy := r.Plan.Policy
	command := ui.Quote(secrets.MaskCommand(policy.Command)...)
	if r.request.ThroughShim {
		return fmt.Sprintf("PADDOCK_FLAGS=%s %s", ui.Quote(strings.TrimSpace(secrets.Mask(policy.Environ["PADDOCK_FLAGS"])+" "+ui.Quote(flags...))), command)
	}
	words := append([]string{"paddock", "run"}, flags...)
	if r.request.Policy.Untrusted == profiles.AcceptOnce {
		words = append(words, "--trust")
	}
	for _, flag := range r.request.Policy.Flags {
		words = append(words, "--"+flag.Name+"="+secrets.MaskArgs([]string{flag.Value})[0])
	}
	return ui.Quote(words...) + " -- " + command
}

// printPlanted reports what a sweep found. spell gives each path as the user would type it.
func printPlanted(planted []project.Planted, spell func(path string) string, quiet bool) {
	var moved, reported []string
	for _, file := range planted {
		switch name, tool := spell(file.Path), cmp.Or(file.Tool, "a tool"); {
		case file.Error != "":
			ui.Say("warning: %s is new, would run outside the sandbox, and could not be quarantined: %s", name, file.Error)
		case file.Unguarded:
			moved = append(moved, fmt.Sprintf("warning: %s is no longer a package, workspace or submodule, so the next run will not protect its source", name))
		case file.MovedTo != "":
			moved = append(moved, fmt.Sprintf("%s is new, and %s would obey it unasked outside the sandbox: renamed to %s; rename it back if you trust it",
				name, tool, spell(file.MovedTo)))
		case !quiet:
			reported = append(reported, fmt.Sprintf("%s is new or changed, and %s obeys it outside the sandbox: read it first", name, tool))
		}
	}
	sayAtMost(moved)
	sayAtMost(reported)
}

// sayAtMost prints one part of the summary, up to mostLines of it.
func sayAtMost(lines []string) {
	for _, line := range lines[:min(mostLines, len(lines))] {
		ui.Say("%s", line)
	}
	if len(lines) > mostLines {
		ui.Say("and %d more; `paddock log` lists them", len(lines)-mostLines)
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
	if slices.ContainsFunc(refusals, func(r netproxy.Refusal) bool { return slices.Contains(plan.Policy.ClosedRegistries, r.Host) }) {
		lines = append(lines, "a task with dev can read your secrets, so it has no registry; to give this one the registry and no secrets: "+
			plan.Policy.AllowCommand("--dev=false"))
	}
	if mode := plan.Policy.Network.Mode; len(lines) > 0 && mode.Value == profiles.NetOff && mode.Origin.Kind == profiles.FlagsLayer {
		lines = append(lines, "--net=off overrides --domain: leave it out to allow a host")
	}
	return lines
}

// nearby spells a path as the user would from where they stand.
func nearby(plan *sandbox.Plan, path string) string {
	if relative, err := filepath.Rel(plan.Policy.Workdir, path); err == nil && fspath.Within(path, plan.Policy.Project) {
		return relative
	}
	return path
}
