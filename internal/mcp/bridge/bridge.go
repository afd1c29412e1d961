// Package bridge makes a remote MCP server look like a local one. It reads the relay's messages from stdin, sends each
// over HTTP, and writes what comes back to stdout. It runs in a sandbox that reaches only the server's host, and never
// sees a token: package remote adds those outside.
//
// It speaks Streamable HTTP with a session (revisions 2025-03-26 to 2025-11-25) and without (2026-07-28), and the
// HTTP+SSE transport of 2024-11-05. The official Go SDK's transports are not used, because they decode and encode each
// message, and learn the revision from a client session that a relay does not have.
//
// A message is sent a second time only if the server has refused it unread: for an expired token, for an expired
// session, or with a redirect. After any other failure nobody knows whether it ran, and the client is told so.
package bridge

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"paddock/internal/mcp/jsonrpc"
	"paddock/scanner/secrets"
)

// The limits. docs/reference.md states them.
const (
	// DefaultWait is how long a server may say nothing about a request.
	DefaultWait = 10 * time.Minute
	// promptWait is for the handshake, lists and notifications. Most clients give up at 60 s, with no word of the cause.
	promptWait = 30 * time.Second
	// waitsInAll ends a request about which the server sends messages for ever, as a multiple of the wait.
	waitsInAll   = 6
	maxOpen      = 256 // requests, and apart from those, other messages on their way
	maxRedirects = 3
	closeWait    = time.Second
)

// The headers with which the supervisor, which sees each response first, tells the bridge about a refused login.
const (
	RetryHeader   = "Paddock-Retry"   // the token has been renewed, so the request can be made again
	ProblemHeader = "Paddock-Problem" // what the agent is to be told
)

// Config describes the server.
type Config struct {
	Name string
	URL  *url.URL
	Wait time.Duration
	Warn func(format string, args ...any)
	// Tokens are parts of URL that no error may show. Many servers repeat the path when they refuse a request.
	Tokens []string
}

// describe returns the text of an error, for the agent or the user.
func (c Config) describe(err error) string {
	text := err.Error()
	for _, token := range c.Tokens {
		text = strings.ReplaceAll(text, token, secrets.Masked)
	}
	return secrets.Mask(text)
}

type bridge struct {
	Config
	ctx     context.Context // ends when the bridge does
	client  *http.Client
	schemas toolSchemas

	writing sync.Mutex
	out     io.Writer

	current atomic.Pointer[session]

	connecting sync.Mutex // held while a session is opened
	handshake  *jsonrpc.Message

	mu       sync.Mutex
	open     map[jsonrpc.ID]*exchange
	settings map[string]*jsonrpc.Message // the requests that a new session must be given again, by resource
	revision string                      // of the newest request that named its own
	serial   int
	warned   string
}

// Run carries messages until in or ctx ends. It first waits for the answers that are still to come.
func Run(ctx context.Context, config Config, in io.Reader, out io.Writer) {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.MaxIdleConnsPerHost, transport.DisableCompression = maxOpen, true
	b := &bridge{Config: config, out: out, open: map[jsonrpc.ID]*exchange{}, settings: map[string]*jsonrpc.Message{}}
	b.client = &http.Client{Transport: transport, CheckRedirect: b.checkRedirect}
	var stop context.CancelFunc
	b.ctx, stop = context.WithCancel(ctx)
	done := make(chan struct{})
	go func() {
		defer close(done)
		b.readClient(in)
	}()
	select {
	case <-done:
	case <-ctx.Done():
	}
	stop()
	b.endSession()
}

// readClient starts an exchange for each message. Requests run side by side, but none overtakes the handshake or a
// notification. A response waits for nothing, since the server may need it to go on.
func (b *bridge) readClient(in io.Reader) {
	var running sync.WaitGroup
	defer running.Wait()
	others, barrier := make(chan struct{}, maxOpen), closedChannel()
	for lines := jsonrpc.NewLines(in); ; {
		line, err := lines.Next()
		if err != nil {
			break // the relay forwards no line that is too long
		}
		for _, m := range messagesIn(bytes.Clone(bytes.TrimSpace(line))) {
			e, after := b.newExchange(m, b.write), barrier
			switch {
			case m.Kind == jsonrpc.Request && !b.register(e):
				e.fail(fmt.Errorf("%d requests to it are already open, which is the limit", maxOpen))
				continue
			case m.Kind == jsonrpc.Notification && m.Method == jsonrpc.Cancelled && b.withdraw(m):
				continue
			case m.Kind == jsonrpc.Response:
				after = closedChannel()
			case m.Method == jsonrpc.Initialize, m.Kind == jsonrpc.Notification:
				barrier = e.ended
			}
			if m.Kind != jsonrpc.Request {
				others <- struct{}{}
			}
			go func() {
				if <-after; e.leftQueue.CompareAndSwap(false, true) {
					b.carry(e)
				}
				if m.Kind != jsonrpc.Request {
					<-others
				}
			}()
			if !staysOpen(m.Method) {
				running.Go(func() { <-e.ended })
			}
		}
	}
}

