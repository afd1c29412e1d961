package main

import (
	"errors"
	"os"
	"slices"

	"github.com/urfave/cli/v2"

	"paddock/internal/ui"
	"paddock/sandbox"
)

func init() { register("", runCommand) }

func runCommand() *cli.Command {
	return &cli.Command{
		Name:        "run",
		Usage:       "run a command in a sandbox",
		ArgsUsage:   "-- COMMAND [ARGUMENT...]",
		Description: "Example:\n  paddock run -- npm install\n  paddock run --domain api.example.com --ro ~/datasets -- python3 train.py",
		Flags: append(slices.Concat(policyFlags(), trustFlags()),
			switchFlag("dry-run", "print the bwrap command, and change nothing"),
			switchFlag("verbose", "print the bwrap command, then run"),
			switchFlag("quiet", "print no notices and no summary, but for files that were quarantined"),
		),
		Action: func(c *cli.Context) error {
			code, err := run(c)
			if err != nil {
				code = sandbox.ExitRefused
			}
			return exit{code, err}
		},
	}
}

func run(c *cli.Context) (code int, err error) {
	if !c.Args().Present() {
		return 0, ui.Hint(errors.New("no command to run"), "name it after --, as in: paddock run -- npm install")
	}
	policy, err := policyForRun(c)
	if err != nil {
		return 0, err
	}
	plan, err := sandbox.NewPlan(policy)
	if err != nil {
		return 0, err
	}
	quiet := c.Bool("quiet")
	notice := func(text string) {
		if !quiet {
			ui.Say("%s", text)
		}
	}
	for _, text := range plan.Notices {
		notice(text)
	}
	if c.Bool("dry-run") {
		plan.Describe(os.Stdout)
		return 0, nil
	}
	if c.Bool("verbose") {
		plan.Describe(os.Stderr)
	}
	outcome, err := sandbox.Run(c.Context, plan, sandbox.Options{OnNotice: notice})
	if err != nil {
		return 0, err
	}
	printSummary(plan, outcome, quiet)
	if outcome.Interrupt != nil {
		outcome.Interrupt()
	}
	return outcome.Code, nil
}
