package main

import (
	"errors"
	"os"
	"strings"

	"github.com/urfave/cli/v2"
	"golang.org/x/sys/unix"

	"paddock/internal/run/review"
	"paddock/internal/ui"
	"paddock/sandbox"
	"paddock/scanner/secrets"
)

// startReview stages the plan's writes if --review was given. finish returns the run's error, or its own.
func startReview(c *cli.Context, plan *sandbox.Plan) (finish func(sandbox.Outcome, error) error, err error) {
	finish = func(_ sandbox.Outcome, err error) error { return err }
	if !c.Bool("review") {
		return finish, nil
	}
	policy := plan.Policy
	stage := review.New(policy.Dirs.State, policy.Project)
	later, err := plan.Stage(stage.Layer)
	if err != nil || c.Bool("dry-run") {
		return finish, err
	}
	if err := stage.Begin(secrets.MaskCommand(policy.Command), later); err != nil {
		return nil, err
	}
	return func(outcome sandbox.Outcome, runErr error) error {
		defer stage.Close()
		switch err := stage.Seal(); {
		case runErr != nil && strings.Contains(runErr.Error(), "overlay"):
			return ui.Hint(runErr, "--review needs the kernel's overlay module, and a project with nothing mounted inside it")
		case runErr != nil:
			return runErr
		case errors.Is(err, review.ErrNothing):
			if !c.Bool("quiet") {
				ui.Say("the command changed nothing in the project")
			}
			return nil
		case err != nil:
			return err
		}
		return offerReview(stage, ui.Interactive() && outcome.Interrupt == nil, c.Bool("quiet"))
	}, nil
}

func offerReview(stage *review.Stage, ask, quiet bool) error {
	report, err := stage.Report()
	if err != nil {
		return err
	}
	if ask || !quiet {
		report.Print(os.Stderr, 2*mostLines)
	}
	for ask {
		// What was typed for the command, or what it made the terminal send, is no answer.
		_ = unix.IoctlSetInt(unix.Stdin, unix.TCFLSH, unix.TCIFLUSH)
		switch ui.Ask("apply these changes? [y]es, [d]iff, discard, or Enter to decide later:") {
		case "y", "yes":
			return applyReview(stage, report, false, ui.Say)
		case "d", "diff":
			stage.Diff(os.Stderr, report)
		case "discard":
			return discardReview(stage, ui.Say)
		default:
			ask = false
		}
	}
	ui.Say("the changes are staged, and not in the project: `paddock review show --diff`, then `paddock review apply` or `paddock review discard`")
	return nil
}
