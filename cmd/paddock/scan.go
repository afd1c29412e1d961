package main

import (
	"github.com/urfave/cli/v2"
)

func init() { register("", scanCommand) }

func scanCommand() *cli.Command {
	return &cli.Command{
		Name:        "scan",
		Usage:       "learn what this machine has, or look for secrets",
		Description: "Example:\n  paddock scan\n  paddock scan secrets",
	}
}
