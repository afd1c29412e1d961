package gateway

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"golang.org/x/sys/unix"

	"paddock/internal/approval"
	"paddock/internal/audit"
	"paddock/internal/mcp/jsonrpc"
	"paddock/internal/mcp/policy"
	"paddock/internal/mcp/relay"
	"paddock/internal/test/testbed"
)

// slowSupervisor counts the calls of Await, and answers one for each value that is sent to proceed.
type slowSupervisor struct {
	relay.Supervisor
	started atomic.Int32
	proceed chan struct{}
}

func (s *slowSupervisor) Await(string) (relay.Status, error) {
	s.started.Add(1)
	<-s.proceed
	return relay.Status{}, nil
}

type socket struct {
	io.Reader
	io.Writer
}

// awaitLine is a request of exactly that size, with its newline.
func awaitLine(size int) []byte {
	line := bytes.Repeat([]byte(" "), size)
	copy(line, `{"Method":"Await"}`)
	line[size-1] = '\n'
	return line
}

func TestRequestsPastTheLimitsWait(t *testing.T) {
	for _, c := range []struct{ size, admitted int }{{100, maxOpenRequests}, {1 << 20, maxOpenBytes >> 20}} {
		synctest.Test(t, func(t *testing.T) {
			line := awaitLine(c.size)
			var lines []io.Reader
			for range c.admitted + 5 {
				lines = append(lines, bytes.NewReader(line))
			}
			supervisor := &slowSupervisor{proceed: make(chan struct{})}
			ended := make(chan error)
			go func() { ended <- serveRequests(socket{io.MultiReader(lines...), io.Discard}, supervisor) }()
			wantStarted := func(want int) {
				if synctest.Wait(); int(supervisor.started.Load()) != want {
					t.Errorf("%d requests of %d bytes have started, want %d", supervisor.started.Load(), c.size, want)
				}
			}
			wantStarted(c.admitted)
			supervisor.proceed <- struct{}{}
			wantStarted(c.admitted + 1)
			close(supervisor.proceed)
			if err := <-ended; err != nil {
				t.Error(err)
			}
			wantStarted(c.admitted + 5)
		})
	}
}

func TestARequestOverTheSizeLimitIsNotServed(t *testing.T) {
	for size, want := range map[int]error{maxRequestSize: nil, maxRequestSize + 1: errRequestTooLarge} {
		synctest.Test(t, func(t *testing.T) {
			supervisor := &slowSupervisor{proceed: make(chan struct{})}
			close(supervisor.proceed)
			err := serveRequests(socket{bytes.NewReader(awaitLine(size)), io.Discard}, supervisor)
			if synctest.Wait(); !errors.Is(err, want) || (supervisor.started.Load() == 1) != (want == nil) {
				t.Errorf("%d bytes: %v, and %d served", size, err, supervisor.started.Load())
			}
		})
	}
}

func TestResultsThatTheRelayDoesNotReadAreBounded(t *testing.T) {
	fromSupervisor, toRelay := io.Pipe()
	out, large := newResponder(toRelay, 100), response{Result: make([]byte, 60)}
	first := make(chan struct{})
	go func() { out.respond(large); close(first) }()
	start := make([]byte, 1)
	must(fromSupervisor.Read(start)) // the first result is now being written

	var second bytes.Buffer
	(&responder{unread: out.unread, encoder: newEncoder(&second)}).respond(large)
	if !strings.Contains(second.String(), errUnreadResults.Error()) {
		t.Errorf("while the first is unread: %s", &second)
	}
	must(fromSupervisor.Read(make([]byte, 1000)))
	<-first
	go out.respond(large)
	var third response
	if err := json.NewDecoder(fromSupervisor).Decode(&third); err != nil || len(third.Result) != 60 {
		t.Errorf("once the first is read: %v, %v", third, err)
	}
}

// connect joins a relay's ends to a real service, with no sandbox. Its socket is for writing to directly.
func connect(t *testing.T) (conns relay.Connections, socket *os.File, auditLog func() string) {
	dir := t.TempDir()
	log := must(audit.Open(dir))
	service := newService(serviceConfig{Policy: &policy.Policy{}, DataDir: dir, Name: "test", Log: log})
	channel := must(openChannel())
	served := make(chan struct{})
	go func() { channel.serve(relay.Config{}, service, service.Write); close(served) }()
	files := must(receiveFiles(int(channel.relaySocket.Fd())))
	_, conns, err := relayConnections(channel.relaySocket, files)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = unix.Shutdown(int(channel.relaySocket.Fd()), unix.SHUT_RDWR)
		for _, file := range files {
			file.Close()
		}
		<-served
		channel.Close()
		service.Close()
		log.Close()
	})
	return conns, channel.relaySocket, func() string { return string(must(os.ReadFile(audit.Path(dir)))) }
}

