package netproxy

import (
	"bufio"
	"bytes"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"paddock/internal/test/netlab"
)

func TestARefusalNamesTheHostAndTheFlag(t *testing.T) {
	r := newRig(t, allowing(t, "good.example"))
	for range 2 {
		_, got := r.askToConnect("Other.Example:443")
		got.is(http.StatusForbidden, "other.example:443", "--domain other.example")
	}
	r.proxy().get("http://good.example:8080/", "good.example").is(http.StatusForbidden, "--domain good.example:8080")
	same(t, "refusals", snapshot(r, &r.refusals),
		Refusal{"other.example", 443, "not an allowed host", "--domain other.example", "--domain other.example"},
		Refusal{"good.example", 8080, "the host is allowed, but not this port", "--domain good.example:8080", "--domain good.example:8080"})
	same(t, "lookups", snapshot(r, &r.lookups))
}

func TestEachPlainRequestIsChecked(t *testing.T) {
	r := newRig(t, allowing(t, "a.example", "b.example"))
	seen := r.web(":80")
	p := r.proxy()
	p.get("http://a.example/1", "a.example").is(http.StatusOK)
	p.get("http://a.example/%7e|{x}//?q=%2F", "other.example").is(http.StatusOK)
	p.get("http://b.example?3", "b.example").is(http.StatusOK)
	p.get("http://other.example/4", "b.example").is(http.StatusForbidden)
	same(t, "requests", seen(), "GET a.example /1", "GET a.example /%7e|{x}//?q=%2F", "GET b.example /?3")
	same(t, "lookups", snapshot(r, &r.lookups), "a.example", "b.example")
}

func TestPipelinedRequestsAreCheckedAndAnsweredInOrder(t *testing.T) {
	r := newRig(t, allowing(t, "a.example"))
	seen := r.web(":80")
	p := r.proxy().say("POST http://a.example/1 HTTP/1.1\r\nContent-Length: 4\r\n\r\nbody\r\n" +
		"POST http://a.example/2 HTTP/1.1\r\nTransfer-Encoding: chunked\r\nContent-Length: 1\r\n\r\n2;x=y\r\nbo\r\n2\r\ndy\r\n0\r\nSum: 1\r\n\r\n" +
		"GET http://other.example/3 HTTP/1.1\r\n\r\n")
	p.answer("POST").is(http.StatusOK, "/1")
	p.answer("POST").is(http.StatusOK, "/2")
	p.answer("GET").is(http.StatusForbidden)
	same(t, "requests", seen(), "POST a.example /1 body", "POST a.example /2 body")
}

func TestASlowAnswerIsNotCutShortByAPipelinedRequest(t *testing.T) {
	r := newRig(t, allowing(t, "a.example"))
	r.handler(":80", func(w http.ResponseWriter, _ *http.Request) {
		time.Sleep(1200 * time.Millisecond)
		fmt.Fprint(w, "slow")
	})
	p := r.proxy().say("GET http://a.example/ HTTP/1.1\r\n\r\nGET http://other.example/ HTTP/1.1\r\n\r\n")
	p.answer("GET").is(http.StatusOK, "slow")
	p.answer("GET").is(http.StatusForbidden)
}

func TestAnotherSitesHostHeaderIsRefusedInATunnel(t *testing.T) {
	eachConnector(t, func(t *testing.T, connect connector) {
		for _, port := range []string{":80", ":8080"} {
			r := newRig(t, allowing(t, "a.example"+port))
			seen := r.web(port)
			p := connect(r, "a.example"+port)
			p.get("/1", "A.example"+port).is(http.StatusOK)
			p.get("/2", "other.example").is(http.StatusForbidden, "Host header other.example")
			connect(r, "a.example"+port).get("http://other.example/3", "a.example").is(http.StatusForbidden)
			connect(r, "a.example"+port).say("\r\nG").say("ET /4 HTTP/1.0\nHost: other.example\n\n").answer("GET").is(http.StatusForbidden)
			connect(r, "a.example"+port).say("CONNECT other.example:443 HTTP/1.1\r\n\r\n").answer("GET").is(http.StatusBadRequest)
			same(t, "requests", seen(), "GET a.example"+port+" /1")
		}
	})
}

