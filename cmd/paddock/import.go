package main

import (
	"fmt"
	"os"

	"github.com/urfave/cli/v2"

	"paddock/internal/config"
	"paddock/internal/configedit"
	"paddock/internal/portable"
	"paddock/internal/store"
	"paddock/internal/trust"
	"paddock/internal/ui"
	"paddock/profiles"
)

func init() { register("", importCommand) }

func importCommand() *cli.Command {
	return &cli.Command{
		Name:        "import",
		Usage:       "make an export the project's paddock.toml, and show what it widens",
		ArgsUsage:   "FILE",
		Description: "Example:\n  paddock import sandbox.json\n  (cd ../other && paddock export) | paddock import -",
		Flags: []cli.Flag{
			switchFlag("force", "replace an existing paddock.toml without asking"),
			switchFlag("yes", "trust what it widens without asking"),
		},
		Action: importProject,
	}
}

func importProject(c *cli.Context) error {
	if err := wantArgs(c, 1, 1); err != nil {
		return err
	}
	site, err := configedit.Project()
	if err != nil {
		return err
	}
	old, found, err := site.ProjectFile()
	if err != nil {
		return err
	}
	name, text, err := readExport(site, c.Args().First())
	if err != nil {
		return err
	}
	_, verdict, err := site.Judge(config.File{Path: old.Path, Text: text})
	if err != nil {
		return err
	}
	if len(verdict.Pending) > 0 {
		printGrants(os.Stdout, name, verdict.Pending)
	}
	if found && text != old.Text && !agrees(c, "force", func() bool { return ui.Confirm("replace " + old.Path + "?") }) {
		return ui.Hint(fmt.Errorf("%s exists, and is left as it is", old.Path), "--force replaces it")
	}
	result, err := configedit.Import(old.Text, text)
	if err == nil && (len(verdict.Pending) == 0 || agrees(c, "yes", func() bool { return confirmGrants(verdict.Pending) })) {
		result.Pending, err = nil, trust.Accept(site.Dirs, site.Project, verdict)
	}
	return reportEdit(result, err)
}

// agrees takes the answer from a flag, or else from a person at a terminal.
func agrees(c *cli.Context, flag string, ask func() bool) bool {
	return c.Bool(flag) || ui.Interactive() && ask()
}

// readExport returns what to call an export, and the export as the text of a paddock.toml.
func readExport(site *profiles.Site, path string) (name, text string, err error) {
	schema, err := site.Schema()
	if err != nil {
		return "", "", err
	}
	if name = path; path == "-" || path == "/dev/stdin" {
		name = "stdin"
		text, err = store.ReadTextFrom(os.Stdin, name)
	} else {
		text, err = store.ReadText(path)
	}
	if err != nil {
		return "", "", err
	}
	if text, err = portable.TOML(text, schema); err != nil {
		return "", "", fmt.Errorf("%s: %w", name, err)
	}
	return name, configedit.Header + "\n" + text, nil
}
