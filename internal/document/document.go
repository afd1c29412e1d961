// Package document reads and writes another program's settings, in JSON or TOML, without knowing what they mean.
package document

import (
	"bytes"
	"encoding/json"
	"errors"
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/BurntSushi/toml"

	"paddock/internal/safefile"
)

// Table is a JSON object or a TOML table.
type Table = map[string]any

// Part is a settings file, or one key of it. It is written FILE or FILE#outer.inner.
type Part struct {
	File string
	Key  []string // empty for the whole file
}

// ParsePart reads FILE or FILE#outer.inner.
func ParsePart(text string) Part {
	file, key, _ := strings.Cut(text, "#")
	return Part{file, SplitKey(key)}
}

// SplitKey reads outer.inner.
func SplitKey(key string) []string {
	return strings.FieldsFunc(key, func(r rune) bool { return r == '.' })
}

func (p Part) String() string { return strings.TrimSuffix(p.File+"#"+strings.Join(p.Key, "."), "#") }

// Largest bounds a file. Claude Code keeps its settings in one file with its history, which can be large.
const Largest = 64 << 20

// Read returns the content of a file. One that does not exist is empty.
func Read(path string) (Table, error) {
	data, err := safefile.Read(path, Largest)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	return Parse(path, data)
}

func isTOML(name string) bool { return filepath.Ext(name) == ".toml" }

// Parse reads TOML if the name ends in .toml, and otherwise JSON, which may have comments.
func Parse(name string, data []byte) (table Table, err error) {
	table, data = Table{}, bytes.TrimPrefix(data, []byte("\ufeff"))
	if isTOML(name) {
		return table, toml.Unmarshal(data, &table)
	}
	// Plain JSON, which can be large, is read several times faster without the tree.
	decoder := json.NewDecoder(bytes.NewReader(data))
	if decoder.UseNumber(); json.Valid(data) && decoder.Decode(&table) == nil && table != nil {
		return table, nil
	}
	table, _, err = ParseJSON(string(data))
	return table, err
}

// Encode is the reverse of Parse.
func Encode(name string, table Table) ([]byte, error) {
	if isTOML(name) {
		return toml.Marshal(table)
	}
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	err := encoder.Encode(table)
	return out.Bytes(), err
}

// Get returns the value at a key, or nil.
func Get(value any, key []string) any {
	for _, name := range key {
		table, _ := value.(Table)
		value = table[name]
	}
	return value
}

// Set stores a value at a key, which must not be empty. nil removes the key.
func Set(table Table, key []string, value any) {
	for _, name := range key[:len(key)-1] {
		inner, isTable := table[name].(Table)
		if !isTable && value == nil {
			return
		} else if !isTable {
			inner = Table{}
			table[name] = inner
		}
		table = inner
	}
	if value == nil {
		delete(table, key[len(key)-1])
	} else {
		table[key[len(key)-1]] = value
	}
}
