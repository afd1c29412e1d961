package main

import (
	"fmt"
	"os"

	"github.com/urfave/cli/v2"

	"paddock/internal/ui"
)

// release is set by the linker in a release build.
var release = "0.2.0"

func version() string { return release }

func init() { register("", versionCommand) }

func versionCommand() *cli.Command {
	return &cli.Command{
		Name:        "version",
		Usage:       "print paddock's version",
		Description: "Example:\n  paddock version --json",
		Flags:       []cli.Flag{jsonFlag()},
		Action: func(c *cli.Context) error {
			if err := wantArgs(c, 0, 0); err != nil {
				return err
			}
			if c.Bool("json") {
				return ui.JSON(os.Stdout, map[string]string{"version": version()})
			}
			fmt.Println("paddock version", version())
			return nil
		},
	}
}
