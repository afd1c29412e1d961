package clientconfig

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/tailscale/hujson"

	"paddock/internal/document"
	"paddock/internal/textedit"
)

// jsonEditor gathers edits to JSON that may have comments and trailing commas. Their offsets refer to the original
// text.
type jsonEditor struct {
	text  string
	root  hujson.Value
	edits []textedit.Edit
	err   error
}

func parseJSON(text string) (object, editor, error) {
	root, tree, err := document.ParseJSON(text)
	return root, &jsonEditor{text: text, root: tree}, err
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
		if last := len(sources) - 1; last >= 0 && count > 0 {
			// The last element is overwritten. If all were removed, a comma would follow the new ones, which JSON forbids.
			count--
			e.replace(&value.Value.(*hujson.Array).Elements[count], sources[last])
			sources = sources[:last]
		}
		e.edits = slices.Concat(elements.Insert(e.text, 0, sources...), elements.Remove(e.text, func(i int) bool { return i < count }), e.edits)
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

// setMembers edits the object's own text once for each member, since the edits of one list would overlap.
func (e *jsonEditor) setMembers(key []string, members []member) {
	entry := e.find(key)
	text := e.text[entry.StartOffset:entry.EndOffset]
	for _, m := range members {
		_, tree, err := document.ParseJSON(text)
		if e.err = errors.Join(e.err, err); err != nil {
			return
		}
		own := &jsonEditor{text: text, root: tree}
		list, names := own.list(&tree), tree.Value.(*hujson.Object).Members
		switch old := own.find([]string{m.name}); {
		case m.value == nil:
			own.edits = list.Remove(text, func(i int) bool { return names[i].Name.Value.(hujson.Literal).String() == m.name })
		case old != nil:
			own.replace(old, onOneLine(m.value))
		default:
			own.edits = list.Insert(text, len(list.Elements), onOneLine(m.name)+": "+onOneLine(m.value))
		}
		text = textedit.Apply(text, own.edits...)
	}
	e.replace(entry, text)
}

// onOneLine encodes a decoded value again, with a space after each comma and colon.
func onOneLine(value any) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "\t")
	_ = encoder.Encode(value) // what was decoded can be encoded
	return strings.NewReplacer(",\n", ", ", "\n", "", "\t", "").Replace(text.String())
}

func (e *jsonEditor) result() (string, error) { return textedit.Apply(e.text, e.edits...), e.err }