func TestLargeBodiesAndExpectContinue(t *testing.T) {
	r := newRig(t, allowing(t, "a.example"))
	r.web(":80")
	body := strings.Repeat("0123456789abcdef", 1<<18)
	p := r.proxy().say(fmt.Sprintf("PUT http://a.example/ HTTP/1.1\r\nExpect: 100-continue\r\nContent-Length: %d\r\n\r\n", len(body)))
	p.answer("PUT").is(http.StatusContinue)
	p.say(body).answer("PUT").is(http.StatusOK, body)
	p.say(fmt.Sprintf("PUT http://a.example/ HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n%x\r\n%s\r\n0\r\n\r\n", len(body), body))
	p.answer("PUT").is(http.StatusOK, body)
}

func TestAnUpgradeOpensATunnelOnlyIfTheServerAgrees(t *testing.T) {
	r := newRig(t, allowing(t, "a.example"))
	r.handler(":80", func(w http.ResponseWriter, request *http.Request) {
		if request.URL.Path != "/socket" || request.Header.Get("Upgrade") == "" {
			return
		}
		conn, _, _ := http.NewResponseController(w).Hijack()
		defer conn.Close()
		fmt.Fprint(conn, "HTTP/1.1 101 Switching Protocols\r\n\r\n")
		echo(conn.(*net.TCPConn))
	})
	upgrade := func(p *peer, path, to string) answer {
		return p.say("GET " + path + " HTTP/1.1\r\nHost: a.example\r\nConnection: Upgrade\r\nUpgrade: " + to + "\r\n\r\n").answer("GET")
	}
	p := r.viaDNS("a.example:80")
	upgrade(p, "/socket", "h2c").is(http.StatusOK)
	upgrade(p, "/socket", "websocket").is(http.StatusSwitchingProtocols)
	p.say("\x81frame").hears("\x81frame")

	p = r.viaDNS("a.example:80")
	upgrade(p, "/page", "websocket").is(http.StatusOK)
	p.get("/", "other.example").is(http.StatusForbidden)
}

var badRequests = []string{
	"\x16\x03\x01 hello\r\n\r\n",
	"GET / HTTP/1.1\r\nHost: a.example\r\n\r\n",
	"GET ftp://a.example/ HTTP/1.1\r\n\r\n",
	"GET http:a.example HTTP/1.1\r\nHost: a.example\r\n\r\n",
	"GET http://a.example/ HTTP/2.0\r\n\r\n",
	"GET http://a.example/ HTTP/1.1\r\nHost: a.example\r\nHost: other.example\r\n\r\n",
	"GET http://a.example/ HTTP/1.1\r\nHost : other.example\r\n\r\n",
	"GET http://a.example/ HTTP/1.1\r\nX: y\rHost: other.example\r\n\r\n",
	"POST http://a.example/ HTTP/1.1\r\nContent-Length: 1\r\nContent-Length: 2\r\n\r\n",
	"POST http://a.example/ HTTP/1.1\r\nTransfer-Encoding: gzip, chunked\r\n\r\n",
	"CONNECT a.example HTTP/1.1\r\n\r\n",
	"CONNECT a.example:99999 HTTP/1.1\r\n\r\n",
	"CONNECT other.example\x00.a.example:443 HTTP/1.1\r\n\r\n",
	"CONNECT 0x7f.1:443 HTTP/1.1\r\n\r\n",
}

func TestMalformedRequestsGoNowhere(t *testing.T) {
	r := newRig(t, allowing(t, "*"))
	for _, text := range badRequests {
		if got := r.proxy().say(text).answer("GET"); got.status != http.StatusBadRequest {
			t.Errorf("%q got %d %q", text, got.status, got.body)
		}
	}
	same(t, "dials", snapshot(r, &r.dials))
}

func TestHeadsAreLimitedInSize(t *testing.T) {
	r := newRig(t, allowing(t, "a.example"))
	r.web(":80")
	padded := func(size int) string {
		const frame = "GET http://a.example/ HTTP/1.1\r\nPad: %s\r\n\r\n"
		return fmt.Sprintf(frame, strings.Repeat("x", size-len(frame)+len("%s")))
	}
	r.proxy().say(padded(maxHeadBytes)).answer("GET").is(http.StatusOK)
	r.proxy().say(padded(maxHeadBytes + 1)).answer("GET").is(http.StatusRequestHeaderFieldsTooLarge)
}

