package main

import (
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/urfave/cli/v2"

	"paddock/internal/configedit"
	"paddock/internal/ui"
)

func init() { register("", setCommand) }

func setCommand() *cli.Command {
	return &cli.Command{
		Name:      "set",
		Usage:     "keep flags in the project's paddock.toml",
		ArgsUsage: "[-- COMMAND...]",
		Description: "Lists add up, and single values are replaced. With a command, they hold only for commands that begin with its words.\n\n" +
			"Example:\n  paddock set --domain api.example.com --mem 2G\n  paddock set --rw src -- npm run format",
		Flags: policyFlags(),
		Action: func(c *cli.Context) error {
			flags := settingsFrom(c)
			if len(flags) == 0 {
				return ui.Hint(errors.New("set needs a flag"), "it takes those of a run, as in: paddock set --domain api.example.com")
			}
			if c.Args().Present() && !slices.Contains(os.Args, "--") {
				return ui.Hint(fmt.Errorf("unexpected argument %q", c.Args().First()), "repeat a flag for each value; a command goes after --")
			}
			return reportEdit(configedit.Add(flags, c.Args().Slice()...))
		},
	}
}
