package profiles

import (
	"fmt"
	"slices"

	"paddock/internal/config"
	"paddock/internal/fspath"
	"paddock/netproxy"
)

// merger builds a Policy, one layer after another.
type merger struct {
	Policy
	layer    *layer // the one being applied
	origin   Origin // of the setting being applied
	resolver fspath.Resolver
	setting  config.Setting    // the one being applied
	builtins []*layer          // the built-in profiles that a user can name
	agents   map[string]*layer // the profiles for agents that have been read
	agentErr error
	apis     []Entry[api]
	catalog  catalog
	// words is the command as profiles name it: with the program's usual name, and without its directory.
	words        []string
	taskProfile  string // the built-in profile that knows the command's program, or ""
	agentProfile string // the profile that the command selects because it is a coding agent, or ""
	inherit      inheritance
	parents      []string // the roots of the projects that contain this one, nearest first
	private      []string // real paths of secrets and of paddock's own files
	secretGlobs  []string // the secrets that have wildcards

	registries   []string // tools whose settings and registry hosts the run gets
	publishing   publishing
	endpoints    endpoints
	modeSetBy    Origin // the last layer that named a mode
	askedAllow   bool   // the mode was named as allow, and not just implied by a host
	profileHosts bool   // a profile allows a host, so --net=allow does not add the common ones
}

func (m *merger) apply(layers ...*layer) error {
	for _, l := range layers {
		for _, s := range l.settings {
			if !s.AppliesTo(m.spellings...) {
				continue
			}
			if err := m.applySetting(l, s); err != nil && l.origin.Kind == FlagsLayer {
				return flagError(s, err)
			} else if err != nil {
				return fmt.Errorf("%s: %s: %w", l.origin, s.Key, err)
			}
		}
	}
	return nil
}

func (m *merger) applySetting(l *layer, s config.Setting) error {
	m.layer, m.origin, m.setting = l, l.originOf(s), s
	return keyOf(s).apply(m, s.Value)
}

// scratch returns a merger in which a setting can be applied, to check it or to see its effect, without changing m.
func (m *merger) scratch() *merger {
	return &merger{Policy: Policy{
		Dirs: m.Dirs, Environ: m.Environ, Lifted: map[string]Origin{}, Workdir: m.Workdir, Project: m.Project,
		Task:    true, // so that the key dev takes effect
		Seccomp: m.Seccomp, Network: Network{Mode: m.Network.Mode}, Env: map[string]Entry[string]{},
	}}
}

func (m *merger) setNetMode(value string) error {
	err := set(m, &m.Network.Mode, parseNetMode, value)
	m.modeSetBy, m.askedAllow = m.origin, m.Network.Mode.Value == NetAllow
	return err
}

// wantNetwork turns the filter on for a layer that names a host, unless that same layer names the mode.
func (m *merger) wantNetwork() {
	if m.Network.Mode.Value == NetOff && m.modeSetBy != m.origin {
		m.Network.Mode = entry(m, NetAllow)
	}
}

func (m *merger) allowHost(value string) error {
	m.wantNetwork()
	return add(m, &m.Network.Allow, func(text string) (netproxy.Rule, error) { return netproxy.ParseRule(text, m.ruleSource()) }, value)
}

func (m *merger) ruleSource() netproxy.Source {
	if m.origin.Builtin() {
		return netproxy.Builtin
	}
	return sourceOf(m.setting)
}

func (m *merger) useRegistry(tool string) {
	m.wantNetwork()
	if !slices.Contains(m.registries, tool) {
		m.registries = append(m.registries, tool)
	}
}

func (m *merger) publish(value string) error {
	if fold(value) == "auto" {
		m.Network.PublishAuto = entry(m, true)
		return nil
	}
	return add(m, &m.Network.Publish, parsePort, value)
}
