package profiles

import (
	"embed"
	"fmt"
	"strings"

	"github.com/BurntSushi/toml"

	"paddock/internal/config"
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
