package netproxy

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"net"
	"os"
)

// clientTLS starts TLS on conn and verifies that the server is serverName. Every TLS connection that paddock itself
// makes, to a target or to an upstream proxy, starts here, so that all of them trust the same CAs.
func (s *Server) clientTLS(ctx context.Context, conn net.Conn, serverName string) (net.Conn, error) {
	secured := tls.Client(conn, &tls.Config{ServerName: serverName, RootCAs: s.trustedCAs()})
	if err := secured.HandshakeContext(ctx); err != nil {
		return nil, err
	}
	return secured, nil
}

// trustedCAs returns the system's CA certificates, which crypto/x509 finds through SSL_CERT_FILE and SSL_CERT_DIR if
// those are set, and the ones that the user has added with NODE_EXTRA_CA_CERTS.
func (c Config) trustedCAs() *x509.CertPool {
	pool, err := x509.SystemCertPool()
	if err != nil {
		pool = x509.NewCertPool()
	}
	_, path := c.getenv("NODE_EXTRA_CA_CERTS")
	if extra, err := os.ReadFile(path); err == nil {
		pool.AppendCertsFromPEM(extra)
	}
	return pool
}

// startTLS serves a client that gives the proxy a whole https:// URL in place of CONNECT, as older axios does. Such a
// client sends plain HTTP and expects the proxy to encrypt it.
func (s *Server) startTLS(r serverConn) (serverConn, error) {
	ctx, cancel := context.WithTimeout(s.ctx, s.handshakeTimeout)
	defer cancel()
	secured, err := s.clientTLS(ctx, r.Conn, r.target.host.bare())
	if err != nil {
		r.Close()
		return serverConn{}, unreachableError{r.target, err}
	}
	return serverConn{Conn: secured, target: r.target, secure: true}, nil
}
