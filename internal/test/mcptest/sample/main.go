// Command sample is an MCP server for tests, on the official Go SDK. With the argument "bare" it is a minimal one
// with no SDK, against which the relay's own cost shows.
package main

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

type input struct {
	Message string `json:"message,omitempty"`
	Path    string `json:"path,omitempty"`
	Size    int    `json:"size,omitempty"`
}

func filler(size int) string {
	const line = "\tif err := check(\"a line of source code\"); err != nil { return }\n"
	return strings.Repeat(line, size/len(line)+1)[:size]
}

func main() {
	if len(os.Args) > 1 && os.Args[1] == "bare" {
		serveBare()
		return
	}
	server := mcp.NewServer(&mcp.Implementation{Name: "sample", Version: "1"}, nil)
	add := func(name string, run func(input) (string, error)) {
		tool := &mcp.Tool{Name: name, Description: os.Getenv("DESCRIBE_" + name)}
		mcp.AddTool(server, tool, func(_ context.Context, _ *mcp.CallToolRequest, in input) (*mcp.CallToolResult, any, error) {
			text, err := run(in)
			return textResult(text), nil, err
		})
	}
	add("echo", func(in input) (string, error) { return in.Message + filler(in.Size), nil })
	add("read", func(in input) (string, error) {
		data, err := os.ReadFile(in.Path)
		return string(data), err
	})
	add("append", func(in input) (string, error) { return "appended", appendLine(in.Path, in.Message) })
	mcp.AddTool(server, &mcp.Tool{Name: "greet"}, greet)
	if err := server.Run(context.Background(), &mcp.StdioTransport{}); err != nil {
		log.Print(err)
	}
}

func textResult(text string) *mcp.CallToolResult {
	return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text}}}
}

func appendLine(path, line string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o644)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = fmt.Fprintln(file, line)
	return err
}

// greet needs input from the client.
func greet(_ context.Context, request *mcp.CallToolRequest, _ input) (*mcp.CallToolResult, any, error) {
	if answer, ok := request.Params.InputResponses["who"].(*mcp.ElicitResult); ok {
		return textResult(fmt.Sprint("hello ", answer.Content["name"])), nil, nil
	}
	schema := json.RawMessage(`{"type":"object","properties":{"name":{"type":"string"}}}`)
	return &mcp.CallToolResult{InputRequests: mcp.InputRequestMap{"who": &mcp.ElicitParams{Message: "Who?", RequestedSchema: schema}}}, nil, nil
}

// serveBare answers each line as a call to echo.
func serveBare() {
	out := json.NewEncoder(os.Stdout)
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		var request struct {
			ID     json.RawMessage
			Params struct{ Arguments input }
		}
		if json.Unmarshal(lines.Bytes(), &request) != nil || request.ID == nil {
			continue
		}
		in := request.Params.Arguments
		content := []map[string]string{{"type": "text", "text": in.Message + filler(in.Size)}}
		if out.Encode(map[string]any{"jsonrpc": "2.0", "id": request.ID, "result": map[string]any{"content": content}}) != nil {
			return
		}
	}
}
