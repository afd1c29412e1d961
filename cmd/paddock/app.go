package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"paddock/internal/run"
	"paddock/internal/ui"
)

// commands maps a parent command ("" for paddock itself) to the constructors of its commands.
var commands = map[string][]func() *cli.Command{}

// register adds commands under parent. Each command's file calls it from init.
func register(parent string, constructors ...func() *cli.Command) {
	commands[parent] = append(commands[parent], constructors...)
}

// runCommands are the commands that run another program. Their flags end where that program's command line begins,
// and they exit 125 when paddock itself fails, which tells that apart from the program's own exit codes.
var runCommands = []string{"run", "mcp run"}

func newApp() *cli.App {
	return &cli.App{
		Name:                      "paddock",
		HelpName:                  "paddock",
		Usage:                     "run a command, or an MCP server, that you do not trust",
		Description:               "Example:\n  paddock run -- npm install",
		Version:                   version(),
		Commands:                  commandsUnder(""),
		Action:                    listCommands(""),
		OnUsageError:              usageError(""),
		ExitErrHandler:            func(*cli.Context, error) {},
		DisableSliceFlagSeparator: true,
	}
}

func commandsUnder(parent string) []*cli.Command {
	var list []*cli.Command
	for _, construct := range commands[parent] {
		command := construct()
		path := strings.TrimSpace(parent + " " + command.Name)
		command.Subcommands = commandsUnder(path)
		command.HideHelpCommand = true
		command.OnUsageError = usageError(path)
		if command.Action == nil {
			command.Action = listCommands(path)
		}
		list = append(list, command)
	}
	slices.SortFunc(list, func(a, b *cli.Command) int { return strings.Compare(a.Name, b.Name) })
	return list
}

// dispatch runs the command that args name.
func dispatch(args []string) error {
	app := newApp()
	return app.Run(flagsFirst(app, args))
}

// listCommands is the action of a command that only groups others.
func listCommands(path string) cli.ActionFunc {
	return func(c *cli.Context) error {
		if c.Args().Present() {
			return unknownCommand(c, path)
		}
		if path == "" {
			return cli.ShowAppHelp(c)
		}
		return cli.ShowSubcommandHelp(c)
	}
}

func unknownCommand(c *cli.Context, path string) error {
	prefix := strings.TrimSpace("paddock " + path)
	var names []string
	for _, command := range c.Command.VisibleCommands() {
		names = append(names, command.Name)
	}
	err := fmt.Errorf("unknown command %q", c.Args().First())
	if nearest := ui.Nearest(c.Args().First(), names); nearest != "" {
		err = ui.Hint(err, "did you mean `%s %s`?", prefix, nearest)
	}
	if path == "" {
		err = ui.Hint(err, "to run it in a sandbox: paddock run -- %s", ui.Quote(c.Args().Slice()...))
	}
	return ui.Hint(err, "`%s --help` lists the commands", prefix)
}

// usageError replaces urfave/cli's own report, which goes to stdout and would corrupt an MCP stream.
func usageError(path string) cli.OnUsageErrorFunc {
	return func(c *cli.Context, err error, _ bool) error {
		if name, unknown := strings.CutPrefix(err.Error(), "flag provided but not defined: -"); unknown {
			err = fmt.Errorf("unknown flag --%s", name)
			var names []string
			for _, flag := range c.Command.VisibleFlags() {
				names = append(names, flag.Names()[0])
			}
			if nearest := ui.Nearest(name, names); nearest != "" {
				err = ui.Hint(err, "did you mean --%s?", nearest)
			}
		}
		err = ui.Hint(err, "see `%s --help`", strings.TrimSpace("paddock "+path))
		if slices.Contains(runCommands, path) {
			return exit{run.ExitRefused, err}
		}
		return err
	}
}

// flagsFirst moves flags in front of positional arguments, because urfave/cli silently ignores a flag that follows
// one. A "--" and everything after it stay positional.
func flagsFirst(app *cli.App, args []string) []string {
	command, depth := &cli.Command{Subcommands: app.Commands}, 1
	for depth < len(args) && command.Command(args[depth]) != nil {
		command = command.Command(args[depth])
		depth++
	}
	if depth == 1 || slices.Contains(runCommands, strings.Join(args[1:depth], " ")) {
		return args
	}
	var flags, positional []string
	for rest := args[depth:]; len(rest) > 0; {
		count := 1
		switch arg := rest[0]; {
		case arg == "--":
			positional, count = append(positional, rest...), len(rest)
		case len(arg) > 1 && arg[0] == '-':
			if takesValue(command, strings.TrimLeft(arg, "-")) {
				count++
			}
			if count > len(rest) {
				return slices.Concat(args[:depth], flags, rest) // urfave/cli reports the missing value
			}
			flags = append(flags, rest[:count]...)
		default:
			positional = append(positional, arg)
		}
		rest = rest[count:]
	}
	return slices.Concat(args[:depth], flags, positional)
}

func takesValue(command *cli.Command, name string) bool {
	return slices.ContainsFunc(command.Flags, func(flag cli.Flag) bool {
		documented, ok := flag.(cli.DocGenerationFlag)
		return ok && documented.TakesValue() && slices.Contains(flag.Names(), name)
	})
}

func jsonFlag() cli.Flag {
	return switchFlag("json", "print the report as JSON")
}

// wantArgs refuses a command line with too few or too many positional arguments.
func wantArgs(c *cli.Context, least, most int) error {
	usage := strings.TrimSpace(c.Command.HelpName + " " + c.Command.ArgsUsage)
	switch {
	case c.NArg() < least:
		return ui.Hint(fmt.Errorf("%s needs %s", c.Command.Name, c.Command.ArgsUsage), "usage: %s", usage)
	case c.NArg() > most:
		return ui.Hint(fmt.Errorf("unexpected argument %q", c.Args().Get(most)), "usage: %s", usage)
	}
	return nil
}
