package clientconfig

import (
	"github.com/BurntSushi/toml"

	"paddock/internal/textedit/tomledit"
)

// tomlEditor gathers changes, because making each by itself would decode the file again.
type tomlEditor struct {
	document *tomledit.Document
	changes  []func(*tomledit.Document) error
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

func (e *tomlEditor) result() (string, error) {
	err := e.document.Together([]string{"mcp_servers"}, func(d *tomledit.Document) error {
		for _, change := range e.changes {
			if err := change(d); err != nil {
				return err
			}
		}
		return nil
	})
	return e.document.String(), err
}
