package main

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"paddock/internal/installs"
	"paddock/internal/ui"
)

// installStatus is a global install as `paddock wrap` reports it.
type installStatus struct {
	Installer string             `json:"installer"`
	Packages  []packageStatus    `json:"packages"`
	Source    string             `json:"source,omitempty"`
	Programs  []installs.Program `json:"programs"`

	title string
}

// packageStatus leaves out the word that the user typed, which may be a URL with a password.
type packageStatus struct {
	Name    string `json:"name"`
	Version string `json:"version,omitempty"`
}

// listInstalls returns the global installs that have a program with one of names, or all if there are no names.
func listInstalls(store installs.Store, names []string) ([]installStatus, error) {
	all, err := store.All()
	list := []installStatus{}
	for _, install := range all {
		if len(names) == 0 || slices.ContainsFunc(names, func(name string) bool { return slices.Contains(install.Programs, name) }) {
			var packages []packageStatus
			for _, p := range install.Packages {
				packages = append(packages, packageStatus{p.Name, p.Version})
			}
			list = append(list, installStatus{install.Installer, packages, install.Source, store.Programs(install, all), install.String()})
		}
	}
	return list, err
}

// providerOf describes the install that a wrapped name leads to, or returns "".
func providerOf(name string, list []installStatus) string {
	for _, install := range list {
		if slices.Contains(install.Programs, installs.Program{Name: name, Wrapped: true}) {
			return "from " + install.title
		}
	}
	return ""
}

func printInstalls(list []installStatus) {
	if len(list) > 0 {
		fmt.Println("\nGlobal installs:")
	}
	for _, install := range list {
		var programs []string
		for _, program := range install.Programs {
			switch {
			case program.Wrapped:
				programs = append(programs, program.Name)
			case program.Taken != "":
				programs = append(programs, fmt.Sprintf("%s (not wrapped: it is already %s)", program.Name, program.Taken))
			default:
				programs = append(programs, fmt.Sprintf("%s (to use it: paddock wrap %[1]s)", program.Name))
			}
		}
		if len(programs) == 0 {
			programs = []string{"no programs"}
		}
		ui.Line(os.Stdout, "  %s: %s", install.title, strings.Join(programs, ", "))
	}
}
