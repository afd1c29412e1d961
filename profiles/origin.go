package profiles

import "strings"

// LayerKind says what sort of source a setting came from.
type LayerKind int

// The kinds of layer. The zero value means that no layer has set the entry.
const (
	CoreLayer           LayerKind = iota + 1 // core.toml, and what every sandbox needs
	SystemLayer                              // what paddock learned from the user's own tools
	CommandLayer                             // the install directory of the command
	ModuleLayer                              // --gui, or an optional module
	BuiltinProfileLayer                      // a file of profiles/builtin
	TaskLayer                                // what a task gets, and what dev adds to that
	UserProfileLayer                         // a table of the user's profiles.toml
	ProjectLayer                             // a paddock.toml
	GrantsLayer                              // what the user stored with `paddock allow`
	FlagsLayer                               // the command line
)

// Origin is the layer that an entry came from. Two entries are of one layer if their origins are equal.
type Origin struct {
	Kind  LayerKind
	Name  string // the name of the profile or module, or the path of the file
	Table string // the [commands."…"] table of a user's file, which counts as a layer of its own
}

// Core is the origin of what every sandbox gets.
var Core = Origin{Kind: CoreLayer}

// IsSet reports whether any layer has set the entry.
func (o Origin) IsSet() bool { return o.Kind != 0 }

// Builtin reports whether paddock chose the entry, and not the user. Such an entry may name things that this
// machine lacks, and it never lifts a default by naming a path.
func (o Origin) Builtin() bool { return o.IsSet() && o.Kind < UserProfileLayer }

// String names the layer as `paddock list` and error messages show it.
func (o Origin) String() string {
	name := [...]string{
		CoreLayer: "core", SystemLayer: "system", CommandLayer: "command", ModuleLayer: "module " + o.Name,
		BuiltinProfileLayer: "profile " + o.Name, UserProfileLayer: "profile " + o.Name, ProjectLayer: o.Name, FlagsLayer: "flags",
		TaskLayer: o.Name, GrantsLayer: strings.TrimSpace("paddock allow " + o.Name),
	}[o.Kind]
	if o.Table != "" {
		return name + " " + o.Table
	}
	return name
}

// Entry is a value together with the layer that set it.
type Entry[T any] struct {
	Value  T
	Origin Origin
}

// Values returns the values of entries.
func Values[T any](entries []Entry[T]) []T {
	values := make([]T, len(entries))
	for i, entry := range entries {
		values[i] = entry.Value
	}
	return values
}
