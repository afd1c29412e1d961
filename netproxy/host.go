package netproxy

import (
	"errors"
	"fmt"
	"net/netip"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/idna"
)

const (
	maxNameBytes  = 253
	maxLabelBytes = 63
	httpPort      = 80
	httpsPort     = 443
	sshPort       = 22
)

// host is a name or an address, in its one canonical spelling.
type host struct {
	name string
	addr netip.Addr
}

func (h host) String() string {
	if h.addr.Is6() {
		return "[" + h.addr.String() + "]"
	}
	return h.bare()
}

// bare is String without the brackets around an IPv6 address.
func (h host) bare() string {
	if h.addr.IsValid() {
		return h.addr.String()
	}
	return h.name
}

// isLocalhost is true of the names that RFC 6761 ties to loopback. They are never looked up.
func (h host) isLocalhost() bool {
	return h.name == "localhost" || strings.HasSuffix(h.name, ".localhost")
}

func (h host) isLoopback() bool { return h.isLocalhost() || h.addr.IsLoopback() }

// target is where a connection is meant to go. Port 0 is a port that is not known.
type target struct {
	host host
	port uint16
}

func (t target) String() string {
	if t.port == 0 {
		return t.host.String()
	}
	return t.host.String() + ":" + strconv.Itoa(int(t.port))
}

// parseTarget reads HOST or HOST:PORT.
func parseTarget(text string, defaultPort uint16) (target, error) {
	text, port, err := cutPort(text, defaultPort)
	if err != nil {
		return target{}, err
	}
	h, err := parseHost(text)
	return target{h, port}, err
}

func cutPort(text string, defaultPort uint16) (string, uint16, error) {
	colon := strings.LastIndexByte(text, ':')
	if colon < 0 || strings.Contains(text[:colon], ":") && !strings.HasSuffix(text[:colon], "]") {
		return text, defaultPort, nil
	}
	port, err := strconv.ParseUint(text[colon+1:], 10, 16)
	if err != nil || port == 0 {
		return "", 0, errors.New("the port is not a number from 1 to 65535")
	}
	return text[:colon], uint16(port), nil
}

// parseHost is the only place where a host is normalised: rules, requests, queries and TLS names all pass through it.
func parseHost(text string) (host, error) {
	if strings.ContainsAny(text, ":[") {
		return parseIPv6(text)
	}
	name, err := toASCII(text)
	if err != nil {
		return host{}, err
	}
	name = strings.TrimSuffix(name, ".")
	if err := checkLabels(name); err != nil {
		return host{}, err
	}
	if !isNumber(name[strings.LastIndexByte(name, '.')+1:]) {
		return host{name: name}, nil
	}
	// Resolvers read 127.1, 0x7f000001 and 0177.0.0.1 as addresses, and do not all agree on which.
	addr, err := netip.ParseAddr(name)
	if err != nil {
		return host{}, errors.New("an IPv4 address is four decimal numbers up to 255, with no leading zeros")
	}
	return host{addr: addr}, nil
}

func parseIPv6(text string) (host, error) {
	if strings.HasPrefix(text, "[") && strings.HasSuffix(text, "]") {
		text = text[1 : len(text)-1]
	}
	addr, err := netip.ParseAddr(text)
	if err != nil || !addr.Is6() || addr.Zone() != "" {
		return host{}, errors.New("it is neither a name nor an IPv6 address without a zone")
	}
	return host{addr: addr.Unmap()}, nil
}

func toASCII(text string) (string, error) {
	if len(text) > utf8.UTFMax*maxNameBytes {
		return "", errNameTooLong
	}
	if !strings.ContainsFunc(text, func(r rune) bool { return r >= utf8.RuneSelf }) {
		return strings.ToLower(text), nil
	}
	name, err := idna.Lookup.ToASCII(text)
	if err != nil || !utf8.ValidString(text) {
		return "", errors.New("it is not a valid international name")
	}
	return name, nil
}

var errNameTooLong = errors.New("a name has at most 253 characters, and 63 between dots")

func checkLabels(name string) error {
	if name == "" {
		return errors.New("the host is empty")
	}
	for label := range strings.SplitSeq(name, ".") {
		switch {
		case len(name) > maxNameBytes || len(label) > maxLabelBytes:
			return errNameTooLong
		case label == "":
			return errors.New("a dot has nothing before it")
		}
		for _, c := range []byte(label) {
			if (c < 'a' || c > 'z') && (c < '0' || c > '9') && c != '-' && c != '_' {
				return fmt.Errorf("a name cannot contain %q", c)
			}
		}
	}
	if name[0] == '-' {
		return errors.New("a name cannot begin with '-'")
	}
	return nil
}

func isNumber(label string) bool {
	if digits, hex := strings.CutPrefix(label, "0x"); hex {
		return strings.Trim(digits, "0123456789abcdef") == ""
	}
	return strings.Trim(label, "0123456789") == ""
}
