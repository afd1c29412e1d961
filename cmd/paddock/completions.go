package main

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/urfave/cli/v2"

	"paddock/cmd/paddock/internal/docgen"
	"paddock/internal/audit"
	"paddock/internal/system/optional"
	"paddock/internal/ui"
	"paddock/profiles"
	"paddock/seccomp"
)

//go:generate ../../scripts/generate

func init() { register("", completionsCommand, manCommand, referenceCommand) }

func completionsCommand() *cli.Command {
	return &cli.Command{
		Name:        "completions",
		Usage:       "print the completion script for a shell",
		ArgsUsage:   "bash|zsh|fish",
		Description: "Example:\n  source <(paddock completions bash)\n  paddock completions fish | source",
		Action: func(c *cli.Context) error {
			if err := wantArgs(c, 1, 1); err != nil {
				return err
			}
			// Taking the base name lets the user pass "$SHELL". The script describes a new app, because urfave/cli has
			// added its own help commands and flags to the running one.
			script, known := docgen.Completion(strings.ToLower(filepath.Base(c.Args().First())), newApp(), completionValues())
			if !known {
				return ui.Hint(fmt.Errorf("there are no completions for %q", c.Args().First()), "choose bash, zsh or fish")
			}
			_, err := fmt.Print(script)
			return err
		},
	}
}

// completionValues lists the values to complete for flags and arguments. docgen infers the others from their
// placeholders, such as FILE, DIR or COMMAND.
func completionValues() map[string]docgen.Values {
	var moduleNames []string
	for _, module := range optional.All() {
		if optional.Check(module.Name) == nil { // gui has a flag of its own
			moduleNames = append(moduleNames, module.Name)
		}
	}
	presets := docgen.Choices(seccomp.None, seccomp.Basic, seccomp.Strict)
	return map[string]docgen.Values{
		"--profile":              docgen.Profiles,
		"paddock profile show":   docgen.Profiles,
		"paddock profile delete": docgen.Profiles,
		"--net":                  docgen.Choices(profiles.NetOff, profiles.NetAllow, profiles.NetFull),
		"--seccomp":              presets,
		"--preset":               presets,
		"--optional":             docgen.Choices(moduleNames...),
		"--publish":              docgen.Choices("auto"),
		"--mode":                 docgen.Choices("ro", "rw"),
		"--decision":             docgen.Choices(audit.Allow, audit.Deny, audit.Confirm, audit.Approved, audit.Rejected, audit.Blocked),
	}
}

func manCommand() *cli.Command {
	return &cli.Command{
		Name:        "man",
		Usage:       "print the manual page",
		Description: "Example:\n  paddock man | man -l -",
		Action: func(c *cli.Context) error {
			if err := wantArgs(c, 0, 0); err != nil {
				return err
			}
			_, err := fmt.Print(docgen.Page(newApp(), policyFlags()))
			return err
		},
	}
}

// referenceCommand prints the part of docs/reference.md that scripts/generate writes.
func referenceCommand() *cli.Command {
	return &cli.Command{Name: "reference", Hidden: true, Action: func(*cli.Context) error {
		_, err := fmt.Print(docgen.Reference(profiles.DescribeKeys(), runCommand().Flags, mcpRunCommand().Flags))
		return err
	}}
}
