package netproxy

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"paddock/internal/test/netlab"
)

// hang only catches a test that would never end.
const hang = time.Minute

// rig is a Server whose resolver and dialer are the test's: each dial, to whatever address, ends at a local server.
type rig struct {
	testing.TB
	*Server
	sandbox *inside

	mu       sync.Mutex
	answers  map[string][]string // by name; a name that is absent has a public address
	servers  map[string]string   // by the port or the whole address that is dialled
	lookups  []string
	dials    []string
	refusals []Refusal
	notices  []string
}

const publicAddress = "93.184.216.34"

func allowing(t testing.TB, texts ...string) Config {
	return Config{Filtered: true, Allow: rules(t, User, texts...)}
}

func rules(t testing.TB, source Source, texts ...string) (parsed []Rule) {
	t.Helper()
	for _, text := range texts {
		rule, err := ParseRule(text, source)
		check(t, err)
		parsed = append(parsed, rule)
	}
	return parsed
}

func newRig(t testing.TB, config Config, adjust ...func(*Server)) *rig {
	t.Helper()
	namespace := newNamespace(t)
	r := &rig{TB: t, sandbox: &inside{namespace: namespace}, answers: map[string][]string{}, servers: map[string]string{}}
	config.OnRefusal = func(refusal Refusal) { r.locked(func() { r.refusals = append(r.refusals, refusal) }) }
	config.OnNotice = func(notice string) { r.locked(func() { r.notices = append(r.notices, notice) }) }
	r.Server = newServer(config, namespace)
	r.lookup, r.resolver, r.dial = r.fakeLookup, r, r.fakeDial
	for _, change := range adjust {
		change(r.Server)
	}
	t.Cleanup(func() {
		r.flushTimeout, r.stallTimeout = 0, 0
		r.Close()
	})
	check(t, r.open())
	return r
}

func (r *rig) locked(job func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	job()
}

func (r *rig) fakeLookup(_ context.Context, _, name string) (addrs []netip.Addr, _ error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.lookups = append(r.lookups, name)
	texts, known := r.answers[name]
	if !known {
		texts = []string{publicAddress}
	}
	for _, text := range texts {
		addrs = append(addrs, netip.MustParseAddr(text))
	}
	return addrs, nil
}

func (r *rig) LookupSRV(ctx context.Context, _, _, name string) (string, []*net.SRV, error) {
	_, err := r.fakeLookup(ctx, "", name)
	return name, []*net.SRV{{Target: "shard.example.", Port: 27017}}, err
}

func (r *rig) LookupMX(ctx context.Context, name string) ([]*net.MX, error) {
	_, err := r.fakeLookup(ctx, "", name)
	return []*net.MX{{Host: "mail.example."}}, err
}

func (r *rig) LookupTXT(ctx context.Context, name string) ([]string, error) {
	_, err := r.fakeLookup(ctx, "", name)
	return []string{strings.Repeat("x", 300)}, err
}

func (r *rig) fakeDial(ctx context.Context, network, address string) (net.Conn, error) {
	var local string
	r.locked(func() {
		r.dials = append(r.dials, address)
		if local = r.servers[address]; local == "" {
			local = r.servers[address[strings.LastIndexByte(address, ':'):]]
		}
	})
	switch local {
	case "":
		return nil, unix.ECONNREFUSED
	case "silence":
		<-ctx.Done()
		return nil, ctx.Err()
	}
	return new(net.Dialer).DialContext(ctx, network, local)
}

func (r *rig) resolves(name string, addrs ...string) { r.locked(func() { r.answers[name] = addrs }) }

// server makes dials of ":PORT" or "ADDRESS:PORT" end at serve.
func (r *rig) server(dialled string, serve func(*net.TCPConn)) {
	r.at(dialled, serveOn(r, netlab.Listen(r, "127.0.0.1:0"), serve))
}

func (r *rig) at(dialled, local string) { r.locked(func() { r.servers[dialled] = local }) }

// web makes dials end at an HTTP server that describes each request, and returns what it has described so far.
func (r *rig) web(dialled string) func() []string {
	var seen []string
	r.handler(dialled, func(w http.ResponseWriter, request *http.Request) {
		body, _ := io.ReadAll(request.Body)
		description := strings.TrimSpace(fmt.Sprintf("%s %s %s %s", request.Method, request.Host, request.RequestURI, body))
		r.locked(func() { seen = append(seen, description) })
		fmt.Fprint(w, description)
	})
	return func() []string { return snapshot(r, &seen) }
}

func (r *rig) handler(dialled string, handle http.HandlerFunc) {
	listener, server := netlab.Listen(r, "127.0.0.1:0"), &http.Server{Handler: handle}
	go func() { _ = server.Serve(listener) }()
	r.Cleanup(func() { server.Close() })
	r.at(dialled, listener.Addr().String())
}

func snapshot[T any](r *rig, list *[]T) (copied []T) {
	r.locked(func() { copied = slices.Clone(*list) })
	return copied
}

func serveOn(t testing.TB, listener net.Listener, serve func(*net.TCPConn)) string {
	t.Cleanup(func() { listener.Close() })
	netlab.Serve(listener, func(conn net.Conn) { serve(conn.(*net.TCPConn)) })
	return listener.Addr().String()
}

// echo hides the connection's type, or the standard library would splice and keep pipes open.
func echo(conn *net.TCPConn) {
	_, _ = io.CopyBuffer(struct{ io.Writer }{conn}, struct{ io.Reader }{conn}, make([]byte, 4096))
}
