package netproxy

import (
	"bytes"
	"errors"
	"os"
)

// accessDeniedAlert is a TLS record that holds the fatal alert access_denied.
const accessDeniedAlert = "\x15\x03\x03\x00\x02\x02\x31"

// serveDirect serves a client that does not use the proxy. It connected to an address inside the sandbox at which
// paddock listens on behalf of t.
func (s *Server) serveDirect(c *client, t target) {
	if s.inspector.inspects(t) {
		s.inspector.serve(c, t)
		return
	}
	if t.port == httpPort && !t.host.isLoopback() {
		// The name may have its address only for the question's sake. A 403 would then pass for the server's own answer.
		if err := s.awaitHost(t); err != nil && s.config.Asker != nil {
			s.resetAndReport(c, err)
			return
		}
		(&httpSession{server: s, client: c, fixedTarget: &t}).serve()
		return
	}
	// Server.Close waits for clients that are marked unflushed. Before it has an answer, a TLS client has sent only its
	// handshake, which is not worth that wait.
	c.setUnflushed(t.port != httpsPort)
	r, err := s.connect(t, false)
	if err != nil {
		s.resetAndReport(c, err)
		return
	}
	c.setUnflushed(true)
	s.tunnel(c, r)
}

// resetAndReport resets a client that believes it is already connected to the server. A reset carries no reason, so the
// user is told the cause.
func (s *Server) resetAndReport(c *client, err error) {
	if _, unreachable := errors.AsType[unreachableError](err); unreachable && s.ctx.Err() == nil {
		s.report.notice("%v", err)
	}
	s.report.failure(err)
	reset(c.TCPConn)
}

// tunnel relays a connection, once it has checked the site that a TLS or HTTP client asks the server for.
func (s *Server) tunnel(c *client, r serverConn) {
	pair := s.newConnPair(c, r)
	if r.target.host.isLoopback() {
		pair.relay()
		return
	}
	// No deadline yet: in many protocols the server speaks first, and a pool may open a connection long before use.
	// Empty lines tell nothing of the protocol, and may be waiting for an answer.
	for len(bytes.TrimLeft(c.peeked, "\r\n")) == 0 {
		_, err := pair.send(int64(len(c.peeked)))
		if err == nil {
			err = c.readMore()
		}
		if err != nil {
			pair.finish(err)
			return
		}
	}
	var spoken protocol
	err := c.withReadTimeout(s.handshakeTimeout, func() (err error) {
		if spoken, err = c.sniff(r.target.port); spoken == speaksTLS {
			return s.checkSNI(c, r.target)
		}
		if errors.Is(err, os.ErrDeadlineExceeded) || errors.Is(err, errHeadTooLarge) {
			return refuse(r.target, "the request line is too long or too slow for its host to be checked", "")
		}
		return err
	})
	switch {
	case err != nil:
		s.report.failure(err)
		pair.detach()
		if spoken == speaksTLS {
			c.writeAndClose([]byte(accessDeniedAlert))
		}
	case spoken == speaksHTTP:
		(&httpSession{server: s, client: c, fixedTarget: &r.target, pair: pair}).serve()
	default:
		pair.relay()
	}
}
