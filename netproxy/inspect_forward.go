package netproxy

import (
	"cmp"
	"context"
	"errors"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"time"

	"paddock/internal/ui"
)

// handle checks one request to an inspected host, and forwards it.
func (i *inspector) handle(w http.ResponseWriter, r *http.Request, scheme string, t target) {
	end, err := i.begin()
	if err != nil {
		panic(http.ErrAbortHandler)
	}
	defer end()
	i.handshakes.note(t, true)
	e := &Exchange{URL: urlOf(scheme, t, r.URL), Header: r.Header, inspector: i, request: r, target: t}
	fail := func(w http.ResponseWriter, _ *http.Request, err error) { i.fail(w, e, err) }
	admitted, err := i.check(e)
	if err != nil {
		fail(w, r, err)
		return
	}
	secrets := i.hidden.of(t.host)
	if len(secrets) > 0 {
		askForReadable(e.Header)
		w = withoutInterim{w}
	}
	// A server may answer while the request's body is still arriving.
	_ = http.NewResponseController(w).EnableFullDuplex()
	w.Header()["Content-Type"] = nil // or net/http would guess one where the server gave none
	proxy := httputil.ReverseProxy{
		Transport: i.transport(transportKind{http2: r.ProtoMajor == 2, admitted: admitted}),
		ErrorLog:  i.discard, ErrorHandler: fail, BufferPool: &i.buffers, FlushInterval: -1,
		Rewrite: func(p *httputil.ProxyRequest) {
			p.Out.URL, p.Out.Host, p.Out.Trailer = e.URL, "", nil
		},
		ModifyResponse: func(response *http.Response) error {
			for _, see := range e.onResponse {
				if err := see(response); err != nil {
					return err
				}
			}
			response.Header.Del("Alt-Svc") // it would send the client to a port or a protocol that paddock does not serve
			if len(secrets) == 0 {
				return nil
			}
			return secrets.scrub(response)
		},
	}
	proxy.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), targetKey{}, t)))
}

// check decides on a request, and reports whether it is for an admitted URL.
func (i *inspector) check(e *Exchange) (admitted bool, err error) {
	r := e.request
	if err := checkSameHost(e.target, "Host header", r.Host); err != nil {
		return false, err
	}
	if method := strings.ToUpper(r.Method); method == http.MethodConnect || method == http.MethodTrace || r.Header.Get("Max-Forwards") != "" {
		return false, e.Refuse("CONNECT would hide requests from paddock, and TRACE or Max-Forwards would echo credentials", "")
	}
	if !strings.HasPrefix(e.URL.Path, "/") {
		return false, e.Refuse("the request has no path", "")
	}
	// After an upgrade to another version of HTTP, the client could send requests that nobody checks.
	if !isWebSocket(r.Header) {
		r.Header.Del("Upgrade")
	}
	if (r.Method == http.MethodGet || r.Method == http.MethodHead) && !e.HasBody() && i.admitted.take(e.URL) {
		e.OnResponse(e.admitRedirect)
		return true, nil
	}
	if err := i.server.policy.decide(attempt{target: e.target}).err(); err != nil {
		return false, err
	}
	for _, inspection := range i.server.config.Inspect {
		if inspection.Rule.covers(e.target) {
			e.plainHTTP = inspection.PlainHTTP
			if err := inspection.Hook(e); err != nil {
				return false, err
			}
		}
	}
	return false, nil
}

func isWebSocket(header http.Header) bool {
	return strings.EqualFold(strings.Join(header.Values("Upgrade"), ","), "websocket")
}

// urlOf returns the URL at t that has the path and the query of u.
func urlOf(scheme string, t target, u *url.URL) *url.URL {
	if t.port == defaultPortOf(scheme) {
		t.port = 0
	}
	return &url.URL{Scheme: scheme, Host: t.String(), Path: cmp.Or(u.Path, "/"), RawPath: u.RawPath, RawQuery: u.RawQuery, ForceQuery: u.ForceQuery}
}

func defaultPortOf(scheme string) uint16 {
	if scheme == "http" {
		return httpPort
	}
	return httpsPort
}

// canonicalURL returns the target of an http:// or https:// URL, and the URL as an Exchange would have it.
func canonicalURL(u *url.URL) (target, *url.URL, error) {
	if u.Scheme != "http" && u.Scheme != "https" {
		return target{}, nil, errors.New("it is not an http:// or https:// URL")
	}
	t, err := parseTarget(u.Host, defaultPortOf(u.Scheme))
	return t, urlOf(u.Scheme, t, u), err
}

