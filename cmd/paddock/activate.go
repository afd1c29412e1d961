package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/urfave/cli/v2"

	"paddock/internal/shim"
	"paddock/internal/ui"
	"paddock/internal/xdg"
)

func init() { register("", activateCommand) }

func activateCommand() *cli.Command {
	return &cli.Command{
		Name:      "activate",
		Usage:     "print the shell hook that keeps wrapped commands first on PATH",
		ArgsUsage: "bash|zsh|fish",
		Description: "Without the hook, `nvm use` or activating a virtualenv puts the real command ahead of its shim.\n\n" +
			"Example:\n  eval \"$(paddock activate bash)\"\n  paddock activate fish | source",
		Action: func(c *cli.Context) error {
			if err := wantArgs(c, 1, 1); err != nil {
				return err
			}
			dirs, err := xdg.Find()
			if err != nil {
				return err
			}
			// Taking the base name lets the user pass "$SHELL".
			script, err := shim.Hook(filepath.Base(c.Args().First()), dirs.Shims())
			if err == nil {
				_, err = fmt.Print(script)
			}
			return err
		},
	}
}

// offerSetup prints what the user's shell still needs to reach the shims. With mayAsk, it offers to add that to the
// shell's start-up file.
func offerSetup(dirs xdg.Dirs, shims []shim.Status, mayAsk bool) error {
	setup := shim.SetupFor(dirs.Shims())
	reached := !slices.ContainsFunc(shims, func(s shim.Status) bool { return s.State == shim.NotOnPath || s.State == shim.Shadowed })
	saved := setup.Saved(dirs.Home)
	if reached && (saved || shim.Activated() || !setup.IsHook) {
		return nil
	}
	fmt.Println()
	if reached {
		fmt.Println("`nvm use` or a virtualenv would put the real commands first on PATH again. A shell hook prevents that.")
	}
	if !saved && setup.IsHook && mayAsk && ui.Interactive() && os.Getenv("CI") == "" &&
		ui.Confirm(fmt.Sprintf("add `%s` to %s?", setup.Line, setup.File)) {
		if err := setup.Save(dirs.Home); err != nil {
			return ui.Hint(err, "the commands are wrapped; add this line to your shell's start-up file yourself: %s", setup.Line)
		}
		saved = true
	}
	if saved {
		ui.Line(os.Stdout, "%s sets up new shells. In this one, run:\n  %s", setup.File, setup.Line)
	} else {
		ui.Line(os.Stdout, "Run this line, and add it at the end of %s:\n  %s", setup.File, setup.Line)
	}
	return nil
}
