// Package doctor tells the user whether paddock works on this machine. It serves four commands:
//
//   - `check` starts real sandboxes in a scratch project, and runs paddock inside them to probe each protection.
//   - `doctor` does the same, and also examines the user's configuration, registries and shims.
//   - `status` and `scan` describe what the machine has, and start no sandbox.
package doctor

import (
	"slices"

	"paddock/internal/fspath"
	"paddock/profiles"
	"paddock/scanner"
)

// Machine is this machine as seen from the current directory. Its Search leaves out the project, so that examining
// the machine never runs a program that a hostile project supplies.
type Machine struct {
	Site   *profiles.Site
	Search fspath.Search
	System *scanner.System
}

// Open returns this machine. It reads no configuration, so it works even where a broken paddock.toml stops every run.
func Open() (Machine, error) {
	site, err := profiles.Locate()
	if err != nil {
		return Machine{}, err
	}
	search := (&profiles.Policy{Dirs: site.Dirs, Environ: site.Environ, Project: site.Project}).Search()
	return Machine{site, search, scanner.Load(site.Dirs, site.Environ, search)}, nil
}

// registryTools lists the installed package managers whose registries --net=allow reaches.
func (m Machine) registryTools() []string {
	return slices.DeleteFunc([]string{"npm", "go", "pip", "cargo"}, func(tool string) bool {
		_, found := m.Search.Find(tool)
		return !found
	})
}

// registryHosts returns the hosts of the registries that a package manager downloads from.
func (m Machine) registryHosts(tool string) ([]string, error) {
	registry, err := m.System.Registry(tool, func(string) bool { return false })
	return slices.Compact(slices.Sorted(slices.Values(registry.Hosts))), err
}
