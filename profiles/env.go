package profiles

import (
	"errors"
	"path/filepath"
	"strings"

	"paddock/scanner/secrets"
)

// passVariable passes NAME, or each variable that PREFIX* matches. One that is not set stays unset.
// A built-in profile may also write PREFIX*SUFFIX.
func (m *merger) passVariable(name string) error {
	if err := checkVariableName(name); err != nil {
		return err
	}
	prefix, suffix, isPattern := strings.Cut(name, "*")
	if !isPattern || suffix != "" && !m.origin.Builtin() {
		if value, isSet := m.Environ[name]; isSet {
			m.pass(name, value)
		}
		return nil
	}
	for name, value := range m.Environ {
		// The user did not choose what a built-in pattern matches, so that must not pass a secret.
		if strings.HasPrefix(name, prefix) && strings.HasSuffix(name, suffix) && (!m.origin.Builtin() || !looksSecret(name, value)) {
			m.pass(name, value)
		}
	}
	return nil
}

func (m *merger) pass(name, value string) {
	if known := m.Env[name].Origin; m.origin.Builtin() && known.IsSet() && !known.Builtin() {
		return // the task layers come after the user's, and must not undo them
	}
	m.Env[name] = entry(m, value)
	if !m.origin.Builtin() {
		m.Passed = append(m.Passed, name)
	}
}

func looksSecret(name, value string) bool {
	return secrets.IsSecretName(name) || len(secrets.Find(value)) > 0
}

func (m *merger) setVariable(pair string) error {
	name, value, _ := strings.Cut(pair, "=")
	if strings.Contains(value, "\x00") {
		return errors.New("a variable cannot hold a NUL byte")
	}
	if m.origin.Builtin() && strings.HasPrefix(value, "~/") {
		value = m.abs(value)
	}
	m.Env[name] = entry(m, value)
	return checkVariableName(name)
}

// passPaths passes a variable that names files or directories, and shows those.
func (m *merger) passPaths(name string) {
	value := m.Environ[name]
	if value == "" {
		return
	}
	m.Env[name] = entry(m, value)
	for _, path := range filepath.SplitList(value) {
		m.showFound(path, m.origin)
	}
}

// showFound mounts a path that the user's settings name, unless it would show far more than a toolchain or a bundle.
func (m *merger) showFound(path string, origin Origin) {
	if resolved, err := m.resolver.Resolve(path); filepath.IsAbs(path) && err == nil && !m.TooBroad(resolved.Path) {
		m.Paths = append(m.Paths, PathRule{Path: filepath.Clean(path), Access: ReadOnly, Optional: true, Origin: origin})
	}
}
