package bridge

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"net/url"
	"strings"

	"paddock/internal/mcp/jsonrpc"
)

const (
	eventStream     = "text/event-stream"
	sessionIDHeader = "Mcp-Session-Id"
	revisionHeader  = "Mcp-Protocol-Version"
)

// loginProblem is the supervisor's explanation of a refusal.
type loginProblem string

func (p loginProblem) Error() string { return string(p) }

// refusal is a response whose status is not one of success.
type refusal struct {
	status int
	body   []byte // its start
}

func (r refusal) Error() string {
	text := strings.Join(strings.Fields(strings.ToValidUTF8(string(r.body), "")), " ")
	if cause, own := strings.CutPrefix(text, "paddock: "); own {
		return fmt.Sprintf("%.500s", cause) // from paddock's proxy
	}
	if m, _ := jsonrpc.Parse(r.body); !m.Error.Missing() {
		text = cmp.Or(m.Error.Get("message").Text(), text)
	} else if strings.HasPrefix(text, "<") {
		text = ""
	}
	return strings.TrimSuffix(fmt.Sprintf("it answered HTTP %d %s: %.300s", r.status, http.StatusText(r.status), text), ": ")
}

// checkRedirect follows only what keeps both the origin and the method.
func (b *bridge) checkRedirect(next *http.Request, earlier []*http.Request) error {
	if !b.isOwnOrigin(next.URL) || next.Method != earlier[0].Method || len(earlier) > maxRedirects {
		return fmt.Errorf("it redirects to %s://%s%.100s; if that is right, use it as the URL", next.URL.Scheme, next.URL.Host, next.URL.Path)
	}
	return nil
}

func (b *bridge) isOwnOrigin(u *url.URL) bool {
	origin := func(u *url.URL) string {
		return strings.ToLower(u.Scheme+"://"+u.Hostname()) + ":" + cmp.Or(u.Port(), map[string]string{"http": "80", "https": "443"}[u.Scheme])
	}
	return origin(u) == origin(b.URL)
}

// do makes one HTTP request, and returns the response if it tells of success.
func (b *bridge) do(ctx context.Context, method string, to *url.URL, header http.Header, body []byte) (*http.Response, error) {
	for mayRetry := true; ; mayRetry = false {
		request, err := http.NewRequestWithContext(ctx, method, to.String(), bytes.NewReader(body))
		if err != nil {
			return nil, err
		}
		request.Header = header
		response, err := b.client.Do(request)
		if failure, ok := errors.AsType[*url.Error](err); ok && response != nil {
			return nil, failure.Err // a redirect
		} else if ok {
			return nil, unsure{cmp.Or(context.Cause(ctx), failure.Err)} // without the URL, which may hold a secret
		}
		if response.StatusCode/100 == 2 {
			return response, nil
		}
		const longestRefusal = 64 << 10
		start, _ := io.ReadAll(io.LimitReader(response.Body, longestRefusal))
		response.Body.Close()
		refused := refusal{response.StatusCode, oneLine(start)}
		switch problem := response.Header.Get(ProblemHeader); {
		case response.Header.Get(RetryHeader) != "" && mayRetry:
			continue
		case problem != "":
			return nil, loginProblem(problem)
		case refused.status >= http.StatusInternalServerError && !bytes.HasSuffix(refused.body, []byte("connection refused")):
			return nil, unsure{refused}
		}
		return nil, refused
	}
}

// send posts a message, and reads its answer if it is a request. s is nil for a message that needs no session.
func (b *bridge) send(e *exchange, s *session) error {
	header, oldEndpoint := s.header(), s.oldEndpoint()
	header.Set("Content-Type", "application/json")
	header.Set("Accept", "application/json, "+eventStream)
	if s == nil {
		b.mirror(e, header)
	}
	e.mu.Lock()
	e.session = s
	e.mu.Unlock()
	response, err := b.do(e.ctx, http.MethodPost, cmp.Or(oldEndpoint, b.URL), header, e.message.Raw)
	if refused, ok := errors.AsType[refusal](err); ok && !s.isExpiredBy(refused) {
		// Since revision 2026-07-28, an error of the protocol comes with a status of failure.
		if m, _ := jsonrpc.Parse(refused.body); m.Kind == jsonrpc.Response && m.ID == e.message.ID && e.message.Kind == jsonrpc.Request {
			b.receive(refused.body)
			return nil
		}
	}
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if e.message.Method == jsonrpc.Initialize && oldEndpoint == nil {
		s.change(func() { s.id = response.Header.Get(sessionIDHeader) })
	}
	switch kind, _, _ := mime.ParseMediaType(response.Header.Get("Content-Type")); {
	case e.message.Kind != jsonrpc.Request:
		return nil
	case oldEndpoint != nil, response.StatusCode == http.StatusAccepted && s != nil:
		_, _ = io.CopyN(io.Discard, response.Body, 1<<10) // so that the connection can be used again
		return e.awaitAnswer()
	case kind == eventStream:
		return b.followAnswer(e, s, response.Body)
	case kind == "application/json":
		return b.readAnswer(e, response.Body)
	default:
		return fmt.Errorf("it answered with %.50q, so it is not an MCP server; check the URL", cmp.Or(kind, "no content"))
	}
}

func (b *bridge) readAnswer(e *exchange, body io.Reader) error {
	data, err := io.ReadAll(io.LimitReader(body, jsonrpc.MaxSize+1))
	if len(data) > jsonrpc.MaxSize {
		err = errTooLarge
	}
	if err != nil {
		return unsure{cmp.Or(context.Cause(e.ctx), err)}
	}
	if b.receive(data); !e.isOver() {
		return unsure{errors.New("its JSON is no answer to the request, so it may not be an MCP server; check the URL")}
	}
	return nil
}
