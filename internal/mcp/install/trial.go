package install

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"paddock/scanner/secrets"
)

const (
	maxTools = 2000
	// lastWithHandshake is tried first, because some older servers die of a request that comes before initialize.
	lastWithHandshake = "2025-11-25"
)

// Trial is one start of a server in the sandbox that `paddock mcp run` will give it.
type Trial struct {
	Flags   []string // of `mcp run`, but for --policy
	Command []string
	Env     []string // added to paddock's own
	Dir     string
	Wait    time.Duration
}

// TrialResult is what a Trial showed.
type TrialResult struct {
	Tools  []Tool
	Stderr []string // the last lines from the server and from paddock, with secrets masked
}

// Run starts the server in its sandbox, lists its tools and calls none. TrialResult.Stderr is set also with an error.
func (t Trial) Run(ctx context.Context) (TrialResult, error) {
	ctx, cancel := context.WithTimeout(ctx, t.Wait)
	defer cancel()
	tried, err := t.runWithRevision(ctx, lastWithHandshake)
	if refusal, ok := errors.AsType[*jsonrpc.Error](err); ok && refusal.Code != jsonrpc.CodeInternalError {
		tried, err = t.runWithRevision(ctx, "")
	}
	if err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		err = fmt.Errorf("it gave no answer in %v (--wait allows longer)", t.Wait)
	}
	return tried, err
}

func (t Trial) runWithRevision(ctx context.Context, revision string) (TrialResult, error) {
	self, err := os.Executable()
	if err != nil {
		return TrialResult{}, err
	}
	var stderr tail
	cmd := exec.CommandContext(ctx, self, slices.Concat([]string{"mcp", "trial"}, t.Flags, []string{"--"}, t.Command)...)
	cmd.Dir, cmd.Stderr, cmd.WaitDelay = t.Dir, &stderr, 3*time.Second
	cmd.Env = append(cmd.Environ(), t.Env...)
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	tools, err := listTools(ctx, &mcp.CommandTransport{Command: cmd}, revision)
	if state := cmd.ProcessState; err != nil && state != nil && state.ExitCode() > 0 {
		err = fmt.Errorf("it ended with exit code %d", state.ExitCode())
	}
	return TrialResult{tools, stderr.lines(slices.Concat(t.Env, secretsIn(t.Command)))}, err
}

func listTools(ctx context.Context, transport mcp.Transport, revision string) ([]Tool, error) {
	// Some servers list a tool only for a client that could serve it.
	client := mcp.NewClient(&mcp.Implementation{Name: "paddock", Version: "1"}, &mcp.ClientOptions{
		Capabilities: &mcp.ClientCapabilities{
			Elicitation: &mcp.ElicitationCapabilities{},
			RootsV2:     &mcp.RootCapabilities{}, Sampling: &mcp.SamplingCapabilities{}, //nolint:staticcheck // deprecated, and still in use
		},
	})
	session, err := client.Connect(ctx, transport, &mcp.ClientSessionOptions{ProtocolVersion: revision})
	if err != nil {
		return nil, err
	}
	defer session.Close()
	if offered := session.InitializeResult().Capabilities; offered == nil || offered.Tools == nil {
		return nil, nil
	}
	var tools []Tool
	for listed, err := range session.Tools(ctx, nil) {
		if err != nil {
			return nil, err
		}
		if len(tools) == maxTools {
			return nil, fmt.Errorf("it lists more tools than the limit of %d", maxTools)
		}
		tool := Tool{Name: listed.Name, Description: listed.Description}
		schema, _ := listed.InputSchema.(map[string]any)
		properties, _ := schema["properties"].(map[string]any)
		tool.Parameters = slices.Collect(maps.Keys(properties))
		if listed.Annotations != nil {
			tool.ReadOnly = &listed.Annotations.ReadOnlyHint
		}
		tools = append(tools, tool)
	}
	return tools, nil
}

// tail keeps the end of what is written to it.
type tail struct{ kept []byte }

func (t *tail) Write(data []byte) (int, error) {
	const size = 8 << 10
	t.kept = append(t.kept, data...)
	t.kept = t.kept[max(0, len(t.kept)-size):]
	return len(data), nil
}

func (t *tail) lines(env []string) []string {
	const count = 12
	lines := strings.FieldsFunc(secrets.MaskValues(string(t.kept), env), func(r rune) bool { return r == '\n' || r == '\r' })
	return lines[max(0, len(lines)-count):]
}
