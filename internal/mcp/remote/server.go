// Package remote is the part of a remote MCP server's connection that stays outside every sandbox: its headers, its
// OAuth login and its tokens. Package bridge speaks to the server, through paddock's proxy, where the hook in
// credentials.go adds them to each request. login.go signs the user in, and store.go keeps the result.
package remote

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"
	"golang.org/x/net/publicsuffix"

	"paddock/internal/mcp/clientconfig"
	"paddock/internal/mcp/servername"
	"paddock/internal/ui"
	"paddock/netproxy"
	"paddock/scanner/secrets"
)

// Server is where a remote server is, and what each request to it carries.
type Server struct {
	URL    *url.URL
	Header http.Header
}

// Parse reads the values of --url and --header. getenv gives the variables that they refer to.
func Parse(address string, headers []string, getenv func(string) string) (*Server, error) {
	address, err := expand(address, getenv)
	if err != nil {
		return nil, fmt.Errorf("--url: %w", err)
	}
	s := &Server{Header: http.Header{}}
	if s.URL, err = parseURL(address); err != nil {
		return nil, err
	}
	if user := s.URL.User; user != nil {
		password, _ := user.Password()
		s.Header.Set("Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(user.Username()+":"+password)))
		s.URL.User = nil
	}
	for _, header := range headers {
		// No error quotes a header, which may hold a token.
		name, value, found := strings.Cut(header, ":")
		if name = http.CanonicalHeaderKey(strings.TrimSpace(name)); !found || !httpguts.ValidHeaderFieldName(name) {
			return nil, ui.Hint(errors.New("a --header is not a name, a colon and a value"), "write it as in --header 'Authorization: Bearer ${TOKEN}'")
		}
		if value, err = expand(value, getenv); err != nil {
			return nil, fmt.Errorf("the header %s: %w", name, err)
		}
		if !httpguts.ValidHeaderFieldValue(value) {
			return nil, fmt.Errorf("the header %s has a line break or another control character in it", name)
		}
		if value != "" && !slices.Contains(transportHeaders(), name) {
			s.Header.Set(name, value)
		}
	}
	return s, nil
}

// transportHeaders are set by the bridge. People copy some into their settings from examples for curl.
func transportHeaders() []string {
	return []string{"Accept", "Accept-Encoding", "Connection", "Content-Length", "Content-Type", "Host", "Last-Event-Id", "Mcp-Session-Id", "Transfer-Encoding", "Upgrade"}
}

func parseURL(address string) (*url.URL, error) {
	u, err := url.Parse(address)
	if err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https" || strings.Contains(u.Host, "*") {
		return nil, ui.Hint(errors.New("the server's URL is not an https:// URL"), "write it whole, as in https://mcp.example.com/mcp")
	}
	if u.Scheme == "http" && !netproxy.IsLoopback(u) {
		return nil, ui.Hint(fmt.Errorf("%s would get your calls and tokens unencrypted: plain http is for localhost only", u.Host),
			"use https://, or reach it through a tunnel such as ssh -L")
	}
	u.Host, u.Fragment = strings.ToLower(u.Host), ""
	return u, nil
}

// expand reads env:NAME, and then replaces ${NAME}, ${env:NAME} and ${NAME:-DEFAULT}.
func expand(text string, getenv func(string) string) (_ string, err error) {
	text = strings.TrimSpace(text)
	unset := func(name string) {
		err = ui.Hint(fmt.Errorf("the variable %.100s is not set", name), "set it in the env of the server's entry, since most clients pass on few of their own")
	}
	if name, found := strings.CutPrefix(text, clientconfig.FromEnv); found {
		if text = getenv(name); text == "" {
			unset(name)
		}
	}
	text = regexp.MustCompile(`\$\{[^}]*\}`).ReplaceAllStringFunc(text, func(reference string) string {
		name, fallback, optional := strings.Cut(strings.TrimPrefix(reference[2:len(reference)-1], "env:"), ":-")
		value := strings.TrimSpace(getenv(name))
		if value == "" && !optional {
			unset(name)
		}
		return cmp.Or(value, fallback)
	})
	return strings.TrimSpace(text), err
}

// Endpoint is the URL without its query, which may hold a token.
func (s *Server) Endpoint() *url.URL {
	return &url.URL{Scheme: s.URL.Scheme, Host: s.URL.Host, Path: cmp.Or(s.URL.Path, "/"), RawPath: s.URL.RawPath}
}

// String returns the URL with whatever may be a token masked. Some services put one in the path.
func (s *Server) String() string {
	tokens := clientconfig.TokensIn(s.URL.String())
	hide := func(text string) string {
		if slices.Contains(tokens, text) {
			return secrets.Masked
		}
		return text
	}
	segments, pairs := strings.Split(s.Endpoint().EscapedPath(), "/"), strings.Split(s.URL.RawQuery, "&")
	for i, segment := range segments {
		segments[i] = hide(segment)
	}
	for i, pair := range pairs {
		if name, value, found := strings.Cut(pair, "="); found {
			pairs[i] = name + "=" + hide(value)
		}
	}
	return secrets.Mask(strings.TrimSuffix(s.URL.Scheme+"://"+s.URL.Host+strings.Join(segments, "/")+"?"+strings.Join(pairs, "&"), "?"))
}

// DefaultName is the name of a server that has no --name, such as "linear" for mcp.linear.app.
func (s *Server) DefaultName() string {
	host := s.URL.Hostname()
	if _, err := netip.ParseAddr(host); err == nil || netproxy.IsLoopback(s.URL) {
		return servername.Clean(s.URL.Host)
	}
	site, _ := publicsuffix.EffectiveTLDPlusOne(host)
	name, _, _ := strings.Cut(cmp.Or(site, host), ".")
	return servername.Clean(name)
}
