package netproxy

import (
	"compress/gzip"
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"testing"

	"paddock/internal/test/netlab"
)

const realToken = "real-0123456789abcdef"

// inspectRig is a rig that inspects api.example.com, and whose servers have certificates from a CA of their own.
type inspectRig struct {
	*rig
	publicCA *CA
}

func newInspectRig(t *testing.T, hook Hook, adjust ...func(*Config)) inspectRig {
	config := allowing(t, "api.example.com", "tunnel.example.com")
	config.Inspect = []Inspection{{Rule: config.Allow[0], Hook: hook}}
	config.CA = newCA(t)
	for _, change := range adjust {
		change(&config)
	}
	publicCA := newCA(t)
	return inspectRig{newRig(t, config, func(s *Server) { s.trustedCAs = func() *x509.CertPool { return poolOf(publicCA) } }), publicCA}
}

func newCA(t *testing.T) *CA {
	ca, err := NewCA()
	check(t, err)
	return ca
}

func poolOf(cas ...*CA) *x509.CertPool {
	pool := x509.NewCertPool()
	for _, ca := range cas {
		pool.AddCert(ca.certificate)
	}
	return pool
}

// https makes dials of port 443 end at a server that has a certificate from ca for any name.
func (r inspectRig) https(ca *CA, handle http.HandlerFunc) {
	listener := netlab.Listen(r, "127.0.0.1:0")
	server := &http.Server{Handler: handle, ErrorLog: log.New(io.Discard, "", 0), TLSConfig: &tls.Config{
		GetCertificate: func(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
			return ca.certificateFor(host{name: hello.ServerName})
		},
	}}
	go func() { _ = server.ServeTLS(listener, "", "") }()
	r.Cleanup(func() { server.Close() })
	r.at(":443", listener.Addr().String())
}

// client returns an HTTP client inside the sandbox.
func (r inspectRig) client(useProxy, http2 bool) *http.Client {
	transport := &http.Transport{
		TLSClientConfig: &tls.Config{RootCAs: poolOf(r.config.CA, r.publicCA)}, ForceAttemptHTTP2: http2,
		DialContext: func(ctx context.Context, _, address string) (net.Conn, error) {
			t, _ := parseTarget(address, 0)
			if t.host.name != "" {
				addrs, err := r.query(t.host.name)
				if err != nil {
					return nil, err
				}
				t.host.addr = addrs[0]
			}
			return r.sandbox.dial(ctx, netip.AddrPortFrom(t.host.addr, t.port))
		},
	}
	if useProxy {
		transport.Proxy = http.ProxyURL(&url.URL{Scheme: "http", Host: fmt.Sprint("127.0.0.1:", proxyPort)})
	}
	r.Cleanup(transport.CloseIdleConnections)
	return &http.Client{Transport: transport, Timeout: hang}
}

func eachClient(t *testing.T, test func(t *testing.T, useProxy, http2 bool)) {
	for _, useProxy := range []bool{true, false} {
		for _, http2 := range []bool{true, false} {
			t.Run(fmt.Sprintf("proxy=%v,http2=%v", useProxy, http2), func(t *testing.T) { test(t, useProxy, http2) })
		}
	}
}

// fetch describes the response to a request, with its headers. header is names and values in turn.
func fetch(client *http.Client, method, address string, header ...string) string {
	request, _ := http.NewRequest(method, address, nil)
	for n := 0; n < len(header); n += 2 {
		request.Header.Set(header[n], header[n+1])
	}
	request.Host = request.Header.Get("Host")
	response, err := client.Do(request)
	if err != nil {
		return err.Error()
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	return fmt.Sprint(response.StatusCode, " ", string(body), " ", response.Header, response.Trailer, err)
}

func has(t *testing.T, got string, parts ...string) {
	t.Helper()
	if !containsAll(got, parts) || strings.Contains(got, realToken) {
		t.Errorf("got %q, want all of %q and no real token", got, parts)
	}
}

func downloadsWithToken(e *Exchange) error {
	route, err := e.Route()
	if err != nil {
		return err
	}
	if route.Method != http.MethodGet {
		return e.Refuse("only downloads are allowed", "--domain api.example.com")
	}
	e.OnResponse(e.admitRedirect)
	return e.SetCredential("Authorization", "Bearer "+realToken, realToken)
}

func echoToken(w http.ResponseWriter, request *http.Request) {
	token := request.Header.Get("Authorization")
	w.Header().Set("X-Echo", token)
	w.WriteHeader(http.StatusEarlyHints)
	w.Header().Set("Content-Encoding", "gzip")
	w.Header().Set("Trailer", "X-Late")
	body := gzip.NewWriter(w)
	fmt.Fprintf(body, "%s %s real=%v %s", request.Proto, request.RequestURI, token == "Bearer "+realToken, token)
	body.Close()
	w.Header().Set("X-Late", token)
}

func TestAHookJudgesEachRequestAndItsCredentialsStayOutside(t *testing.T) {
	eachClient(t, func(t *testing.T, useProxy, http2 bool) {
		r := newInspectRig(t, downloadsWithToken)
		r.https(r.publicCA, echoToken)
		plain := r.web(":80")
		client, version := r.client(useProxy, http2), map[bool]string{true: "HTTP/2.0", false: "HTTP/1.1"}[http2]
		has(t, fetch(client, "GET", "https://api.example.com//@a%2fb?x=1;y"), "200 "+version+" /@a%2fb?x=1;y real=true Bearer ****", "X-Late:[Bearer ***")
		has(t, fetch(client, "PUT", "https://api.example.com/a"), "403", "only downloads are allowed; allow it with --domain api.example.com")
		has(t, fetch(client, "GET", "https://api.example.com/a/%2e%2e/b"), "403", "servers differ")
		has(t, fetch(client, "GET", "https://api.example.com/a", "X-HTTP-Method-Override", "PUT"), "403")
		has(t, fetch(client, "GET", "https://api.example.com/a", "Host", "tunnel.example.com"), "403", "Host header")
		has(t, fetch(client, "GET", "http://api.example.com/a"), "403", "only to https://")
		same(t, "plain requests", plain())
		has(t, fetch(client, "PUT", "https://tunnel.example.com/a"), "200", "real=false")
	})
}

func TestARedirectAdmitsOneURLOnce(t *testing.T) {
	eachClient(t, func(t *testing.T, useProxy, http2 bool) {
		r := newInspectRig(t, downloadsWithToken)
		r.resolves("private.example.com", "10.0.0.5")
		r.https(r.publicCA, func(w http.ResponseWriter, request *http.Request) {
			if request.Host == "api.example.com" {
				http.Redirect(w, request, "https:/"+request.RequestURI, http.StatusFound)
				return
			}
			echoToken(w, request)
		})
		client := r.client(useProxy, http2)
		has(t, fetch(client, "GET", "https://api.example.com/storage.example.com/file?sig=1"), "200", "/file?sig=1 real=false")
		has(t, fetch(client, "GET", "https://storage.example.com/file?sig=1"), "403", "not an allowed host")
		has(t, fetch(client, "GET", "https://storage.example.com/other"), "403", "not an allowed host")
		has(t, fetch(client, "GET", "https://api.example.com/private.example.com/file"), "403", "is private")
		r.resolves("api.example.com", "10.0.0.4")
		has(t, fetch(client, "GET", "https://api.example.com/private.example.com/file"), "200")
	})
}
