package profiles

import (
	"embed"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/BurntSushi/toml"

	"paddock/internal/ui"
)

//go:embed builtin/*.toml
var builtinFiles embed.FS

// These two files are not profiles that anyone selects.
const (
	coreName   = "core"
	commonName = "common"
)

// builtinNames lists the built-in profiles.
func builtinNames() []string {
	files, _ := builtinFiles.ReadDir("builtin")
	var names []string
	for _, file := range files {
		if name := strings.TrimSuffix(file.Name(), ".toml"); name != coreName && name != commonName {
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
	result := &layer{Origin: Origin{Layer: "profile " + name, Builtin: true}}
	if name == coreName || name == commonName {
		result.Layer = coreName
	}
	var document table
	_, err := toml.Decode(builtinText(name), &document)
	if err == nil {
		err = result.decode(document)
	}
	if err != nil {
		return nil, fmt.Errorf("built-in %s.toml: %w", name, err)
	}
	return result, nil
}

// profileLayers returns the profiles that the command selects by itself, then those asked for by name.
func profileLayers(command []string, asked []string) (names []string, layers []*layer, err error) {
	for _, name := range builtinNames() {
		// Searching the text first spares parsing every profile at every start.
		if len(command) == 0 || !strings.Contains(builtinText(name), strconv.Quote(command[0])) {
			continue
		}
		profile, err := builtinLayer(name)
		if err != nil {
			return nil, nil, err
		}
		if slices.Contains(profile.values("managers", nil), command[0]) {
			names, layers = append(names, name), append(layers, profile)
		}
	}
	for _, name := range asked {
		if name = fold(name); slices.Contains(names, name) {
			continue
		}
		if !slices.Contains(builtinNames(), name) {
			return nil, nil, ui.Hint(fmt.Errorf("unknown profile %q", name), "the profiles are %s", strings.Join(builtinNames(), ", "))
		}
		profile, err := builtinLayer(name)
		if err != nil {
			return nil, nil, err
		}
		names, layers = append(names, name), append(layers, profile)
	}
	return names, layers, nil
}
