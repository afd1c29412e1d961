package netproxy

import (
	"bytes"
	"crypto/x509"
	"slices"

	"paddock/internal/safefile"
)

// CAVariables lists the variables with which users name a file of CA certificates for their tools.
func CAVariables() []string {
	return []string{
		"SSL_CERT_FILE", "NIX_SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO",
		"PIP_CERT", "AWS_CA_BUNDLE", "CARGO_HTTP_CAINFO", "DENO_CERT",
	}
}

// ReadCertificates returns the PEM certificates in the files, and nothing else: such a file may also hold a private
// key. A file that cannot be read adds none, as it would add none to the tool that it is meant for.
func ReadCertificates(paths []string) (bundle []byte) {
	const begin, end, largestFile = "-----BEGIN CERTIFICATE-----", "-----END CERTIFICATE-----", 16 << 20
	for n, path := range paths {
		if path == "" || slices.Contains(paths[:n], path) {
			continue
		}
		rest, _ := safefile.Read(path, largestFile)
		bundle = slices.Grow(bundle, len(rest))
		for len(rest) > 0 {
			var body []byte
			var whole bool
			_, rest, _ = bytes.Cut(rest, []byte(begin))
			if body, rest, whole = bytes.Cut(rest, []byte(end)); whole && bytes.IndexByte(body, '-') < 0 {
				bundle = append(append(append(bundle, begin...), body...), end+"\n"...)
			}
		}
	}
	return bundle
}

// trustedCAs returns the system's CA certificates, which crypto/x509 finds through SSL_CERT_FILE and SSL_CERT_DIR if
// those are set, and the ones that the user has given to any of their tools.
func (c Config) trustedCAs() *x509.CertPool {
	pool, err := x509.SystemCertPool()
	if err != nil {
		pool = x509.NewCertPool()
	}
	paths := slices.Clone(c.CAFiles)
	for _, name := range CAVariables() {
		_, path := c.getenv(name)
		paths = append(paths, path)
	}
	pool.AppendCertsFromPEM(ReadCertificates(paths))
	return pool
}
