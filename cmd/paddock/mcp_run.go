package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/urfave/cli/v2"

	"paddock/internal/mcp/clientconfig"
	"paddock/internal/mcp/gateway"
	"paddock/internal/mcp/policy"
	"paddock/internal/run"
	"paddock/internal/run/outside"
	"paddock/internal/ui"
	"paddock/internal/xdg"
)

func init() { register("mcp", mcpRunCommand, mcpRelayCommand, mcpBridgeCommand) }

func mcpRunCommand() *cli.Command {
	return &cli.Command{
		Name:      "run",
		Usage:     "run an MCP server in a sandbox, or connect to a remote one, behind a tool policy",
		ArgsUsage: "-- SERVER [ARGUMENT...] | --url URL",
		Description: "The server gets a private home and what the flags grant, and no project without --project.\n\n" +
			"Example:\n  paddock mcp run --policy github.yaml --env GITHUB_PERSONAL_ACCESS_TOKEN --domain api.github.com" +
			" -- npx -y @modelcontextprotocol/server-github\n" +
			"  paddock mcp run --url https://mcp.example.com/mcp --header 'Authorization: Bearer ${EXAMPLE_TOKEN}'",
		Flags: slices.Concat([]cli.Flag{
			&cli.StringFlag{Name: "policy", Usage: "judge calls by `FILE`, in TOML or YAML", TakesFile: true,
				DefaultText: "$PADDOCK_POLICY, or policy.toml in the config directory"},
			&cli.StringFlag{Name: "name", Usage: "call the server `NAME` in rules and in the audit", DefaultText: "from its command line"},
			dataFlag(), projectFlag(), confirmWaitFlag(),
			switchFlag("gateway-tools", "add the tools gateway_status, list_pending, get_pending and list_audit"),
			traceFlag(),
			switchFlag("dry-run", "check the policy, print both bwrap commands, and start nothing"),
			&cli.StringFlag{Name: "replaces", Hidden: true}, // what `mcp uninstall` puts back
		}, remoteFlags(), policyFlags()),
		Action: func(c *cli.Context) error {
			if outside.Available() {
				return runServerOutside()
			}
			config, err := mcpRunConfig(c)
			if err == nil && c.Bool("dry-run") {
				err = gateway.Describe(os.Stdout, config)
			} else if err == nil {
				return superviseServer(c, config)
			}
			if err != nil {
				return exit{run.ExitRefused, err}
			}
			return nil
		},
	}
}

// runServerOutside serves an agent that is itself in a sandbox, in which no other sandbox can be made.
func runServerOutside() error {
	code, err := outside.Send(outside.Request{Server: os.Args[1:]})
	if err != nil {
		code = run.ExitRefused
	}
	return exit{code, err}
}

func mcpRunConfig(c *cli.Context) (config gateway.Config, err error) {
	config = gateway.Config{
		Command: clientconfig.SplitCommand(c.Args().Slice(), "."), Name: c.String("name"), Settings: settingsFrom(c), GatewayTools: c.Bool("gateway-tools"),
		Trace: c.Bool("trace"), Data: c.StringSlice("data"), Project: c.Bool("project"),
	}
	if err := readRemoteFlags(c, &config); err != nil {
		return config, err
	}
	if !c.Args().Present() && config.Remote == nil {
		return config, ui.Hint(errors.New("no server to run"), "name it after --, as in: paddock mcp run -- npx -y @modelcontextprotocol/server-memory")
	}
	if config.ConfirmWait, err = confirmWaitFrom(c); err != nil {
		return config, err
	}
	dirs, err := xdg.Find()
	if err != nil {
		return config, err
	}
	if c.IsSet("policy") && c.String("policy") == "" {
		return config, ui.Hint(errors.New("--policy is empty"), "name a file, or leave the flag out for the default policy")
	}
	config.Policy, err = policy.Load(cmp.Or(c.String("policy"), policy.DefaultFile(dirs)), policy.Options{Home: dirs.Home})
	return config, err
}

func dataFlag() cli.Flag {
	return &cli.StringSliceFlag{Name: "data", TakesFile: true, KeepSpace: true,
		Usage: "let the server keep data in `PATH`, which need not exist: a file in your home, or a directory that ends in /"}
}

func projectFlag() cli.Flag {
	return switchFlag("project", "let the server use the project in which the client starts it")
}

func confirmWaitFlag() cli.Flag {
	return &cli.StringFlag{Name: "confirm-wait", Value: gateway.DefaultConfirmWait.String(),
		Usage: "hold a call that needs approval for `TIME`, then tell the agent that it is pending"}
}

// parseWait takes a bare number for seconds.
func parseWait(text string) (time.Duration, error) {
	text = strings.ToLower(strings.ReplaceAll(text, " ", ""))
	if _, err := strconv.ParseFloat(text, 64); err == nil {
		text += "s"
	}
	return time.ParseDuration(text)
}

func confirmWaitFrom(c *cli.Context) (time.Duration, error) {
	wait, err := parseWait(c.String("confirm-wait"))
	if err != nil || wait < 0 {
		return 0, ui.Hint(fmt.Errorf("--confirm-wait cannot be %q", c.String("confirm-wait")), "give a time such as 45s or 2m, or 0 to answer at once")
	}
	return wait, nil
}

// superviseServer serves the client on paddock's own stdin and stdout, and ends paddock as the server ended.
func superviseServer(c *cli.Context, config gateway.Config) error {
	ctx, stop := signal.NotifyContext(c.Context, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	if ui.Interactive() {
		ui.Say("waiting for an MCP client's messages on stdin; Ctrl-D ends")
	}
	code, err := gateway.Run(ctx, config)
	if err != nil && code == 0 {
		code = run.ExitRefused
	}
	return exit{code, err}
}

func mcpRelayCommand() *cli.Command {
	return &cli.Command{Name: "relay", Hidden: true, Action: func(*cli.Context) error { return gateway.Relay() }}
}
