package netproxy

import (
	"bufio"
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"

	"golang.org/x/net/http/httpproxy"
	"golang.org/x/net/proxy"
)

// upstream is the user's own proxy. Its URL may hold a password, so messages name only its variable.
type upstream struct {
	variable    string
	url         *url.URL
	defaultPort string
}

// upstreamFor returns the proxy that paddock's own environment names for a target, or nil.
func (c Config) upstreamFor(t target, plainHTTP bool) (*upstream, error) {
	names := []string{"https_proxy", "HTTPS_PROXY", "all_proxy", "ALL_PROXY"}
	if plainHTTP {
		names[0], names[1] = "http_proxy", "HTTP_PROXY"
	}
	variable, value := c.getenv(names...)
	if value == "" || t.host.isLoopback() || c.bypassesUpstream(t) {
		return nil, nil
	}
	return parseUpstream(variable, value)
}

// isUpstreamPort reports whether the user's proxy is on that port of this machine. paddock sends the proxy's password
// to whatever listens there, so the command must not get to publish it.
func (c Config) isUpstreamPort(port uint16) bool {
	for _, name := range []string{"https_proxy", "HTTPS_PROXY", "http_proxy", "HTTP_PROXY", "all_proxy", "ALL_PROXY"} {
		if u, err := parseUpstream(c.getenv(name)); err == nil {
			if t, err := parseTarget(u.address(), 0); err == nil && t.port == port && t.host.isLoopback() {
				return true
			}
		}
	}
	return false
}

func parseUpstream(variable, value string) (*upstream, error) {
	if !strings.Contains(value, "://") {
		value = "http://" + value
	}
	if parsed, err := url.Parse(value); err == nil && parsed.Hostname() != "" && len(parsed.Path+parsed.RawQuery+parsed.Fragment) <= 1 {
		switch parsed.Scheme {
		case "http":
			return &upstream{variable, parsed, "80"}, nil
		case "https":
			return &upstream{variable, parsed, "443"}, nil
		case "socks5", "socks5h":
			return &upstream{variable, parsed, "1080"}, nil
		}
	}
	return nil, fmt.Errorf("%s is not an http, https or socks5 URL; special characters in its password need %%-escapes", variable)
}

// bypassesUpstream reports whether NO_PROXY covers t. httpproxy is given a dummy proxy URL, because it would treat a
// malformed real one as no proxy at all.
func (c Config) bypassesUpstream(t target) bool {
	_, exceptions := c.getenv("no_proxy", "NO_PROXY")
	choose := (&httpproxy.Config{HTTPSProxy: "proxy.invalid", NoProxy: exceptions}).ProxyFunc()
	chosen, err := choose(&url.URL{Scheme: "https", Host: t.String()})
	return err == nil && chosen == nil
}

func (u *upstream) address() string {
	return net.JoinHostPort(u.url.Hostname(), cmp.Or(u.url.Port(), u.defaultPort))
}

// authorization returns the header line that carries the user's credentials, if there are any.
func (u *upstream) authorization() string {
	if u.url.User == nil {
		return ""
	}
	password, _ := u.url.User.Password()
	return "Proxy-Authorization: Basic " + base64.StdEncoding.EncodeToString([]byte(u.url.User.Username()+":"+password)) + "\r\n"
}

// connectThrough reaches t by way of the upstream proxy, which resolves the name itself.
func (s *Server) connectThrough(ctx context.Context, u *upstream, t target, plainHTTP bool) (serverConn, error) {
	r := serverConn{target: t}
	conn, err := s.dial(ctx, "tcp", u.address())
	if err == nil {
		keep := context.AfterFunc(ctx, func() { conn.Close() })
		r, err = s.upstreamHandshake(ctx, u, conn, t, plainHTTP)
		if !keep() {
			err = ctx.Err()
		} else if err != nil {
			conn.Close()
		}
	}
	if err != nil {
		return serverConn{}, fmt.Errorf("the proxy in %s: %s", u.variable, withoutAddresses(err))
	}
	return r, nil
}

func (s *Server) upstreamHandshake(ctx context.Context, u *upstream, conn net.Conn, t target, plainHTTP bool) (serverConn, error) {
	switch u.url.Scheme {
	case "socks5", "socks5h":
		dialer, err := proxy.FromURL(u.url, fixedDialer{conn})
		if err == nil {
			_, err = dialer.Dial("tcp", t.String())
		}
		return serverConn{Conn: conn, target: t}, err
	case "https":
		secured, err := s.clientTLS(ctx, conn, u.url.Hostname())
		if err != nil {
			return serverConn{}, err
		}
		conn = secured
	}
	if plainHTTP {
		// Many proxies allow CONNECT to port 443 alone.
		return serverConn{Conn: conn, target: t, proxy: u}, nil
	}
	return serverConn{Conn: conn, target: t}, u.askForTunnel(conn, t)
}

func (u *upstream) askForTunnel(conn net.Conn, t target) error {
	if _, err := fmt.Fprintf(conn, "CONNECT %s HTTP/1.1\r\nHost: %[1]s\r\n%s\r\n", t, u.authorization()); err != nil {
		return err
	}
	// The bytes after the head are the target's, and must stay unread.
	head := bufio.NewReader(byteByByte{io.LimitReader(conn, maxHeadBytes)})
	response, err := http.ReadResponse(head, nil) //nolint:bodyclose // the body is the tunnel
	if err != nil {
		// The parser's error quotes what it read, which could be an echo of the credentials.
		return errors.New("it did not answer in HTTP")
	}
	if response.StatusCode == http.StatusForbidden && t.port != httpsPort {
		return fmt.Errorf("it answered 403 Forbidden; if the host needs no proxy, add %s to NO_PROXY", t.host.bare())
	}
	if response.StatusCode/100 != 2 {
		return fmt.Errorf("it answered %d %s", response.StatusCode, http.StatusText(response.StatusCode))
	}
	return nil
}

// fixedDialer gives the SOCKS client a connection that is already open.
type fixedDialer struct{ conn net.Conn }

func (d fixedDialer) Dial(_, _ string) (net.Conn, error) { return d.conn, nil }

// byteByByte stops a bufio.Reader from reading ahead.
type byteByByte struct{ io.Reader }

func (r byteByByte) Read(p []byte) (int, error) { return r.Reader.Read(p[:min(len(p), 1)]) }
