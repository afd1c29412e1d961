package netproxy

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"os"
)

// startTLS serves a client that gives the proxy a whole https:// URL in place of CONNECT, as older axios does.
func (s *Server) startTLS(r route) (route, error) {
	ctx, cancel := context.WithTimeout(s.ctx, s.handshakeTimeout)
	defer cancel()
	secured := tls.Client(r.Conn, &tls.Config{ServerName: r.target.host.bare(), RootCAs: s.authorities()})
	if err := secured.HandshakeContext(ctx); err != nil {
		r.Close()
		return route{}, unreachableError{r.target, err}
	}
	return route{Conn: secured, target: r.target, secure: true}, nil
}

// authorities returns the system's CA certificates and those that the user has added for Node.
func (c Config) authorities() *x509.CertPool {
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
