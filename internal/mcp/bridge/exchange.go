package bridge

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"paddock/internal/mcp/jsonrpc"
)

// exchange is one message on its way to the server and, if it is a request, its answer on the way back.
type exchange struct {
	bridge   *bridge
	message  *jsonrpc.Message
	revision string                 // set if the message needs no session
	deliver  func(*jsonrpc.Message) // gets the answer, once
	ended    chan struct{}          // closed once the message has been answered, or delivered if it gets no answer
	end      func()

	leftQueue atomic.Bool // set by whoever sends or withdraws a message of the client's, so that only one does

	ctx  context.Context // of its HTTP requests
	stop context.CancelCauseFunc

	mu       sync.Mutex
	silence  *time.Timer // nil if the server may take any time
	wait     time.Duration
	deadline time.Time
	session  *session // in which it was sent
}

func (b *bridge) newExchange(m *jsonrpc.Message, deliver func(*jsonrpc.Message)) *exchange {
	e := &exchange{bridge: b, message: m, deliver: deliver, ended: make(chan struct{})}
	e.end = sync.OnceFunc(func() { close(e.ended) })
	e.ctx, e.stop = context.WithCancelCause(b.ctx)
	e.revision = m.Params.Get("_meta").Open().Get("io.modelcontextprotocol/protocolVersion").Text()
	b.mu.Lock()
	defer b.mu.Unlock()
	if m.Kind == jsonrpc.Request && m.Method != "ping" {
		b.revision = e.revision
	} else if e.revision == "" {
		e.revision = b.revision
	}
	return e
}

// ask sends a request of the bridge's own, under a new id, and returns the result.
func (b *bridge) ask(request *jsonrpc.Message, send func(*exchange) error) (jsonrpc.Value, error) {
	b.mu.Lock()
	b.serial++
	m, _ := jsonrpc.Parse(request.WithID(jsonrpc.ID(fmt.Sprintf(`"paddock-bridge-%d"`, b.serial))))
	b.mu.Unlock()
	var answer *jsonrpc.Message
	e := b.newExchange(&m, func(got *jsonrpc.Message) { answer = got.Clone() })
	if !b.register(e) {
		return jsonrpc.Value{}, errors.New("too many requests to it are open")
	}
	e.startClock()
	err := send(e)
	if e.finish(err); err != nil {
		return jsonrpc.Value{}, err
	}
	<-e.ended
	if answer == nil || answer.Result.Missing() {
		return jsonrpc.Value{}, fmt.Errorf("it refused %s", m.Method)
	}
	return answer.Result, nil
}

// staysOpen reports whether a server rightly leaves such a request unanswered for any length of time.
func staysOpen(method string) bool {
	return method == jsonrpc.Listen || method == "events/stream" || method == "tasks/result"
}

func (e *exchange) startClock() {
	e.mu.Lock()
	defer e.mu.Unlock()
	m := e.message
	if staysOpen(m.Method) {
		return
	}
	e.wait = e.bridge.Wait
	if m.Kind != jsonrpc.Request || m.Method == jsonrpc.Initialize || m.Method == "server/discover" || m.Method == "ping" || strings.HasSuffix(m.Method, "/list") {
		e.wait = min(e.wait, promptWait)
	}
	e.deadline = time.Now().Add(waitsInAll * e.wait)
	e.silence = time.AfterFunc(e.wait, func() {
		if time.Now().Before(e.deadline) {
			e.stop(fmt.Errorf("it gave no answer in %v", e.wait))
		} else {
			e.stop(fmt.Errorf("it kept sending messages, and gave no answer in %v", waitsInAll*e.wait))
		}
	})
}

// noteProgress gives the server more time, because it has sent a message about the request.
func (e *exchange) noteProgress() {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.silence != nil && !e.isOver() {
		e.silence.Reset(min(e.wait, time.Until(e.deadline)))
	}
}

func (e *exchange) isOver() bool {
	select {
	case <-e.ended:
		return true
	default:
		return false
	}
}

// answer ends a request that has been taken. The server gets a moment to end the stream itself, so that the connection
// can be used again.
func (e *exchange) answer(m *jsonrpc.Message) {
	e.deliver(m)
	e.end()
	time.AfterFunc(closeWait, func() { e.stop(nil) })
}

// awaitAnswer is for a request whose answer comes on another stream than its own.
func (e *exchange) awaitAnswer() error {
	select {
	case <-e.ended:
		return nil
	case <-e.ctx.Done():
		return unsure{context.Cause(e.ctx)}
	}
}

// finish ends an exchange. If it is a request that is still open, the client gets err as its answer.
func (e *exchange) finish(err error) {
	b := e.bridge
	b.mu.Lock()
	isOpen := b.open[e.message.ID] == e
	if isOpen {
		delete(b.open, e.message.ID)
	}
	b.mu.Unlock()
	switch {
	case isOpen:
		e.fail(err)
	case e.message.Kind != jsonrpc.Request:
		if e.end(); err != nil && b.ctx.Err() == nil {
			b.warn(fmt.Sprintf("the remote server %s did not get a message: %s", b.Name, b.describe(err)))
		}
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.silence != nil {
		e.silence.Stop()
	}
	e.stop(nil)
}

// unsure is a failure that came after the server may have begun to act.
type unsure struct{ error }

func (u unsure) Unwrap() error { return u.error }

func (e *exchange) fail(err error) {
	b, m := e.bridge, e.message
	if err == nil {
		err = unsure{errors.New("it ended the exchange with no answer")}
	}
	text := fmt.Sprintf("the remote server %s failed: %s", b.Name, b.describe(err))
	if problem, ok := errors.AsType[loginProblem](err); ok {
		text = string(problem)
	}
	if b.ctx.Err() == nil && m.Method != "server/discover" { // an older server rightly refuses that
		b.warn(text)
	}
	if _, mayHaveRun := errors.AsType[unsure](err); mayHaveRun && m.Method == jsonrpc.CallTool {
		text += ". The call may or may not have run, and paddock does not send it again"
	}
	reply := jsonrpc.ErrorReply(m.ID, jsonrpc.InternalError, "paddock: "+text)
	if m.WantsToolResult() { // clients show a result to the agent, and many hide an error from it
		reply = jsonrpc.Reply(m.ID, jsonrpc.ToolResult("paddock: "+text+".", true))
	}
	answer, _ := jsonrpc.Parse(reply)
	e.deliver(&answer)
	e.end()
	e.stop(nil)
}
