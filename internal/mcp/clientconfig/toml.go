package clientconfig

import (
	"errors"
	"slices"

	"github.com/BurntSushi/toml"

	"paddock/internal/textedit/tomledit"
)

// tomlEditor gathers changes, because making each by itself would decode the file again.
type tomlEditor struct {
	document *tomledit.Document
	changes  []func(*tomledit.Document) error
	err      error
}

func parseTOML(text string) (object, editor, error) {
	document, err := tomledit.Parse(text)
	if err != nil {
		return nil, nil, err
	}
	var root object
	_, err = toml.Decode(text, &root)
	return root, &tomlEditor{document: document}, err
}

func (e *tomlEditor) setString(key []string, value string) {
	e.changes = append(e.changes, func(d *tomledit.Document) error { return d.Set(key, tomledit.Of(value)) })
}

func (e *tomlEditor) replaceFront(key []string, count int, others []string) {
	e.changes = append(e.changes,
		func(d *tomledit.Document) error { return d.RemoveFunc(key, func(i int) bool { return i < count }) },
		func(d *tomledit.Document) error { return d.Insert(key, 0, tomledit.Each(others)...) })
}

// setMembers applies each change at once, since one may depend on the one before.
func (e *tomlEditor) setMembers(key []string, members []member) {
	for _, m := range members {
		at := append(slices.Clip(key), m.name)
		e.err = errors.Join(e.err, e.document.Delete(at))
		switch value := m.value.(type) {
		case string:
			e.err = errors.Join(e.err, e.document.Set(at, tomledit.Of(value)))
		case bool:
			e.err = errors.Join(e.err, e.document.Set(at, tomledit.Of(value)))
		case []any:
			words, _ := stringList(value)
			e.err = errors.Join(e.err, e.document.Set(at, tomledit.Of(words)))
		case object:
			e.setMembers(at, membersOf(value))
		}
	}
}

func (e *tomlEditor) result() (string, error) {
	err := e.document.Together([]string{"mcp_servers"}, func(d *tomledit.Document) error {
		for _, change := range e.changes {
			if err := change(d); err != nil {
				return err
			}
		}
		return nil
	})
	return e.document.String(), errors.Join(e.err, err)
}
