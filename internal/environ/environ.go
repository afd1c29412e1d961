// Package environ holds a set of environment variables as a value, so that a run can have an environment that is not
// this process's own.
package environ

import (
	"maps"
	"slices"
	"strings"
)

// Map holds variables by name.
type Map map[string]string

// Parse reads NAME=VALUE pairs, as os.Environ returns them. Of two pairs with one name, the later one wins.
func Parse(pairs []string) Map {
	variables := make(Map, len(pairs))
	for _, pair := range pairs {
		if name, value, found := strings.Cut(pair, "="); found {
			variables[name] = value
		}
	}
	return variables
}

// Pairs returns the variables as NAME=VALUE, sorted by name.
func (m Map) Pairs() []string {
	pairs := make([]string, 0, len(m))
	for _, name := range slices.Sorted(maps.Keys(m)) {
		pairs = append(pairs, name+"="+m[name])
	}
	return pairs
}
