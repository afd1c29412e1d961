package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"paddock/internal/installs"
	"paddock/internal/run"
	"paddock/internal/shim"
	"paddock/internal/ui"
	"paddock/internal/xdg"
)

func init() {
	register("", shimCommand)
	runCommands = append(runCommands, shim.Command)
}

func shimCommand() *cli.Command {
	return &cli.Command{
		Name:            shim.Command,
		Usage:           "what a shim starts",
		ArgsUsage:       "SHIM [ARGUMENT...]",
		Description:     "Example:\n  paddock shim ~/.local/share/paddock/shims/npm install",
		Hidden:          true,
		HideHelp:        true,
		SkipFlagParsing: true,
		Action: func(c *cli.Context) error {
			err := throughShim(c)
			if _, ended := errors.AsType[exit](err); ended {
				return err
			}
			return exit{run.ExitRefused, err}
		},
	}
}

func throughShim(c *cli.Context) error {
	if err := wantArgs(c, 1, c.NArg()); err != nil {
		return err
	}
	path, args := c.Args().First(), c.Args().Tail()
	wrapped, err := shim.Read(path)
	if err != nil {
		return err
	}
	if shim.Bypassed() {
		dirs, _ := xdg.Find() // with no HOME there is no global install, and the real program can still run
		launcher := ""
		if dirs.Data != "" {
			launcher = installs.Open(dirs).Launcher(wrapped.Name)
		}
		if err = wrapped.Bypass(path, launcher, args); errors.Is(err, fs.ErrNotExist) {
			const notFound = 127
			return exit{notFound, err}
		}
		return err
	}
	extra, err := shim.Split(os.Getenv("PADDOCK_FLAGS"))
	if err == nil {
		err = checkRunFlags(c.App.Command("run"), extra)
	}
	if err != nil {
		return fmt.Errorf("PADDOCK_FLAGS: %w", err)
	}
	return c.App.Run(slices.Concat([]string{"paddock", "run"}, wrapped.Flags, extra, []string{"--", wrapped.Name}, args))
}

// checkRunFlags refuses words that are not whole flags of run, which would take the wrapped command's place.
func checkRunFlags(run *cli.Command, words []string) error {
	const hint = "give only flags of `paddock run`, such as --domain example.com"
	for i := 0; i < len(words); i++ {
		name, _, hasValue := strings.Cut(strings.TrimPrefix(strings.TrimPrefix(words[i], "-"), "-"), "=")
		known := slices.ContainsFunc(run.Flags, func(flag cli.Flag) bool { return slices.Contains(flag.Names(), name) })
		if !known || !strings.HasPrefix(words[i], "-") {
			return ui.Hint(fmt.Errorf("%q is not a flag", words[i]), hint)
		}
		if takesValue(run, name) && !hasValue {
			if i++; i == len(words) {
				return ui.Hint(fmt.Errorf("--%s needs a value", name), hint)
			}
		}
	}
	return nil
}
