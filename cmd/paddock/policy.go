package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/urfave/cli/v2"

	"paddock/internal/config/trust"
	"paddock/internal/ui"
	"paddock/internal/xdg"
	"paddock/profiles"
)

// trustFlags are the flags of one run that decide whether the project's files apply.
func trustFlags() []cli.Flag {
	return []cli.Flag{trustOnceFlag(), switchFlag("locked", "refuse to run if the project differs from its paddock.lock")}
}

func trustOnceFlag() cli.Flag {
	return switchFlag("trust", "accept what paddock.toml widens, this once")
}

// policyForRun resolves the policy for the command after the flags.
func policyForRun(c *cli.Context, given []profiles.FlagValue) (*profiles.Policy, error) {
	policy, err := trustedPolicy(c, given)
	if err == nil && c.Bool("locked") {
		err = requireLocked()
	}
	return policy, err
}

// trustedPolicy asks about an untrusted file, if it can.
func trustedPolicy(c *cli.Context, given []profiles.FlagValue) (*profiles.Policy, error) {
	request := profiles.Request{Command: c.Args().Slice(), Flags: given}
	if c.Bool("trust") {
		request.Untrusted = profiles.AcceptOnce
	}
	policy, err := profiles.Resolve(request)
	untrusted, ok := errors.AsType[*profiles.UntrustedError](err)
	if !ok {
		return policy, err
	}
	if !ui.Interactive() || c.Bool("dry-run") {
		return nil, refuseUntrusted(untrusted)
	}
	printGrants(os.Stderr, untrusted.Path, untrusted.Verdict.Pending)
	if !confirmGrants(untrusted.Verdict.Pending) {
		return nil, ui.Hint(untrusted, "nothing was run; `paddock edit` changes the file")
	}
	dirs, err := xdg.Find()
	if err == nil {
		err = trust.Accept(dirs, filepath.Dir(untrusted.Path), untrusted.Verdict)
	}
	if err != nil {
		return nil, err
	}
	// What the file gained while the question was open is not covered.
	return trustedPolicy(c, given)
}

func refuseUntrusted(untrusted *profiles.UntrustedError) error {
	var err error = untrusted
	pending := untrusted.Verdict.Pending
	for _, grant := range pending[:min(mostLines, len(pending))] {
		err = ui.Hint(err, "it would let a command %.300s", grant.Meaning)
	}
	if len(pending) > mostLines {
		err = ui.Hint(err, "and %d more", len(pending)-mostLines)
	}
	return ui.Hint(err, "review and accept it with `paddock trust`; --trust accepts it for one run")
}

func printGrants(to *os.File, path string, grants []trust.Grant) {
	ui.Line(to, "%s lets a command:", path)
	for _, grant := range grants {
		ui.Line(to, "  - %s", grant.Meaning)
	}
}

// confirmGrants gives their number, since a long list can push a grant off the screen.
func confirmGrants(grants []trust.Grant) bool {
	if len(grants) == 1 {
		return ui.Confirm("trust this?")
	}
	return ui.Confirm(fmt.Sprintf("trust these %d grants?", len(grants)))
}
