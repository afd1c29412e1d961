package main

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"paddock/internal/config/edit"
	"paddock/internal/launch/cgroup"
	"paddock/internal/ui"
	"paddock/profiles"
)

func init() { register("", setCommand) }

func setCommand() *cli.Command {
	return &cli.Command{
		Name:      "set",
		Usage:     "save flags in the project's paddock.toml, to share with your team",
		ArgsUsage: "[-- COMMAND...]",
		Description: "Lists add up, and single values are replaced. With a command, they hold only for commands that begin with its words.\n\n" +
			"Example:\n  paddock set --domain api.example.com --timeout 10m\n  paddock set --rw src -- npm run format",
		Flags: policyFlags(),
		Action: func(c *cli.Context) error {
			flags := settingsFrom(c)
			if len(flags) == 0 {
				return ui.Hint(errors.New("set needs a flag"), "it takes the flags of `paddock run`, as in: paddock set --domain api.example.com")
			}
			if c.Args().Present() && !slices.Contains(os.Args, "--") {
				return ui.Hint(fmt.Errorf("unexpected argument %q", c.Args().First()), "repeat a flag for each value; a command goes after --")
			}
			if err := reportEdit(edit.Add(flags, c.Args().Slice()...)); err != nil {
				return err
			}
			warnOfLimits(flags, "`paddock edit` takes it out again")
			return nil
		},
	}
}

// warnOfLimits warns when a resource limit was just stored that this machine cannot apply, so that runs here will be
// refused. That is not an error, because the file may be shared with machines that can apply it.
func warnOfLimits(flags []profiles.FlagValue, undo string) {
	for _, flag := range flags {
		if !slices.Contains([]string{"mem", "cpu", "pids"}, flag.Name) || strings.EqualFold(flag.Value, "none") {
			continue
		}
		if err := cgroup.ThisManager().Usable(); err != nil {
			ui.Say("runs with --%s are refused here: %v; %s", flag.Name, err, undo)
		}
		return
	}
}
