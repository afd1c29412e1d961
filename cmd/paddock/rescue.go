package main

import (
	"github.com/urfave/cli/v2"

	"paddock/internal/kept"
)

func init() { register("", rescueCommand) }

// rescueCommand is the process that keeps a command's work if paddock is killed.
func rescueCommand() *cli.Command {
	return &cli.Command{Name: kept.RescueCommand, Hidden: true, Action: func(c *cli.Context) error {
		if err := wantArgs(c, 1, 1); err != nil {
			return err
		}
		return kept.Rescue(kept.Store(c.Args().First()))
	}}
}