func closedChannel() chan struct{} {
	closed := make(chan struct{})
	close(closed)
	return closed
}

// messagesIn takes a batch apart, since only one revision allows batches over HTTP.
func messagesIn(line []byte) (messages []*jsonrpc.Message) {
	m, batch := jsonrpc.Parse(line)
	if batch == nil {
		return []*jsonrpc.Message{&m}
	}
	for _, element := range batch {
		m, _ := jsonrpc.Parse(element.Raw)
		messages = append(messages, &m)
	}
	return messages
}

// carry takes one message of the client's to the server.
func (b *bridge) carry(e *exchange) {
	e.startClock()
	var err error
	switch m := e.message; {
	case m.Method == jsonrpc.Initialize:
		err = b.initialize(e)
	case m.Method == jsonrpc.Cancelled:
		err = b.cancel(e)
	case e.revision != "":
		b.learnSchema(e)
		err = b.send(e, nil)
	default:
		err = b.sendInSession(e)
	}
	e.finish(err)
}

// withdraw ends a cancelled request that is still waiting for its turn, and reports whether it was. The server then
// hears of neither the request nor its cancellation, which it would get too late or too early to act on.
func (b *bridge) withdraw(cancellation *jsonrpc.Message) bool {
	id, _ := jsonrpc.ReadID(cancellation.Params.Get("requestId"))
	b.mu.Lock()
	defer b.mu.Unlock()
	request := b.open[id]
	if request == nil || !request.leftQueue.CompareAndSwap(false, true) {
		return false
	}
	delete(b.open, id)
	request.end()
	request.stop(errCancelled)
	return true
}

// cancel drops the connection of a request. Without a session, that is all that tells the server.
func (b *bridge) cancel(notification *exchange) (err error) {
	id, _ := jsonrpc.ReadID(notification.message.Params.Get("requestId"))
	request := b.take(id)
	if request != nil {
		defer request.stop(errCancelled)
		request.end()
	}
	if notification.revision == "" && (request == nil || request.revision == "") {
		err = b.sendInSession(notification)
	}
	return err
}

var errCancelled = errors.New("the request was cancelled")

func (b *bridge) register(e *exchange) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(b.open) >= maxOpen {
		return false
	}
	b.open[e.message.ID] = e
	return true
}

// take removes and returns an open request, or returns nil. Whoever gets the request answers it, so that happens once.
func (b *bridge) take(id jsonrpc.ID) *exchange {
	b.mu.Lock()
	defer b.mu.Unlock()
	e := b.open[id]
	delete(b.open, id)
	return e
}

// receive passes on what the server has sent in one body or event. An answer may come on any stream.
func (b *bridge) receive(data []byte) {
	for _, m := range messagesIn(oneLine(data)) {
		if m.Kind != jsonrpc.Response || m.ID == "" {
			b.write(m) // the relay refuses and records what is malformed
		} else if e := b.take(m.ID); e != nil {
			b.schemas.note(e, m)
			e.answer(m)
		}
	}
}

// oneLine undoes pretty-printing, in place. JSON has line breaks only where spaces mean the same.
func oneLine(data []byte) []byte {
	for _, lineBreak := range []byte("\r\n") {
		for rest := data; ; {
			at := bytes.IndexByte(rest, lineBreak)
			if at < 0 {
				break
			}
			rest[at], rest = ' ', rest[at+1:]
		}
	}
	return bytes.TrimSpace(bytes.TrimPrefix(data, []byte("\ufeff")))
}

func (b *bridge) write(m *jsonrpc.Message) {
	b.writing.Lock()
	defer b.writing.Unlock()
	_, _ = b.out.Write(append(m.Raw[:len(m.Raw):len(m.Raw)], '\n')) // if the relay has gone, stdin ends too
}

// warn leaves out a repeat, since a server that is down fails each request in the same way.
func (b *bridge) warn(text string) {
	b.mu.Lock()
	repeated := b.warned == text
	b.warned = text
	b.mu.Unlock()
	if !repeated {
		b.Warn("%s", text)
	}
}
