package main

import (
	"fmt"

	"github.com/urfave/cli/v2"

	"paddock/internal/run/outside"
	"paddock/internal/ui"
)

func init() { register("", openLinkCommand) }

// openLinkCommand is what xdg-open runs in an agent's sandbox.
func openLinkCommand() *cli.Command {
	return &cli.Command{Name: "open-link", Hidden: true, SkipFlagParsing: true, Action: func(c *cli.Context) error {
		if _, err := outside.Send(outside.Request{Link: c.Args().First()}); err != nil {
			return ui.Hint(fmt.Errorf("the link was not opened: %w", err), "open it yourself: %s", c.Args().First())
		}
		return nil
	}}
}
