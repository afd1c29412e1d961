package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/urfave/cli/v2"

	"paddock/internal/approval/web"
	"paddock/internal/audit"
	"paddock/internal/ui"
)

func init() { register("mcp", mcpUICommand) }

func mcpUICommand() *cli.Command {
	return &cli.Command{
		Name:  "ui",
		Usage: "open the approval page, and print its sign-in URL",
		Description: "If no relay serves the page, this command does, until Ctrl-C. " +
			"PADDOCK_APPROVE_HOST, PADDOCK_APPROVE_PORT and PADDOCK_APPROVE_URL say where.\n\nExample:\n  paddock mcp ui",
		Flags: []cli.Flag{noOpenFlag()},
		Action: func(c *cli.Context) error {
			if err := wantArgs(c, 0, 0); err != nil {
				return err
			}
			return withPage(c, func(ctx context.Context, server *web.Server, signInURL string) error {
				fmt.Println(signInURL)
				openBrowser(c, server, signInURL)
				if server.Serving() {
					ui.Say("serving the approval page; Ctrl-C ends it")
					<-ctx.Done()
				}
				return nil
			})
		},
	}
}

func noOpenFlag() cli.Flag { return switchFlag("no-open", "do not open a browser") }

// withPage keeps the approval page up while use runs. The context that use gets ends at Ctrl-C.
func withPage(c *cli.Context, use func(ctx context.Context, server *web.Server, signInURL string) error) error {
	ctx, stop := signal.NotifyContext(c.Context, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	return withAudit(func(dir string, log *audit.Log) error {
		server, signInURL, err := web.SignIn(dir, log)
		if err != nil {
			return err
		}
		defer server.Close()
		return use(ctx, server, signInURL)
	})
}

func openBrowser(c *cli.Context, server *web.Server, signInURL string) {
	if c.Bool("no-open") {
		return
	}
	if err := server.OpenBrowser(signInURL); err != nil {
		ui.Say("open the URL yourself: %v", err)
	}
}
