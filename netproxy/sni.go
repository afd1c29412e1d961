package netproxy

import (
	"crypto/tls"
	"errors"
	"io"
	"net"
)

// checkSNI asks the policy about the server name (SNI) in a client's TLS ClientHello. A hello with no name passes.
func (s *Server) checkSNI(c *client, t target) error {
	text, err := serverName(&peekReader{client: c})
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
	return s.policy.decide(attempt{target: t, site: name, siteField: "TLS name"}).err()
}

// serverName returns the SNI of a ClientHello, or "" if it has none. crypto/tls does the parsing, however the hello is
// split into records, and the handshake is abandoned as soon as the name is known.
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

// readOnlyConn implements as much of net.Conn as crypto/tls needs to read a ClientHello.
type readOnlyConn struct {
	net.Conn
	reader io.Reader
}

func (c readOnlyConn) Read(p []byte) (int, error) { return c.reader.Read(p) }
func (readOnlyConn) Write([]byte) (int, error)    { return 0, io.ErrClosedPipe }
