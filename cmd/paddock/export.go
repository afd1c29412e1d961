package main

import (
	"fmt"
	"os"

	"github.com/urfave/cli/v2"

	"paddock/internal/config/edit"
	"paddock/internal/config/lock"
	"paddock/internal/ui"
)

func init() { register("", exportCommand) }

func exportCommand() *cli.Command {
	return &cli.Command{
		Name:        "export",
		Usage:       "print the project's settings as JSON, for `paddock import` elsewhere",
		Description: "Your own profiles that it names are written out in it. Secret values are left out.\n\nExample:\n  paddock export > sandbox.json",
		Flags:       []cli.Flag{jsonFlag()},
		Action:      exportProject,
	}
}

func exportProject(c *cli.Context) error {
	if err := wantArgs(c, 0, 0); err != nil {
		return ui.Hint(err, "it prints to stdout: paddock export > FILE")
	}
	site, err := edit.Project()
	if err != nil {
		return err
	}
	if file, found, _ := site.ProjectFile(); !found {
		return ui.Hint(fmt.Errorf("there is no %s to export", file.Path), "`paddock init` writes one")
	}
	policy, err := lock.ReadPolicy(site)
	if err != nil {
		return err
	}
	export, withheld := policy.Export(site.Dirs.Home)
	for _, name := range withheld {
		ui.Say("%s looks like a secret, so its value is left out: whoever imports this passes their own", name)
	}
	return ui.JSON(os.Stdout, export)
}
