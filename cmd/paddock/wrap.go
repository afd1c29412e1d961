package main

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"slices"
	"text/tabwriter"

	"github.com/urfave/cli/v2"

	"paddock/internal/installs"
	"paddock/internal/shim"
	"paddock/internal/ui"
	"paddock/internal/xdg"
	"paddock/profiles"
)

func init() { register("", wrapCommand, unwrapCommand) }

func wrapCommand() *cli.Command {
	return &cli.Command{
		Name:      "wrap",
		Usage:     "make commands always run in a sandbox",
		ArgsUsage: "COMMAND... [-- FLAGS]",
		Description: "For one run, PADDOCK_FLAGS adds flags and PADDOCK_BYPASS=1 runs the command with no sandbox.\n\n" +
			"Example:\n  paddock wrap npm npx pip\n  paddock wrap cargo -- --timeout 30m\n  paddock wrap --list",
		Flags:  []cli.Flag{switchFlag("list", "show what is wrapped, whether PATH reaches it, and the global installs"), jsonFlag()},
		Action: wrap,
	}
}

func wrap(c *cli.Context) error {
	dirs, err := xdg.Find()
	if err != nil {
		return err
	}
	names, flags := c.Args().Slice(), []string(nil)
	if at := slices.Index(names, "--"); at >= 0 {
		names, flags = names[:at], names[at+1:]
	}
	switch {
	case c.Bool("list"):
		err = wantArgs(c, 0, 0)
	case len(names) == 0:
		err = ui.Hint(errors.New("no command to wrap"), "name one, as in: paddock wrap npm")
	default:
		err = makeShims(c.App, dirs, names, flags)
	}
	if err != nil {
		return err
	}
	list, err := shim.List(dirs.Shims())
	if err != nil {
		return err
	}
	list = slices.DeleteFunc(list, func(s shim.Status) bool { return len(names) > 0 && !slices.Contains(names, s.Name) })
	installed, err := listInstalls(installs.Open(dirs), names)
	if err != nil {
		return err
	}
	if c.Bool("json") {
		return ui.JSON(os.Stdout, struct {
			Directory string          `json:"directory"`
			Shims     []shim.Status   `json:"shims"`
			Installs  []installStatus `json:"installs"`
		}{dirs.Shims(), list, installed})
	}
	if err := printShims(list, installed); err != nil {
		return err
	}
	if c.Bool("list") {
		printInstalls(installed)
	}
	if len(list) == 0 {
		return nil
	}
	return offerSetup(dirs, list, !c.Bool("list"))
}

func makeShims(app *cli.App, dirs xdg.Dirs, names, flags []string) error {
	if err := cmp.Or(checkWrapFlags(app, flags), shim.Check(dirs.Shims(), names, flags)); err != nil {
		return err
	}
	if err := installs.Open(dirs).Wrap(names); err != nil {
		return err
	}
	return shim.Wrap(dirs.Shims(), names, flags)
}

// checkWrapFlags finds now the mistakes that would otherwise stop every run.
func checkWrapFlags(app *cli.App, words []string) error {
	run := runCommand()
	if err := checkRunFlags(run, words); err != nil {
		return err
	}
	set := flag.NewFlagSet(run.Name, flag.ContinueOnError)
	set.SetOutput(io.Discard)
	for _, known := range run.Flags {
		if err := known.Apply(set); err != nil {
			return err
		}
	}
	if err := set.Parse(words); err != nil {
		return err
	}
	c := cli.NewContext(app, set, nil)
	c.Command = run
	if c.Bool("trust") {
		return ui.Hint(errors.New("--trust in a shim would accept every project's paddock.toml"), "run `paddock trust` in each project")
	}
	if c.Bool("dev") {
		return ui.Hint(errors.New("--dev in a shim would give .env files, src and git to every install too"),
			"run `paddock allow --dev` in each project, which gives them to its tasks only")
	}
	given := settingsFrom(c)
	if _, err := profiles.Resolve(profiles.Request{Flags: given, NoProject: true}); err != nil {
		return err
	}
	warnOfLimits(given, "wrapping again replaces the flags")
	return nil
}

func printShims(list []shim.Status, installed []installStatus) error {
	if len(list) == 0 {
		fmt.Println("nothing is wrapped; try: paddock wrap npm")
	}
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	for _, s := range list {
		state := map[shim.State]string{
			shim.Active:    "sandboxed",
			shim.NotOnPath: "not sandboxed yet: the shims are not on PATH",
			shim.Shadowed:  "not sandboxed yet: " + s.Program + " comes first on PATH",
			shim.Broken:    "broken: paddock has moved, so wrap it again",
		}[s.State]
		ui.Line(table, "%s\t%s\t%s", ui.Quote(append([]string{s.Name}, s.Flags...)...), cmp.Or(s.Program, providerOf(s.Name, installed), "(not installed)"), state)
	}
	return table.Flush()
}

func unwrapCommand() *cli.Command {
	return &cli.Command{
		Name:        "unwrap",
		Usage:       "let wrapped commands run with no sandbox again",
		ArgsUsage:   "COMMAND...",
		Description: "A global install is removed with the last of its wrapped programs.\n\nExample:\n  paddock unwrap npm",
		Action: func(c *cli.Context) error {
			dirs, err := xdg.Find()
			if err := cmp.Or(err, wantArgs(c, 1, c.NArg())); err != nil {
				return err
			}
			removed, err := installs.Open(dirs).Unwrap(c.Args().Slice())
			if err != nil {
				return err
			}
			for _, install := range removed {
				ui.Line(os.Stdout, "removed the global install of %s", install)
			}
			rehash := "; in a shell that is already open, run: hash -r"
			if shim.Activated() {
				rehash = ""
			}
			ui.Line(os.Stdout, "unwrapped %s%s", ui.Quote(c.Args().Slice()...), rehash)
			return nil
		},
	}
}