func TestIdleHandshakesEndAndIdleTunnelsDoNot(t *testing.T) {
	r := newRig(t, allowing(t, "a.example"), func(s *Server) { s.handshakeTimeout = 500 * time.Millisecond })
	r.server(":443", echo)
	unused, used := r.viaDNS("a.example:443"), r.viaDNS("a.example:443").say("ping").hears("ping")
	silent, halfHello, halfLine := r.proxy(), r.viaDNS("a.example:443").say("\x16\x03"), r.viaDNS("a.example:443").say("GET /")
	r.viaDNS("a.example:80").say("GET / HTTP/1.1\r\n").answer("GET").is(http.StatusRequestTimeout)
	same(t, "last words", []string{silent.rest(), halfLine.rest(), halfHello.rest()}, "", "", accessDeniedAlert)
	unused.say("ping").hears("ping")
	used.say("ping").hears("ping")
}

func TestAHostThatIsDownIsNotARefusal(t *testing.T) {
	r := newRig(t, allowing(t, "a.example"))
	_, got := r.askToConnect("a.example:443")
	got.is(http.StatusBadGateway, "cannot reach a.example:443: connection refused")
	same(t, "notices", snapshot(r, &r.notices))
	r.turnsAway("a.example:443")
	r.reports("cannot reach a.example:443: connection refused")
	same(t, "refusals", snapshot(r, &r.refusals))
}

// FuzzRequest checks that a server reads in a forwarded head the host and the length that the proxy checked.
func FuzzRequest(f *testing.F) {
	for _, text := range badRequests {
		f.Add([]byte(text))
	}
	f.Add([]byte("POST http://u:p@A.example:81/p?q HTTP/1.1\r\nHost: b\r\nContent-Length: 3\r\nProxy-Authorization: x\r\n\r\n"))
	f.Add([]byte("PUT /p HTTP/1.1\nHost: [::1]\nTransfer-Encoding: chunked\nX: a\n b\n\n"))
	f.Fuzz(func(t *testing.T, head []byte) {
		r, err := parseRequest(head)
		if err != nil || r.Method == http.MethodConnect || r.Host == "" {
			return
		}
		forwarded := r.head(serverConn{target: r.target})
		reader := bufio.NewReader(bytes.NewReader(forwarded))
		read, err := http.ReadRequest(reader)
		if err != nil {
			t.Fatalf("%q became %q: %v", head, forwarded, err)
		}
		rest, _ := io.ReadAll(reader)
		if read.Host != r.target.String() || read.ContentLength != r.ContentLength || len(rest) > 0 || read.Header.Get("Proxy-Authorization") != "" {
			t.Fatalf("%q became %q", head, forwarded)
		}
	})
}

func TestAWholeHTTPSURLIsFetchedOverVerifiedTLS(t *testing.T) {
	certificate, bundle := netlab.Certificate(t)
	listener := tls.NewListener(netlab.Listen(t, "127.0.0.1:0"), certificate)
	netlab.ServeHTTP(listener, func(w http.ResponseWriter, request *http.Request) {
		body, _ := io.ReadAll(request.Body)
		fmt.Fprint(w, request.TLS.ServerName, request.RequestURI, string(body))
	})
	start := func(environ ...string) *rig {
		config := allowing(t, netlab.Allowed, "uncertified.example")
		config.Environ = environ
		r := newRig(t, config)
		r.at(":443", listener.Addr().String())
		return r
	}
	const url = "https://" + netlab.Allowed
	start().proxy().get(url, netlab.Allowed).is(http.StatusBadGateway, "unknown authority")

	path := filepath.Join(t.TempDir(), "bundle.pem")
	check(t, os.WriteFile(path, []byte(bundle), 0o600))
	r := start("NODE_EXTRA_CA_CERTS=" + path)
	p := r.proxy()
	p.get(url+"/1", netlab.Other).is(http.StatusOK, netlab.Allowed+"/1")
	p.say("POST "+url+"/2 HTTP/1.1\r\nContent-Length: 4\r\n\r\nbody").answer("POST").is(http.StatusOK, "/2body")
	same(t, "dials", snapshot(r, &r.dials), publicAddress+":443")
	p.get("https://"+netlab.Other, netlab.Allowed).is(http.StatusForbidden, "--domain "+netlab.Other)
	r.proxy().get("https://uncertified.example", "").is(http.StatusBadGateway, "not uncertified.example")

	// A plain connection to the same port must not carry what was meant to be encrypted.
	r.web(":443")
	p = r.proxy()
	p.get("http://"+netlab.Allowed+":443/", "").is(http.StatusOK)
	p.get(url, "").is(http.StatusBadGateway, "TLS")
}
