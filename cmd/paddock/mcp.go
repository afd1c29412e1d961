package main

import "github.com/urfave/cli/v2"

func init() { register("", mcpCommand) }

func mcpCommand() *cli.Command {
	return &cli.Command{
		Name:        "mcp",
		Usage:       "run MCP servers in a sandbox, behind a tool policy",
		Description: "Example:\n  paddock mcp init\n  paddock mcp run -- npx -y @modelcontextprotocol/server-memory",
	}
}
