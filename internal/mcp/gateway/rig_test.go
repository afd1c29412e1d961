package gateway

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"paddock/internal/approval"
	"paddock/internal/audit"
	"paddock/internal/mcp/policy"
	"paddock/internal/mcp/relay"
	"paddock/internal/test/mcptest"
	"paddock/internal/test/testbed"
)

// rig is a relay with its real channel, audit, pins and queue, and no sandbox. The test plays both client and server.
type rig struct {
	t              *testing.T
	client, server *mcptest.Peer
	dir            string
	auditBroken    atomic.Bool
	stop           func()

	mu       sync.Mutex
	warnings string
}

type setup struct {
	policy     string
	policyFile string // in place of policy
	dir, root  string
	command    string
	wait       time.Duration
	gateway    bool
}

// patient is a wait that never runs out.
const patient = time.Hour

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func pipe(t *testing.T) (read, write *os.File) {
	read, write, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { read.Close(); write.Close() })
	return read, write
}

func start(t *testing.T, s setup) *rig {
	if s.dir == "" {
		s.dir = t.TempDir()
	}
	r := &rig{t: t, dir: s.dir}
	rules := must(policy.Parse("policy.yaml", s.policy, policy.Options{Root: s.root}))
	if s.policyFile != "" {
		rules = must(policy.Load(s.policyFile, policy.Options{}))
	}
	config := relay.Config{Name: "test", Policy: rules, ConfirmWait: s.wait, Grace: patient, StallLimit: patient}
	log := must(audit.Open(s.dir))
	service := newService(serviceConfig{
		DataDir: s.dir, Name: "test", Command: s.command, PinsKey: "test", Policy: config.Policy, ConfirmWait: s.wait, Log: log,
	})
	if config.Withheld = must(service.CheckPins(nil)); s.gateway {
		config.GatewayTools = toolDefinitions()
	}
	channel := must(openChannel())
	go channel.serve(config, service, func(records ...audit.Record) error {
		if r.auditBroken.Load() {
			return errors.New("the audit cannot be written: disk full")
		}
		return service.Write(records...)
	})
	config, conns, err := joinChannel(must(syscall.Dup(int(channel.relaySocket.Fd()))))
	if err != nil {
		t.Fatal(err)
	}
	fromClient, clientOut := pipe(t)
	clientIn, toClient := pipe(t)
	conns.FromClient, conns.ToClient, conns.Warn = fromClient, toClient, r.warn
	r.client, r.server = mcptest.NewPeer(t, clientIn, clientOut), mcptest.NewPeer(t, channel.serverStdin, channel.serverStdout)
	ended := make(chan error)
	go func() { ended <- relay.Run(config, conns) }()
	r.stop = sync.OnceFunc(func() {
		r.server.Close()
		if err := errors.Join(<-ended, service.Close()); err != nil {
			t.Error(err)
		}
	})
	t.Cleanup(func() {
		r.stop()
		r.auditBroken.Store(true)
		log.Close()
	})
	return r
}

func (r *rig) warn(format string, args ...any) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.warnings += fmt.Sprintf(format+"\n", args...)
}

func (r *rig) warned(text string) {
	r.t.Helper()
	r.mu.Lock()
	defer r.mu.Unlock()
	if !strings.Contains(r.warnings, text) {
		r.t.Errorf("want %q among the warnings:\n%s", text, r.warnings)
	}
}

// passes expects a line that was sent to arrive unchanged.
func (r *rig) passes(to *mcptest.Peer, line string) string {
	r.t.Helper()
	if got := to.Expect(); got != line {
		r.t.Fatalf("got  %.500s\nwant %.500s", got, line)
	}
	return line
}

// quiet shows that neither side has been sent anything that the test has not read.
func (r *rig) quiet() {
	r.t.Helper()
	ping := r.passes(r.server, r.client.Request("ping", "{}"))
	r.passes(r.client, r.server.Answer(ping, "{}"))
}

// list has the server answer a tools/list, and returns what the client gets.
func (r *rig) list(result string) string {
	r.t.Helper()
	r.server.Answer(r.passes(r.server, r.client.Request("tools/list", "{}")), result)
	return r.client.Expect()
}

// recorded waits for a line of the audit whose "TOOL-OR-METHOD DECISION-OR-OUTCOME REASON" starts with summary.
func (r *rig) recorded(summary string) {
	r.t.Helper()
	testbed.Eventually(r.t, "the record "+summary, func() bool {
		return slices.ContainsFunc(mcptest.Records(r.t, r.dir), func(record audit.Record) bool {
			if record.Tool != "" {
				record.Method = ""
			}
			line := fmt.Sprintf("%s%s %s%s %s", record.Tool, record.Method, record.Decision, record.Outcome, record.Reason)
			return strings.HasPrefix(strings.TrimSpace(line), summary)
		})
	})
}

// person opens the queue as the approval page does.
func (r *rig) person() *approval.Queue {
	log := must(audit.Open(r.dir))
	queue := must(approval.Open(r.dir, log))
	r.t.Cleanup(func() { queue.Close(); log.Close() })
	return queue
}

func (r *rig) pending(queue *approval.Queue) (id string) {
	r.t.Helper()
	testbed.Eventually(r.t, "one pending call", func() bool {
		pending := must(queue.Pending(""))
		if len(pending) == 1 {
			id = pending[0].ID
		}
		return id != ""
	})
	return id
}
