package netproxy

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httputil"
	"net/textproto"
	"os"
	"slices"
)

// exchange serves the HTTP requests of one connection, and judges each of them.
type exchange struct {
	server *Server
	client *client
	pinned *target // in a tunnel, its far end; nil at the proxy, where each request names its own
	link   *link
}

func (s *Server) serveProxy(c *client) {
	if c.within(s.handshakeTimeout, c.readMore) == nil {
		(&exchange{server: s, client: c}).serve()
	}
}

func (e *exchange) serve() {
	for {
		r, err := e.next()
		if err == nil && r.Method == http.MethodConnect {
			var opened route
			if opened, err = e.openTunnel(r); err == nil {
				e.server.tunnel(e.client, opened)
				return
			}
		}
		if err == nil {
			err = e.route(r)
		}
		if err != nil {
			e.fail(err)
			return
		}
		if err := e.forward(r); err != nil {
			e.link.finish(err)
			return
		}
		if r.upgrades() && <-e.link.switched {
			e.link.relay()
			return
		}
	}
}

// hangUp is the end of a client between two requests.
type hangUp struct{ reason error }

func (hangUp) Error() string { return "the connection has ended" }

func (e *exchange) next() (r request, err error) {
	if e.link != nil {
		e.link.pipelined = len(bytes.TrimSpace(e.client.ahead)) > 0
	}
	// No deadline between requests: the client may be busy with a long response.
	if len(e.client.ahead) == 0 {
		if err := e.client.readMore(); err != nil {
			return r, hangUp{err}
		}
	}
	err = e.client.within(e.server.handshakeTimeout, func() error {
		r, err = e.client.readRequest()
		return err
	})
	// After a server has closed, the client will send this request again on a new connection.
	if errors.Is(err, io.EOF) || e.link != nil && e.link.ended() {
		err = hangUp{err}
	}
	return r, err
}

func (e *exchange) openTunnel(r request) (route, error) {
	if e.pinned != nil || r.target.port == 0 {
		return route{}, fmt.Errorf("%w: CONNECT goes to the proxy, with a host and a port", errMalformed)
	}
	e.detach()
	e.client.holdClose(len(e.client.ahead) > 0)
	t := e.server.names.behind(r.target)
	opened, err := e.server.connect(t, t.port == httpPort)
	if err == nil {
		e.client.holdClose(true)
		// A client that has gone is noticed by the tunnel.
		_, _ = io.WriteString(e.client, "HTTP/1.1 200 Connection established\r\n\r\n")
	}
	return opened, err
}

// route judges a request and leaves e.link leading to its server.
func (e *exchange) route(r request) error {
	t, err := e.destination(r)
	if err != nil {
		return err
	}
	secure := e.pinned == nil && r.URL.Scheme == "https"
	// Responses are not read, so the answer to an upgrade can be told only when it is the server's first.
	if e.link != nil && (e.link.target != t || e.link.secure != secure || r.upgrades() && e.link.requests > 0) {
		e.detach()
	}
	if e.link == nil {
		opened, err := e.server.connect(t, !secure)
		if err == nil && secure {
			opened, err = e.server.startTLS(opened)
		}
		if err != nil {
			return err
		}
		e.link = e.server.join(e.client, opened)
	}
	if e.link.proxy != nil && (r.Method == http.MethodTrace || r.Header.Get("Max-Forwards") != "") {
		return refuse(t, "TRACE would echo the credentials of the upstream proxy", "")
	}
	return nil
}

func (e *exchange) destination(r request) (target, error) {
	switch {
	case e.pinned != nil && r.Host == "":
		return *e.pinned, nil
	case e.pinned != nil:
		return *e.pinned, e.server.policy.judgeName(*e.pinned, "Host header", r.target.host)
	case r.URL.Scheme == "https" && r.URL.Host != "":
		return target{r.target.host, cmp.Or(r.target.port, httpsPort)}, nil
	case r.URL.Scheme != "http" || r.URL.Host == "":
		return target{}, fmt.Errorf("%w: this is paddock's proxy, which takes CONNECT or a whole http:// or https:// URL", errMalformed)
	}
	return target{r.target.host, cmp.Or(r.target.port, httpPort)}, nil
}

func (e *exchange) forward(r request) error {
	e.link.requests++
	server := markingWriter{e.link.Conn}
	if _, err := server.Write(r.head(e.link.route)); err != nil {
		return err
	}
	if r.chunked() {
		return e.client.copyChunks(server)
	}
	sent, err := e.link.send(r.ContentLength)
	if err == nil && sent < r.ContentLength {
		return io.EOF
	}
	return err
}

// copyChunks decodes a chunked body and encodes it again, so that the server sees its end where the proxy did.
func (c *client) copyChunks(server io.Writer) error {
	source := &io.LimitedReader{R: consumer{c}, N: everything}
	buffered := bufio.NewReader(source)
	chunks := httputil.NewChunkedWriter(server)
	if _, err := io.Copy(chunks, httputil.NewChunkedReader(buffered)); err != nil {
		return err
	}
	source.N = maxHeadBytes
	trailer, err := textproto.NewReader(buffered).ReadMIMEHeader()
	if err != nil {
		return err
	}
	unread, _ := buffered.Peek(buffered.Buffered())
	c.ahead = slices.Concat(unread, c.ahead)
	err = errors.Join(chunks.Close(), http.Header(trailer).WriteSubset(server, map[string]bool{"Host": true}))
	if err == nil {
		_, err = io.WriteString(server, "\r\n")
	}
	return err
}

// consumer reads a client's bytes for good.
type consumer struct{ *client }

func (c consumer) Read(p []byte) (int, error) {
	if len(c.ahead) == 0 {
		return c.TCPConn.Read(p)
	}
	return copy(p, c.take(min(len(p), len(c.ahead)))), nil
}

func (e *exchange) detach() {
	if e.link != nil {
		e.link.detach()
		e.link = nil
	}
}

func (e *exchange) fail(err error) {
	if gone, ok := errors.AsType[hangUp](err); ok {
		if e.link != nil {
			e.link.finish(gone.reason)
		}
		return
	}
	e.detach()
	status := statusFor(err)
	if status == http.StatusBadGateway && e.pinned != nil {
		// This client knows of no proxy, and would take a 502 for the server's own answer.
		e.server.turnAway(e.client, err)
		return
	}
	e.server.report.failure(err)
	e.client.sayAndClose(errorResponse(status, err))
}

func statusFor(err error) int {
	_, refused := errors.AsType[refusedError](err)
	_, unreachable := errors.AsType[unreachableError](err)
	switch {
	case refused:
		return http.StatusForbidden
	case errors.Is(err, errHeadTooLarge):
		return http.StatusRequestHeaderFieldsTooLarge
	case unreachable:
		return http.StatusBadGateway
	case errors.Is(err, os.ErrDeadlineExceeded):
		return http.StatusRequestTimeout
	}
	return http.StatusBadRequest
}

func errorResponse(status int, err error) []byte {
	phrase, body := http.StatusText(status), "paddock: "+err.Error()+"\n"
	if status == http.StatusForbidden {
		// Of a refused CONNECT, most clients show this line and nothing else.
		phrase += " (paddock " + err.Error() + ")"
	}
	return fmt.Appendf(nil, "HTTP/1.1 %d %s\r\nContent-Type: text/plain; charset=utf-8\r\nContent-Length: %d\r\nConnection: close\r\n\r\n%s",
		status, phrase, len(body), body)
}
