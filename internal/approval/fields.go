package approval

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// Past these limits a value is shown as JSON and not split into fields, so that hostile nesting cannot produce a huge
// number of fields or huge names.
const (
	maxFieldDepth = 4
	maxFieldName  = 200
	maxFields     = 200
)

// Field is one argument, laid out for a person.
type Field struct {
	Name  string `json:"name"`  // such as edits[0].newText
	Value string `json:"value"` // as the agent wrote it, so whoever shows it must escape it
	Text  bool   `json:"text"`  // whether Value was a string; otherwise it is JSON
	Long  bool   `json:"long"`  // whether it needs lines of its own
}

// Fields flattens a call's arguments and leaves none out. Short ones come first, so that a long one cannot bury them.
func (c Call) Fields() []Field {
	var fields []Field
	if args := bytes.TrimSpace(c.Args); len(args) > 0 && string(args) != "{}" {
		fieldsLeft := maxFields
		fields = flatten(fields, "", args, maxFieldDepth, &fieldsLeft)
	}
	short, long := []Field{}, []Field{}
	for _, field := range fields {
		if field.Long {
			long = append(long, field)
		} else {
			short = append(short, field)
		}
	}
	return append(short, long...)
}

func flatten(fields []Field, name string, value json.RawMessage, depth int, fieldsLeft *int) []Field {
	if depth > 0 && len(name) < maxFieldName {
		if names, values := members(name, value); len(names) > 0 && len(names) <= *fieldsLeft {
			*fieldsLeft -= len(names)
			for i := range names {
				fields = flatten(fields, names[i], values[i], depth-1, fieldsLeft)
			}
			return fields
		}
	}
	field := Field{Name: cmp.Or(name, "arguments"), Value: string(value), Text: value[0] == '"'}
	if field.Text {
		_ = json.Unmarshal(value, &field.Value)
	}
	field.Long = max(len(field.Name), len(field.Value)) > 120 || strings.Contains(field.Value, "\n")
	return append(fields, field)
}

// members returns what an object or an array holds, with the full name of each.
func members(parent string, value json.RawMessage) (names []string, values []json.RawMessage) {
	var object map[string]json.RawMessage
	switch {
	case value[0] == '[' && json.Unmarshal(value, &values) == nil && len(values) <= maxFields:
		for i := range values {
			names = append(names, fmt.Sprintf("%s[%d]", parent, i))
		}
	case value[0] == '{' && json.Unmarshal(value, &object) == nil && len(object) <= maxFields:
		for _, key := range slices.Sorted(maps.Keys(object)) {
			names, values = append(names, strings.TrimPrefix(parent+"."+keyName(key), ".")), append(values, object[key])
		}
	}
	return names, values
}

// keyName quotes a key that a reader could mistake for another, such as "a.b" for a nested key, or "path " for "path".
func keyName(key string) string {
	if key == "" || strings.ContainsFunc(key, func(r rune) bool {
		return r > unicode.MaxASCII || !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '_' && r != '-'
	}) {
		return strconv.QuoteToASCII(key)
	}
	return key
}
