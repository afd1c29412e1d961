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

	"golang.org/x/text/unicode/norm"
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
	Exact bool   `json:"exact"` // whether each character matters, as in a path, a host or a command; otherwise it is prose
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
	field.Exact = !field.Text || namesExactValue(name) || startsLikePath(field.Value)
	return append(fields, field)
}

// namesExactValue reports whether a field's name, such as edits[0].filePath or args[2], is that of a path, a host or a
// command.
func namesExactValue(name string) bool {
	name = strings.TrimRight(strings.ToLower(name), "[]0123456789")
	name = strings.NewReplacer("_", "", "-", "").Replace(name[strings.LastIndexByte(name, '.')+1:])
	name = strings.NewReplacer("directories", "directory", "branches", "branch", "addresses", "address").Replace(name)
	if !strings.HasSuffix(name, "ss") {
		name = strings.TrimSuffix(name, "s")
	}
	name = strings.TrimSuffix(name, "name")
	const endings = "path file dir directory folder root cwd source src destination dest target branch repo " +
		"host domain url uri endpoint address email recipient command commandline cmd arg argv argument"
	return slices.Contains([]string{"to", "from", "cc", "bcc", "script", "shell", "sql"}, name) ||
		slices.ContainsFunc(strings.Fields(endings), func(ending string) bool { return strings.HasSuffix(name, ending) })
}

func startsLikePath(value string) bool {
	return strings.HasPrefix(strings.TrimLeft(value, ".~"), "/") && !strings.Contains(value, "\n")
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
// A word of any language stays as it is.
func keyName(key string) string {
	odd := func(r rune) bool { return !unicode.In(r, unicode.L, unicode.M, unicode.Nd) && r != '_' && r != '-' }
	if key == "" || strings.ContainsFunc(key, odd) || escapeDeceptive(key, true) != key || imitatesASCII(key) {
		return strconv.QuoteToASCII(key)
	}
	return key
}

// latinTwins are the Cyrillic, Greek and phonetic letters that many fonts draw like ASCII ones.
const latinTwins = "аеорсухіјѕһԁԛԝӏАВЕКМНОРСТХУІЈЅ" + "αιονρυϲϳΑΒΕΖΗΙΚΜΝΟΡΤΥΧ" + "ɑɡɩ"

// imitatesASCII reports whether a word is not ASCII, but each of its letters looks as if it were, as full-width letters
// do.
func imitatesASCII(word string) bool {
	foreign := func(r rune) bool { return r > unicode.MaxASCII }
	return strings.ContainsFunc(word, foreign) &&
		!strings.ContainsFunc(norm.NFKC.String(word), func(r rune) bool { return foreign(r) && !strings.ContainsRune(latinTwins, r) })
}
