package main

import (
	"cmp"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"syscall"

	"github.com/urfave/cli/v2"

	"paddock/internal/mcp/install"
	"paddock/internal/mcp/policy"
	"paddock/internal/mcp/servername"
	"paddock/internal/ui"
	"paddock/internal/xdg"
	"paddock/scanner/secrets"
)

func init() { register("mcp", mcpInitCommand) }

func mcpInitCommand() *cli.Command {
	return &cli.Command{
		Name:      "init",
		Usage:     "write a starter policy, or draft one from a server's tools",
		ArgsUsage: "[-- SERVER...]",
		Description: "SERVER is started in its sandbox, as by `mcp run`, and asked for its tools. None is called.\n\n" +
			"Example:\n  paddock mcp init\n  paddock mcp init --policy memory.toml -- npx -y @modelcontextprotocol/server-memory",
		Flags: slices.Concat([]cli.Flag{
			&cli.StringFlag{Name: "policy", Usage: "write to `FILE`, or - for stdout, and not to the default policy", TakesFile: true},
			&cli.StringFlag{Name: "name", Usage: "the server's `NAME`, as for mcp run"},
			switchFlag("force", "replace a policy that is there"),
			trialWaitFlag(),
		}, policyFlags()),
		Action: mcpInit,
	}
}

func mcpInit(c *cli.Context) error {
	dirs, err := xdg.Find()
	if err != nil {
		return err
	}
	file, server := cmp.Or(c.String("policy"), policy.DefaultFile(dirs)), c.Args().Slice()
	if dashes := slices.Index(os.Args, "--"); len(server) > 0 && (dashes < 0 || len(os.Args[dashes+1:]) != len(server)) {
		return ui.Hint(fmt.Errorf("unexpected argument %q", server[0]), "name the file with --policy FILE, and put a server's command after --")
	}
	destination, err := install.NewDestination(file, dirs.Home, c.Bool("force"))
	if err != nil {
		return err
	}
	flags, err := sandboxFlagsGiven(c)
	if err != nil {
		return err
	}
	if c.IsSet("name") {
		flags = append([]string{"--name=" + c.String("name")}, flags...)
	}
	text := install.StarterPolicy
	if len(server) == 0 {
		server = []string{"SERVER..."}
	} else if text, err = draftFromServer(c, install.Trial{Flags: flags, Command: server, Wait: c.Duration("wait")}); err != nil {
		return err
	}
	if err := destination.Write(text); err != nil || file == "-" {
		return err
	}
	if c.IsSet("policy") {
		flags = append([]string{"--policy=" + file}, flags...)
	}
	ui.Say("wrote %s", file)
	ui.Say("read it, then: paddock mcp run %s", ui.Quote(secrets.MaskCommand(slices.Concat(flags, []string{"--"}, server))...))
	return nil
}

func draftFromServer(c *cli.Context, trial install.Trial) (string, error) {
	name := cmp.Or(c.String("name"), servername.Default(trial.Command))
	if err := servername.Check(name); err != nil {
		return "", err
	}
	ctx, stop := signal.NotifyContext(c.Context, os.Interrupt, syscall.SIGTERM)
	defer stop()
	tried, err := trial.Run(ctx)
	for _, line := range tried.Stderr {
		ui.Line(os.Stderr, "%s", line)
	}
	if err != nil {
		return "", ui.Hint(fmt.Errorf("%s did not list its tools: %w", name, err), "it runs in a sandbox: grant what it needs with --ro, --env or --domain")
	}
	ui.Say("%s %s", name, install.Summary(tried.Tools))
	if c.IsSet("policy") {
		return install.DraftPolicy(name, "", tried.Tools), nil
	}
	// Every server with no --policy reads the default one.
	return install.DraftPolicy(name, name+".", tried.Tools), nil
}
