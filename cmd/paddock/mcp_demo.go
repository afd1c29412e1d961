package main

import (
	"context"
	"fmt"
	"os"

	"github.com/urfave/cli/v2"

	"paddock/internal/approval/web"
	"paddock/internal/mcp/fileserver"
)

func init() { register("mcp", mcpDemoCommand) }

func mcpDemoCommand() *cli.Command {
	return &cli.Command{
		Name:        "demo",
		Usage:       "show one allowed, one denied and one waiting call, with the approval page up",
		Description: "It works in a scratch directory, until Ctrl-C.\n\nExample:\n  paddock mcp demo",
		Flags:       []cli.Flag{noOpenFlag()},
		Action: func(c *cli.Context) error {
			if err := wantArgs(c, 0, 0); err != nil {
				return err
			}
			return withPage(c, func(ctx context.Context, server *web.Server, signInURL string) error {
				return fileserver.RunDemo(ctx, os.Stdout, func() {
					fmt.Printf("\n   %s\n\n", signInURL)
					openBrowser(c, server, signInURL)
				})
			})
		},
	}
}
