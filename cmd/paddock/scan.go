package main

import (
	"fmt"
	"os"

	"github.com/urfave/cli/v2"

	"paddock/internal/system/doctor"
	"paddock/internal/ui"
)

func init() { register("", scanCommand, statusCommand) }

func scanCommand() *cli.Command {
	return &cli.Command{
		Name:        "scan",
		Usage:       "detect this machine's tools again; `scan secrets` looks for credentials",
		Description: "Example:\n  paddock scan\n  paddock scan secrets",
		Flags:       []cli.Flag{jsonFlag()},
		Action: func(c *cli.Context) error {
			if c.Args().Present() {
				return unknownCommand(c, "scan")
			}
			return describeMachine(c, true)
		},
	}
}

func statusCommand() *cli.Command {
	return &cli.Command{
		Name:        "status",
		Usage:       "show what this machine has: bwrap, kernel, toolchains and optional modules",
		Description: "Example:\n  paddock status",
		Flags:       []cli.Flag{jsonFlag()},
		Action: func(c *cli.Context) error {
			if err := wantArgs(c, 0, 0); err != nil {
				return err
			}
			return describeMachine(c, false)
		},
	}
}

// describeMachine serves both `scan`, which rebuilds the cache in system.toml, and `status`, which uses it.
func describeMachine(c *cli.Context, rebuild bool) error {
	machine, err := doctor.Open()
	if err != nil {
		return err
	}
	if rebuild {
		machine.System.Forget()
	}
	description := machine.Describe()
	// Writing the file is the purpose of scan. status also works where the config directory is read-only.
	if err := machine.Save(description); err != nil && rebuild {
		return fmt.Errorf("cannot save the scan: %w", err)
	}
	if c.Bool("json") {
		return ui.JSON(os.Stdout, description)
	}
	description.Print(os.Stdout)
	return nil
}
