// Package relay stands between an MCP client and a server. It forwards, byte for byte, what a policy allows and the
// audit has recorded, and answers the rest itself.
package relay

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"errors"
	"io"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"paddock/internal/audit"
	"paddock/internal/mcp/jsonrpc"
	"paddock/internal/mcp/policy"
)

// Config is plain data, so that it can be sent into the relay's sandbox.
type Config struct {
	Name         string
	Policy       *policy.Policy
	ConfirmWait  time.Duration
	Grace        time.Duration     // how long the server may still answer after the client has closed its end
	Withheld     []string          // tools that had changed when the server last ran
	GatewayTools []json.RawMessage // definitions of the tools that Host.Gateway runs
}

// Ends is what a relay is connected to.
type Ends struct {
	FromClient, FromServer io.Reader
	ToClient, ToServer     io.WriteCloser
	HungUp                 <-chan struct{} // closed when the client has, even if what it wrote cannot be passed on; may be nil
	Recorder               Recorder
	Host                   Host
	Warn                   func(format string, args ...any)
}

type relay struct {
	Config
	Ends
	judge          *policy.Judge
	client, server *peer
	tools          toolbox
	repeats        repeats
	rates          rates[*policy.Rule]
	noise          rates[string]
	held           atomic.Int32
	prefix         string
	serial         atomic.Uint64
}

// Run relays until the server's output ends, or until Grace after the client's. The caller then closes what is open.
func Run(config Config, ends Ends) error {
	judge, err := policy.NewJudge(config.Policy, config.Name)
	if err != nil {
		return err
	}
	r := &relay{Config: config, Ends: ends, judge: judge, prefix: strings.ToLower(rand.Text()[:8])}
	r.client, r.server = newPeers(ends.ToClient, ends.ToServer)
	r.tools.init(config)

	serverEnded, clientEnded := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(serverEnded)
		r.listen(r.server, ends.FromServer)
	}()
	go func() {
		defer close(clientEnded)
		r.listen(r.client, ends.FromClient)
		ends.ToServer.Close()
	}()
	select {
	case <-serverEnded:
	case <-clientEnded:
	case <-ends.HungUp:
	}
	select {
	case <-serverEnded:
		r.abandon(r.Grace, "the server ended before it answered")
	case <-time.After(r.Grace):
		r.warnOfUnanswered()
		r.abandon(r.Grace/10, "stdin closed, and the server was stopped before it answered")
	}
	return nil
}

func (r *relay) newID() string { return r.prefix + strconv.FormatUint(r.serial.Add(1), 36) }

func (r *relay) listen(from *peer, source io.Reader) {
	for lines := jsonrpc.NewLines(source); ; {
		line, err := lines.Next()
		switch {
		case errors.Is(err, jsonrpc.ErrTooLong):
			m := jsonrpc.Salvage(line, err)
			r.carryOut(from, r.refuse(from, &m))
		case err != nil:
			return
		case len(bytes.Trim(line, " \t\r\n")) > 0:
			r.carryOut(from, r.route(from, line))
		}
	}
}

// verdict is what to do about a message. Its zero value drops it.
type verdict struct {
	forward []byte       // to the other side
	reply   []byte       // to the sender
	outcome audit.Record // to be noted afterwards, if it has an Outcome
}

func (r *relay) carryOut(from *peer, v verdict) {
	from.other.send(v.forward)
	from.reply(v.reply)
	if v.outcome.Outcome != "" {
		r.Recorder.Note(v.outcome)
	}
}

func (r *relay) route(from *peer, line []byte) verdict {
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
		v := r.inspect(from, &m)
		untouched = untouched && bytes.Equal(v.forward, element.Raw)
		if v.forward != nil {
			forwards = append(forwards, v.forward)
		}
		if v.reply != nil {
			replies = append(replies, v.reply)
		}
		r.carryOut(from, verdict{outcome: v.outcome})
	}
	if untouched {
		return verdict{forward: line}
	}
	return verdict{forward: batchOf(forwards), reply: batchOf(replies)}
}

func batchOf(messages [][]byte) []byte {
	if messages == nil {
		return nil
	}
	return jsonrpc.Array(messages)
}

func (r *relay) inspect(from *peer, m *jsonrpc.Message) verdict {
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
func (r *relay) refuse(from *peer, m *jsonrpc.Message) verdict {
	const shown, recorded = 120, 4 << 10
	text := "paddock refused a message from the " + from.name + ": " + m.Problem.Error()
	if r.noise.admit(warningsPerMinute, "warnings") {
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
		if f := from.other.take(m.ID); f != nil {
			substitute, _ := jsonrpc.Parse(jsonrpc.ErrorReply(m.ID, jsonrpc.InternalError, text))
			return r.complete(f, &substitute, substitute.Raw)
		}
	case m.Kind == jsonrpc.Notification && m.Method != jsonrpc.CallTool:
	case from.isOpen(m.ID):
		return verdict{reply: jsonrpc.ErrorReply("", jsonrpc.InvalidRequest, text)} // that id's answer is still to come
	case from == r.client || m.ID != "":
		return verdict{reply: jsonrpc.ErrorReply(m.ID, jsonrpc.InvalidRequest, text)}
	}
	return verdict{}
}

// warnOfUnanswered is for whoever pipes requests to a server that is slow to start or to answer.
func (r *relay) warnOfUnanswered() {
	if r.client.awaitsAnswer() {
		r.Warn("stdin closed with requests unanswered, and the server %s gets only %v after that", r.Name, r.Grace)
		r.Warn("hint: keep stdin open until the answers come, as in: (cat requests.jsonl; sleep 30) | paddock mcp run ...")
	}
}

// abandon ends the requests that will never be answered.
func (r *relay) abandon(patience time.Duration, why string) {
	flights := r.client.takeAll()
	for _, f := range append(r.server.takeAll(), flights...) {
		// The queue accounts for a held call by itself.
		if f.callID != "" && !f.approved {
			r.Recorder.Note(f.outcome(audit.Lost))
		}
	}
	r.Recorder.Flush()
	told := make(chan struct{})
	go func() {
		defer close(told)
		for _, f := range flights {
			if f.started.IsZero() {
				r.client.send(jsonrpc.ErrorReply(f.id, jsonrpc.InternalError, "paddock: the connection ended while the call was held, so it did not run"))
			} else if !f.detached {
				r.client.send(jsonrpc.ErrorReply(f.id, jsonrpc.InternalError, "paddock: "+why))
			}
		}
	}()
	select {
	case <-told:
	case <-time.After(patience): // the client has stopped reading
	}
}
