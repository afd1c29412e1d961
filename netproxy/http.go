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

// httpSession serves the HTTP requests of one client. It checks every request, because a later one on the same
// connection may name another host.
type httpSession struct {
	server      *Server
	client      *client
	fixedTarget *target   // the target of a tunnel or a direct connection; nil at the proxy, where each request names its own
	pair        *connPair // the connection to the current server, or nil
}

// serveProxy serves a client of the HTTP proxy that Config.Env announces.
func (s *Server) serveProxy(c *client) {
	if c.withReadTimeout(s.handshakeTimeout, c.readMore) == nil {
		(&httpSession{server: s, client: c}).serve()
	}
}

func (h *httpSession) serve() {
	for {
		r, err := h.next()
		if err == nil && h.handToInspector(r) {
			return
		}
		if err == nil && r.Method == http.MethodConnect {
			var opened serverConn
			if opened, err = h.openTunnel(r); err == nil {
				h.server.tunnel(h.client, opened)
				return
			}
		}
		if err == nil {
			err = h.connectFor(r)
		}
		if err != nil {
			h.fail(err)
			return
		}
		if err := h.forward(r); err != nil {
			h.pair.finish(err)
			return
		}
		if r.upgrades() && <-h.pair.switched {
			h.pair.relay()
			return
		}
	}
}

// clientGoneError means that the connection ended between two requests, so there is nobody to send an error to.
type clientGoneError struct{ reason error }

func (clientGoneError) Error() string { return "the connection has ended" }

// next reads the head of the client's next request.
func (h *httpSession) next() (r request, err error) {
	if h.pair != nil {
		h.pair.pipelined = len(bytes.TrimSpace(h.client.peeked)) > 0
	}
	// No deadline between requests: the client may be busy with a long response.
	if len(h.client.peeked) == 0 {
		if err := h.client.readMore(); err != nil {
			return r, clientGoneError{err}
		}
	}
	err = h.client.withReadTimeout(h.server.handshakeTimeout, func() error {
		r, err = h.client.readRequest()
		return err
	})
	// After a server has closed, the client will send this request again on a new connection.
	if errors.Is(err, io.EOF) || h.pair != nil && h.pair.ended() {
		err = clientGoneError{err}
	}
	return r, err
}

const tunnelEstablished = "HTTP/1.1 200 Connection established\r\n\r\n"

// openTunnel answers a CONNECT request, and returns the connection to its target.
func (h *httpSession) openTunnel(r request) (serverConn, error) {
	if h.fixedTarget != nil || r.target.port == 0 {
		return serverConn{}, fmt.Errorf("%w: CONNECT goes to the proxy, with a host and a port", errMalformed)
	}
	h.detach()
	h.client.setUnflushed(len(h.client.peeked) > 0)
	t := target{h.server.names.hostForAddr(r.target.host), r.target.port}
	opened, err := h.server.connect(t, t.port == httpPort)
	if err == nil {
		h.client.setUnflushed(true)
		// A client that has gone is noticed by the tunnel.
		_, _ = io.WriteString(h.client, tunnelEstablished)
	}
	return opened, err
}

// connectFor checks a request and makes h.pair lead to its server. It reuses the open connection where it can.
func (h *httpSession) connectFor(r request) error {
	t, err := h.destination(r)
	if err != nil {
		return err
	}
	secure := h.fixedTarget == nil && r.URL.Scheme == "https"
	// Responses are not parsed, so the answer to an upgrade can be recognised only at the start of a new connection.
	if h.pair != nil && (h.pair.target != t || h.pair.secure != secure || r.upgrades() && h.pair.requests > 0) {
		h.detach()
	}
	if h.pair == nil {
		opened, err := h.server.connect(t, !secure)
		if err == nil && secure {
			opened, err = h.server.startTLS(opened)
		}
		if err != nil {
			return err
		}
		h.pair = h.server.newConnPair(h.client, opened)
	}
	if h.pair.proxy != nil && (r.Method == http.MethodTrace || r.Header.Get("Max-Forwards") != "") {
		return refuse(t, "TRACE would echo the credentials of the upstream proxy", "")
	}
	return nil
}

// destination returns the target of a request. If the target is fixed, the Host header must agree with it.
func (h *httpSession) destination(r request) (target, error) {
	switch {
	case h.fixedTarget != nil && r.Host == "":
		return *h.fixedTarget, nil
	case h.fixedTarget != nil:
		return *h.fixedTarget, h.server.policy.decide(attempt{target: *h.fixedTarget, site: r.target.host, siteField: "Host header"}).err()
	case r.URL.Scheme == "https" && r.URL.Host != "":
		return target{r.target.host, cmp.Or(r.target.port, httpsPort)}, nil
	case r.URL.Scheme != "http" || r.URL.Host == "":
		return target{}, fmt.Errorf("%w: this is paddock's proxy, which takes CONNECT or a whole http:// or https:// URL", errMalformed)
	}
	return target{r.target.host, cmp.Or(r.target.port, httpPort)}, nil
}

// forward sends a request and its body to the server.
func (h *httpSession) forward(r request) error {
	h.pair.requests++
	server := writeErrorMarker{h.pair.Conn}
	if _, err := server.Write(r.head(h.pair.serverConn)); err != nil {
		return err
	}
	if r.chunked() {
		return h.client.copyChunks(server)
	}
	sent, err := h.pair.send(r.ContentLength)
	if err == nil && sent < r.ContentLength {
		return io.EOF
	}
	return err
}

// copyChunks decodes a chunked body and encodes it again. The server therefore sees the body end where the proxy did,
// and no unchecked request can hide in it (request smuggling).
func (c *client) copyChunks(server io.Writer) error {
	source := &io.LimitedReader{R: consumingReader{c}, N: noLimit}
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
	c.peeked = slices.Concat(unread, c.peeked)
	err = errors.Join(chunks.Close(), http.Header(trailer).WriteSubset(server, map[string]bool{"Host": true}))
	if err == nil {
		_, err = io.WriteString(server, "\r\n")
	}
	return err
}

// consumingReader reads a client's peeked bytes, removing them, and then reads from its connection.
type consumingReader struct{ *client }

func (c consumingReader) Read(p []byte) (int, error) {
	if len(c.peeked) == 0 {
		return c.TCPConn.Read(p)
	}
	return copy(p, c.consume(min(len(p), len(c.peeked)))), nil
}

func (h *httpSession) detach() {
	if h.pair != nil {
		h.pair.detach()
		h.pair = nil
	}
}

// fail ends the session, and tells the client why if it is still there.
func (h *httpSession) fail(err error) {
	if gone, ok := errors.AsType[clientGoneError](err); ok {
		if h.pair != nil {
			h.pair.finish(gone.reason)
		}
		return
	}
	h.detach()
	status := statusFor(err)
	if status == http.StatusBadGateway && h.fixedTarget != nil {
		// This client knows of no proxy, and would take a 502 for the server's own answer.
		h.server.resetAndReport(h.client, err)
		return
	}
	h.server.report.failure(err)
	h.client.writeAndClose(errorResponse(status, h.server.report.withCommand(err)))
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
		// When a CONNECT is refused, most clients show the status line and nothing else.
		phrase += " (paddock " + err.Error() + ")"
	}
	return fmt.Appendf(nil, "HTTP/1.1 %d %s\r\nContent-Type: text/plain; charset=utf-8\r\nContent-Length: %d\r\nConnection: close\r\n\r\n%s",
		status, phrase, len(body), body)
}
