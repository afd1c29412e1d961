// Package config is the syntax of paddock.toml and profiles.toml: it turns TOML into a flat list of settings, and
// settings back into TOML. What a setting means is the business of package profiles.
package config

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"

	"paddock/internal/ui"
)

// Version is the newest format of paddock.toml and profiles.toml. A file that names none has format 1.
const Version = 1

// The keys that Go code refers to by name. Package profiles has the table of all keys.
const (
	KeyProfiles = "profiles"
	KeyMode     = "network.mode"
	KeyDomains  = "network.domains"
	KeyRequests = "network.requests"
	KeySecrets  = "env.secrets"
	KeyDeny     = "network.deny"
	KeyForward  = "network.forward"
	KeyReadOnly = "filesystem.ro"
	KeyWritable = "filesystem.rw"
	KeyHide     = "filesystem.hide"
	KeyEnvPass  = "env.pass"
	KeyDev      = "dev"
	KeyEnvSet   = "env.set"
)

// Shape is how a key's value is written in TOML.
type Shape int

// The shapes.
const (
	Text Shape = iota
	Number
	TextOrNumber
	Toggle
	TextList
	PortList
	TextTable // each pair is the value NAME=VALUE
)

// IsList reports whether the values of several settings add up.
func (s Shape) IsList() bool { return s >= TextList }

func (s Shape) String() string {
	return [...]string{
		Text:         "text in quotes",
		Number:       "a number",
		TextOrNumber: "text in quotes, or a number",
		Toggle:       "true or false",
		TextList:     `a list of quoted texts, such as ["a", "b"]`,
		PortList:     "a list of ports, such as [3000]",
		TextTable:    `a table of quoted texts, such as { CI = "1" }`,
	}[s]
}

// Setting is one value of one key, spelled as a flag would carry it. A list has a setting for each element.
type Setting struct {
	Command string `json:"command,omitempty"` // it applies only to commands that begin with these words
	Key     string `json:"key"`
	Value   string `json:"value"`
	// PublicOnly marks a host that the user allowed in answer to a question which spoke of no private address.
	PublicOnly bool `json:"public_only,omitempty"`
}

// AppliesTo reports whether one of a command's spellings begins with the setting's words.
func (s Setting) AppliesTo(spellings ...[]string) bool {
	return s.Command == "" || slices.ContainsFunc(spellings, s.begins)
}

func (s Setting) begins(command []string) bool {
	for word := range strings.FieldsSeq(s.Command) {
		if len(command) == 0 || command[0] != word {
			return false
		}
		command = command[1:]
	}
	return true
}

// IsPath reports whether the value is a path.
func (s Setting) IsPath() bool {
	return s.Key == KeyReadOnly || s.Key == KeyWritable || s.Key == KeyHide
}

// KeyPath returns the setting's full key path in a file, for a table whose own path is prefix.
func (s Setting) KeyPath(prefix ...string) []string {
	if s.Command != "" {
		prefix = append(slices.Clip(prefix), "commands", s.Command)
	}
	return slices.Concat(prefix, strings.Split(s.Key, "."))
}

// Table names the setting's table as a file does, or is "" at the top level.
func (s Setting) Table() string {
	if s.Command == "" {
		return ""
	}
	return "[" + toml.Key{"commands", s.Command}.String() + "]"
}

func (s Setting) String() string {
	return strings.TrimSpace(fmt.Sprintf("%s %s = %q", s.Table(), s.Key, s.Value))
}

// Key is one thing that a file can set.
type Key struct {
	Name  string // with its table: network.mode
	Shape Shape
}

// Schema says what a file may hold.
type Schema struct {
	Keys  []Key
	Check func(Setting) error // validates each value; may be nil
}

// Shape returns a key's shape, and whether there is such a key.
func (s Schema) Shape(name string) (Shape, bool) {
	at := slices.IndexFunc(s.Keys, func(k Key) bool { return k.Name == name })
	if at < 0 {
		return 0, false
	}
	return s.Keys[at].Shape, true
}

func (s Schema) isSection(name string) bool {
	prefix := name + "."
	return slices.ContainsFunc(s.Keys, func(k Key) bool { return strings.HasPrefix(k.Name, prefix) })
}

func (s Schema) unknownKey(path []string) error {
	err := errors.New("unknown key")
	name, section := path[len(path)-1], strings.Join(path[:len(path)-1], ".")
	// Suggest a key of this table first, and otherwise one that belongs in another table.
	var here, elsewhere []string
	advice := map[string]string{"commands": `[commands."…"], at the top level`}
	for _, k := range s.Keys {
		if rest, inSection := strings.CutPrefix(k.Name, section+"."); inSection || section == "" {
			first, _, _ := strings.Cut(rest, ".")
			here, advice[first] = append(here, first), first
		}
	}
	for _, k := range s.Keys {
		table, leaf, inTable := strings.Cut(k.Name, ".")
		where := leaf + ", under [" + table + "]"
		if !inTable {
			leaf, where = table, table+", above the first [table]"
		}
		if advice[leaf] == "" {
			elsewhere, advice[leaf] = append(elsewhere, leaf), where
		}
	}
	if nearest := ui.Nearest(name, slices.Concat(here, elsewhere, []string{"commands"})); nearest != "" {
		return ui.Hint(err, "did you mean %s?", advice[nearest])
	}
	slices.Sort(here)
	return ui.Hint(err, "the keys here are %s", strings.Join(slices.Compact(here), ", "))
}

// CheckProfileName refuses what cannot name a table of profiles.toml.
func CheckProfileName(name string) error {
	const longest = 64
	err := fmt.Errorf("%.100q is not a profile's name", name)
	switch {
	case name == "" || len(name) > longest || name[0] == '-' || strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789_-") != "":
		return ui.Hint(err, "use lower-case letters, digits, '_' and '-'")
	case slices.Contains([]string{"version", "profiles", "commands", "filesystem", "network", "env", "limits", "core"}, name):
		return ui.Hint(err, "that name is reserved; a profile is [NAME], with tables such as [NAME.network]")
	}
	return nil
}
