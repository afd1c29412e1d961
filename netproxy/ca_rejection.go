package netproxy

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"strings"
	"sync"
)

// handshakeLog finds clients that do not trust the run's CA. Most say so with a TLS alert, but Node finishes the
// handshake and then hangs up.
type handshakeLog struct {
	mu      sync.Mutex
	settled map[target]bool // false: a client has seen the host's certificate, and none has sent a request or an alert
}

func (l *handshakeLog) note(t target, settled bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if _, known := l.settled[t]; known || len(l.settled) < maxReports {
		l.settled[t] = l.settled[t] || settled
	}
}

// handshakeFailed tells the user if the client's alert was about the certificate.
func (i *inspector) handshakeFailed(t target, err error) {
	i.server.report.failure(err)
	// OpenSSL sends this alert unencrypted, which crypto/tls takes for a record with a bad MAC.
	if alert, ok := errors.AsType[*net.OpError](err); ok && (strings.Contains(alert.Error(), "certificate") || strings.Contains(alert.Error(), "record MAC")) {
		i.handshakes.note(t, true)
		i.server.report.notice("a program rejected paddock's certificate for %s; %s", t.host, i.howToTrust(t))
	}
}

// HangUps has a hint for each host whose clients all hung up after the handshake. Call it after Shutdown.
// It can only explain a failure, because a program that exits in the middle of a request looks the same, as npm does
// when it finishes before its check for updates.
func (s *Server) HangUps() (hints []string) {
	i := s.inspector
	if i == nil {
		return nil
	}
	for t, settled := range i.handshakes.settled {
		if !settled {
			hints = append(hints, fmt.Sprintf("a program saw paddock's certificate for %s and sent no request; if it rejected it, %s", t.host, i.howToTrust(t)))
		}
	}
	return hints
}

func (i *inspector) howToTrust(t target) string {
	return "have it trust the file that $SSL_CERT_FILE names inside, or " + i.wayOut(t)
}

// wayOut says how to get a tunnel to t in place of inspection.
func (i *inspector) wayOut(t target) string {
	var way string
	for _, inspection := range i.server.config.Inspect {
		if inspection.Rule.covers(t) {
			way = cmp.Or(way, inspection.WayOut)
		}
	}
	return "let it make its own connection: " + cmp.Or(way, i.server.config.allowCommand(flagFor(t)))
}

// explainBadCertificate adds the fixes to an error that comes from the real server's certificate.
func (i *inspector) explainBadCertificate(t target, err error) error {
	if unreachable, ok := errors.AsType[unreachableError](err); ok {
		if bad, ok := errors.AsType[*tls.CertificateVerificationError](unreachable.cause); ok {
			return unreachableError{t, fmt.Errorf("its certificate is not valid (%w), so nothing was sent; "+
				"if it has a CA of its own, name that in NODE_EXTRA_CA_CERTS or SSL_CERT_FILE, or %s", bad.Err, i.wayOut(t))}
		}
	}
	return err
}
