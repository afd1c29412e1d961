package netproxy

import (
	"context"
	"crypto/tls"
	"net"
)

// clientTLS starts TLS on conn and verifies that the server is serverName. Every TLS connection that paddock itself
// makes, to a target or to an upstream proxy, starts here, so that all of them trust the same CAs.
func (s *Server) clientTLS(ctx context.Context, conn net.Conn, serverName string, protocols ...string) (net.Conn, error) {
	secured := tls.Client(conn, &tls.Config{ServerName: serverName, RootCAs: s.trustedCAs(), NextProtos: protocols})
	if err := secured.HandshakeContext(ctx); err != nil {
		return nil, err
	}
	return secured, nil
}

// startTLS secures a connection to an inspected host, or for a client that gives the proxy a whole https:// URL in place
// of CONNECT, as older axios does. protocols are offered by ALPN.
func (s *Server) startTLS(r serverConn, protocols ...string) (serverConn, error) {
	ctx, cancel := context.WithTimeout(s.ctx, s.handshakeTimeout)
	defer cancel()
	secured, err := s.clientTLS(ctx, r.Conn, r.target.host.bare(), protocols...)
	if err != nil {
		r.Close()
		return serverConn{}, unreachableError{r.target, err}
	}
	return serverConn{Conn: secured, target: r.target, secure: true}, nil
}
