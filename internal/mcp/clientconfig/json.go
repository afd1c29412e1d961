package clientconfig

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tailscale/hujson"

	"paddock/internal/textedit"
)

const maxJSONDepth = 1000

// jsonEditor gathers edits to JSON that may have comments and trailing commas. Their offsets refer to the original
// text.
type jsonEditor struct {
	text  string
	root  hujson.Value
	edits []textedit.Edit
}

func parseJSON(text string) (object, editor, error) {
	if tooDeep(text) {
		return nil, nil, fmt.Errorf("it is nested deeper than the limit of %d levels", maxJSONDepth)
	}
	// The parser needs a newline after a final comment, and rejects a byte order mark. Spaces in its place keep the offsets.
	data := []byte(text)
	if !strings.HasSuffix(text, "\n") && strings.Contains(text[strings.LastIndexByte(text, '\n')+1:], "//") {
		data = append(data, '\n')
	}
	if strings.HasPrefix(text, "\ufeff") {
		copy(data, "   ")
	}
	if len(bytes.TrimSpace(data)) == 0 {
		return nil, &jsonEditor{text: text}, nil
	}
	tree, err := hujson.Parse(data)
	if err != nil {
		// The parser quotes a bad literal, which may be a secret.
		message, _, _ := strings.Cut(strings.TrimPrefix(err.Error(), "hujson: "), "invalid literal: ")
		if strings.HasSuffix(message, ": ") {
			message += "invalid value"
		}
		return nil, nil, errors.New(message)
	}
	if tree.Value.Kind() != '{' {
		return nil, nil, errors.New("it is not a JSON object")
	}
	standard := tree.Clone()
	standard.Standardize()
	decoder := json.NewDecoder(bytes.NewReader(standard.Pack()))
	decoder.UseNumber()
	var root object
	err = decoder.Decode(&root)
	return root, &jsonEditor{text: text, root: tree}, err
}

// tooDeep reports whether text is nested past maxJSONDepth. The parser recurses with no bound, so a hostile file could
// overflow the stack.
func tooDeep(text string) bool {
	skipTo := func(from int, end string) int {
		_, rest, _ := strings.Cut(text[from:], end)
		return len(text) - len(rest) - 1
	}
	depth := 0
	for i := 0; i < len(text) && depth <= maxJSONDepth; i++ {
		switch c := text[i]; {
		case c == '[' || c == '{':
			depth++
		case c == ']' || c == '}':
			depth--
		case c == '"':
			for i++; i < len(text) && text[i] != '"'; i++ {
				if text[i] == '\\' {
					i++
				}
			}
		case strings.HasPrefix(text[i:], "//"):
			i = skipTo(i+2, "\n")
		case strings.HasPrefix(text[i:], "/*"):
			i = skipTo(i+2, "*/")
		}
	}
	return depth > maxJSONDepth
}

// find returns the value at a path of keys, or nil. Of two members with one name it takes the last, as clients do.
func (e *jsonEditor) find(key []string) *hujson.Value {
	value := &e.root
	for _, name := range key {
		parent, _ := value.Value.(*hujson.Object)
		if value = nil; parent == nil {
			return nil
		}
		for i, member := range parent.Members {
			if member.Name.Value.(hujson.Literal).String() == name {
				value = &parent.Members[i].Value
			}
		}
		if value == nil {
			return nil
		}
	}
	return value
}

func (e *jsonEditor) replace(value *hujson.Value, source string) {
	e.edits = append(e.edits, textedit.Edit{Start: value.StartOffset, End: value.EndOffset, Text: source})
}

func (e *jsonEditor) setString(key []string, text string) {
	e.replace(e.find(key), string(hujson.String(text)))
}

func (e *jsonEditor) replaceFront(key []string, count int, others []string) {
	var sources []string
	for _, other := range others {
		sources = append(sources, string(hujson.String(other)))
	}
	array := "[" + strings.Join(sources, ", ") + "]"
	switch value := e.find(key); {
	case value == nil:
		members := e.list(e.find(key[:len(key)-1]))
		member := string(hujson.String(key[len(key)-1])) + ": " + array
		e.edits = append(e.edits, members.Insert(e.text, len(members.Elements), member)...)
	case value.Value.Kind() == 'n':
		e.replace(value, array)
	default:
		elements := e.list(value)
		e.edits = slices.Concat(e.edits, elements.Insert(e.text, 0, sources...), elements.Remove(e.text, func(i int) bool { return i < count }))
	}
}

// list locates the elements of an array, or the members of an object.
func (e *jsonEditor) list(parent *hujson.Value) textedit.List {
	list := textedit.List{Open: parent.StartOffset + 1}
	add := func(first, last hujson.Value) {
		element := textedit.Element{Start: first.StartOffset, End: last.EndOffset}
		if after := last.EndOffset + len(last.AfterExtra); e.text[after] == ',' {
			element.Comma = after
		}
		list.Elements = append(list.Elements, element)
	}
	switch parent := parent.Value.(type) {
	case *hujson.Array:
		for _, element := range parent.Elements {
			add(element, element)
		}
	case *hujson.Object:
		for _, member := range parent.Members {
			add(member.Name, member.Value)
		}
	}
	return list
}

func (e *jsonEditor) result() (string, error) { return textedit.Apply(e.text, e.edits...), nil }
