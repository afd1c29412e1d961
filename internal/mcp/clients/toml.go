package clients

import (
	"github.com/BurntSushi/toml"

	"paddock/internal/tomledit"
)

type tomlEditor struct{ *tomledit.Document }

func parseTOML(text string) (object, editor, error) {
	document, err := tomledit.Parse(text)
	if err != nil {
		return nil, nil, err
	}
	var root object
	_, err = toml.Decode(text, &root)
	return root, tomlEditor{document}, err
}

func (e tomlEditor) setString(key []string, value string) error {
	return e.Set(key, tomledit.Of(value))
}

func (e tomlEditor) replaceFront(key []string, count int, others []string) error {
	if err := e.RemoveFunc(key, func(i int) bool { return i < count }); err != nil {
		return err
	}
	return e.Insert(key, 0, tomledit.Each(others)...)
}

func (e tomlEditor) result() string { return e.String() }
