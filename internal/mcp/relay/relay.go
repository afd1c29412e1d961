// Package relay stands between an MCP client and a server. It forwards, byte for byte, what a policy allows and the
// audit has recorded, and answers the rest itself. It parses hostile JSON, so it runs in a sandbox of its own, and
// reaches the audit, the pins and the approval queue only through a Recorder and a Supervisor.
//
// Run starts one listen loop for each side. inspect sorts each message by kind, and the handler for that kind
// (request.go, response.go) returns a delivery: the bytes to forward and the bytes to reply with.
//
// Package gateway describes the whole path of a tool call. It also has the relay's tests, which use a real supervisor.
package relay

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"paddock/internal/audit"
	"paddock/internal/mcp/jsonrpc"
	"paddock/internal/mcp/policy"
	"paddock/internal/progress"
)

// Config is plain data, so that it can be sent into the relay's sandbox.
type Config struct {
	Name         string
	Policy       *policy.Policy
	ConfirmWait  time.Duration
	Grace        time.Duration     // how long the server may still answer after the client has closed its end
	StallLimit   time.Duration     // how long the client may read nothing, once either side has closed its end
	Withheld     []string          // tools that had changed when the server last ran
	GatewayTools []json.RawMessage // definitions of the tools that Supervisor.RunGatewayTool runs
}

// Connections is what a relay reads from, writes to and calls.
type Connections struct {
	FromClient, FromServer io.Reader
	ToClient, ToServer     io.WriteCloser
	// Each is closed when that side closes its end, even with input unread. They may be nil.
	ClientHungUp, ServerHungUp <-chan struct{}

	Recorder   Recorder
	Supervisor Supervisor
	Warn       func(format string, args ...any)
}

type relay struct {
	Config
	Connections
	judge          atomic.Pointer[policy.Judge] // of the newest policy; Config.Policy is only the first
	shookHands     atomic.Bool                  // the client speaks a revision that opens with initialize
	client, server *peer
	output         *progress.Writer // to the client
	tools          toolState
	repeats        repeats
	ruleLimits     rateLimiter[*policy.Rule]
	throttles      rateLimiter[string] // of warnings, and of the records that the server causes
	held           atomic.Int32        // how many calls wait for the Supervisor
	prefix         string              // random, so that two relays never make the same call id
	serial         atomic.Uint64
}

// Run relays until the server's output ends, or until Grace after the client's. Time that is spent waiting for a slow
// client does not count, and Run fails if the client stops reading. The caller then closes what is open.
func Run(config Config, conns Connections) error {
	judge, err := policy.NewJudge(config.Policy, config.Name)
	if err != nil {
		return err
	}
	r := &relay{Config: config, Connections: conns, prefix: strings.ToLower(rand.Text()[:8])}
	r.judge.Store(judge)
	r.output = &progress.Writer{To: conns.ToClient}
	r.client, r.server = newPeers(r.output, conns.ToServer)
	r.tools.init(config)
	go r.followChanges()

	serverEnded, clientEnded := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(serverEnded)
		r.listen(r.server, conns.FromServer)
	}()
	go func() {
		defer close(clientEnded)
		r.listen(r.client, conns.FromClient)
		conns.ToServer.Close()
	}()
	select {
	case <-serverEnded:
	case <-clientEnded:
	case <-conns.ClientHungUp:
	case <-conns.ServerHungUp:
	}
	if err := r.windDown(serverEnded); err != nil {
		return fmt.Errorf("the client did not get all that the server %s sent: %w", r.Name, err)
	}
	return nil
}

// windDown passes on the server's last messages, and then answers the requests that are still open.
func (r *relay) windDown(serverEnded <-chan struct{}) error {
	ended, err := r.output.Wait(serverEnded, r.Grace, r.StallLimit)
	select {
	case <-r.ServerHungUp:
		if !ended && err == nil { // only what is in the pipe is left, and none of that may be dropped
			ended, err = r.output.Wait(serverEnded, r.StallLimit, r.StallLimit)
		}
	default:
	}
	why := "the server ended before it answered"
	if !ended && err == nil {
		r.warnOfUnanswered()
		why = "stdin closed, and the server was stopped before it answered"
	}
	told := r.failOpenRequests(why)
	if err == nil {
		_, err = r.output.Wait(told, r.Grace, r.StallLimit)
	}
	return err
}

func (r *relay) newID() string { return r.prefix + strconv.FormatUint(r.serial.Add(1), 36) }

func (r *relay) listen(from *peer, source io.Reader) {
	for lines := jsonrpc.NewLines(source); ; {
		line, err := lines.Next()
		switch {
		case errors.Is(err, jsonrpc.ErrTooLong):
			m := jsonrpc.Salvage(line, err)
			r.dispatch(from, r.refuse(from, &m))
		case err != nil:
			return
		case len(bytes.Trim(line, " \t\r\n")) > 0:
			r.dispatch(from, r.route(from, line))
		}
	}
}

// delivery is what to send because of a message. Its zero value drops the message.
type delivery struct {
	forward []byte       // to the other side
	reply   []byte       // to the sender
	outcome audit.Record // to be recorded afterwards, if it has an Outcome
}

