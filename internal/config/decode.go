package config

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/BurntSushi/toml"

	"paddock/internal/ui"
)

// maxCommandLength bounds the name of a [commands] table. Each setting in the table repeats the name, so a hostile
// file could otherwise make a lock or a report huge.
const maxCommandLength = 256

// Table is decoded TOML. Files are not decoded into structs, because the TOML library would then match keys in any
// letter case and silently drop unknown ones.
type Table = map[string]any

// KeyError is a mistake at one key of a file.
type KeyError struct {
	Path    []string
	Element string // the index in a list, if it is about one element
	Err     error
}

func (e KeyError) Error() string {
	return fmt.Sprintf("%.300s: %v", toml.Key(e.Path).String(), e.Err)
}

func (e KeyError) Unwrap() error { return e.Err }

// Decode returns the settings of a table whose key path in its file is prefix. The table's own settings come first,
// then those of its [commands] tables from the shortest command to the longest, so that the most specific one wins.
func (s Schema) Decode(body Table, prefix ...string) ([]Setting, error) {
	d := decoder{Schema: s, tablePath: prefix}
	own := maps.Clone(body)
	delete(own, "commands")
	if err := d.table(own, nil); err != nil {
		return nil, err
	}
	prefix = append(slices.Clip(prefix), "commands")
	commands, isTable := body["commands"].(Table)
	if !isTable && body["commands"] != nil {
		return nil, KeyError{Path: prefix, Err: wrongType(`tables such as [commands."npm run format"]`)}
	}
	for _, name := range slices.SortedFunc(maps.Keys(commands), shorterFirst) {
		d.tablePath = append(slices.Clip(prefix), name)
		body, isTable := commands[name].(Table)
		if !isTable {
			return nil, KeyError{Path: d.tablePath, Err: wrongType(`a table such as [commands."npm run format"]`)}
		}
		var err error
		if d.command, err = CommandName(name); err != nil {
			return nil, KeyError{Path: d.tablePath, Err: err}
		}
		if err := d.table(body, nil); err != nil {
			return nil, err
		}
	}
	return d.settings, nil
}

func shorterFirst(a, b string) int {
	return cmp.Or(len(strings.Fields(a))-len(strings.Fields(b)), strings.Compare(a, b))
}

// CommandName normalises the name of a [commands] table: one space between words, and the program without its directory.
func CommandName(name string) (string, error) {
	words := strings.Fields(name)
	if len(words) == 0 || len(name) > maxCommandLength {
		return "", ui.Hint(errors.New("not a command"), "give the command's first words, such as npm run format, in at most %d bytes", maxCommandLength)
	}
	words[0] = path.Base(words[0])
	return strings.Join(words, " "), nil
}

type decoder struct {
	Schema
	tablePath []string // the key path of the table that is being decoded
	command   string
	settings  []Setting
}

func (d *decoder) table(body Table, parents []string) error {
	for _, name := range slices.Sorted(maps.Keys(body)) {
		path := append(slices.Clip(parents), name)
		dotted := toml.Key(path).String()
		inner, isTable := body[name].(Table)
		var err error
		switch shape, known := d.Shape(dotted); {
		case known:
			err = d.value(path, dotted, shape, body[name])
		case !d.isSection(dotted):
			err = d.errorAt(path, "", d.unknownKey(path))
		case isTable:
			err = d.table(inner, path)
		default:
			err = d.errorAt(path, "", wrongType("a table: ["+dotted+"]"))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (d *decoder) errorAt(path []string, element string, err error) error {
	return KeyError{slices.Concat(d.tablePath, path), element, err}
}

func (d *decoder) value(path []string, key string, shape Shape, value any) error {
	values, ok := asFlagValues(shape, value)
	if !ok {
		return d.errorAt(path, "", wrongType(shape.String()))
	}
	for i, value := range values {
		setting := Setting{Command: d.command, Key: key, Value: value}
		if d.Check != nil {
			if err := d.Check(setting); err != nil {
				return d.errorAt(path, strconv.Itoa(i), err)
			}
		}
		d.settings = append(d.settings, setting)
	}
	return nil
}

func wrongType(want string) error { return ui.Hint(errors.New("wrong type"), "it takes %s", want) }

// asFlagValues turns a TOML value of the right shape into the text that a flag would carry.
func asFlagValues(want Shape, value any) (values []string, ok bool) {
	switch value := value.(type) {
	case string:
		return []string{value}, want == Text || want == TextOrNumber
	case int64, float64:
		return []string{fmt.Sprint(value)}, want == Number || want == TextOrNumber
	case bool:
		return []string{strconv.FormatBool(value)}, want == Toggle
	case []any:
		for _, element := range value {
			_, isText := element.(string)
			_, isInteger := element.(int64)
			if !isText && (!isInteger || want != PortList) {
				return nil, false
			}
			values = append(values, fmt.Sprint(element))
		}
		return values, want == TextList || want == PortList
	case Table:
		for _, name := range slices.Sorted(maps.Keys(value)) {
			text, isText := value[name].(string)
			if !isText || strings.Contains(name, "=") {
				return nil, false
			}
			values = append(values, name+"="+text)
		}
		return values, want == TextTable
	}
	return nil, false
}
