package main

import (
	"context"
	"os"

	"github.com/urfave/cli/v2"

	"paddock/internal/system/doctor"
	"paddock/internal/ui"
)

func init() { register("", checkCommand, doctorCommand, probeCommand) }

func checkCommand() *cli.Command {
	return &cli.Command{
		Name:        "check",
		Usage:       "start a sandbox and try each protection",
		Description: "Exits 1 if one fails.\n\nExample:\n  paddock check",
		Flags:       []cli.Flag{jsonFlag()},
		Action:      printFindings(doctor.Check),
	}
}

func doctorCommand() *cli.Command {
	return &cli.Command{
		Name:        "doctor",
		Usage:       "examine this machine and your set-up, and print the fix for each problem",
		Description: "Exits 1 if something fails. A warning is about something that only some runs need.\n\nExample:\n  paddock doctor",
		Flags:       []cli.Flag{jsonFlag()},
		Action:      printFindings(doctor.Doctor),
	}
}

// probeCommand is the half of `paddock check` that runs inside the sandbox.
func probeCommand() *cli.Command {
	return &cli.Command{
		Name:   doctor.ProbeCommand,
		Hidden: true,
		Action: func(*cli.Context) error { return doctor.Probe(os.Stdin, os.Stdout) },
	}
}

// printFindings returns an action that runs the checks, prints their report, and exits 1 if one failed.
func printFindings(runChecks func(context.Context, doctor.Machine) doctor.Report) cli.ActionFunc {
	return func(c *cli.Context) error {
		if err := wantArgs(c, 0, 0); err != nil {
			return err
		}
		machine, err := doctor.Open()
		if err != nil {
			return err
		}
		report := runChecks(c.Context, machine)
		if c.Bool("json") {
			err = ui.JSON(os.Stdout, report)
		} else {
			report.Print(os.Stdout)
		}
		if err == nil && !report.OK {
			return exit{code: exitFinding}
		}
		return err
	}
}
