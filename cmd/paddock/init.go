package main

import (
	"github.com/urfave/cli/v2"

	"paddock/internal/config/edit"
	"paddock/internal/ui"
)

func init() { register("", initCommand) }

func initCommand() *cli.Command {
	return &cli.Command{
		Name:        "init",
		Usage:       "write a paddock.toml for this project",
		Description: "It names the profiles that the project's manifests call for.\n\nExample:\n  paddock init",
		Action: func(c *cli.Context) error {
			if err := wantArgs(c, 0, 0); err != nil {
				return err
			}
			return reportEdit(edit.Init())
		},
	}
}

// reportEdit tells the user whether a command changed a configuration file, and whether the file still needs trust.
func reportEdit(result edit.Result, err error) error {
	if err != nil {
		return err
	}
	if result.Changed {
		ui.Say("wrote %s", result.Path)
	} else {
		ui.Say("%s is unchanged", result.Path)
	}
	for _, note := range result.Notes {
		ui.Say("%s", note)
	}
	if len(result.Pending) > 0 {
		ui.Say("the file widens the sandbox, and is not trusted; review and accept it with `paddock trust`")
	}
	return nil
}
