package scanner

import (
	"fmt"
	"net/url"
	"slices"
	"strings"
)

// Registry is where one of the user's package managers downloads from, and its settings less credentials.
type Registry struct {
	Hosts    []string          // HOST or HOST:PORT
	Files    map[string]string // settings files by path, as the sandbox is to see them
	Env      map[string]string // settings that come as variables
	Reads    []string          // files that the settings name, such as a CA bundle
	Upstream []string          // NAME=VALUE: a proxy that only the tool's settings know
}

type registryFacts struct {
	Stamp string   `toml:"stamp"`
	Hosts []string `toml:"hosts"`
	Files []string `toml:"files"` // the settings files that the tool reads
}

// Registry asks a tool. One that is not installed has an empty Registry.
// passed reports whether the user gives a variable to the sandbox, so that settings may refer to it.
func (s *System) Registry(tool string, passed func(variable string) bool) (Registry, error) {
	switch tool {
	case "npm":
		return s.npmRegistry(passed)
	case "go":
		return s.goRegistry()
	}
	return Registry{}, fmt.Errorf("no way to ask %q for its registry", tool)
}

// learned returns what is known of a tool, and calls learn when the tool, its files or its settings have changed.
func (s *System) learned(tool string, settings []string, learn func(program string) (registryFacts, error)) (registryFacts, error) {
	program, installed := s.search.Find(tool)
	if !installed {
		return registryFacts{}, nil
	}
	stampOf := func(known registryFacts) string { return stamp(append([]string{program}, known.Files...), settings...) }
	if known := s.known.Registries[tool]; known.Stamp == stampOf(known) {
		return known, nil
	}
	known, err := learn(program)
	if err != nil {
		return registryFacts{}, fmt.Errorf("cannot learn %s's registry: %w", tool, err)
	}
	slices.Sort(known.Hosts)
	known.Hosts = slices.Compact(known.Hosts)
	known.Stamp = stampOf(known)
	s.known.Registries[tool], s.changed = known, true
	return known, nil
}

// hostsOf returns the hosts of those addresses that are http or https URLs.
func hostsOf(addresses ...string) []string {
	var hosts []string
	for _, address := range addresses {
		if parsed, err := url.Parse(address); err == nil && strings.HasPrefix(parsed.Scheme, "http") && parsed.Host != "" {
			hosts = append(hosts, parsed.Host)
		}
	}
	return hosts
}

// withoutUserinfo drops the name and password from each URL in text.
func withoutUserinfo(text string) string {
	parts := strings.Split(text, "://")
	for i, part := range parts[1:] {
		authority := part[:strings.IndexAny(part+"/", "/ \t\r\n")]
		parts[i+1] = part[strings.LastIndexByte(authority, '@')+1:]
	}
	return strings.Join(parts, "://")
}
