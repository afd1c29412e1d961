package netproxy

import (
	"context"
	"crypto/sha256"
	"crypto/tls"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"slices"
	"sync"
)

// inspector serves the clients of inspected hosts. It is nil in a run that has none.
type inspector struct {
	server     *Server
	admitted   admissions
	hidden     hiddenSecrets
	handshakes handshakeLog
	buffers    bufferPool
	discard    *log.Logger // for net/http, whose messages would land in the command's output

	mu         sync.Mutex
	transports map[transportKind]*http.Transport
	working    sync.RWMutex // read-held by each request and dial, which net/http runs in goroutines of its own
}

func newInspector(s *Server) *inspector {
	if len(s.config.Inspect) == 0 {
		return nil
	}
	return &inspector{
		server: s, discard: log.New(io.Discard, "", 0), transports: map[transportKind]*http.Transport{},
		admitted:   admissions{origins: map[target]target{}, urls: map[[sha256.Size]byte]int{}},
		handshakes: handshakeLog{settled: map[target]bool{}},
		hidden:     hiddenSecrets{byHost: map[host]secretForms{}},
	}
}

// close waits for the requests, which the end of the Server's context has cancelled.
func (i *inspector) close() {
	if i == nil {
		return
	}
	i.working.Lock()
	defer i.working.Unlock()
	for _, transport := range i.transports {
		transport.CloseIdleConnections()
	}
}

// begin holds up close until end is called. It fails if the Server has stopped.
func (i *inspector) begin() (end func(), err error) {
	if !i.working.TryRLock() {
		return nil, net.ErrClosed
	}
	if err := i.server.ctx.Err(); err != nil {
		i.working.RUnlock()
		return nil, err
	}
	return i.working.RUnlock, nil
}

func (r Rule) covers(t target) bool {
	return r.matches(t.host) && slices.Contains(r.allowedPorts(), t.port)
}

func (p policy) inspects(t target) bool {
	return slices.ContainsFunc(p.inspected, func(n Inspection) bool { return n.Rule.covers(t) })
}

// inspects reports whether a connection to t must come to the inspector, and not go into a tunnel.
func (i *inspector) inspects(t target) bool {
	if i == nil {
		return false
	}
	_, admitted := i.admitted.originOf(t)
	return i.server.policy.inspects(t) || admitted && !i.server.policy.decide(attempt{target: t}).allowed
}

// handToInspector gives the rest of a proxy client's connection to the inspector, if r is for an inspected host.
func (h *httpSession) handToInspector(r request) (served bool) {
	i := h.server.inspector
	if i == nil || h.fixedTarget != nil {
		return false
	}
	if r.Method != http.MethodConnect {
		t, err := h.destination(r)
		if served = err == nil && i.inspects(t); served {
			h.detach()
			i.serveProxied(h.client, r, t)
		}
		return served
	}
	t := target{h.server.names.hostForAddr(r.target.host), r.target.port}
	if served = i.inspects(t); served {
		h.detach()
		_, _ = io.WriteString(h.client, tunnelEstablished)
		i.serve(h.client, t)
	}
	return served
}

// serve serves a client that believes it is connected to t. It may speak TLS or plain HTTP, and paddock speaks the same
// to the server.
func (i *inspector) serve(c *client, t target) {
	const handshakeRecord = 22
	s := i.server
	// Each request is answered before its client goes on, so there is nothing to deliver after the command has ended.
	c.setUnflushed(false)
	if len(c.peeked) == 0 && c.readMore() != nil {
		return
	}
	conn := newServedConn(c)
	if c.peeked[0] != handshakeRecord {
		i.serveHTTP(conn, conn.closed, func(w http.ResponseWriter, r *http.Request) { i.handle(w, r, "http", t) })
		return
	}
	go s.trustedCAs() // loading them takes longer than this handshake and the dial
	secured := tls.Server(conn, &tls.Config{
		NextProtos: []string{"h2", "http/1.1"}, SessionTicketsDisabled: true, DynamicRecordSizingDisabled: true,
		GetCertificate: func(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
			if err := checkSameHost(t, "TLS name", hello.ServerName); err != nil {
				return nil, err
			}
			i.handshakes.note(t, false)
			return s.config.CA.certificateFor(t.host)
		},
	})
	if err := c.withReadTimeout(s.handshakeTimeout, secured.Handshake); err != nil {
		i.handshakeFailed(t, err)
		return
	}
	i.serveHTTP(secured, conn.closed, func(w http.ResponseWriter, r *http.Request) { i.handle(w, r, "https", t) })
}

// serveProxied serves one request that gave the proxy a whole URL. The connection ends with it, because the client's
// next request may be for a host that is not inspected.
func (i *inspector) serveProxied(c *client, r request, t target) {
	c.setUnflushed(false)
	c.peeked = slices.Concat(r.raw, c.peeked)
	conn := newServedConn(c)
	i.serveHTTP(conn, conn.closed, func(w http.ResponseWriter, parsed *http.Request) {
		if !isWebSocket(parsed.Header) {
			w.Header().Set("Connection", "close")
		}
		i.handle(w, parsed, r.URL.Scheme, t)
	})
}

// checkSameHost refuses a client that names another site than it connected to, since one server may serve both.
func checkSameHost(t target, field, named string) error {
	if named == "" {
		return nil
	}
	if site, err := parseTarget(named, t.port); err != nil || site.host != t.host {
		return refuse(t, "the "+field+" is not the host that was connected to", "")
	}
	return nil
}

// serveHTTP has net/http serve one connection, and returns when that is closed.
func (i *inspector) serveHTTP(conn net.Conn, closed <-chan struct{}, handle http.HandlerFunc) {
	server := &http.Server{
		Handler: handle, ErrorLog: i.discard, MaxHeaderBytes: maxHeadBytes, DisableGeneralOptionsHandler: true,
		ReadHeaderTimeout: i.server.handshakeTimeout,
		BaseContext:       func(net.Listener) context.Context { return i.server.ctx },
	}
	_ = server.Serve(&onceListener{conn: conn, addr: conn.LocalAddr()})
	<-closed
}

// onceListener gives out a connection that is already open, and then fails.
type onceListener struct {
	conn net.Conn
	addr net.Addr
}

func (l *onceListener) Accept() (conn net.Conn, err error) {
	if conn, l.conn = l.conn, nil; conn == nil {
		return nil, errors.ErrUnsupported
	}
	return conn, nil
}

func (l *onceListener) Close() error   { return nil }
func (l *onceListener) Addr() net.Addr { return l.addr }

// servedConn is a client's connection as net/http gets it: with the peeked bytes first, and telling when it is closed.
type servedConn struct {
	net.Conn
	client *client
	closed chan struct{}
	once   sync.Once
}

func newServedConn(c *client) *servedConn {
	return &servedConn{Conn: c.TCPConn, client: c, closed: make(chan struct{})}
}

func (c *servedConn) Read(p []byte) (int, error) { return consumingReader{c.client}.Read(p) }
func (c *servedConn) CloseWrite() error          { return c.client.CloseWrite() }

func (c *servedConn) Close() error {
	defer c.once.Do(func() { close(c.closed) })
	return c.Conn.Close()
}
