// Package tomledit changes a TOML file and keeps its comments and layout. Each change splices the text, then decodes
// it again: one that would mean anything other than what was asked is refused, and leaves the document as it was.
//
// A key is a path such as []string{"network", "domains"}. In an array of tables, the index is a part of it.
package tomledit

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"

	"paddock/internal/textedit"
	"paddock/internal/ui"
)

const byteOrderMark = "\ufeff"

// Document is a valid TOML file.
type Document struct {
	bom      string // the byte order mark, if the file has one
	text     string
	sections []*section
	content  content
	batch    *[]textedit.Edit // the edits so far, during Together
}

// Parse reads UTF-8 text, which may be empty. A syntax error is a toml.ParseError.
func Parse(text string) (*Document, error) {
	d := &Document{text: strings.TrimPrefix(text, byteOrderMark)}
	d.bom = text[:len(text)-len(d.text)]
	var tooDeep bool
	if d.sections, tooDeep = outline(d.text); tooDeep {
		return nil, errTooDeep
	}
	var err error
	if d.content, err = decode(d.text); err != nil {
		return nil, err
	}
	return d, nil
}

// String returns the file with the changes made so far.
func (d *Document) String() string { return d.bom + d.text }

// Line returns the first line, counted from 1, that defines key or something under it; 0 if there is none.
func (d *Document) Line(key ...string) int {
	for _, s := range d.sections {
		at := s.start
		if !hasPrefix(s.key, key) {
			n := search(s.pairs, key, func(n *node) bool { return hasPrefix(n.key, key) })
			if n == nil {
				continue
			}
			at = n.start
		}
		return 1 + strings.Count(d.text[:at], "\n")
	}
	return 0
}

// Set gives key a value, in place if it has one. Missing tables are made.
func (d *Document) Set(key []string, value Value) error {
	decoded, err := value.decode()
	if err != nil {
		return fmt.Errorf("value for %s: %w", toml.Key(key), err)
	}
	want := maps.Clone(d.content)
	want[toml.Key(key).String()] = decoded
	if n := d.find(key); n != nil {
		return d.commit(key, want, textedit.Edit{Start: n.valueAt, End: n.end, Text: value.source})
	}
	return d.commit(key, want, d.addPair(key, value)...)
}

// Append adds to the end of an array those values that it lacks, and makes the array if need be.
func (d *Document) Append(key []string, values ...Value) error {
	elements, _ := d.content[toml.Key(key).String()].([]any)
	length := len(elements)
	var missing []Value
	for _, value := range values {
		decoded, _ := value.decode()
		if !slices.ContainsFunc(elements, func(element any) bool { return same(element, decoded) }) {
			elements, missing = append(slices.Clip(elements), decoded), append(missing, value)
		}
	}
	return d.Insert(key, length, missing...)
}

// Insert puts values before the element of an array at index, and makes the array if need be.
func (d *Document) Insert(key []string, index int, values ...Value) error {
	array := Value{"[" + strings.Join(sources(values), ", ") + "]"}
	if d.Line(key...) == 0 {
		return d.Set(key, array)
	}
	n, elements, err := d.array(key)
	if err != nil {
		return err
	}
	decoded, err := array.decode()
	if err != nil {
		return fmt.Errorf("value for %s: %w", toml.Key(key), err)
	}
	added, _ := decoded.([]any)
	want := maps.Clone(d.content)
	want[toml.Key(key).String()] = slices.Insert(slices.Clone(elements), index, added...)
	return d.commit(key, want, n.list.Insert(d.text, index, sources(values)...)...)
}

// Remove takes each occurrence of value out of an array, and reports whether there was one.
func (d *Document) Remove(key []string, value Value) (found bool, err error) {
	elements, _ := d.content[toml.Key(key).String()].([]any)
	decoded, _ := value.decode()
	err = d.RemoveFunc(key, func(i int) bool {
		equal := same(elements[i], decoded)
		found = found || equal
		return equal
	})
	return found, err
}

// RemoveFunc takes the elements that drop selects out of an array. A missing array is not an error.
func (d *Document) RemoveFunc(key []string, drop func(index int) bool) error {
	if d.Line(key...) == 0 {
		return nil
	}
	n, elements, err := d.array(key)
	if err != nil {
		return err
	}
	kept := []any{}
	for i, element := range elements {
		if !drop(i) {
			kept = append(kept, element)
		}
	}
	want := maps.Clone(d.content)
	want[toml.Key(key).String()] = kept
	return d.commit(key, want, n.list.Remove(d.text, drop)...)
}

// Delete removes a value, or a table with all that is under it. A missing key is not an error.
func (d *Document) Delete(key []string) error {
	name, want := toml.Key(key).String(), maps.Clone(d.content)
	maps.DeleteFunc(want, func(other string, _ any) bool { return other == name || strings.HasPrefix(other, name+".") })
	return d.commit(key, want, d.removeAll(key)...)
}

func (d *Document) array(key []string) (*node, []any, error) {
	elements, isArray := d.content[toml.Key(key).String()].([]any)
	if n := d.find(key); n != nil && isArray {
		return n, elements, nil
	}
	return nil, nil, ui.Hint(fmt.Errorf("line %d: %s is not an array", d.Line(key...), toml.Key(key)), "write it as [...]")
}

// Together applies all the edits that changes makes, and decodes the result once instead of once for each. The edits
// must touch separate values, and none may depend on a key that another adds. Errors name table.
func (d *Document) Together(table []string, changes func(*Document) error) error {
	pending := *d
	pending.batch = &[]textedit.Edit{}
	if err := changes(&pending); err != nil {
		return err
	}
	return d.commit(table, pending.content, *pending.batch...)
}

// commit applies edits, but only if the edited text decodes to exactly want.
func (d *Document) commit(key []string, want content, edits ...textedit.Edit) error {
	if d.batch != nil {
		d.content, *d.batch = want, append(*d.batch, edits...)
		return nil
	}
	edited, err := Parse(d.bom + textedit.Apply(d.text, edits...))
	if err != nil || !maps.EqualFunc(edited.content, want, same) {
		return ui.Hint(fmt.Errorf("cannot change %s without changing something else", toml.Key(key)), "edit the file by hand")
	}
	*d = *edited
	return nil
}
