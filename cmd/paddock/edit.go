package main

import (
	"github.com/urfave/cli/v2"

	"paddock/internal/config/edit"
	"paddock/internal/ui"
)

func init() { register("", editCommand) }

func editCommand() *cli.Command {
	return &cli.Command{
		Name:        "edit",
		Usage:       "open the project's paddock.toml in your editor, and check it",
		Description: "The editor is VISUAL, else EDITOR, else vi. A file with a mistake is not saved to the project.\n\nExample:\n  paddock edit",
		Action: func(c *cli.Context) error {
			if err := wantArgs(c, 0, 0); err != nil {
				return err
			}
			return reportEdit(edit.Edit(offerRetry))
		},
	}
}

// offerRetry shows the mistake in the edited file, and asks whether to open the editor again.
func offerRetry(mistake error) bool {
	if !ui.Interactive() {
		return false
	}
	ui.PrintError(mistake)
	return ui.Confirm("edit it again?")
}
