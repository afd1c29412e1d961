package main

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"slices"
	"syscall"
	"time"

	"github.com/urfave/cli/v2"

	"paddock/internal/fspath"
	"paddock/internal/mcp/clientconfig"
	"paddock/internal/mcp/install"
	"paddock/internal/ui"
	"paddock/internal/xdg"
	"paddock/profiles"
)

func init() { register("mcp", mcpInstallCommand, mcpUninstallCommand) }

func mcpInstallCommand() *cli.Command {
	return &cli.Command{
		Name:      "install",
		Usage:     "make MCP clients start their servers through paddock",
		ArgsUsage: "[FILE...]",
		Description: "Tries each server in a sandbox, drafts its policy and grants, and rewrites its entry. With no FILE, it does so\n" +
			"for each client's own file and for those in the current directory. Sandbox flags are added to each entry.\n\n" +
			"Example:\n  paddock mcp install --dry-run\n  paddock mcp install ~/.cursor/mcp.json --server jira --domain acme.atlassian.net",
		Flags: slices.Concat(clientFileFlags(), []cli.Flag{
			switchFlag("trust", "grant what a project's file asks for outside the project"),
			switchFlag("force", "also rewrite a server that fails when it is tried"),
			trialWaitFlag(),
		}, policyFlags()),
		Action: func(c *cli.Context) error {
			flags, err := sandboxFlagsGiven(c)
			if err != nil {
				return err
			}
			options := install.Options{Flags: flags, Trust: c.Bool("trust"), Force: c.Bool("force"), Wait: c.Duration("wait")}
			options.Progress = func(server string) { ui.Say("trying %s in its sandbox", server) }
			return rewriteClientFiles(c, options, (*install.Installer).Install)
		},
	}
}

func mcpUninstallCommand() *cli.Command {
	return &cli.Command{
		Name:        "uninstall",
		Usage:       "undo `paddock mcp install`",
		ArgsUsage:   "[FILE...]",
		Description: "Gives each server its own command line back. Policies and private homes stay.\n\nExample:\n  paddock mcp uninstall --server github",
		Flags:       clientFileFlags(),
		Action: func(c *cli.Context) error {
			return rewriteClientFiles(c, install.Options{}, (*install.Installer).Uninstall)
		},
	}
}

func clientFileFlags() []cli.Flag {
	return []cli.Flag{
		&cli.StringSliceFlag{Name: "server", Usage: "change only the server with this `NAME` in the client's file"},
		switchFlag("dry-run", "show the change; start nothing and write nothing"),
		jsonFlag(),
	}
}

func trialWaitFlag() cli.Flag {
	return &cli.DurationFlag{Name: "wait", Value: 2 * time.Minute, Usage: "give a server this `DURATION` to download, start and answer"}
}

// sandboxFlagsGiven returns the sandbox flags of this command line, with absolute paths, since `mcp run` will read them
// in another directory.
func sandboxFlagsGiven(c *cli.Context) ([]string, error) {
	given := settingsFrom(c)
	resolved, err := profiles.Resolve(profiles.Request{Flags: given, NoProject: true})
	if err != nil {
		return nil, err
	}
	var flags []string
	for _, flag := range given {
		if slices.Contains([]string{"ro", "rw", "hide"}, flag.Name) {
			flag.Value = fspath.Abs(flag.Value, resolved.Workdir, resolved.Dirs.Home)
		}
		flags = append(flags, "--"+flag.Name+"="+flag.Value)
	}
	return flags, nil
}

// clientFiles returns the files that the command line names, or else each known one that exists.
func clientFiles(c *cli.Context) ([]clientconfig.Location, error) {
	dirs, err := xdg.Find()
	if err != nil {
		return nil, err
	}
	here, err := os.Getwd()
	if err != nil {
		return nil, err
	}
	if !c.Args().Present() {
		return clientconfig.Existing(dirs.Home, here), nil
	}
	var locations []clientconfig.Location
	for _, path := range positionalArgs(c) {
		locations = append(locations, clientconfig.Identify(dirs.Home, fspath.Abs(path, here, dirs.Home)))
	}
	return locations, nil
}

type clientFileAction func(*install.Installer, context.Context, clientconfig.Location) install.FileResult

func rewriteClientFiles(c *cli.Context, options install.Options, action clientFileAction) error {
	options.Only, options.DryRun = c.StringSlice("server"), c.Bool("dry-run")
	installer, err := install.New(options)
	if err != nil {
		return err
	}
	locations, err := clientFiles(c)
	if err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(c.Context, os.Interrupt, syscall.SIGTERM)
	defer stop()
	report := install.Report{Version: 1, DryRun: options.DryRun, Files: []install.FileResult{}}
	for _, location := range locations {
		result := action(installer, ctx, location)
		if ctx.Err() != nil {
			return errors.New("interrupted")
		}
		if report.Files = append(report.Files, result); result.Err != nil {
			ui.PrintError(result.Err)
		} else if !c.Bool("json") {
			result.Print(os.Stdout)
		}
	}
	if c.Bool("json") {
		err = ui.JSON(os.Stdout, report)
	} else if next := report.NextStep(); next != "" {
		ui.Say("%s", next)
	}
	if err = errors.Join(err, report.CheckNames(options.Only)); err != nil || report.Failed() {
		return exit{exitError, err}
	}
	return nil
}
