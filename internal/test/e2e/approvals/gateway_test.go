// Package approvals tests confirm rules from end to end: a real MCP client, `paddock mcp serve`, and a person at a
// terminal or in a real browser.
package approvals

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"paddock/internal/test/mcptest"
	"paddock/internal/test/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }

// user is a bed whose approval page has a port of its own.
type user struct {
	*testbed.Bed
	t *testing.T
}

func newUser(t *testing.T, bed *testbed.Bed) user {
	free, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	free.Close()
	bed.Setenv("PADDOCK_APPROVE_PORT", fmt.Sprint(free.Addr().(*net.TCPAddr).Port))
	return user{bed, t}
}

// signInURL asks `mcp ui` for the URL with the token. A relay must be running.
func (u user) signInURL() string {
	return strings.TrimSpace(u.Paddock("mcp", "ui").OK().Shows("/?token=").Stdout)
}

// pendingID waits until a call that names path is pending.
func (u user) pendingID(path string) (id string) {
	u.t.Helper()
	testbed.Eventually(u.t, "a pending call for "+path, func() bool {
		var report struct {
			Pending []struct {
				ID   string
				Args struct{ Path string }
			}
		}
		check(u.t, json.Unmarshal([]byte(u.Paddock("mcp", "pending", "--json").OK().Stdout), &report))
		for _, call := range report.Pending {
			if call.Args.Path == path {
				id = call.ID
			}
		}
		return id != ""
	})
	return id
}

// awaitAudit waits until the audit's lines about one call are these.
func (u user) awaitAudit(id, want string) {
	u.t.Helper()
	testbed.Eventually(u.t, "the audit to say "+want, func() bool {
		var steps []string
		for _, record := range mcptest.Records(u.t, u.Path("~/.local/share/paddock")) {
			if record.Call == id {
				steps = append(steps, string(record.Decision)+string(record.Outcome))
			}
		}
		return strings.Join(steps, " ") == want
	})
}

// agent is the official Go client, connected to `paddock mcp serve` on the project.
type agent struct {
	*mcp.ClientSession
	t     *testing.T
	relay *exec.Cmd
}

func (u user) serve(flags ...string) agent {
	u.t.Helper()
	relay := u.Command("paddock", append([]string{"mcp", "serve", "--root", u.Project, "--confirm-wait", "4m"}, flags...)...)
	relay.Stderr = os.Stderr
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(u.t.Context(), &mcp.CommandTransport{Command: relay}, nil)
	check(u.t, err)
	u.t.Cleanup(func() { session.Close() })
	return agent{session, u.t, relay}
}

type args map[string]string

// answer is what a call will return: "ok: " or "error: ", then its text.
type answer <-chan string

func (a agent) start(ctx context.Context, tool string, arguments args) answer {
	text := make(chan string, 1)
	go func() {
		result, err := a.CallTool(ctx, &mcp.CallToolParams{Name: tool, Arguments: arguments})
		switch {
		case err != nil:
			text <- "failed: " + err.Error()
		case result.IsError:
			text <- "error: " + result.Content[0].(*mcp.TextContent).Text
		default:
			text <- "ok: " + result.Content[0].(*mcp.TextContent).Text
		}
	}()
	return text
}

func (a agent) call(tool string, arguments args) answer {
	return a.start(a.t.Context(), tool, arguments)
}

func (a agent) write(path, content string) answer {
	return a.call("write_file", args{"path": path, "content": content})
}

func (a answer) has(t *testing.T, parts ...string) string {
	t.Helper()
	text := <-a
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Fatalf("no %q in the answer %q", part, text)
		}
	}
	return text
}
