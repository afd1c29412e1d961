package main

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/urfave/cli/v2"

	"paddock/internal/mcp/bridge"
	"paddock/internal/mcp/gateway"
	"paddock/internal/mcp/remote"
	"paddock/internal/ui"
)

func remoteFlags() []cli.Flag {
	return []cli.Flag{
		&cli.StringFlag{Name: "url", Usage: "connect to the remote server at `URL`"},
		&cli.StringSliceFlag{Name: "header", Usage: "send the server the header `'NAME: VALUE'`, with each ${VAR} taken from the environment"},
		&cli.StringFlag{Name: "server-wait", Value: bridge.DefaultWait.String(), Usage: "fail a call if the remote server says nothing about it for `TIME`"},
	}
}

// readRemoteFlags refuses the flags that would silently do nothing.
func readRemoteFlags(c *cli.Context, config *gateway.Config) (err error) {
	switch {
	case !c.IsSet("url") && (c.IsSet("header") || c.IsSet("server-wait")):
		return ui.Hint(errors.New("--header and --server-wait are for a remote server"), "name it with --url URL")
	case !c.IsSet("url"):
		return nil
	case c.Args().Present():
		return ui.Hint(errors.New("--url takes the place of a server's command"), "give one of them, and put quotes around each --header")
	case len(config.Settings) > 0 || config.Data != nil || config.Project:
		return ui.Hint(errors.New("a remote server has no sandbox to grant anything to"), "leave out flags such as --env, --domain and --rw")
	}
	if config.RemoteWait, err = parseWait(c.String("server-wait")); err != nil || config.RemoteWait <= 0 {
		return ui.Hint(fmt.Errorf("--server-wait cannot be %q", c.String("server-wait")), "give a time such as 90s or 30m")
	}
	config.Remote, err = remote.Parse(c.String("url"), c.StringSlice("header"), os.Getenv)
	return err
}

// mcpBridgeCommand is what `mcp run --url` starts in the place of a server.
func mcpBridgeCommand() *cli.Command {
	return &cli.Command{Name: "bridge", Hidden: true, Action: func(c *cli.Context) error {
		ctx, stop := signal.NotifyContext(c.Context, syscall.SIGTERM)
		defer stop()
		return gateway.Bridge(ctx, c.Args().Get(0), c.Args().Get(1))
	}}
}
