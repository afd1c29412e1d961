package netproxy

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// peer is a test's end of a connection.
type peer struct {
	*net.TCPConn
	t      testing.TB
	reader *bufio.Reader
}

func newPeer(t testing.TB, conn net.Conn, err error) *peer {
	t.Helper()
	check(t, err)
	t.Cleanup(func() { conn.Close() })
	check(t, conn.SetDeadline(time.Now().Add(hang)))
	return &peer{conn.(*net.TCPConn), t, bufio.NewReader(conn)}
}

func (r *rig) dialInside(address string) *peer {
	r.Helper()
	conn, err := r.sandbox.dial(r.Context(), netip.MustParseAddrPort(address))
	return newPeer(r, conn, err)
}

func (r *rig) proxy() *peer { return r.dialInside(fmt.Sprintf("127.0.0.1:%d", proxyPort)) }

func (r *rig) askToConnect(target string) (*peer, answer) {
	r.Helper()
	p := r.proxy()
	return p, p.say("CONNECT " + target + " HTTP/1.1\r\nHost: " + target + "\r\n\r\n").answer(http.MethodConnect)
}

func (r *rig) viaProxy(target string) *peer {
	r.Helper()
	p, got := r.askToConnect(target)
	got.is(http.StatusOK)
	return p
}

func (r *rig) viaDNS(target string) *peer {
	r.Helper()
	name, port, _ := net.SplitHostPort(target)
	addrs, err := r.query(name)
	check(r, err)
	return r.dialInside(net.JoinHostPort(addrs[0].String(), port))
}

// query asks the stub, through Go's own resolver.
func (r *rig) query(name string) ([]netip.Addr, error) {
	resolver := net.Resolver{PreferGo: true, Dial: func(context.Context, string, string) (net.Conn, error) {
		domain, address := sockaddr(netip.AddrPortFrom(loopback4(), dnsPort))
		file, err := r.sandbox.socket(domain, unix.SOCK_DGRAM, func(fd int) error { return unix.Connect(fd, address) })
		if err != nil {
			return nil, err
		}
		defer file.Close()
		return net.FileConn(file)
	}}
	return resolver.LookupNetIP(r.Context(), "ip", strings.TrimSuffix(name, ".")+".")
}

// connector opens a connection from inside the sandbox, through the proxy or through the DNS stub.
type connector func(r *rig, target string) *peer

func eachConnector(t *testing.T, test func(t *testing.T, connect connector)) {
	t.Run("proxy", func(t *testing.T) { test(t, (*rig).viaProxy) })
	t.Run("dns", func(t *testing.T) { test(t, (*rig).viaDNS) })
}

func (p *peer) Read(b []byte) (int, error) { return p.reader.Read(b) }

func (p *peer) say(text string) *peer {
	p.t.Helper()
	_, err := p.Write([]byte(text))
	check(p.t, err)
	return p
}

func (p *peer) hears(want string) *peer {
	p.t.Helper()
	got := make([]byte, len(want))
	if _, err := io.ReadFull(p.reader, got); err != nil || string(got) != want {
		p.t.Fatalf("heard %.200q (%v), want %.200q", got, err, want)
	}
	return p
}

// rest returns all that is still said, up to a close or a reset.
func (p *peer) rest() string {
	p.t.Helper()
	got, err := io.ReadAll(p.reader)
	if os.IsTimeout(err) {
		p.t.Fatalf("the connection stayed open after %q", got)
	}
	return string(got)
}

type answer struct {
	t      testing.TB
	status int
	body   string
}

func (p *peer) answer(method string) answer {
	p.t.Helper()
	response, err := http.ReadResponse(p.reader, &http.Request{Method: method}) //nolint:bodyclose // may be a tunnel
	check(p.t, err)
	var body []byte
	if method != http.MethodConnect || response.StatusCode != http.StatusOK {
		body, err = io.ReadAll(response.Body)
		check(p.t, err)
	}
	return answer{p.t, response.StatusCode, string(body)}
}

func (p *peer) get(url, host string) answer {
	p.t.Helper()
	return p.say("GET " + url + " HTTP/1.1\r\nHost: " + host + "\r\n\r\n").answer(http.MethodGet)
}

func (a answer) is(status int, texts ...string) {
	a.t.Helper()
	if a.status != status || !containsAll(a.body, texts) {
		a.t.Fatalf("got %d %.300q, want %d with %q", a.status, a.body, status, texts)
	}
}

func containsAll(text string, parts []string) bool {
	return !slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(text, part) })
}

// reports waits for a refusal or a notice that has all the texts.
func (r *rig) reports(texts ...string) {
	r.Helper()
	eventually(r, fmt.Sprintf("a report with %q", texts), func() bool {
		reports := snapshot(r, &r.notices)
		for _, refusal := range snapshot(r, &r.refusals) {
			reports = append(reports, refusal.String())
		}
		return slices.ContainsFunc(reports, func(report string) bool { return containsAll(report, texts) })
	})
}

func eventually(t testing.TB, what string, met func() bool) {
	t.Helper()
	for start := time.Now(); !met(); time.Sleep(2 * time.Millisecond) {
		if time.Since(start) > hang {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func same[T comparable](t testing.TB, what string, got []T, want ...T) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("%s: got %+v, want %+v", what, got, want)
	}
}

// turnsAway expects a connection to an address from the DNS stub to be reset, which may happen before the dial has returned.
func (r *rig) turnsAway(target string) {
	r.Helper()
	name, port, _ := net.SplitHostPort(target)
	addrs, err := r.query(name)
	check(r, err)
	conn, err := r.sandbox.dial(r.Context(), netip.MustParseAddrPort(net.JoinHostPort(addrs[0].String(), port)))
	isReset(r, conn, err)
}

func isReset(t testing.TB, conn net.Conn, err error) {
	t.Helper()
	if err == nil {
		_, err = io.ReadAll(newPeer(t, conn, nil).reader)
	}
	if !errors.Is(err, unix.ECONNRESET) {
		t.Fatalf("got %v, want a reset", err)
	}
}