// fail answers a request in the server's place. Many clients show only the status, so the user is told as well.
func (i *inspector) fail(w http.ResponseWriter, e *Exchange, err error) {
	report, status := i.server.report, http.StatusForbidden
	if isRefusal(err) {
		report.failure(err)
		http.Error(w, "paddock: "+report.withCommand(err).Error(), status)
		return
	}
	if _, unreachable := errors.AsType[unreachableError](err); !unreachable {
		err = unreachableError{e.target, err}
	}
	// net/http's errors quote what the server sent.
	text := ui.Escape(i.hidden.of(e.target.host).maskText(i.explainBadCertificate(e.target, err).Error()))
	if e.request.Context().Err() == nil {
		report.notice("%s", text)
	}
	http.Error(w, "paddock: "+text, http.StatusBadGateway)
}

// transportKind tells apart the pools of connections to servers. A server is offered HTTP/2 only if the client chose it,
// and a connection that was opened for an admitted URL carries no other request.
type transportKind struct{ http2, admitted bool }

// targetKey finds a request's target in its context.
type targetKey struct{}

func (i *inspector) transport(kind transportKind) *http.Transport {
	i.mu.Lock()
	defer i.mu.Unlock()
	if i.transports[kind] == nil {
		const idleConnections = 128
		i.transports[kind] = &http.Transport{
			Proxy:             i.plainProxy,
			DialContext:       func(ctx context.Context, _, _ string) (net.Conn, error) { return i.dial(ctx, kind, false) },
			DialTLSContext:    func(ctx context.Context, _, _ string) (net.Conn, error) { return i.dial(ctx, kind, true) },
			ForceAttemptHTTP2: kind.http2, DisableCompression: true, MaxResponseHeaderBytes: 4 * maxHeadBytes,
			MaxIdleConns: idleConnections, MaxIdleConnsPerHost: idleConnections, IdleConnTimeout: time.Minute,
			ExpectContinueTimeout: time.Second,
		}
	}
	return i.transports[kind]
}

// plainProxy tells net/http when a plain request goes to the user's HTTP proxy, which wants a whole URL and perhaps a
// password. dial makes the connection either way, with TLS if the proxy has it.
func (i *inspector) plainProxy(r *http.Request) (*url.URL, error) {
	if r.URL.Scheme != "http" {
		return nil, nil
	}
	u, err := i.server.config.upstreamFor(r.Context().Value(targetKey{}).(target), true)
	if u == nil || !strings.HasPrefix(u.url.Scheme, "http") {
		return nil, err
	}
	return &url.URL{Scheme: "http", Host: u.address(), User: u.url.User}, nil
}

// dial connects to a request's target as a tunnel would, so the same rules and address classes apply.
func (i *inspector) dial(ctx context.Context, kind transportKind, secure bool) (net.Conn, error) {
	end, err := i.begin()
	if err != nil {
		return nil, err
	}
	defer end()
	connect := i.server.connect
	if kind.admitted {
		connect = i.connectAdmitted
	}
	conn, err := connect(ctx.Value(targetKey{}).(target), !secure)
	switch {
	case err == nil && secure && kind.http2:
		conn, err = i.server.startTLS(conn, "h2", "http/1.1")
	case err == nil && secure:
		conn, err = i.server.startTLS(conn, "http/1.1")
	}
	return conn.Conn, err
}

// withoutInterim drops 1xx responses, whose headers ReverseProxy passes on without showing them to ModifyResponse.
type withoutInterim struct{ http.ResponseWriter }

func (w withoutInterim) Unwrap() http.ResponseWriter { return w.ResponseWriter }

func (w withoutInterim) WriteHeader(status int) {
	if status >= http.StatusOK {
		w.ResponseWriter.WriteHeader(status)
	}
}

// bufferPool lends ReverseProxy the buffers through which it copies bodies.
type bufferPool struct{ pool sync.Pool }

type copyBuffer [64 << 10]byte

func (b *bufferPool) Get() []byte {
	if buffer, ok := b.pool.Get().(*copyBuffer); ok {
		return buffer[:]
	}
	return new(copyBuffer)[:]
}

func (b *bufferPool) Put(buffer []byte) { b.pool.Put((*copyBuffer)(buffer)) }
