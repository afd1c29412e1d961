package main

import (
	"github.com/urfave/cli/v2"

	"paddock/internal/config/edit"
)

func init() { register("", removeCommand) }

func removeCommand() *cli.Command {
	return &cli.Command{
		Name:        "remove",
		Usage:       "take a path out of the project's paddock.toml",
		ArgsUsage:   "PATH",
		Description: "It leaves each of ro, rw and hide, for every command.\n\nExample:\n  paddock remove ~/datasets",
		Action: func(c *cli.Context) error {
			if err := wantArgs(c, 1, 1); err != nil {
				return err
			}
			return reportEdit(edit.Remove(c.Args().First()))
		},
	}
}
