package bridge

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"sync"

	"paddock/internal/mcp/jsonrpc"
)

const initialized = "notifications/initialized"

// session is what a handshake has set up, in a revision that has one.
type session struct {
	mu       sync.Mutex
	id       string // "" if the server keeps no state
	revision string
	endpoint *url.URL // where messages go, in the HTTP+SSE transport

	ctx   context.Context // ends when the session is over
	close context.CancelCauseFunc
}

func (s *session) header() http.Header {
	header := http.Header{"User-Agent": {"paddock"}}
	if s == nil {
		return header
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.id != "" {
		header.Set(sessionIDHeader, s.id)
	}
	if s.revision != "" {
		header.Set(revisionHeader, s.revision)
	}
	return header
}

func (s *session) change(apply func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	apply()
}

func (s *session) hasID() bool { return s.header().Get(sessionIDHeader) != "" }

// oldEndpoint returns nil unless the session uses the HTTP+SSE transport.
func (s *session) oldEndpoint() (endpoint *url.URL) {
	if s != nil {
		s.change(func() { endpoint = s.endpoint })
	}
	return endpoint
}

// isExpiredBy reports whether a refusal says that the server has forgotten the session. The spec asks for 404, and many
// servers follow the SDKs' examples, which answer 400.
func (s *session) isExpiredBy(r refusal) bool {
	if !s.hasID() && s.oldEndpoint() == nil {
		return false
	}
	mentions := func(text string) bool { return bytes.Contains(bytes.ToLower(r.body), []byte(text)) }
	m, _ := jsonrpc.Parse(r.body)
	answersRequest := m.Kind == jsonrpc.Response && m.ID != "" && m.ID != `"server-error"` // the id of the Python SDK's refusals
	return r.status == http.StatusNotFound && (!answersRequest || mentions("session")) ||
		r.status == http.StatusBadRequest && !answersRequest && (mentions("session") || mentions("not initialized"))
}

// initialize opens the session that the client asks for.
func (b *bridge) initialize(e *exchange) error {
	b.connecting.Lock()
	defer b.connecting.Unlock()
	if old := b.current.Load(); old != nil {
		old.close(errors.New("the client has opened another session"))
	}
	b.handshake = e.message
	return b.shakeHands(e)
}

// shakeHands sends an initialize request. It falls back to the older transport as the spec describes.
func (b *bridge) shakeHands(e *exchange) error {
	s := &session{}
	s.ctx, s.close = context.WithCancelCause(b.ctx)
	b.current.Store(s)
	deliver := e.deliver
	e.deliver = func(answer *jsonrpc.Message) {
		s.change(func() { s.revision = answer.Result.Get("protocolVersion").Text() })
		deliver(answer)
	}
	err := b.send(e, s)
	refused, _ := errors.AsType[refusal](err)
	if !slices.Contains([]int{http.StatusBadRequest, http.StatusNotFound, http.StatusMethodNotAllowed}, refused.status) {
		return err
	}
	if oldErr := b.openOldTransport(e, s); isFinal(oldErr) {
		return fmt.Errorf("%w, so it may not be an MCP server; check the URL", err)
	} else if oldErr != nil {
		return oldErr
	}
	return b.send(e, s)
}

// sendInSession sends a message. If the server refuses it because the session has expired, it opens another.
func (b *bridge) sendInSession(e *exchange) error {
	for mayRenew := true; ; mayRenew = false {
		s, err := b.liveSession(e.message.Kind == jsonrpc.Request)
		if err != nil {
			return fmt.Errorf("its session has ended, and no new one could be opened: %w", err)
		}
		err = b.send(e, s)
		if refused, ok := errors.AsType[refusal](err); ok && s.isExpiredBy(refused) && mayRenew {
			s.close(errors.New("its session has expired"))
			if e.message.Kind == jsonrpc.Request {
				continue
			}
		}
		if err == nil {
			b.noteSent(e.message, s)
		}
		return err
	}
}

// noteSent starts to listen once the handshake is complete, and remembers what a new session would have to be told.
func (b *bridge) noteSent(m *jsonrpc.Message, s *session) {
	const maxSettings = 1000
	if m.Method == initialized && s != nil && s.oldEndpoint() == nil {
		go b.listen(s)
	}
	if m.Method != "logging/setLevel" && m.Method != "resources/subscribe" && m.Method != "resources/unsubscribe" || m.Kind != jsonrpc.Request {
		return
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	uri := m.Params.Get("uri").Text()
	if delete(b.settings, uri); m.Method != "resources/unsubscribe" && len(b.settings) < maxSettings {
		b.settings[uri] = m
	}
}

// liveSession returns nil if the client has not opened one. If renew is set, it replaces a session that is over.
func (b *bridge) liveSession(renew bool) (*session, error) {
	if !renew { // a response may be what a handshake is waiting for
		return b.current.Load(), nil
	}
	b.connecting.Lock()
	defer b.connecting.Unlock()
	old := b.current.Load()
	if old == nil || old.ctx.Err() == nil {
		return old, nil
	}
	if err := b.renew(); err != nil {
		b.current.Load().close(err)
		return nil, err
	}
	return b.current.Load(), nil
}

// renew repeats the client's handshake, of which the client sees nothing.
func (b *bridge) renew() error {
	if _, err := b.ask(b.handshake, b.shakeHands); err != nil {
		return err
	}
	s := b.current.Load()
	inNewSession := func(e *exchange) error { return b.send(e, s) }
	done := b.newExchange(notification(initialized), nil)
	done.startClock()
	err := inNewSession(done)
	if done.finish(err); err != nil {
		return err
	}
	b.noteSent(done.message, s)
	b.mu.Lock()
	settings := slices.Collect(maps.Values(b.settings))
	b.mu.Unlock()
	for _, request := range settings {
		_, _ = b.ask(request, inNewSession) // a resource may have gone meanwhile
	}
	// The server may have been replaced, and the relay compares its tools with their pins only when they are listed.
	b.write(notification(jsonrpc.ToolsChanged))
	return nil
}

func notification(method string) *jsonrpc.Message {
	m, _ := jsonrpc.Parse(fmt.Appendf(nil, `{"jsonrpc":"2.0","method":%q}`, method))
	return &m
}

// endSession lets the server free what it keeps for the session.
func (b *bridge) endSession() {
	s := b.current.Load()
	if !s.hasID() {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), closeWait)
	defer cancel()
	if response, err := b.do(ctx, http.MethodDelete, b.URL, s.header(), nil); err == nil {
		response.Body.Close()
	}
}
