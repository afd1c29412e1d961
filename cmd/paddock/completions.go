package main

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/urfave/cli/v2"

	"paddock/internal/manual"
	"paddock/internal/mcp/audit"
	"paddock/internal/modules"
	"paddock/internal/ui"
	"paddock/profiles"
	"paddock/seccomp"
)

//go:generate ../../scripts/generate

func init() { register("", completionsCommand, manCommand) }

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
			// The base name, so that "$SHELL" will do. A new app, since the library adds to the one that is running.
			script, known := manual.Completion(strings.ToLower(filepath.Base(c.Args().First())), newApp(), completionValues())
			if !known {
				return ui.Hint(fmt.Errorf("there are no completions for %q", c.Args().First()), "choose bash, zsh or fish")
			}
			_, err := fmt.Print(script)
			return err
		},
	}
}

// completionValues adds to what a placeholder such as FILE, DIR or COMMAND tells.
func completionValues() map[string]manual.Values {
	var moduleNames []string
	for _, module := range modules.All() {
		if modules.Check(module.Name) == nil { // gui has a flag of its own
			moduleNames = append(moduleNames, module.Name)
		}
	}
	presets := manual.Choices(seccomp.None, seccomp.Basic, seccomp.Strict)
	return map[string]manual.Values{
		"--profile":              manual.Profiles,
		"paddock profile show":   manual.Profiles,
		"paddock profile delete": manual.Profiles,
		"--net":                  manual.Choices(profiles.NetOff, profiles.NetAllow, profiles.NetFull),
		"--seccomp":              presets,
		"--preset":               presets,
		"--optional":             manual.Choices(moduleNames...),
		"--publish":              manual.Choices("auto"),
		"--mode":                 manual.Choices("ro", "rw"),
		"--decision":             manual.Choices(audit.Allow, audit.Deny, audit.Confirm, audit.Approved, audit.Rejected, audit.Blocked),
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
			_, err := fmt.Print(manual.Page(newApp(), policyFlags()))
			return err
		},
	}
}
