package netproxy

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
)

// SiteClient makes paddock's own requests for a site that the user has named, such as those of a login. The site
// chooses their URLs, so it must not be able to point paddock at a place that is more private than it is itself (SSRF).
// Like a run, SiteClient uses the user's proxy and CAs.
type SiteClient struct {
	server    *Server
	site      target
	transport *http.Transport
}

// NewSiteClient returns a client for the site at an http:// or https:// URL.
func NewSiteClient(site *url.URL, environ []string) (*SiteClient, error) {
	t, _, err := canonicalURL(site)
	if err != nil {
		return nil, err
	}
	rule := Rule{host: t.host, port: t.port, source: User}
	c := &SiteClient{server: newServer(Config{Filtered: true, Allow: []Rule{rule}, Environ: environ}, nil), site: t}
	c.transport = &http.Transport{
		DialContext:       func(_ context.Context, _, address string) (net.Conn, error) { return c.dial(address, false) },
		DialTLSContext:    func(_ context.Context, _, address string) (net.Conn, error) { return c.dial(address, true) },
		DisableKeepAlives: true, MaxResponseHeaderBytes: maxHeadBytes,
	}
	return c, nil
}

// rulesFor allows a target at a public address, at a private one if the site has only such, and on loopback if the site
// is there too.
func (c *SiteClient) rulesFor(t target) policy {
	source := Builtin
	switch {
	case t == c.site, t.host.isLoopback() && c.site.host.isLoopback():
		source = User
	case !t.host.isLoopback() && (!t.host.addr.IsValid() || classify(t.host.addr) != local) && c.server.isPrivate(c.site):
		source = Tool
	}
	return c.server.policy.only(t, source)
}

// Check refuses a URL that the site may not send paddock, or the user's browser, to.
func (c *SiteClient) Check(ctx context.Context, u *url.URL) error {
	t, _, err := canonicalURL(u)
	switch {
	case err != nil:
	case u.Scheme != "https" && !t.host.isLoopback():
		err = errors.New("it is plain http")
	case t.host.isLoopback() && !c.site.host.isLoopback():
		err = errors.New("it is on this machine")
	default:
		// A name that does not resolve here may still resolve at the user's proxy.
		if _, refusal := c.server.resolve(ctx, c.rulesFor(t), t); isRefusal(refusal) {
			err = errors.New("its address is more private than the server's")
		}
	}
	if err != nil {
		return fmt.Errorf("the server names the URL %.100q, which paddock refuses: %w", u.Scheme+"://"+u.Host, err)
	}
	return nil
}

// RoundTrip implements http.RoundTripper.
func (c *SiteClient) RoundTrip(request *http.Request) (*http.Response, error) {
	if err := c.Check(request.Context(), request.URL); err != nil {
		return nil, err
	}
	return c.transport.RoundTrip(request)
}

// dial checks the address again, since DNS may answer differently than it did to Check.
func (c *SiteClient) dial(address string, secure bool) (net.Conn, error) {
	t, err := parseTarget(address, 0)
	if err != nil {
		return nil, err
	}
	conn, err := c.server.connectByRules(c.rulesFor(t), t, false)
	if err == nil && secure {
		conn, err = c.server.startTLS(conn, "http/1.1")
	}
	return conn.Conn, err
}

// IsLoopback reports whether a URL names this machine's loopback.
func IsLoopback(u *url.URL) bool {
	t, _, err := canonicalURL(u)
	return err == nil && t.host.isLoopback()
}
