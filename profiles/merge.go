package profiles

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"

	"paddock/internal/fspath"
	"paddock/netproxy"
)

// merger builds a Policy, one layer after another.
type merger struct {
	Policy
	layer    *layer // the one being applied
	resolver fspath.Resolver

	registries   []string
	modeSetBy    *layer // the last layer that named a mode
	askedAllow   bool   // the mode was named as allow, and not just implied by a host
	profileHosts bool
}

// words is the command as [commands] tables and profiles name it: without the program's directory.
func (m *merger) words() []string {
	if len(m.Command) == 0 {
		return nil
	}
	return append([]string{filepath.Base(m.Command[0])}, m.Command[1:]...)
}

func (m *merger) apply(l *layer) error {
	m.layer = l
	words := m.words()
	for _, s := range l.settings {
		if !s.appliesTo(words) {
			continue
		}
		if err := s.key.apply(m, s.value); err != nil {
			if l.Layer == flagsLayer {
				return fmt.Errorf("--%s: %w", cmp.Or(s.key.flag, "env"), err)
			}
			return fmt.Errorf("%s: %s: %w", l.Layer, s.key.name, err)
		}
	}
	return nil
}

func (m *merger) setNetMode(value string) error {
	err := set(m, &m.Network.Mode, parseNetMode, value)
	m.modeSetBy, m.askedAllow = m.layer, m.Network.Mode.Value == NetAllow
	return err
}

// wantNetwork turns the filter on for a layer that names a host, unless that same layer names the mode.
func (m *merger) wantNetwork() {
	if m.Network.Mode.Value == NetOff && m.modeSetBy != m.layer {
		m.Network.Mode = entry(m, NetAllow)
	}
}

func (m *merger) allowHost(value string) error {
	m.wantNetwork()
	source := netproxy.User
	if m.layer.Builtin {
		source = netproxy.Builtin
	}
	return add(m, &m.Network.Allow, func(text string) (netproxy.Rule, error) { return netproxy.ParseRule(text, source) }, value)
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
