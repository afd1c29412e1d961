package netproxy

import (
	"bytes"
	"crypto/x509"
	"encoding/binary"
	"encoding/pem"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/crypto/x509roots/fallback/bundle"

	"paddock/internal/safefile"
)

// CAVariables lists the variables with which users name a file of CA certificates for their tools.
func CAVariables() []string {
	return []string{
		"SSL_CERT_FILE", "NIX_SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO",
		"PIP_CERT", "AWS_CA_BUNDLE", "CARGO_HTTP_CAINFO", "DENO_CERT", "npm_config_cafile", "NPM_CONFIG_CAFILE",
	}
}

// ReadCertificates returns the certificates in PEM files and Java trust stores, as PEM. It returns nothing else, since
// such a file may also hold a private key. A file that cannot be read adds none, as it would add none to its tool.
func ReadCertificates(paths ...string) (certificates []byte) {
	const begin, end, largestFile = "-----BEGIN CERTIFICATE-----", "-----END CERTIFICATE-----", 16 << 20
	for n, path := range paths {
		if path == "" || slices.Contains(paths[:n], path) {
			continue
		}
		rest, _ := safefile.Read(path, largestFile)
		if !bytes.Contains(rest, []byte(begin)) {
			certificates = append(certificates, findDER(rest)...)
			continue
		}
		certificates = slices.Grow(certificates, len(rest))
		for len(rest) > 0 {
			var body []byte
			var whole bool
			_, rest, _ = bytes.Cut(rest, []byte(begin))
			if body, rest, whole = bytes.Cut(rest, []byte(end)); whole && bytes.IndexByte(body, '-') < 0 {
				if bytes.IndexByte(body, '\\') >= 0 { // an npmrc writes its line breaks so
					body = bytes.ReplaceAll(body, []byte(`\n`), []byte("\n"))
				}
				certificates = append(append(append(certificates, begin...), body...), end+"\n"...)
			}
		}
	}
	return certificates
}

// findDER picks the certificates out of a Java trust store. JKS, and PKCS #12 with no password, both hold them whole.
func findDER(store []byte) (certificates []byte) {
	const longSequence, headBytes = "\x30\x82", 4 // an ASN.1 SEQUENCE, whose length is in the next two bytes
	for {
		at := bytes.Index(store, []byte(longSequence))
		if at < 0 || len(store) < at+headBytes {
			return certificates
		}
		store = store[at:]
		size := min(len(store), headBytes+int(binary.BigEndian.Uint16(store[2:])))
		if _, err := x509.ParseCertificate(store[:size]); err != nil {
			size = 1
		} else {
			certificates = append(certificates, asPEM(store[:size])...)
		}
		store = store[size:]
	}
}

func asPEM(der []byte) []byte { return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}) }

// WithSystemCertificates returns the certificates in the files, and the system's. A slim container image has none,
// although Node and pip work there with lists of their own, so Mozilla's list stands in.
func WithSystemCertificates(paths []string) []byte {
	for _, system := range []string{
		"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",
		"/etc/ssl/ca-bundle.pem", "/var/lib/ca-certificates/ca-bundle.pem", "/etc/ssl/cert.pem",
	} {
		if info, err := os.Stat(system); err == nil && info.Size() > 0 {
			return ReadCertificates(append(slices.Clone(paths), system)...)
		}
	}
	certificates := ReadCertificates(paths...)
	for root := range bundle.Roots() {
		if root.Constraint == nil { // a PEM file cannot say that a CA is trusted only in part
			certificates = append(certificates, asPEM(root.Certificate)...)
		}
	}
	return certificates
}

// trustedCAs returns the system's CA certificates, and the ones that the user has given to any of their tools.
func (c Config) trustedCAs() *x509.CertPool {
	paths := slices.Clone(c.CAFiles)
	for _, name := range CAVariables() {
		_, path := c.getenv(name)
		paths = append(paths, path)
	}
	_, dirs := c.getenv("SSL_CERT_DIR")
	// x509.SystemCertPool would parse the system's list twice: as one file, and as a directory of its parts.
	pool := x509.NewCertPool()
	pool.AppendCertsFromPEM(WithSystemCertificates(append(paths, CADirFiles(dirs)...)))
	return pool
}

// CADirFiles lists the files in the directories of an SSL_CERT_DIR, but for the system's own, which its bundle repeats.
func CADirFiles(dirs string) (paths []string) {
	for _, dir := range filepath.SplitList(dirs) {
		if filepath.Clean(dir) == "/etc/ssl/certs" {
			continue
		}
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			paths = append(paths, filepath.Join(dir, entry.Name()))
		}
	}
	return paths
}
