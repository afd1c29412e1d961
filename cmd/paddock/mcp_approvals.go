package main

import (
	"cmp"
	"fmt"
	"os"

	"github.com/urfave/cli/v2"

	"paddock/internal/mcp/standing"
	"paddock/internal/ui"
)

func init() { register("mcp", mcpApprovalsCommand, mcpRevokeCommand) }

func mcpApprovalsCommand() *cli.Command {
	return &cli.Command{
		Name:        "approvals",
		Usage:       "list the tools that you have approved for an hour or always",
		Description: "Example:\n  paddock mcp approvals",
		Flags:       []cli.Flag{jsonFlag()},
		Action: func(c *cli.Context) error {
			store, err := standing.Open()
			if err = cmp.Or(wantArgs(c, 0, 0), err); err != nil {
				return err
			}
			approvals, err := store.List()
			switch {
			case err != nil:
				return err
			case c.Bool("json"):
				return ui.JSON(os.Stdout, map[string][]standing.Approval{"approvals": approvals})
			case len(approvals) == 0:
				fmt.Println("No tool has a standing approval.")
			}
			for _, approval := range approvals {
				ui.Line(os.Stdout, "%s  %s", approval.ID, approval.Describe())
				ui.Line(os.Stdout, "  server %s", approval.Command)
				ui.Line(os.Stdout, "  to end it: paddock mcp revoke %s", approval.ID)
			}
			return nil
		},
	}
}

func mcpRevokeCommand() *cli.Command {
	return &cli.Command{
		Name:        "revoke",
		Usage:       "end a standing approval, so that its tool waits for you again",
		ArgsUsage:   "ID",
		Description: "Example:\n  paddock mcp revoke 5d41402a",
		Action: func(c *cli.Context) error {
			store, err := standing.Open()
			if err = cmp.Or(wantArgs(c, 1, 1), err); err != nil {
				return err
			}
			revoked, err := store.Revoke(c.Args().First())
			if err == nil {
				ui.Line(os.Stdout, "revoked %s (%s: %s)", revoked.ID, revoked.Server, revoked.Tool)
			}
			return err
		},
	}
}
