package main

import (
	"cmp"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/urfave/cli/v2"

	"paddock/internal/mcp/gateway"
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
		ArgsUsage: "[-- SERVER... | --url URL]",
		Description: "SERVER is started in its sandbox, as by `mcp run`, and asked for its tools. None is called.\n\n" +
			"Example:\n  paddock mcp init\n  paddock mcp init --policy memory.toml -- npx -y @modelcontextprotocol/server-memory",
		Flags: slices.Concat([]cli.Flag{
			&cli.StringFlag{Name: "policy", Usage: "write to `FILE`, or - for stdout, and not to the default policy", TakesFile: true},
			&cli.StringFlag{Name: "name", Usage: "the server's `NAME`, as for mcp run"},
			switchFlag("force", "replace a policy that is there"),
			trialWaitFlag(),
		}, remoteFlags(), policyFlags()),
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
	config := gateway.Config{Command: server, Name: c.String("name"), Settings: settingsFrom(c)}
	if err := readRemoteFlags(c, &config); err != nil {
		return err
	}
	text, last := install.StarterPolicy, []string{"--", "SERVER..."}
	if trial := (install.Trial{Flags: flags, Command: server, Wait: c.Duration("wait")}); config.Remote != nil {
		trial.Flags = slices.Concat(flags, []string{"--url=" + c.String("url")})
		last = []string{"--url=" + config.Remote.String()}
		for _, header := range c.StringSlice("header") {
			name, _, _ := strings.Cut(header, ":")
			trial.Flags, last = append(trial.Flags, "--header="+header), append(last, "--header="+name+": ...")
		}
		text, err = draftFromServer(c, cmp.Or(config.Name, config.Remote.DefaultName()), trial)
	} else if len(server) > 0 {
		last = append([]string{"--"}, server...)
		text, err = draftFromServer(c, cmp.Or(config.Name, servername.Default(server)), trial)
	}
	if err != nil {
		return err
	}
	if err := destination.Write(text); err != nil || file == "-" {
		return err
	}
	if c.IsSet("policy") {
		flags = append([]string{"--policy=" + file}, flags...)
	}
	ui.Say("wrote %s", file)
	ui.Say("read it, then: paddock mcp run %s", ui.Quote(secrets.MaskCommand(slices.Concat(flags, last))...))
	return nil
}

func draftFromServer(c *cli.Context, name string, trial install.Trial) (string, error) {
	if err := servername.Check(name); err != nil {
		return "", err
	}
	ctx, stop := signal.NotifyContext(c.Context, os.Interrupt, syscall.SIGTERM)
	defer stop()
	tried, err := trial.Run(ctx)
	for _, line := range tried.Stderr {
		ui.Line(os.Stderr, "%s", line)
	}
	if err != nil && c.IsSet("url") {
		return "", fmt.Errorf("%s did not list its tools: %w", name, err)
	} else if err != nil {
		return "", ui.Hint(fmt.Errorf("%s did not list its tools: %w", name, err), "it runs in a sandbox: grant what it needs with --ro, --env or --domain")
	}
	ui.Say("%s %s", name, install.Summary(tried.Tools))
	if c.IsSet("policy") {
		return install.DraftPolicy(name, "", tried.Tools), nil
	}
	// Every server with no --policy reads the default one.
	return install.DraftPolicy(name, name+".", tried.Tools), nil
}
