// Package fileserver is the MCP server of `paddock mcp serve`: four tools on the files of one directory, and a default
// policy for them. RunDemo, for `paddock mcp demo`, plays an agent that calls it.
package fileserver

import (
	"context"
	_ "embed"
	"os"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// Policy is the server's default policy, in TOML.
//
//go:embed policy.toml
var Policy string

type dirArgs struct {
	Path string `json:"path,omitempty" jsonschema:"the directory, relative to the root; the root itself if left out"`
}

type fileArgs struct {
	Path string `json:"path" jsonschema:"the file, relative to the root"`
}

type writeArgs struct {
	Path    string `json:"path" jsonschema:"the file, relative to the root"`
	Content string `json:"content" jsonschema:"the whole text of the file"`
}

// Serve serves the files under dir until the client leaves. An absolute path may begin with dir or with one of its aliases.
func Serve(ctx context.Context, transport mcp.Transport, version, dir string, aliases ...string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	files := servedDir{append(aliases, dir), root}
	server := mcp.NewServer(&mcp.Implementation{Name: "paddock-files", Version: version}, nil)
	reads := &mcp.ToolAnnotations{ReadOnlyHint: true, OpenWorldHint: new(false)}
	changes := &mcp.ToolAnnotations{DestructiveHint: new(true), IdempotentHint: true, OpenWorldHint: new(false)}
	add(server, "list_dir", "List a directory, one name a line. A directory's name ends in / and a symlink's in @.", reads,
		func(args dirArgs) (string, error) { return files.list(args.Path) })
	add(server, "read_file", "Read a UTF-8 text file.", reads,
		func(args fileArgs) (string, error) { return files.read(args.Path) })
	add(server, "write_file", "Create or replace a text file, and make its parent directories.", changes,
		func(args writeArgs) (string, error) { return files.write(args.Path, args.Content) })
	add(server, "delete_file", "Delete one file.", changes,
		func(args fileArgs) (string, error) { return files.delete(args.Path) })
	return server.Run(ctx, &drainingTransport{Transport: transport})
}

func add[Args any](server *mcp.Server, name, description string, hints *mcp.ToolAnnotations, do func(Args) (string, error)) {
	mcp.AddTool(server, &mcp.Tool{Name: name, Description: description, Annotations: hints},
		func(_ context.Context, _ *mcp.CallToolRequest, args Args) (*mcp.CallToolResult, any, error) {
			text, err := do(args)
			if err != nil {
				return nil, nil, err
			}
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text}}}, nil, nil
		})
}
