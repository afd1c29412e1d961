package run

import (
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"paddock/internal/config"
	"paddock/internal/config/grants"
	"paddock/internal/fspath"
	"paddock/internal/ui"
	"paddock/profiles"
	"paddock/sandbox"
)

// canAsk reports whether the run may put a question to the user now.
func (r *Run) canAsk() bool {
	policy := r.Plan.Policy
	return policy.Ask.Value != profiles.AskNever && policy.Environ["CI"] == "" &&
		!r.request.DryRun && !r.request.Background && !r.request.Internal && ui.Interactive() && ui.InForeground()
}

// devIsUndecided reports whether the run is a task, and nobody has said whether it gets dev.
func (r *Run) devIsUndecided() bool { return r.Plan.Policy.Task && !r.Plan.Policy.Dev.Origin.IsSet() }

// askAboutDev asks once in each project whether its tasks get dev, and stores the answer. It reports whether it did.
func (r *Run) askAboutDev() (answered bool, err error) {
	policy := r.Plan.Policy
	if !r.devIsUndecided() || policy.Project == "" || !policy.TakesGrants || !r.canAsk() {
		return false, nil
	}
	opened := whatDevOpens(r.Plan)
	if len(opened) == 0 {
		return false, nil
	}
	ui.Say("`%s` runs this project's own code. If you allow dev, such commands (tasks) in %s can:", ui.Quote(policy.CommandName...), policy.Project)
	for _, line := range opened {
		ui.Say("  - %s", line)
	}
	ui.Say("They reach no host unless you allow it, and installs get none of this.")
	ui.DiscardTypeahead()
	yes := ui.Confirm("allow dev for this project's tasks?")
	err = grants.ForProject(policy.Dirs, policy.Project).Change(func(store *grants.Store) {
		store.Add(config.Setting{Key: config.KeyDev, Value: strconv.FormatBool(yes)}, config.Toggle)
	})
	if err != nil {
		return false, ui.Hint(fmt.Errorf("cannot remember the answer: %w", err), "--dev or --dev=false answers for one run")
	}
	ui.Say("remembered; to change it: paddock allow --dev=%v", !yes)
	return true, nil
}

// whatDevOpens describes, a line each, the protections of a plan that dev would lift.
func whatDevOpens(plan *sandbox.Plan) (lines []string) {
	policy := plan.Policy
	var envFiles, sources []string
	hasGit := false
	for _, m := range plan.Mounts {
		switch name := filepath.Base(m.Path); {
		case !m.ProjectDefault || !fspath.Within(m.Path, policy.Project):
		case m.Kind != sandbox.ReadOnly:
			envFiles = append(envFiles, nearby(plan, m.Path))
		case slices.Contains(policy.Defaults.Source, name):
			sources = append(sources, nearby(plan, m.Path))
		case name == ".git":
			hasGit = true
		}
	}
	if len(envFiles) > 0 {
		lines = append(lines, "read "+listAtMost(envFiles))
	}
	if len(sources) > 0 {
		lines = append(lines, "change "+listAtMost(sources))
	}
	if hasGit {
		lines = append(lines, "stage and commit with git, but not change its hooks or config")
	}
	if len(policy.WithheldUnlessDev) > 0 {
		lines = append(lines, "see the localhost password in "+listAtMost(policy.WithheldUnlessDev))
	}
	return lines
}

func listAtMost(names []string) string {
	const most = 6
	if len(names) <= most {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
}

// errorAtSecret returns the error that ends the run when the command opens this hidden .env file, or nil. A task would
// go on without its settings and give a wrong result, and nobody has said that this is wanted.
func (r *Run) errorAtSecret(withheldFile string) error {
	if !r.devIsUndecided() || !fspath.Within(withheldFile, r.Plan.Policy.Project) {
		return nil
	}
	yes, no := "paddock allow --dev", "paddock allow --dev=false"
	if !r.Plan.Policy.TakesGrants {
		yes, no = "paddock set --dev", "paddock set --dev=false"
	}
	name := nearby(r.Plan, withheldFile)
	err := fmt.Errorf("stopped `%s`: it opened %s, which is hidden, and nobody has decided whether this project's tasks may read it",
		ui.Quote(r.Plan.Policy.CommandName...), name)
	err = ui.Hint(err, "to let tasks read .env files, change src and commit: %s", yes)
	return ui.Hint(err, "to run them without %s: %s", name, no)
}
