package config

import (
	"path/filepath"
	"strings"

	"paddock/internal/fspath"
	"paddock/netproxy"
)

// Portable rewrites a checked setting so that it means the same in another checkout and for another user. A path under
// the project's root becomes relative, one under home begins with ~, and a host is normalised and loses any password.
// root and home may be "".
func (s Setting) Portable(root, home string) Setting {
	switch {
	case s.IsPath():
		s.Value = portablePath(s.Value, root, home)
	case s.Key == KeyDomains || s.Key == KeyDeny:
		rule, _ := netproxy.ParseDeny(s.Value)
		s.Value = rule.String()
	case s.Key == KeySecrets:
		secret, _ := netproxy.ParseSecret(s.Value, netproxy.User)
		s.Value = secret.String()
	case s.Key == KeyRequests:
		rule, _ := netproxy.ParseRequestRule(s.Value, netproxy.User)
		s.Value = rule.String()
	case s.Key == KeyProfiles:
		s.Value = strings.ToLower(strings.TrimSpace(s.Value))
	}
	return s
}

func portablePath(path, root, home string) string {
	if path == "~" || strings.HasPrefix(path, "~/") {
		if inHome := filepath.Clean("." + path[1:]); inHome != "." {
			return "~/" + inHome
		}
		return "~"
	}
	switch path = filepath.Clean(path); {
	case !filepath.IsAbs(path):
		return Relative(path)
	case fspath.Within(path, root):
		return portablePath("."+strings.TrimPrefix(path, root), root, home)
	case fspath.Within(path, home) && home != "/":
		return "~" + strings.TrimPrefix(path, home)
	}
	return path
}

// Relative spells a clean relative path so that its start is not taken for home, or for a variable.
func Relative(path string) string {
	if strings.HasPrefix(path, "~") || strings.HasPrefix(path, "$") {
		return "./" + path
	}
	return path
}
