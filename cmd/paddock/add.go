package main

import (
	"fmt"
	"strings"

	"github.com/urfave/cli/v2"

	"paddock/internal/config/edit"
	"paddock/internal/ui"
	"paddock/profiles"
)

func init() { register("", addCommand) }

func addCommand() *cli.Command {
	return &cli.Command{
		Name:        "add",
		Usage:       "grant a path in paddock.toml, or what --trace showed to be missing",
		ArgsUsage:   "PATH | --from-trace [FILE]",
		Description: "Example:\n  paddock add ~/datasets\n  paddock add ../shared-lib --mode rw\n  paddock add --from-trace",
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "mode", Value: "ro", Usage: "`MODE` of access: ro or rw"},
			switchFlag("from-trace", "propose the smallest grants for the last traced run, or for the record in FILE"),
			switchFlag("yes", "accept what --from-trace proposes without asking"),
		},
		Action: addPath,
	}
}

func addPath(c *cli.Context) error {
	if c.Bool("from-trace") {
		return addFromTrace(c)
	}
	if err := wantArgs(c, 1, 1); err != nil {
		return err
	}
	mode := strings.ToLower(c.String("mode"))
	if mode != "ro" && mode != "rw" {
		return ui.Hint(fmt.Errorf("--mode: %q is not a mode", c.String("mode")), "use ro or rw; `paddock set --hide PATH` hides a path")
	}
	return reportEdit(edit.Add([]profiles.FlagValue{{Name: mode, Value: c.Args().First()}}))
}
