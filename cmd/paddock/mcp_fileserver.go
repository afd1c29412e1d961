package main

import (
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/urfave/cli/v2"

	"paddock/internal/mcp/fileserver"
)

func init() { register("mcp", mcpFileServerCommand) }

// mcpFileServerCommand is what `mcp serve` starts inside its sandbox.
func mcpFileServerCommand() *cli.Command {
	return &cli.Command{
		Name:      "file-server",
		Hidden:    true,
		ArgsUsage: "DIR",
		Action: func(c *cli.Context) error {
			if err := wantArgs(c, 1, 1); err != nil {
				return err
			}
			// The relay in front has already bounded each line.
			return fileserver.Serve(c.Context, c.Args().First(), version(), &mcp.StdioTransport{MaxLineLength: -1})
		},
	}
}