func TestARelayThatBreaksTheProtocolCanRecordNoMoreCalls(t *testing.T) {
	for name, misbehave := range map[string]func(relay.Connections, *os.File){
		"a malformed request": func(_ relay.Connections, socket *os.File) { must(socket.WriteString("nonsense\n")) },
		"a forged approval": func(conns relay.Connections, _ *os.File) {
			_ = conns.Recorder.Record(audit.Record{Decision: audit.Approved})
		},
	} {
		t.Run(name, func(t *testing.T) {
			conns, socket, auditLog := connect(t)
			use := func() (asked, recorded error) {
				_, asked = conns.Supervisor.CheckPins(nil)
				return asked, conns.Recorder.Record(audit.Record{Decision: audit.Allow})
			}
			if err := errors.Join(use()); err != nil {
				t.Fatal(err)
			}
			misbehave(conns, socket)
			testbed.Eventually(t, "the disconnection", func() bool {
				asked, recorded := use()
				return errors.Is(asked, errDisconnected) && errors.Is(recorded, errDisconnected)
			})
			if log := auditLog(); !strings.Contains(log, "disconnected the relay") || strings.Contains(log, "approved") {
				t.Error(log)
			}
		})
	}
}

func TestAnIntactRelayKeepsWithinTheLimits(t *testing.T) {
	conns, _, auditLog := connect(t)
	huge := make([]byte, maxRequestSize*3/4)
	if _, err := conns.Supervisor.RunGatewayTool(relay.GatewayCall{Args: huge}); !errors.Is(err, errRequestTooLarge) {
		t.Errorf("a huge request: %v", err)
	}
	if err := conns.Recorder.Record(audit.Record{Decision: audit.Refused, Method: strings.Repeat("m", 1<<20), Args: huge}); err != nil {
		t.Errorf("a huge record: %v", err)
	}
	if _, err := conns.Supervisor.CheckPins(nil); err != nil || !strings.Contains(auditLog(), "mmm") {
		t.Errorf("afterwards: %v", err)
	}
}

func TestARelayCannotHoardTickets(t *testing.T) {
	dir := t.TempDir()
	log := must(audit.Open(dir))
	defer log.Close()
	service := newService(serviceConfig{Policy: &policy.Policy{}, DataDir: dir, Name: "test", Log: log})
	defer service.Close()
	for i := range maxOpenRequests - 1 {
		service.tickets[fmt.Sprint(i)] = new(approval.Ticket)
	}
	if _, err := service.Hold(approval.Call{Tool: "x", Note: strings.Repeat("n", 64<<10)}); err == nil {
		t.Error("a call with a huge note was queued")
	}
	if err := service.Cancel(must(service.Hold(approval.Call{Tool: "last"})).ID); err != nil {
		t.Fatal(err)
	}
	if _, err := service.Hold(approval.Call{Tool: "one more"}); err == nil || !strings.Contains(err.Error(), "limit") {
		t.Errorf("got %v", err)
	}
}

// frameOf encodes a record as the relay does, but cuts nothing.
func frameOf(record audit.Record) []byte {
	frame := make([]byte, 4+1+8)
	for _, field := range textFields(&record) {
		frame = append(binary.LittleEndian.AppendUint32(frame, uint32(len(*field))), *field...)
	}
	binary.LittleEndian.PutUint32(frame, uint32(len(frame)-4))
	return frame
}

func TestRecordsPastTheLimitsAreRefused(t *testing.T) {
	good := frameOf(audit.Record{Call: strings.Repeat("c", maxCallID), Outcome: audit.OK})
	for name, bad := range map[string][]byte{
		"frame":    binary.LittleEndian.AppendUint32(nil, jsonrpc.MaxSize+2<<20),
		"field":    frameOf(audit.Record{Reason: strings.Repeat("r", maxTextField+1)}),
		"call id":  frameOf(audit.Record{Call: strings.Repeat("c", maxCallID+1)}),
		"decision": frameOf(audit.Record{Decision: audit.Blocked}),
		"outcome":  frameOf(audit.Record{Outcome: "fine"}),
	} {
		written := 0
		err := serveRecords(bytes.NewReader(bytes.Join([][]byte{good, bad, good}, nil)), io.Discard, func(records ...audit.Record) error {
			written += len(records)
			return nil
		})
		if !errors.Is(err, errBadRecord) || written != 1 {
			t.Errorf("%s: %v, and %d records written", name, err, written)
		}
	}
}

func TestAStreamOfOutcomesIsWrittenInBoundedBatches(t *testing.T) {
	const count = 20_000
	frame := frameOf(audit.Record{Outcome: audit.OK})
	written, largest := 0, 0
	err := serveRecords(bytes.NewReader(bytes.Repeat(frame, count)), io.Discard, func(records ...audit.Record) error {
		written, largest = written+len(records), max(largest, len(records))
		return nil
	})
	if err != nil || written != count || largest*len(frame) > 2*bufferSize {
		t.Errorf("%v; %d records written, up to %d at once", err, written, largest)
	}
}
