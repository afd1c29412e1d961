package main

import (
	"errors"
	"os"
	"runtime/debug"
	"slices"
	"time"

	"github.com/urfave/cli/v2"

	"paddock/internal/run/advice"
	"paddock/internal/run/runlog"
	"paddock/internal/run/trace"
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
			switchFlag("trace", "report each path, host and system call that the command was refused"),
			switchFlag("review", "stage each write to the project, to apply or discard afterwards"),
			switchFlag("dry-run", "print the bwrap command, and change nothing"),
			switchFlag("verbose", "print the bwrap command, then run"),
			switchFlag("quiet", "print no notices and no summary, but for files that were quarantined"),
		),
		Action: func(c *cli.Context) error {
			postponeCollection()
			logged := runlog.Run{Started: time.Now(), Command: c.Args().Slice()}
			logged.Err = run(c, &logged)
			if !c.Bool("dry-run") {
				runlog.Write(logged)
			}
			if logged.Err != nil {
				return exit{sandbox.ExitRefused, logged.Err}
			}
			if logged.Outcome.Interrupt != nil {
				logged.Outcome.Interrupt()
			}
			return exit{code: logged.Outcome.Code}
		},
	}
}

// postponeCollection keeps the garbage collector out of the start, a third of which it takes for a policy with long lists.
func postponeCollection() {
	usual := debug.SetGCPercent(-1)
	time.AfterFunc(200*time.Millisecond, func() { debug.SetGCPercent(usual) })
}

// run fills in the plan and the outcome as it comes to them.
func run(c *cli.Context, logged *runlog.Run) error {
	if !c.Args().Present() {
		return ui.Hint(errors.New("no command to run"), "name it after --, as in: paddock run -- npm install")
	}
	given := settingsFrom(c)
	policy, err := policyForRun(c, given)
	if err != nil {
		return err
	}
	plan, err := sandbox.NewPlan(policy)
	if err != nil {
		return err
	}
	logged.Plan = plan
	advised, err := advice.For(plan, given)
	if err != nil {
		return err
	}
	plan.Notices = append(plan.Notices, advised...)
	finishReview, err := startReview(c, plan)
	if err != nil {
		return err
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
		return nil
	}
	if c.Bool("verbose") {
		plan.Describe(os.Stderr)
	}
	options := sandbox.Options{OnNotice: notice}
	var tracer *trace.Tracer
	if c.Bool("trace") {
		tracer = trace.New(plan)
		options.Listener, options.OnRefusal = tracer, tracer.Refused
	}
	runlog.WarmUp()
	if logged.Outcome, err = sandbox.Run(c.Context, plan, options); err == nil {
		if tracer != nil {
			reportTrace(plan, tracer.Record())
		}
		printSummary(plan, logged.Outcome, quiet, tracer != nil)
	}
	return finishReview(logged.Outcome, err)
}
