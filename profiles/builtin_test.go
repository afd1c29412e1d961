package profiles

import (
	"flag"
	"fmt"
	"go/format"
	"io/fs"
	"os"
	"strings"
	"testing"

	"github.com/BurntSushi/toml"

	"paddock/internal/config"
)

var update = flag.Bool("update", false, "write builtin_generated.go")

const generatedHeader = `// Code generated from builtin/ by scripts/generate. DO NOT EDIT.

package profiles

import "paddock/internal/config"

var builtinSettings = map[string][]config.Setting{
`

func TestGeneratedSettingsAreCurrent(t *testing.T) {
	var source strings.Builder
	source.WriteString(generatedHeader)
	err := fs.WalkDir(builtinFiles, "builtin", func(path string, _ fs.DirEntry, err error) error {
		if name, isFile := strings.CutSuffix(strings.TrimPrefix(path, "builtin/"), ".toml"); isFile {
			fmt.Fprintf(&source, "%q: {\n", name)
			for _, setting := range parseBuiltin(t, name) {
				source.WriteString(asGo(setting))
			}
			source.WriteString("},\n")
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	want, err := format.Source([]byte(source.String() + "}\n"))
	if err == nil && *update {
		err = os.WriteFile("builtin_generated.go", want, 0o644)
	}
	if err != nil {
		t.Fatal(err)
	}
	if got, _ := os.ReadFile("builtin_generated.go"); string(got) != string(want) {
		t.Error("builtin_generated.go is out of date: run `go generate ./...`")
	}
}

func parseBuiltin(t *testing.T, name string) (settings []config.Setting) {
	var document config.Table
	_, err := toml.Decode(builtinText(name), &document)
	if err == nil {
		settings, err = schemaOf(withBuiltinKeys(userKeys())).Decode(document)
	}
	if err != nil {
		t.Fatalf("builtin/%s.toml: %v", name, err)
	}
	return settings
}

func asGo(s config.Setting) string {
	if s.Command != "" {
		return fmt.Sprintf("{Command: %q, Key: %q, Value: %q},\n", s.Command, s.Key, s.Value)
	}
	return fmt.Sprintf("{Key: %q, Value: %q},\n", s.Key, s.Value)
}
