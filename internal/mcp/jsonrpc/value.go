package jsonrpc

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
)

// Value is checked JSON, still in the bytes it came in. The zero Value stands for one that is absent.
type Value struct {
	Raw   []byte
	Items []Value // the members of a message and of its own members; for anything else, call Open

	key    []byte
	offset int // in the text that was scanned
}

// Open returns v with its members or elements in Items.
func (v Value) Open() Value {
	if v.Missing() {
		return v
	}
	opened, _, _ := new(scanner).scan(v.Raw, 1)
	return opened
}

// Get returns the member with exactly that key.
func (v Value) Get(key string) Value {
	for i := range v.Items {
		if string(v.Items[i].key) == key {
			return v.Items[i]
		}
	}
	return Value{}
}

// Key returns the name of a member.
func (v Value) Key() string { return string(v.key) }

// Missing reports whether v is absent or null.
func (v Value) Missing() bool { return len(v.Raw) == 0 || v.Raw[0] == 'n' }

func (v Value) isObject() bool { return v.startsWith('{') }

// IsArray reports whether v is an array.
func (v Value) IsArray() bool { return v.startsWith('[') }

func (v Value) startsWith(c byte) bool { return len(v.Raw) > 0 && v.Raw[0] == c }

// Text returns a string's content, and "" for any other value.
func (v Value) Text() string {
	switch {
	case !v.startsWith('"'):
	case bytes.IndexByte(v.Raw, '\\') < 0:
		return string(v.Raw[1 : len(v.Raw)-1])
	default:
		var decoded string
		_ = json.Unmarshal(v.Raw, &decoded) // the scan has checked it
		return decoded
	}
	return ""
}

// CheckCase refuses a key that differs from one of keys only in case. Some parsers would take it for that key.
func (v Value) CheckCase(keys ...string) error {
	for i := range v.Items {
		found := v.Items[i].key
		for _, key := range keys {
			if string(found) != key && bytes.EqualFold(found, []byte(key)) {
				return fmt.Errorf("the key %q could be read as %q", found, key)
			}
		}
	}
	return nil
}

// Without returns an object less the members with those keys.
func (v Value) Without(keys ...string) []byte {
	var members [][]byte
	for _, member := range v.Items {
		if !slices.Contains(keys, string(member.key)) {
			members = append(members, slices.Concat(quote(string(member.key)), []byte(":"), member.Raw))
		}
	}
	return slices.Concat([]byte("{"), bytes.Join(members, []byte(",")), []byte("}"))
}

// Array joins JSON values.
func Array(values [][]byte) []byte {
	return slices.Concat([]byte("["), bytes.Join(values, []byte(",")), []byte("]"))
}

func quote(text string) []byte {
	quoted, _ := json.Marshal(text) // a string always can be
	return quoted
}
