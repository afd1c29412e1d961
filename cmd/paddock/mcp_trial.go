package main

import (
	"slices"

	"github.com/urfave/cli/v2"

	"paddock/internal/mcp/gateway"
	"paddock/internal/mcp/policy"
)

func init() { register("mcp", mcpTrialCommand) }

// mcpTrialCommand is `mcp run` as init and install start it, to list a server's tools. It pins none of them: a server
// that is tried with placeholders for its settings may describe them otherwise than it will to its client.
func mcpTrialCommand() *cli.Command {
	return &cli.Command{
		Name:   "trial",
		Hidden: true,
		Flags:  slices.Concat([]cli.Flag{&cli.StringFlag{Name: "name"}, dataFlag(), projectFlag()}, remoteFlags(), policyFlags()),
		Action: func(c *cli.Context) error {
			config := gateway.Config{
				Command: c.Args().Slice(), Name: c.String("name"), Settings: settingsFrom(c), NoPins: true,
				Data: c.StringSlice("data"), Project: c.Bool("project"),
				Policy: &policy.Policy{File: "trial", Default: policy.Allow},
			}
			if err := readRemoteFlags(c, &config); err != nil {
				return err
			}
			return superviseServer(c, config)
		},
	}
}
