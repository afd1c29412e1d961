package fileserver

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"paddock/internal/ui"
)

const notes = `# Notes from your agent

This file is written only if you approve.
Markup stays text: <b>not bold</b>
`

// RunDemo plays an agent against `paddock mcp serve`. It makes one call that is allowed, one that is denied and one
// that needs approval, and calls waiting before the third. It works in a scratch directory, which it removes when ctx
// ends.
func RunDemo(ctx context.Context, out io.Writer, waiting func()) error {
	root, err := os.MkdirTemp("", "paddock-demo-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(root)
	if err := os.WriteFile(filepath.Join(root, "hello.txt"), []byte("Hello from the sandbox.\n"), 0o600); err != nil {
		return err
	}
	session, err := connect(ctx, root)
	if err == nil {
		defer session.Close()
		err = makeDemoCalls(demoAgent{ctx, session, out}, root, waiting)
	}
	if ctx.Err() != nil {
		return nil
	}
	return err
}

func connect(ctx context.Context, root string) (*mcp.ClientSession, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	server := exec.Command(self, "mcp", "serve", "--root", root, "--name", "demo", "--confirm-wait", "20m")
	server.Env = append(os.Environ(), "PADDOCK_POLICY=")
	server.Stderr, server.SysProcAttr = os.Stderr, &syscall.SysProcAttr{Setpgid: true} // Ctrl-C is for the demo to handle
	session, err := mcp.NewClient(&mcp.Implementation{Name: "paddock-demo"}, nil).Connect(ctx, &mcp.CommandTransport{Command: server}, nil)
	if err != nil {
		return nil, ui.Hint(fmt.Errorf("the demo's server did not start: %w", err), "`paddock doctor` checks this system")
	}
	return session, nil
}

func makeDemoCalls(a demoAgent, root string, waiting func()) error {
	ui.Line(a.out, "An agent works in %s, through `paddock mcp serve`.", root)
	ui.Line(a.out, "\n1. Reading is allowed.")
	err := a.call("read_file", map[string]string{"path": "hello.txt"})
	ui.Line(a.out, "\n2. A change under prod/ is denied.")
	if err = errors.Join(err, a.call("write_file", map[string]string{"path": "prod/app.conf", "content": "debug = true\n"})); err != nil {
		return err
	}
	ui.Line(a.out, "\n3. A change under safe/ waits for you. Decide with `paddock mcp pending`, or on the page:")
	waiting()
	if err := a.call("write_file", map[string]string{"path": "safe/notes.md", "content": notes}); err != nil {
		return err
	}
	ui.Line(a.out, "\nThe page's audit now has all three. Ctrl-C ends the demo and removes its directory.")
	<-a.ctx.Done()
	return nil
}

type demoAgent struct {
	ctx     context.Context
	session *mcp.ClientSession
	out     io.Writer
}

func (a demoAgent) call(tool string, args map[string]string) error {
	ui.Line(a.out, "   > %s %s", tool, args["path"])
	result, err := a.session.CallTool(a.ctx, &mcp.CallToolParams{Name: tool, Arguments: args})
	if err != nil {
		return err
	}
	for _, content := range result.Content {
		if text, ok := content.(*mcp.TextContent); ok {
			ui.Line(a.out, "   < %s", strings.TrimSpace(text.Text))
		}
	}
	return nil
}
