package netproxy

import (
	"bytes"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"os"
	"strings"
)

const accessDeniedAlert = "\x15\x03\x03\x00\x02\x02\x31"

// serveDirect serves a client that dialled the address which stands for t, knowing nothing of a proxy.
func (s *Server) serveDirect(c *client, t target) {
	if t.port == httpPort && !t.host.isLoopback() {
		(&exchange{server: s, client: c, pinned: &t}).serve()
		return
	}
	// Before it has an answer, a TLS client has sent nothing that is worth waiting for.
	c.holdClose(t.port != httpsPort)
	r, err := s.connect(t, false)
	if err != nil {
		s.turnAway(c, err)
		return
	}
	c.holdClose(true)
	s.tunnel(c, r)
}

// turnAway resets a client that believes it is connected. That is all it learns, so the user is told the cause.
func (s *Server) turnAway(c *client, err error) {
	if _, unreachable := errors.AsType[unreachableError](err); unreachable && s.ctx.Err() == nil {
		s.report.notice("%v", err)
	}
	s.report.failure(err)
	reset(c.TCPConn)
}

// tunnel relays a connection, once it has checked the site that a TLS or HTTP client asks the server for.
func (s *Server) tunnel(c *client, r route) {
	l := s.join(c, r)
	if r.target.host.isLoopback() {
		l.relay()
		return
	}
	// No deadline yet: in many protocols the server speaks first, and a pool may open a connection long before use.
	// Empty lines tell nothing of the protocol, and may be waiting for an answer.
	for len(bytes.TrimLeft(c.ahead, "\r\n")) == 0 {
		_, err := l.send(int64(len(c.ahead)))
		if err == nil {
			err = c.readMore()
		}
		if err != nil {
			l.finish(err)
			return
		}
	}
	var spoken protocol
	err := c.within(s.handshakeTimeout, func() (err error) {
		if spoken, err = c.sniff(r.target.port); spoken == speaksTLS {
			return s.checkHello(c, r.target)
		}
		if errors.Is(err, os.ErrDeadlineExceeded) || errors.Is(err, errHeadTooLarge) {
			return refuse(r.target, "the request line is too long or too slow for its host to be checked", "")
		}
		return err
	})
	switch {
	case err != nil:
		s.report.failure(err)
		l.detach()
		if spoken == speaksTLS {
			c.sayAndClose([]byte(accessDeniedAlert))
		}
	case spoken == speaksHTTP:
		(&exchange{server: s, client: c, pinned: &r.target, link: l}).serve()
	default:
		l.relay()
	}
}

type protocol int

const (
	undecided protocol = iota
	speaksOther
	speaksTLS
	speaksHTTP
)

func (c *client) sniff(port uint16) (protocol, error) {
	for {
		if spoken := recognise(c.ahead, port); spoken != undecided {
			return spoken, nil
		}
		if err := c.readMore(); errors.Is(err, io.EOF) {
			return speaksOther, nil
		} else if err != nil {
			return undecided, err
		}
	}
}

// recognise tells a protocol from a client's first bytes. It asks for more only while they could begin TLS or a
// common HTTP request, since a client of another protocol may be waiting for an answer.
func recognise(first []byte, port uint16) protocol {
	const changeCipherSpec, applicationData, majorVersion = 20, 23, 3
	switch {
	case port == httpPort:
		return speaksHTTP
	// Servers skip some records before the ClientHello, so every type of record counts.
	case first[0] < changeCipherSpec || first[0] > applicationData:
		return recogniseHTTP(first)
	case port == httpsPort:
		return speaksTLS
	case len(first) == 1:
		return undecided
	case first[1] == majorVersion:
		return speaksTLS
	}
	return speaksOther
}

func recogniseHTTP(first []byte) protocol {
	line, _, whole := bytes.Cut(bytes.TrimLeft(first, "\r\n"), []byte("\n"))
	if bytes.Contains(line, []byte(" HTTP/1.")) {
		return speaksHTTP
	}
	if !whole {
		for method := range strings.SplitSeq("GET ,HEAD ,POST ,PUT ,PATCH ,DELETE ,OPTIONS ", ",") {
			if n := min(len(line), len(method)); string(line[:n]) == method[:n] {
				return undecided
			}
		}
	}
	return speaksOther
}

func (s *Server) checkHello(c *client, t target) error {
	text, err := serverName(&lookahead{client: c})
	if err != nil {
		return refuse(t, "the TLS handshake is malformed, too large or too slow for its name to be checked", "")
	}
	if text == "" {
		return nil
	}
	name, err := parseHost(text)
	if err != nil {
		return refuse(t, "the TLS name is malformed", "")
	}
	return s.policy.judgeName(t, "TLS name", name)
}

// serverName reads a ClientHello, however it is split into records, and returns the name in it, if any.
func serverName(hello io.Reader) (name string, err error) {
	found := errors.New("found")
	err = tls.Server(readOnlyConn{reader: hello}, &tls.Config{
		GetConfigForClient: func(info *tls.ClientHelloInfo) (*tls.Config, error) {
			name = info.ServerName
			return nil, found
		},
	}).Handshake()
	if errors.Is(err, found) {
		return name, nil
	}
	return "", err
}

// readOnlyConn has as much of a connection as crypto/tls uses up to the ClientHello.
type readOnlyConn struct {
	net.Conn
	reader io.Reader
}

func (c readOnlyConn) Read(p []byte) (int, error) { return c.reader.Read(p) }
func (readOnlyConn) Write([]byte) (int, error)    { return 0, io.ErrClosedPipe }
