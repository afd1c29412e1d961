package profiles

import (
	"embed"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/BurntSushi/toml"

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

func builtinLayer(name string) (*layer, error) {
	result := &layer{origin: builtinOrigin(name)}
	var document config.Table
	_, err := toml.Decode(builtinText(name), &document)
	if err == nil {
		result.settings, err = keys().builtinSchema.Decode(document)
	}
	if err != nil {
		return nil, fmt.Errorf("built-in %s.toml: %w", name, err)
	}
	return result, nil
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

// loadBuiltins reads core.toml and the built-in profiles that a user can name, in parallel, since each run waits for them.
func (m *merger) loadBuiltins() (core *layer, err error) {
	names := append(builtinNames(), coreName)
	layers, errs := make([]*layer, len(names)), make([]error, len(names))
	var reading sync.WaitGroup
	for i, name := range names {
		reading.Go(func() { layers[i], errs[i] = builtinLayer(name) })
	}
	reading.Wait()
	m.builtins = layers[:len(names)-1]
	return layers[len(names)-1], errors.Join(errs...)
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
	file, err := builtinLayer(name)
	if err != nil {
		return err
	}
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
