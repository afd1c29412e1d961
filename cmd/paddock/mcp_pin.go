package main

import (
	"errors"
	"os"

	"github.com/urfave/cli/v2"

	"paddock/internal/mcp/pins"
	"paddock/internal/ui"
	"paddock/internal/xdg"
)

func init() { register("mcp", mcpPinCommand) }

func mcpPinCommand() *cli.Command {
	return &cli.Command{
		Name:      "pin",
		Usage:     "review the tools whose definitions have changed, and accept them",
		ArgsUsage: "NAME",
		Description: "A tool that has changed since it was first seen is withheld until it is accepted here.\n\n" +
			"Example:\n  paddock mcp pin github",
		Flags:  []cli.Flag{switchFlag("yes", "accept the changes without asking"), jsonFlag()},
		Action: mcpPin,
	}
}

func mcpPin(c *cli.Context) error {
	if err := wantArgs(c, 1, 1); err != nil {
		return err
	}
	dirs, err := xdg.Find()
	if err != nil {
		return err
	}
	name := c.Args().First()
	changes, err := pins.Changes(dirs.Data, name)
	if err != nil {
		return err
	}
	if c.Bool("json") {
		err = ui.JSON(os.Stdout, map[string][]pins.Change{"changes": changes})
	} else {
		printPinChanges(name, changes)
	}
	if err != nil || len(changes) == 0 {
		return err
	}
	if accepted := c.Bool("yes") || ui.Interactive() && ui.Confirm("accept these definitions?"); !accepted {
		return exit{exitFinding, ui.Hint(errors.New("the changed tools stay withheld"), "to accept them: paddock mcp pin %s --yes", name)}
	}
	for _, change := range changes {
		if err := change.Accept(); err != nil {
			return err
		}
	}
	ui.Say("pinned; clients that are running are told that the tools are back")
	return nil
}

func printPinChanges(name string, changes []pins.Change) {
	if len(changes) == 0 {
		ui.Line(os.Stdout, "no tool of %s has changed", name)
	}
	for _, change := range changes {
		ui.Line(os.Stdout, "%s.%s", name, change.Tool)
		for _, difference := range change.Differences() {
			ui.Line(os.Stdout, "  %s", difference.Field)
			if difference.Before != "" {
				ui.Line(os.Stdout, "    - %s", difference.Before)
			}
			if difference.After != "" {
				ui.Line(os.Stdout, "    + %s", difference.After)
			}
		}
	}
}
