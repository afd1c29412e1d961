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
		Usage: "open the approval page, and print its sign-in link",
		Description: "If no relay hosts the page, this command does, until Ctrl-C. " +
			"PADDOCK_APPROVE_HOST, PADDOCK_APPROVE_PORT and PADDOCK_APPROVE_URL say where.\n\nExample:\n  paddock mcp ui",
		Flags: []cli.Flag{noOpenFlag()},
		Action: func(c *cli.Context) error {
			if err := wantArgs(c, 0, 0); err != nil {
				return err
			}
			return withPage(c, func(ctx context.Context, host *web.Host, link string) error {
				fmt.Println(link)
				openBrowser(c, host, link)
				if host.Serving() {
					ui.Say("serving the approval page; Ctrl-C ends it")
					<-ctx.Done()
				}
				return nil
			})
		},
	}
}

func noOpenFlag() cli.Flag { return switchFlag("no-open", "do not open a browser") }

// withPage keeps the approval page up during use, whose context ends at Ctrl-C.
func withPage(c *cli.Context, use func(ctx context.Context, host *web.Host, link string) error) error {
	ctx, stop := signal.NotifyContext(c.Context, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	return withAudit(func(dir string, log *audit.Log) error {
		host, link, err := web.SignIn(dir, log)
		if err != nil {
			return err
		}
		defer host.Close()
		return use(ctx, host, link)
	})
}

func openBrowser(c *cli.Context, host *web.Host, link string) {
	if c.Bool("no-open") {
		return
	}
	if err := host.OpenBrowser(link); err != nil {
		ui.Say("open the link yourself: %v", err)
	}
}
