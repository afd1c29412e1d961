package profiles

import (
	"embed"
	"slices"
	"strings"

	"paddock/internal/config"
)

//go:embed builtin
var builtinFiles embed.FS

// These two files are not profiles that anyone selects.
const (
	coreName   = "core"
	commonName = "common"
)

// builtinNames lists the built-in profiles that every run reads.
func builtinNames() []string {
	files, _ := builtinFiles.ReadDir("builtin")
	var names []string
	for _, file := range files {
		if name, isFile := strings.CutSuffix(file.Name(), ".toml"); isFile && name != coreName && name != commonName {
			names = append(names, name)
		}
	}
	return names
}

func builtinText(name string) string {
	text, _ := builtinFiles.ReadFile("builtin/" + name + ".toml")
	return string(text)
}

// builtinLayer takes a file's settings from builtin_generated.go. To parse the TOML at each start would take a tenth of
// the start's time.
func builtinLayer(name string) *layer {
	return &layer{origin: builtinOrigin(name), settings: slices.Clone(builtinSettings[name])}
}

func builtinOrigin(name string) Origin {
	switch name {
	case coreName, commonName:
		return Core
	case taskName:
		return Origin{Kind: TaskLayer, Name: "task"}
	case devName:
		return Origin{Kind: TaskLayer, Name: "dev"}
	}
	return Origin{Kind: BuiltinProfileLayer, Name: name}
}

// builtin returns a built-in profile that a user can name, or nil.
func (m *merger) builtin(name string) *layer {
	if strings.HasPrefix(name, agentPrefix) && slices.Contains(agentNames(), name) {
		return m.loadAgent(name)
	}
	if at := slices.IndexFunc(m.builtins, func(profile *layer) bool { return profile.origin.Name == name }); at >= 0 {
		return m.builtins[at]
	}
	return nil
}

// applyBuiltin applies a built-in file that no user can name, after the profiles that it includes.
func (m *merger) applyBuiltin(name string) error {
	file := builtinLayer(name)
	for _, included := range file.values(config.KeyProfiles, nil) {
		if !slices.Contains(m.Profiles, included) {
			if err := m.apply(m.builtin(included)); err != nil {
				return err
			}
		}
	}
	return m.apply(file)
}

// nameableBuiltins lists the built-in profiles that a user can name. The other subdirectories are for paddock's own use.
func nameableBuiltins() []string { return append(builtinNames(), agentNames()...) }
