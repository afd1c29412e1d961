package netproxy

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"fmt"
	"net"
	"sync"
	"time"
)

// CA signs the certificates that paddock shows for inspected hosts. It is made for one run, and its key is never
// written anywhere.
type CA struct {
	key         *ecdsa.PrivateKey
	certificate *x509.Certificate

	mu     sync.Mutex
	issued map[host]*tls.Certificate
}

// NewCA makes a CA with a new key.
func NewCA() (*CA, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, fmt.Errorf("make the run's CA: %w", err)
	}
	// The name is unique, so that a client never takes one run's CA for another's.
	template := newTemplate("paddock sandbox CA " + rand.Text()[:8])
	template.IsCA, template.MaxPathLenZero, template.KeyUsage = true, true, x509.KeyUsageCertSign
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return nil, fmt.Errorf("make the run's CA: %w", err)
	}
	certificate, err := x509.ParseCertificate(der)
	return &CA{key: key, certificate: certificate, issued: map[host]*tls.Certificate{}}, err
}

// newTemplate returns a certificate that outlasts any run, and is shorter than the 398 days that browsers accept.
func newTemplate(name string) *x509.Certificate {
	const day = 24 * time.Hour
	now := time.Now()
	return &x509.Certificate{
		Subject: pkix.Name{CommonName: name}, NotBefore: now.Add(-day), NotAfter: now.Add(390 * day), BasicConstraintsValid: true,
	}
}

// PEM returns the CA's certificate as a bundle holds it.
func (ca *CA) PEM() []byte {
	return asPEM(ca.certificate.Raw)
}

// certificateFor returns a server's certificate for one host. Naming no other host keeps an HTTP/2 client from sending
// requests for several hosts over one connection.
func (ca *CA) certificateFor(h host) (*tls.Certificate, error) {
	ca.mu.Lock()
	defer ca.mu.Unlock()
	if known := ca.issued[h]; known != nil {
		return known, nil
	}
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	template := newTemplate("a host that paddock inspects")
	template.KeyUsage, template.ExtKeyUsage = x509.KeyUsageDigitalSignature, []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth}
	if h.addr.IsValid() {
		template.IPAddresses = []net.IP{h.addr.AsSlice()}
	} else {
		template.DNSNames = []string{h.name}
	}
	der, err := x509.CreateCertificate(rand.Reader, template, ca.certificate, key.Public(), ca.key)
	if err != nil {
		return nil, err
	}
	if len(ca.issued) == maxNames {
		clear(ca.issued)
	}
	ca.issued[h] = &tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key}
	return ca.issued[h], nil
}
