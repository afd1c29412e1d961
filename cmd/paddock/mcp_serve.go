package main

import (
	"cmp"
	"errors"
	"os"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/urfave/cli/v2"

	"paddock/internal/fspath"
	"paddock/internal/mcp/fileserver"
	"paddock/internal/mcp/gateway"
	"paddock/internal/mcp/policy"
	"paddock/internal/ui"
	"paddock/internal/xdg"
	"paddock/profiles"
	"paddock/sandbox"
)

func init() { register("mcp", mcpServeCommand, mcpFileServerCommand) }

func mcpServeCommand() *cli.Command {
	return &cli.Command{
		Name:  "serve",
		Usage: "serve the files of one directory over MCP, in a sandbox, behind a tool policy",
		Description: "By default all but .env files can be read, a change under safe/ waits for your approval, and any other is denied.\n\n" +
			"Example:\n  paddock mcp serve --root ~/code/site",
		Flags: append([]cli.Flag{
			&cli.StringFlag{Name: "root", Usage: "serve the files under `DIR`", TakesFile: true},
			&cli.StringFlag{Name: "policy", Usage: "judge calls by `FILE`, in TOML or YAML", TakesFile: true,
				DefaultText: "$PADDOCK_POLICY, or the built-in policy"},
			&cli.StringFlag{Name: "name", Usage: "call the server `NAME` in rules and in the audit", Value: "files"},
			confirmWaitFlag(),
		}, policyFlags()...),
		Action: func(c *cli.Context) error {
			config, err := mcpServeConfig(c)
			if err != nil {
				return err
			}
			return superviseServer(c, config)
		},
	}
}

func mcpServeConfig(c *cli.Context) (config gateway.Config, err error) {
	if c.String("root") == "" {
		return config, ui.Hint(errors.New("serve needs --root DIR"), "to serve the current directory: paddock mcp serve --root .")
	}
	if err := wantArgs(c, 0, 0); err != nil {
		return config, err
	}
	if config.ConfirmWait, err = confirmWaitFrom(c); err != nil {
		return config, err
	}
	if config.Policy, err = servePolicy(c); err != nil {
		return config, err
	}
	if config.Policy.RealRoot == "/" {
		return config, ui.Hint(errors.New("--root is /, the whole system"), "name a project by its full path: a client may start paddock in any directory")
	}
	// The tools are paddock's own, and may be reworded by an upgrade, so they are not pinned.
	config.Name, config.GatewayTools, config.NoPins = c.String("name"), true, true
	config.Command = slices.Compact([]string{sandbox.SelfPath, "mcp", "file-server", config.Policy.RealRoot, config.Policy.Root})
	config.Settings = append([]profiles.FlagValue{{Name: "rw", Value: config.Policy.RealRoot}}, settingsFrom(c)...)
	return config, nil
}

func servePolicy(c *cli.Context) (*policy.Policy, error) {
	dirs, err := xdg.Find()
	if err != nil {
		return nil, err
	}
	workdir, err := os.Getwd()
	if err != nil {
		return nil, err
	}
	// A client starts paddock with no shell to expand "~".
	options := policy.Options{Home: dirs.Home, Root: fspath.Abs(c.String("root"), workdir, dirs.Home)}
	if file := cmp.Or(c.String("policy"), os.Getenv("PADDOCK_POLICY")); file != "" {
		return policy.Load(file, options)
	}
	return policy.Parse("built-in", fileserver.Policy, options)
}

// mcpFileServerCommand is what `mcp serve` starts inside its sandbox.
func mcpFileServerCommand() *cli.Command {
	return &cli.Command{
		Name:   "file-server",
		Hidden: true,
		Action: func(c *cli.Context) error {
			// The relay in front has already bounded each line.
			return fileserver.Serve(c.Context, &mcp.StdioTransport{MaxLineLength: -1}, version(), c.Args().First(), c.Args().Tail()...)
		},
	}
}
