package registry

import (
	_ "embed"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/BurntSushi/toml"
)

//go:embed protocols.toml
var protocolsText string

// protocol is a table of protocols.toml, which explains the fields.
type protocol struct{ Tools, Hosts, Downloads, Queries, Account, Identity []string }

var protocols = sync.OnceValue(func() (all map[string]protocol) {
	if _, err := toml.Decode(protocolsText, &all); err != nil {
		panic(err) // the text is part of the program
	}
	return all
})

// ProtocolOf returns the protocol of a tool, or of a built-in profile's host. It returns "" if there are no rules for it.
func ProtocolOf(toolOrHost string) string {
	for name, p := range protocols() {
		if slices.Contains(p.Tools, toolOrHost) || slices.Contains(p.Hosts, toolOrHost) {
			return name
		}
	}
	return ""
}

// matches reports whether the path of a request fits one of the patterns.
func (e Endpoint) matches(patterns []string, requested string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		if strings.HasPrefix(pattern, "/") {
			return matchParts(parts(pattern), parts(requested))
		}
		below, isBelow := strings.CutPrefix(requested+"/", e.Path)
		return isBelow && matchParts(parts(pattern), parts(below))
	})
}

func parts(path string) []string {
	return strings.FieldsFunc(path, func(r rune) bool { return r == '/' })
}

// matchParts goes back only to the latest "**", so its time is linear in the path, which the command chooses.
func matchParts(pattern, names []string) bool {
	at, restart, skipped := 0, -1, 0
	for next := 0; next < len(names); {
		switch {
		case at < len(pattern) && pattern[at] == "**":
			at++
			restart, skipped = at, next
		case at < len(pattern) && matchPart(pattern[at], names[next]):
			at, next = at+1, next+1
		case restart >= 0:
			skipped++
			at, next = restart, skipped
		default:
			return false
		}
	}
	return !slices.ContainsFunc(pattern[at:], func(part string) bool { return part != "**" })
}

func matchPart(pattern, name string) bool {
	matched, _ := path.Match(pattern, name)
	return matched
}
