package netproxy

import (
	"fmt"
	"os"
	"strings"

	"paddock/internal/ui"
)

// ResolvConf is the sandbox's /etc/resolv.conf.
const ResolvConf = "nameserver 127.0.0.1\n"

// proxyPort is above the kernel's range for ephemeral ports, and no development server's default.
const proxyPort = 61080

// Config says what a sandbox may reach, and what may reach it.
type Config struct {
	Filtered         bool // false: the network is off, Allow is ignored, and only Publish and Forward work
	Allow, Deny      []Rule
	Quiet            []Rule   // hosts that are refused with no question and no report, unless a rule allows them
	Publish, Forward []uint16 // ports that lead into the sandbox, and out to this machine's loopback
	PublishAuto      bool     // publish each port on which something inside listens
	Inspect          []Inspection
	CA               *CA      // signs the certificates of inspected hosts; Inspect needs it
	CAFiles          []string // CA certificates that the user's tools trust, beside those that Environ names
	Environ          []string // paddock's own environment, which may name an upstream proxy and extra CAs

	// Asker, if it is set, decides on a connection that no rule allows or denies.
	Asker Asker
	// HasApprovalPage, if it is set, finds approval pages that were started with another environment than Environ.
	HasApprovalPage func(port uint16) bool

	// AllowCommand returns the command line that grants flags, for hints. If it is nil, hints give the bare flags.
	AllowCommand func(flags string) string

	// The callbacks are called one at a time, once for each distinct value, and never after Close has returned.
	OnRefusal func(Refusal)
	OnNotice  func(string)
}

func (c Config) allowCommand(flags string) string {
	if c.AllowCommand == nil {
		return flags
	}
	return ui.Escape(c.AllowCommand(flags)) // it also goes into HTTP status lines
}

// Env returns the variables that announce the proxy inside the sandbox.
func (c Config) Env() []string {
	if !c.Filtered {
		return nil
	}
	proxy := fmt.Sprintf("http://127.0.0.1:%d", proxyPort)
	own := "localhost,127.0.0.1,::1,0.0.0.0"
	// The sandbox's /etc/hosts gives this name to its own loopback.
	if name, _ := os.Hostname(); name != "" {
		own += "," + name
	}
	return []string{
		"HTTP_PROXY=" + proxy, "HTTPS_PROXY=" + proxy, "NO_PROXY=" + own,
		"http_proxy=" + proxy, "https_proxy=" + proxy, "no_proxy=" + own,
	}
}

// getenv returns the first of the named variables that is not empty.
func (c Config) getenv(names ...string) (name, value string) {
	for _, name := range names {
		for _, entry := range c.Environ {
			if rest, ok := strings.CutPrefix(entry, name+"="); ok {
				value = strings.TrimSpace(rest)
			}
		}
		if value != "" {
			return name, value
		}
	}
	return "", ""
}
