package main

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/urfave/cli/v2"

	"paddock/internal/config/edit"
	"paddock/internal/fspath"
	"paddock/internal/run/trace"
	"paddock/internal/ui"
	"paddock/profiles"
)

func addFromTrace(c *cli.Context) error {
	if err := wantArgs(c, 0, 1); err != nil {
		return err
	}
	if c.IsSet("mode") {
		return ui.Hint(errors.New("--mode cannot be used with --from-trace"), "each path gets the access that the command wanted")
	}
	policy, err := profiles.Resolve(profiles.Request{Untrusted: profiles.LeaveOut})
	if err != nil {
		return err
	}
	record, err := trace.Load(cmp.Or(c.Args().First(), trace.LastPath(policy.Dirs)))
	if err != nil {
		return err
	}
	if !c.Args().Present() && record.Project != policy.Project {
		return ui.Hint(fmt.Errorf("the last trace is of another project: %s", cmp.Or(record.Project, "none")),
			"trace a run here first: paddock run --trace -- COMMAND")
	}
	proposal := trace.Propose(record, policy)
	for _, withheld := range proposal.Withheld {
		ui.Say("not proposed: %s: %s", withheld.What, withheld.Why)
	}
	if len(proposal.Grants) == 0 {
		ui.Say("there is nothing to grant")
		return nil
	}
	ui.Say("proposed for %s:", ui.Quote(record.Command...))
	for _, grant := range proposal.Grants {
		ui.Say("  --%s %s", grant.Name, trace.Tilde(grant.Value, fspath.Real(policy.Dirs.Home)))
	}
	switch {
	case c.Bool("yes"):
	case !ui.Interactive():
		return ui.Hint(errors.New("nothing was granted: there is no terminal to ask on"), "to accept these, add --yes")
	case !ui.Confirm("grant these to every run in this project?"):
		ui.Say("nothing was granted")
		return exit{code: exitFinding}
	}
	return reportEdit(edit.Add(proposal.Grants))
}
