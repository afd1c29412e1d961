package profiles

import (
	"embed"
	"fmt"
	"strings"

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

// builtinNames lists the built-in profiles that a user can name. Those in subdirectories are for paddock's own use.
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
	result := &layer{origin: Origin{Kind: BuiltinProfileLayer, Name: name}}
	if name == coreName || name == commonName {
		result.origin = Core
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

func (m *merger) applyBuiltin(name string) error {
	profile, err := builtinLayer(name)
	if err != nil {
		return err
	}
	return m.apply(profile)
}
