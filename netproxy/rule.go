package netproxy

import (
	"errors"
	"fmt"
	"net/netip"
	"strconv"
	"strings"

	"golang.org/x/net/publicsuffix"

	"paddock/internal/ui"
)

// Source says who wrote a rule. Only the user and the user's tools may name a host that has a private address.
type Source int

const (
	// Builtin is a built-in profile's list. Its hosts must be public.
	Builtin Source = iota
	// Tool is a host learned from the user's own tools, such as npm's registry.
	Tool
	// User is a flag or a configuration file.
	User
	// Answered is the user's yes to a question that spoke of no private address. Its host must be public.
	Answered
)

// Rule matches hosts and ports. The zero Rule matches nothing.
type Rule struct {
	host     host // for a wildcard, the suffix; empty for "*"
	wildcard bool
	port     uint16 // 0: ports 80 and 443 where the rule allows, and every port where it denies
	source   Source
}

// ParseRule reads a rule that allows: NAME, *.SUFFIX, * or ADDRESS, each with an optional :PORT, or a URL.
func ParseRule(text string, source Source) (Rule, error) {
	rule, err := ParseDeny(text)
	if err != nil {
		return Rule{}, err
	}
	rule.source = source
	if rule.host.addr.IsUnspecified() {
		err := fmt.Errorf("%s is not an address that a program can connect to", rule.host)
		return Rule{}, ui.Hint(err, "this machine is 127.0.0.1, and any public host is '*'")
	}
	if suffix := rule.host.name; rule.wildcard && suffix != "" && source != Builtin {
		if public, _ := publicsuffix.PublicSuffix(suffix); public == suffix {
			err := fmt.Errorf("%s covers a whole public suffix, under which anyone can have a name", rule)
			return Rule{}, ui.Hint(err, "name the site, as in example.%s, or allow any public host with '*'", suffix)
		}
	}
	return rule, nil
}

// ParseDeny reads a rule for Config.Deny. It is spelled like a rule that allows, but may cover a public suffix.
func ParseDeny(text string) (Rule, error) {
	authority, defaultPort, err := cutURL(strings.TrimSpace(text))
	var rule Rule
	if err == nil {
		rule, err = parsePattern(authority, defaultPort)
	}
	if err != nil {
		// The authority is shown, and not the text, because a pasted URL may hold a password.
		err = fmt.Errorf("malformed host %.100q: %w", authority, err)
		return Rule{}, ui.Hint(err, "give one host at a time, as in example.com, '*.example.com', example.com:8443 or 192.0.2.7:5432")
	}
	return rule, nil
}

func parsePattern(text string, defaultPort uint16) (Rule, error) {
	text, port, err := cutPort(text, defaultPort)
	if err != nil {
		return Rule{}, err
	}
	rule := Rule{port: port, source: User, wildcard: true}
	if text == "*" {
		return rule, nil
	}
	if text, rule.wildcard = strings.CutPrefix(text, "*."); strings.Contains(text, "*") {
		return Rule{}, errors.New("'*' stands alone, or as the first label of a name")
	}
	if rule.host, err = parseHost(text); err == nil && rule.wildcard && rule.host.addr.IsValid() {
		err = errors.New("an address cannot have a wildcard")
	}
	return rule, err
}

// cutURL reduces a pasted URL to its host and port, and gives the port that its scheme stands for.
func cutURL(text string) (authority string, defaultPort uint16, err error) {
	scheme, rest, isURL := strings.Cut(text, "://")
	if !isURL {
		if strings.Contains(text, "/") && isRange(text) {
			return text, 0, errors.New("a rule names one address, not a range")
		}
		scheme, rest = "https", text
	}
	if end := strings.IndexAny(rest, "/?#"); end >= 0 {
		if strings.Contains(rest[:end], ":") && !strings.Contains(rest[:end], "@") && strings.Contains(rest[end:], "@") {
			if _, _, err := cutPort(rest[:end], 0); err != nil {
				return scheme + "://...", 0, errors.New("its password or port is not valid in a URL")
			}
		}
		rest = rest[:end]
	}
	authority = rest[strings.LastIndexByte(rest, '@')+1:]
	_, port, err := cutPort(authority, 0)
	if err != nil && !isURL && authority != rest {
		// git's own spelling of an ssh remote: git@example.com:owner/repository
		authority, _, _ = strings.Cut(authority, ":")
		return authority, sshPort, nil
	}
	if err == nil && port == 0 {
		defaultPort, err = schemePort(strings.ToLower(scheme[strings.LastIndexByte(scheme, '+')+1:]))
	}
	return authority, defaultPort, err
}

func isRange(text string) bool {
	_, err := netip.ParsePrefix(text)
	return err == nil
}

func schemePort(scheme string) (uint16, error) {
	switch scheme {
	case "http", "https", "ws", "wss":
		return 0, nil
	case "ssh", "sftp":
		return sshPort, nil
	case "git":
		return 9418, nil
	case "postgres", "postgresql":
		return 5432, nil
	case "mysql":
		return 3306, nil
	case "redis", "rediss":
		return 6379, nil
	case "mongodb":
		return 27017, nil
	}
	return 0, fmt.Errorf("the port of %.20q is not known, so the rule must give it", scheme)
}

// String returns the canonical spelling, which parses to the same rule.
func (r Rule) String() string {
	text := r.host.String()
	if r.wildcard {
		text = strings.TrimSuffix("*."+text, ".")
	}
	if r.port != 0 {
		text += ":" + strconv.Itoa(int(r.port))
	}
	return text
}

func (r Rule) matches(h host) bool {
	switch {
	case r.wildcard:
		return r.host.name == "" || strings.HasSuffix(h.name, "."+r.host.name)
	case r.host.name == "localhost":
		return h.isLocalhost() || h.addr == loopback4() || h.addr == netip.IPv6Loopback()
	}
	return r.host == h
}

func (r Rule) allowedPorts() []uint16 {
	if r.port == 0 {
		return []uint16{httpPort, httpsPort}
	}
	return []uint16{r.port}
}

// maxClass is the most sensitive class of address that the rule permits. A wildcard or a built-in name is not the
// user's choice of one host, so it permits only public addresses.
func (r Rule) maxClass() addressClass {
	switch {
	case r.wildcard || r.source == Builtin || r.source == Answered:
		return public
	case r.host.addr.IsValid() || r.host.isLocalhost():
		return local
	}
	return private
}
