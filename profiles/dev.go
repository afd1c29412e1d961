package profiles

import (
	"crypto/rand"
	"io/fs"
	"net/netip"
	"net/url"
	"os"
	"slices"
	"strings"
)

// The built-in layers that a task, and a task with dev, get after all others.
const (
	taskName = "task/plain"
	devName  = "task/dev"
)

// WithheldPrefix begins the value that a task finds in a variable whose real value looks secret. Were the variable
// unset, the program would fall back to a default and succeed with a wrong result.
const WithheldPrefix = "paddock-withheld-"

// Fetch says how to download a task's dependencies in a run of their own, which has the registry and no secrets.
type Fetch struct {
	Command []string
	Files   []string // patterns of the files that list the dependencies
}

// inheritance is what the task layers say about the variables of the user's environment.
type inheritance struct {
	enabled, localURLs bool
	public, leaveOut   []string // names, or prefixes that end in *
}

// setDev applies the key dev. At the top level of a file it is for the project's tasks, so that an install is not
// opened with them. As a flag, or in a command's own table, it is for that command, whatever it is.
func (m *merger) setDev(value string) error {
	dev, err := parseToggle(value)
	m.DeclinedDev = !dev
	if m.Task || m.origin.Kind == FlagsLayer || m.origin.Table != "" {
		m.Dev = entry(m, dev)
	}
	return err
}

// applyTaskLayers gives a task what it gets beyond an install.
func (m *merger) applyTaskLayers() error {
	if m.Task || m.Dev.Value || m.Agent.enabled {
		if err := m.applyBuiltin(taskName); err != nil {
			return err
		}
	}
	m.ProjectDefaults = m.Defaults
	if !m.Dev.Value {
		return nil
	}
	err := m.applyBuiltin(devName)
	m.ProjectDefaults, m.Defaults = m.Defaults, m.ProjectDefaults
	return err
}

// closeRegistries takes the network that its profile gave it from a task with dev. The task can read the project's
// secrets, and a registry accepts uploads from anyone. Hosts that the user allowed stay.
func (m *merger) closeRegistries() {
	if !m.Task || !m.Dev.Value || m.askedAllow || m.Network.Mode.Value != NetAllow {
		m.Fetch = Fetch{}
		return
	}
	for _, rule := range m.Network.Allow {
		if host, _, _ := strings.Cut(rule.Value.String(), ":"); isBuiltin(rule) {
			m.ClosedRegistries = append(m.ClosedRegistries, host)
		}
	}
	m.Network.Allow = slices.DeleteFunc(m.Network.Allow, isBuiltin)
	if len(m.Network.Allow) == 0 && !m.Network.HasSecretsOrRequests() {
		m.Network.Mode = Entry[NetMode]{NetOff, builtinOrigin(devName)}
	}
}

func isBuiltin[T any](entry Entry[T]) bool { return entry.Origin.Builtin() }

// inheritEnvironment gives a task each of the user's variables that no layer has dealt with.
func (m *merger) inheritEnvironment() {
	if !m.inherit.enabled {
		return
	}
	for name, value := range m.Environ {
		if _, isSet := m.Env[name]; isSet || matchesName(name, m.inherit.leaveOut) {
			continue
		}
		hasPassword, isLocal := inspectURL(value)
		switch {
		case value == "", matchesName(name, m.inherit.public), hasPassword && isLocal && m.inherit.localURLs:
		case hasPassword && isLocal:
			value, m.WithheldUnlessDev = withheldMarker(), append(m.WithheldUnlessDev, name)
		case hasPassword, looksSecret(name, value), namesSocket(value):
			value = withheldMarker()
		}
		m.Env[name] = Entry[string]{value, builtinOrigin(taskName)}
	}
	slices.Sort(m.WithheldUnlessDev)
}

func matchesName(name string, patterns []string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		prefix, isPattern := strings.CutSuffix(pattern, "*")
		return name == pattern || isPattern && strings.HasPrefix(name, prefix)
	})
}

// inspectURL reports whether a value is a URL with a password, and whether its host is this machine.
func inspectURL(value string) (hasPassword, isLocal bool) {
	_, rest, isURL := strings.Cut(value, "://")
	if !isURL {
		return false, false
	}
	address, err := url.Parse("//" + rest)
	if err != nil { // a password with a character that should have been escaped
		return strings.Contains(rest, "@"), false
	}
	_, hasPassword = address.User.Password()
	ip, _ := netip.ParseAddr(address.Hostname())
	return hasPassword || address.Query().Has("password"), strings.EqualFold(address.Hostname(), "localhost") || ip.IsLoopback()
}

// namesSocket reports whether a value is the path or the URL of a Unix socket, which the sandbox would not find.
func namesSocket(value string) bool {
	if strings.HasPrefix(value, "unix:") {
		return true
	}
	if !strings.HasPrefix(value, "/") {
		return false
	}
	info, err := os.Stat(value)
	return err == nil && info.Mode().Type() == fs.ModeSocket
}

// withheldMarker ends in random letters. A fixed marker would be a known value for whatever uses it as a signing key.
func withheldMarker() string {
	random := make([]byte, 24)
	_, _ = rand.Read(random)
	return WithheldPrefix + asLetters(random)
}

func asLetters(data []byte) string {
	letters := make([]byte, len(data))
	for i := range data {
		letters[i] = 'a' + data[i]%26
	}
	return string(letters)
}
