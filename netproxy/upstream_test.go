package netproxy

import (
	"bufio"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"paddock/internal/test/netlab"
)

const credentials = "Basic bWU6cEBzcw==" // me:p@ss

func behindUpstream(t *testing.T, environ ...string) *rig {
	config := allowing(t, "*.example.com", "*.example.com:22", "*:8443")
	config.Environ, config.Forward = environ, []uint16{5432}
	r := newRig(t, config)
	r.server("corp.example:3128", func(conn *net.TCPConn) {
		request, err := http.ReadRequest(bufio.NewReader(conn))
		switch {
		case err != nil:
		case request.Header.Get("Proxy-Authorization") != credentials:
			fmt.Fprintf(conn, "HTTP/1.1 407 %s\r\n\r\n", request.Header.Get("Proxy-Authorization"))
		case strings.HasSuffix(request.RequestURI, ":8443"):
			fmt.Fprint(conn, "HTTP/1.1 403 Only port 443\r\n\r\n")
		case request.Method == http.MethodConnect:
			fmt.Fprintf(conn, "HTTP/1.1 200 OK\r\n\r\ntunnel to %s;", request.RequestURI)
			echo(conn)
		default:
			fmt.Fprintf(conn, "HTTP/1.0 200 OK\r\n\r\nfetched %s", request.RequestURI)
		}
	})
	return r
}

func TestTheUpstreamProxyGetsOnlyAllowedNames(t *testing.T) {
	r := behindUpstream(t, "HTTPS_PROXY=http://me:p%40ss@corp.example:3128/", "http_proxy=me:p%40ss@corp.example:3128")
	r.viaProxy("a.example.com:443").hears("tunnel to a.example.com:443;").say("ping").hears("ping")
	r.viaDNS("a.example.com:22").hears("tunnel to a.example.com:22;")
	r.proxy().get("http://a.example.com/x", "a").is(http.StatusOK, "fetched http://a.example.com/x")
	r.viaDNS("a.example.com:80").get("/y", "a.example.com").is(http.StatusOK, "fetched http://a.example.com/y")
	r.viaProxy("a.example.com:80").get("/z", "a.example.com").is(http.StatusOK, "fetched http://a.example.com/z")
	r.viaProxy("a.example.com:443").hears("tunnel to a.example.com:443;").say(clientHello("other.example")).hears(accessDeniedAlert)
	for _, refused := range []string{"other.example:443", "10.0.0.5:8443", "localhost:8443"} {
		_, got := r.askToConnect(refused)
		got.is(http.StatusForbidden)
	}
	r.proxy().say("TRACE http://a.example.com/ HTTP/1.1\r\n\r\n").answer("TRACE").is(http.StatusForbidden, "credentials")
	same(t, "lookups", snapshot(r, &r.lookups))
}

func TestNoProxyAndLoopbackGoDirectly(t *testing.T) {
	r := behindUpstream(t, "https_proxy=http://me:p%40ss@corp.example:3128", "NO_PROXY=other.example, .direct.example.com")
	r.server(publicAddress+":443", greet("direct"))
	r.server("127.0.0.1:5432", greet("local"))
	r.viaProxy("a.direct.example.com:443").hears("direct")
	r.dialInside("127.0.0.1:5432").hears("local")
	r.viaProxy("a.example.com:443").hears("tunnel")
	r.turnsAway("a.example.com:8443")
	r.reports("add a.example.com to NO_PROXY")
}

func TestUpstreamFailuresNameTheVariableAndNoPassword(t *testing.T) {
	for value, cause := range map[string]string{
		"http://me:secret@corp.example:3128":    "407",
		"http://me:secret@corp.example:1":       "connection refused",
		"http://me:secret%zz@corp.example:3128": "%-escapes",
		"http://me:1/secret@corp.example:3128":  "%-escapes",
		"http://me:1#secret@corp.example:3128":  "%-escapes",
		"socks4://me:secret@corp.example:3128":  "socks5",
	} {
		r := behindUpstream(t, "HTTPS_PROXY="+value)
		r.server(":443", greet("direct"))
		_, got := r.askToConnect("a.example.com:443")
		got.is(http.StatusBadGateway, "HTTPS_PROXY", cause)
		r.reports("HTTPS_PROXY", cause)
		if strings.Contains(got.body, "secret") || strings.Contains(got.body, "Basic") {
			t.Errorf("the sandbox was told %q", got.body)
		}
	}
}

func TestASOCKSUpstream(t *testing.T) {
	r := behindUpstream(t, "ALL_PROXY=socks5h://corp.example")
	r.server("corp.example:1080", func(conn *net.TCPConn) {
		const greeting, request = "\x05\x01\x00", "\x05\x01\x00\x03\x0da.example.com\x01\xbb"
		for _, step := range [][2]string{{greeting, "\x05\x00"}, {request, "\x05\x00\x00\x01\x00\x00\x00\x00\x00\x00"}} {
			if got, _ := io.ReadAll(io.LimitReader(conn, int64(len(step[0])))); string(got) != step[0] {
				return
			}
			fmt.Fprint(conn, step[1])
		}
		echo(conn)
	})
	r.viaDNS("a.example.com:443").say("ping").hears("ping")
}

func TestAnHTTPSUpstreamIsVerifiedWithTheUsersExtraCAs(t *testing.T) {
	certificate, bundle := netlab.Certificate(t)
	extraCAs := filepath.Join(t.TempDir(), "bundle.pem")
	check(t, os.WriteFile(extraCAs, []byte(bundle), 0o600))
	start := func(proxyHost string, environ ...string) *rig {
		r := behindUpstream(t, append(environ, "HTTPS_PROXY=https://"+proxyHost)...)
		r.server(proxyHost+":443", func(conn *net.TCPConn) {
			secured := tls.Server(conn, certificate)
			if request, err := http.ReadRequest(bufio.NewReader(secured)); err == nil {
				fmt.Fprintf(secured, "HTTP/1.1 200 OK\r\n\r\ntunnel to %s;", request.RequestURI)
			}
		})
		return r
	}
	start(netlab.Allowed, "NODE_EXTRA_CA_CERTS="+extraCAs).viaProxy("a.example.com:443").hears("tunnel to a.example.com:443;")

	_, got := start(netlab.Allowed).askToConnect("a.example.com:443")
	got.is(http.StatusBadGateway, "HTTPS_PROXY", "unknown authority")
	_, got = start("uncertified.example", "NODE_EXTRA_CA_CERTS="+extraCAs).askToConnect("a.example.com:443")
	got.is(http.StatusBadGateway, "HTTPS_PROXY", "not uncertified.example")
}