func (r *relay) dispatch(from *peer, d delivery) {
	from.other.send(d.forward)
	from.reply(d.reply)
	if d.outcome.Outcome != "" {
		r.Recorder.RecordLater(d.outcome)
	}
}

// route handles one line. The messages of a batch are inspected one by one, and the line is forwarded unchanged only if
// all of them pass.
func (r *relay) route(from *peer, line []byte) delivery {
	m, batch := from.parser.Parse(line)
	if batch == nil {
		return r.inspect(from, &m)
	}
	var forwards, replies [][]byte
	untouched := true
	for _, element := range batch {
		m, nested := jsonrpc.Parse(element.Raw)
		if nested != nil {
			m.Problem = errors.New("it is a batch inside a batch")
		}
		d := r.inspect(from, &m)
		untouched = untouched && bytes.Equal(d.forward, element.Raw)
		if d.forward != nil {
			forwards = append(forwards, d.forward)
		}
		if d.reply != nil {
			replies = append(replies, d.reply)
		}
		r.dispatch(from, delivery{outcome: d.outcome})
	}
	if untouched {
		return delivery{forward: line}
	}
	return delivery{forward: batchOf(forwards), reply: batchOf(replies)}
}

func batchOf(messages [][]byte) []byte {
	if messages == nil {
		return nil
	}
	return jsonrpc.Array(messages)
}

func (r *relay) inspect(from *peer, m *jsonrpc.Message) delivery {
	switch {
	case m.Problem != nil:
		return r.refuse(from, m)
	case m.Kind == jsonrpc.Request:
		return r.request(from, m)
	case m.Kind == jsonrpc.Response:
		return r.response(from, m)
	}
	return r.notification(from, m)
}

// refuse records a message that cannot be forwarded, and answers whoever would otherwise wait for ever.
func (r *relay) refuse(from *peer, m *jsonrpc.Message) delivery {
	const shown, recorded = 120, 4 << 10
	text := "paddock refused a message from the " + from.name + ": " + m.Problem.Error()
	if r.throttles.admit(warningsPerMinute, "warnings") {
		// Servers often print their start-up messages here, which the user needs to see.
		var sample string
		if from == r.server && m.Kind == jsonrpc.Unknown {
			sample = ": " + maskedSample(m.Raw, shown)
		}
		r.Warn("refused a message from the %s: %v%s", from.name, m.Problem, sample)
	}
	if r.mayRecord(from) {
		// It is refused whether or not that can be recorded.
		_ = r.Recorder.Record(audit.Record{
			Method: m.Method, Tool: m.Tool, Decision: audit.Refused,
			Reason: "from the " + from.name + ": " + m.Problem.Error(), Args: bytes.TrimSpace(m.Raw[:min(len(m.Raw), recorded)]),
		})
	}
	switch {
	case m.Kind == jsonrpc.Response:
		if req := from.other.take(m.ID); req != nil {
			substitute, _ := jsonrpc.Parse(jsonrpc.ErrorReply(m.ID, jsonrpc.InternalError, text))
			return r.complete(req, &substitute, substitute.Raw)
		}
	case m.Kind == jsonrpc.Notification && m.Method != jsonrpc.CallTool:
	case from.isOpen(m.ID):
		return delivery{reply: jsonrpc.ErrorReply("", jsonrpc.InvalidRequest, text)} // that id's answer is still to come
	case from == r.client || m.ID != "":
		return delivery{reply: jsonrpc.ErrorReply(m.ID, jsonrpc.InvalidRequest, text)}
	}
	return delivery{}
}

// warnOfUnanswered explains the missing answers to someone who pipes requests in, and so closes stdin before a slow
// server has answered.
func (r *relay) warnOfUnanswered() {
	if r.client.awaitsAnswer() {
		r.Warn("stdin closed with requests unanswered, and the server %s gets only %v after that", r.Name, r.Grace)
		r.Warn("hint: keep stdin open until the answers come, as in: (cat requests.jsonl; sleep 30) | paddock mcp run ...")
	}
}

// failOpenRequests records the forwarded calls as lost and sends the client an error for each open request. The
// channel is closed when those are written, and no other message is half written.
func (r *relay) failOpenRequests(why string) <-chan struct{} {
	requests := r.client.takeAll()
	for _, req := range append(r.server.takeAll(), requests...) {
		// The approval queue records the end of an approved call itself.
		if req.callID != "" && !req.approved {
			r.Recorder.RecordLater(req.outcome(audit.Lost))
		}
	}
	r.Recorder.Flush()
	told := make(chan struct{})
	go func() {
		defer close(told)
		for _, req := range requests {
			if req.started.IsZero() {
				r.client.send(jsonrpc.ErrorReply(req.id, jsonrpc.InternalError, "paddock: the connection ended while the call was held, so it did not run"))
			} else if !req.detached {
				r.client.send(jsonrpc.ErrorReply(req.id, jsonrpc.InternalError, "paddock: "+why))
			}
		}
		r.client.writing.Lock()
		r.client.writing.Unlock() //nolint:staticcheck // the lock only waits for a write to end
	}()
	return told
}
