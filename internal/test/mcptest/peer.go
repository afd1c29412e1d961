package mcptest

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"paddock/internal/audit"
)

// hung only catches a hang, and allows for npx on a busy machine.
const hung = 3 * time.Minute

// Peer is one end of an MCP connection, which a test plays line by line.
type Peer struct {
	t     testing.TB
	out   io.WriteCloser
	lines chan string
	calls int
}

// NewPeer reads from in and writes to out.
func NewPeer(t testing.TB, in io.Reader, out io.WriteCloser) *Peer {
	p := &Peer{t: t, out: out, lines: make(chan string, 1<<14)}
	go func() {
		defer close(p.lines)
		for reader := bufio.NewReader(in); ; {
			line, err := reader.ReadString('\n')
			if err != nil {
				return
			}
			p.lines <- strings.TrimSuffix(line, "\n")
		}
	}()
	return p
}

// Send writes a line.
func (p *Peer) Send(line string) {
	p.t.Helper()
	if _, err := io.WriteString(p.out, line+"\n"); err != nil {
		p.t.Fatal(err)
	}
}

// Close ends what this peer sends.
func (p *Peer) Close() { p.out.Close() }

// Next returns the next line, or false when there will be no more.
func (p *Peer) Next() (line string, ok bool) {
	p.t.Helper()
	select {
	case line, ok = <-p.lines:
	case <-time.After(hung):
		p.t.Fatal("no message came")
	}
	return line, ok
}

// Expect returns the next line, which must contain each text.
func (p *Peer) Expect(texts ...string) string {
	p.t.Helper()
	line, ok := p.Next()
	if !ok {
		p.t.Fatalf("the connection ended; want %q", texts)
	}
	for _, text := range texts {
		if !strings.Contains(line, text) {
			p.t.Fatalf("want %q in %.2000s", text, line)
		}
	}
	return line
}

// Request sends a request under a new id, and returns its line.
func (p *Peer) Request(method, params string) string {
	p.t.Helper()
	p.calls++
	line := fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"method":%q,"params":%s}`, p.calls, method, params)
	p.Send(line)
	return line
}

// Call sends a tools/call, and returns its line.
func (p *Peer) Call(tool, arguments string) string {
	p.t.Helper()
	return p.Request("tools/call", fmt.Sprintf(`{"name":%q,"arguments":%s}`, tool, arguments))
}

// Answer responds to a request's line, and returns its own.
func (p *Peer) Answer(request, result string) string {
	p.t.Helper()
	var message struct{ ID json.RawMessage }
	if err := json.Unmarshal([]byte(request), &message); err != nil {
		p.t.Fatal(err)
	}
	line := fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"result":%s}`, message.ID, result)
	p.Send(line)
	return line
}

// Initialize opens a session of revision 2025-06-18.
func (p *Peer) Initialize() {
	p.t.Helper()
	p.Request("initialize", `{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"test","version":"1"}}`)
	p.Expect(`"protocolVersion"`)
	p.Send(`{"jsonrpc":"2.0","method":"notifications/initialized"}`)
}

// Process is a server, or paddock in front of one, with the test as its client.
type Process struct {
	*Peer
	Cmd    *exec.Cmd
	stderr string
}

// Start runs cmd until the test ends.
func Start(t testing.TB, cmd *exec.Cmd) *Process {
	t.Helper()
	must := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	stderr, err := os.Create(filepath.Join(t.TempDir(), "stderr"))
	must(err)
	defer stderr.Close()
	stdout, theirs, err := os.Pipe()
	must(err)
	defer theirs.Close()
	stdin, err := cmd.StdinPipe()
	must(err)
	cmd.Stdout, cmd.Stderr = theirs, stderr
	must(cmd.Start())
	p := &Process{NewPeer(t, stdout, stdin), cmd, stderr.Name()}
	t.Cleanup(func() {
		p.Close()
		p.Wait()
		stdout.Close()
		if t.Failed() {
			t.Logf("stderr of %q:\n%s", cmd.Args, p.Stderr())
		}
	})
	return p
}

// Wait returns the exit code.
func (p *Process) Wait() int {
	_ = p.Cmd.Wait()
	return p.Cmd.ProcessState.ExitCode()
}

// Stderr returns what has been written there so far.
func (p *Process) Stderr() string {
	text, _ := os.ReadFile(p.stderr)
	return string(text)
}

// Records returns the whole lines of audit.jsonl in a data directory.
func Records(t testing.TB, dataDir string) (records []audit.Record) {
	t.Helper()
	data, _ := os.ReadFile(audit.Path(dataDir))
	for line := range bytes.Lines(data[:bytes.LastIndexByte(data, '\n')+1]) {
		var record audit.Record
		if err := json.Unmarshal(line, &record); err != nil {
			t.Fatalf("%v in the audit line %q", err, line)
		}
		records = append(records, record)
	}
	return records
}
