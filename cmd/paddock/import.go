package main

import (
	"fmt"
	"os"

	"github.com/urfave/cli/v2"

	"paddock/internal/config"
	"paddock/internal/config/edit"
	"paddock/internal/config/lock"
	"paddock/internal/config/trust"
	"paddock/internal/safefile"
	"paddock/internal/ui"
	"paddock/profiles"
)

func init() { register("", importCommand) }

func importCommand() *cli.Command {
	return &cli.Command{
		Name:        "import",
		Usage:       "write the project's paddock.toml from an export, and show what it grants",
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
	site, err := edit.Project()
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
	_, assessment, err := site.Assess(config.File{Path: old.Path, Text: text})
	if err != nil {
		return err
	}
	if len(assessment.Pending) > 0 {
		trust.PrintGrants(os.Stdout, name, assessment.Pending)
	}
	if found && text != old.Text && !agrees(c, "force", func() bool { return ui.Confirm("replace " + old.Path + "?") }) {
		return ui.Hint(fmt.Errorf("%s exists, and is left as it is", old.Path), "--force replaces it")
	}
	result, err := edit.Import(old.Text, text)
	if err == nil && (len(assessment.Pending) == 0 || agrees(c, "yes", func() bool { return trust.ConfirmGrants(assessment.Pending) })) {
		result.Pending, err = nil, trust.Accept(site.Dirs, site.Project, assessment)
	}
	return reportEdit(result, err)
}

// agrees reports whether the user consents, either with the flag or by answering ask on a terminal.
func agrees(c *cli.Context, flag string, ask func() bool) bool {
	return c.Bool(flag) || ui.Interactive() && ask()
}

// readExport reads an export from a file or stdin. It returns a name for messages, and the text of a paddock.toml.
func readExport(site *profiles.Site, path string) (name, text string, err error) {
	schema, err := site.Schema()
	if err != nil {
		return "", "", err
	}
	if name = path; path == "-" || path == "/dev/stdin" {
		name = "stdin"
		text, err = safefile.ReadTextFrom(os.Stdin, name)
	} else {
		text, err = safefile.ReadText(path)
	}
	if err != nil {
		return "", "", err
	}
	if text, err = lock.ExportToTOML(text, schema); err != nil {
		return "", "", fmt.Errorf("%s: %w", name, err)
	}
	return name, edit.Header + "\n" + text, nil
}
