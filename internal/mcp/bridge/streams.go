package bridge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"time"

	"paddock/internal/mcp/jsonrpc"
)

const (
	firstPause, shortestPause, longestPause = time.Second, 50 * time.Millisecond, 30 * time.Second
	maxResumeFailures                       = 4
)

var errNoStream = errors.New("it answered with no stream of events")

// openStream makes a GET request for events, from the one after lastEventID if that is set.
func (b *bridge) openStream(ctx context.Context, s *session, lastEventID string) (io.ReadCloser, error) {
	header := s.header()
	if header.Set("Accept", eventStream); lastEventID != "" {
		header.Set("Last-Event-ID", lastEventID)
	}
	response, err := b.do(ctx, http.MethodGet, b.URL, header, nil)
	if err != nil {
		return nil, err
	}
	if kind, _, _ := mime.ParseMediaType(response.Header.Get("Content-Type")); kind != eventStream {
		response.Body.Close()
		return nil, errNoStream
	}
	return response.Body, nil
}

// passEvents passes on the messages of a stream until it ends.
func (b *bridge) passEvents(body io.ReadCloser, position *streamPosition, onMessage func()) error {
	defer body.Close()
	return readEvents(body, position, func(kind string, data []byte) bool {
		if kind == "" || kind == "message" {
			b.receive(data)
			onMessage()
		}
		return true
	})
}

// pause waits before a stream is opened again, twice as long after each failure. It reports whether ctx still lasts.
func (p streamPosition) pause(ctx context.Context, failures int) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(min(max(cmp.Or(p.retry, firstPause), shortestPause)<<min(failures, 10), longestPause)):
		return true
	}
}

// isFinal reports whether it is useless to ask for a stream again.
func isFinal(err error) bool {
	refused, ok := errors.AsType[refusal](err)
	passing := refused.status == http.StatusConflict || refused.status == http.StatusTooManyRequests || refused.status >= http.StatusInternalServerError
	return ok && !passing || errors.Is(err, errNoStream) || errors.Is(err, errTooLarge) || errors.Is(err, jsonrpc.ErrTooLong)
}

// followAnswer reads the stream on which a request is answered. If that breaks, and the server has numbered its events,
// it asks for the rest. The request itself is not sent again.
func (b *bridge) followAnswer(e *exchange, s *session, body io.ReadCloser) error {
	var position streamPosition
	err := b.passEvents(body, &position, e.noteProgress)
	for failures := 0; !e.isOver() && s != nil && position.lastEventID != "" && !isFinal(err) && failures < maxResumeFailures; {
		if !position.pause(e.ctx, failures) || e.isOver() {
			break
		}
		if body, err = b.openStream(e.ctx, s, position.lastEventID); err != nil {
			failures++
		} else {
			failures, err = 0, b.passEvents(body, &position, e.noteProgress)
		}
	}
	switch {
	case e.isOver():
		return nil
	case e.ctx.Err() != nil:
		return unsure{context.Cause(e.ctx)}
	case err == nil:
		return unsure{errors.New("it closed the connection before it answered")}
	}
	return unsure{fmt.Errorf("the connection ended before it answered: %w", err)}
}

// listen keeps a stream open for what the server sends unasked, for as long as the session lasts.
func (b *bridge) listen(s *session) {
	var position streamPosition
	for failures := 0; ; failures++ {
		body, err := b.openStream(s.ctx, s, position.lastEventID)
		if opened := time.Now(); err == nil {
			if err = b.passEvents(body, &position, func() { failures = 0 }); time.Since(opened) > firstPause {
				failures = 0
			}
		}
		switch {
		case isFinal(err) && position.lastEventID == "":
			return // a server need not offer this stream
		case isFinal(err):
			position.lastEventID = ""
		}
		if !position.pause(s.ctx, failures) {
			return
		}
	}
}

// openOldTransport opens the one stream of the HTTP+SSE transport, whose first event says where to post messages. The
// session ends with that stream.
func (b *bridge) openOldTransport(e *exchange, s *session) error {
	defer context.AfterFunc(e.ctx, func() { s.close(context.Cause(e.ctx)) })()
	body, err := b.openStream(s.ctx, s, "")
	if err != nil {
		return err
	}
	ready := make(chan struct{})
	go func() {
		defer body.Close()
		var refused error
		err := readEvents(body, new(streamPosition), func(kind string, data []byte) bool {
			switch {
			case kind == "endpoint" && s.oldEndpoint() == nil:
				endpoint, err := b.URL.Parse(string(oneLine(data)))
				if err != nil || !b.isOwnOrigin(endpoint) {
					refused = errors.New("it wants its messages sent to another site")
					return false
				}
				s.change(func() { s.endpoint = endpoint })
				close(ready)
			case s.oldEndpoint() != nil && (kind == "" || kind == "message"):
				b.receive(data)
				b.eachRequestIn(s, (*exchange).noteProgress) // one stream serves them all
			}
			return true
		})
		s.close(cmp.Or(refused, err, errors.New("it closed the connection")))
		b.eachRequestIn(s, func(e *exchange) { e.stop(context.Cause(s.ctx)) })
	}()
	select {
	case <-ready:
		return nil
	case <-s.ctx.Done():
		return context.Cause(s.ctx)
	}
}

func (b *bridge) eachRequestIn(s *session, do func(*exchange)) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, e := range b.open {
		e.mu.Lock()
		inSession := e.session == s
		e.mu.Unlock()
		if inSession {
			do(e)
		}
	}
}
