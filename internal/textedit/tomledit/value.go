package tomledit

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/BurntSushi/toml"
)

// Value is a TOML value as it will be written.
type Value struct{ source string }

// String returns v as TOML.
func (v Value) String() string { return v.source }

// Of encodes a Go value as TOML.
func Of[T string | bool | int | int64 | float64 | []string | []int](value T) Value {
	line, _ := toml.Marshal(map[string]T{"v": value})
	if source, written := strings.CutPrefix(strings.TrimSpace(string(line)), "v = "); written {
		return Value{source}
	}
	return Value{"[]"} // the encoder leaves out a nil slice
}

// Each encodes every element of a slice.
func Each[T string | int](elements []T) []Value {
	values := make([]Value, len(elements))
	for i, element := range elements {
		values[i] = Of(element)
	}
	return values
}

func sources(values []Value) []string {
	list := make([]string, len(values))
	for i, value := range values {
		list[i] = value.source
	}
	return list
}

// content is what a document means, apart from how it is written: each plain value and each array, by its key.
type content map[string]any

func decode(text string) (content, error) {
	var tree map[string]any
	if _, err := toml.Decode(text, &tree); err != nil {
		return nil, err
	}
	flat := content{}
	flat.add(nil, tree)
	return flat, nil
}

func (c content) add(key toml.Key, value any) {
	switch value := value.(type) {
	case map[string]any:
		for name, child := range value {
			c.add(append(key, name), child)
		}
	case []map[string]any:
		for i, table := range value {
			c.add(append(key, strconv.Itoa(i)), table)
		}
	default:
		c[key.String()] = value
	}
}

func (v Value) decode() (any, error) {
	flat, err := decode("v = " + v.source)
	return flat["v"], err
}

// same compares decoded values. Unlike ==, it holds for NaN, for times and for arrays.
func same(a, b any) bool { return fmt.Sprintf("%T %#v", a, a) == fmt.Sprintf("%T %#v", b, b) }
