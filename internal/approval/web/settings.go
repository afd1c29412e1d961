// Package web serves the approval page, where a person decides on waiting calls and reads the audit. There is no
// daemon. Each `paddock mcp run` whose policy can ask for approval starts a Server; one of them has the port, and the
// others stand by.
package web

import (
	"cmp"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"os"
	"strconv"
	"strings"

	"paddock/internal/ui"
)

// settings says where the page is.
type settings struct {
	host string
	port uint16
	url  *url.URL // as a browser reaches it; its path ends in a slash
}

func readSettings() (settings, error) {
	get := func(name, fallback string) string { return cmp.Or(strings.TrimSpace(os.Getenv(name)), fallback) }
	host := strings.ToLower(strings.Trim(get("PADDOCK_APPROVE_HOST", "127.0.0.1"), "[]"))
	address, err := netip.ParseAddr(host)
	if err != nil && (host == "" || strings.Trim(host, "abcdefghijklmnopqrstuvwxyz0123456789.-") != "") {
		return settings{}, ui.Hint(fmt.Errorf("PADDOCK_APPROVE_HOST is %q, which is not an address or a host name", host),
			"set it to an address such as 127.0.0.1; the port goes in PADDOCK_APPROVE_PORT")
	}
	portText := get("PADDOCK_APPROVE_PORT", "8787")
	port, err := strconv.ParseUint(portText, 10, 16)
	if err != nil || port == 0 {
		return settings{}, ui.Hint(fmt.Errorf("PADDOCK_APPROVE_PORT is %q, which is not a port", portText), "set it to a number from 1 to 65535")
	}
	s := settings{host: host, port: uint16(port)}
	if address.IsUnspecified() {
		host = "127.0.0.1"
	}
	s.url, err = parseURL(get("PADDOCK_APPROVE_URL", "http://"+net.JoinHostPort(host, portText)))
	return s, err
}

func parseURL(text string) (*url.URL, error) {
	parsed, err := url.Parse(text)
	if err != nil || parsed.Scheme != "http" && parsed.Scheme != "https" || parsed.Hostname() == "" ||
		parsed.User != nil || parsed.RawQuery != "" || parsed.Fragment != "" {
		return nil, ui.Hint(fmt.Errorf("PADDOCK_APPROVE_URL is %q, which is not a plain http or https address", text),
			"set it to the address at which your browser reaches the page, such as https://approve.example.com")
	}
	// A browser spells an origin in lower case, and without the scheme's own port.
	parsed.Host = strings.TrimSuffix(strings.ToLower(parsed.Host), map[string]string{"http": ":80", "https": ":443"}[parsed.Scheme])
	parsed.Path = strings.TrimSuffix(parsed.Path, "/") + "/"
	return parsed, nil
}

func (s settings) address() string { return net.JoinHostPort(s.host, strconv.Itoa(int(s.port))) }

// allowsHost checks the Host header against DNS rebinding, in which a hostile site points its own name at this machine.
// An IP address cannot be rebound. The port is ignored, because a tunnel may change it.
func (s settings) allowsHost(header string) bool {
	name := strings.ToLower((&url.URL{Host: header}).Hostname())
	_, err := netip.ParseAddr(name)
	return err == nil || name == "localhost" || name == s.host || name == s.url.Hostname()
}

// allowsOrigin accepts only the page's own origin, since another port of the same host may be a sandboxed dev server.
func (s settings) allowsOrigin(origin, hostHeader string) bool {
	return origin == "http://"+hostHeader || origin == s.url.Scheme+"://"+s.url.Host
}
