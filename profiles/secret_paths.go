package profiles

import (
	"path/filepath"
	"slices"
	"strings"

	"paddock/internal/document"
	"paddock/internal/fspath"
	"paddock/internal/mcp/clientconfig"
	"paddock/scanner"
)

// Policy.Secrets is the list in core.toml, and the files that paddock's other tables say hold credentials. A tool that
// is added to one of those tables is therefore hidden too.

// addSecretPath keeps a path with wildcards aside, so that a run which is granted nothing lists no directory for it.
func (m *merger) addSecretPath(path string) {
	if strings.Contains(strings.TrimPrefix(path, m.Dirs.Home), "*") {
		m.secretGlobs = append(m.secretGlobs, path)
	} else if filepath.IsAbs(path) && !slices.Contains(m.Secrets, path) {
		m.Secrets = append(m.Secrets, path)
	}
}

// addToolSecrets adds the files of package managers and MCP clients. A file that a variable puts in the project, as
// CARGO_HOME does in many CI jobs, is the project's own.
func (m *merger) addToolSecrets() {
	clients, _ := clientconfig.Patterns(m.Dirs.Home, m.Environ)
	for _, path := range append(scanner.CredentialFiles(m.Dirs, m.Environ), clients...) {
		if !fspath.Within(path, m.Project) {
			m.addSecretPath(path)
		}
	}
}

// completeSecrets does the costly part, for a run in which the user shows something outside the project: it expands the
// wildcards, reads the agents' profiles for logins that a variable has moved, and follows symlinks.
func (m *merger) completeSecrets() {
	showsMore := func(rule PathRule) bool {
		return !rule.Origin.Builtin() && rule.Access != Hidden && !fspath.Within(m.real(rule.Path), m.Project)
	}
	if !slices.ContainsFunc(m.Paths, showsMore) {
		return
	}
	for _, glob := range m.secretGlobs {
		if rest, inHome := strings.CutPrefix(glob, m.Dirs.Home); inHome {
			glob = strings.NewReplacer(`\`, `\\`, "[", `\[`, "?", `\?`, "*", `\*`).Replace(m.Dirs.Home) + rest
		}
		found, _ := filepath.Glob(glob)
		m.Secrets = append(m.Secrets, found...)
	}
	for _, name := range agentNames() {
		for _, login := range builtinLayer(name).values("agent.logins", nil) {
			m.addSecretPath(fspath.Abs(m.expandOutside(document.ParsePart(login).File), "/", m.Dirs.Home))
		}
	}
	m.followSecrets()
}

// expandOutside replaces the ${NAME:-DEFAULT} at the start of a path with the directory that is used outside the sandbox.
func (m *merger) expandOutside(path string) string {
	reference, rest, found := strings.Cut(strings.TrimPrefix(path, "${"), "}")
	name, fallback, _ := strings.Cut(reference, ":-")
	switch {
	case !found:
		return path
	case filepath.IsAbs(m.Environ[name]):
		return m.Environ[name] + rest
	}
	return fallback + rest
}

// followSecrets adds the target of each secret that is a symlink, as a dotfile manager makes them.
func (m *merger) followSecrets() {
	for _, secret := range m.Secrets {
		if target := m.real(secret); target != secret && !slices.Contains(m.Secrets, target) {
			m.Secrets = append(m.Secrets, target)
		}
	}
}
