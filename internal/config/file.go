package config

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/BurntSushi/toml"

	"paddock/internal/textedit/tomledit"
	"paddock/internal/ui"
)

// File is the text of a configuration file.
type File struct{ Path, Text string }

// Parse decodes the file, checks its version key, and returns the other keys.
func (f File) Parse() (Table, error) {
	// A hostile file could nest tables deeply enough to exhaust the TOML library's time or memory.
	err := tomledit.CheckDepth(f.Text)
	document := Table{}
	if err == nil {
		_, err = toml.Decode(f.Text, &document)
	}
	if syntax, ok := errors.AsType[toml.ParseError](err); ok {
		err = fmt.Errorf("%s:%d: %.300s", f.Path, syntax.Position.Line, syntax.Message)
		return nil, ui.Hint(err, `write TOML, as in key = "text" or key = ["a", "b"], with each key and each [table] once`)
	} else if err != nil {
		return nil, ui.Hint(fmt.Errorf("%s: %w", f.Path, err), "remove the extra nesting: paddock's settings need only a few levels of tables")
	}
	if version, named := document["version"]; named {
		number, _ := version.(int64)
		err = CheckVersion(number)
		delete(document, "version")
	}
	if err != nil {
		return nil, f.Locate(KeyError{Path: []string{"version"}, Err: err})
	}
	return document, nil
}

// CheckVersion refuses a format that this paddock does not read.
func CheckVersion(version int64) error {
	switch {
	case version > Version:
		return ui.Hint(fmt.Errorf("format %d is newer than this paddock, which reads format %d", version, Version), "upgrade paddock")
	case version < 1:
		return ui.Hint(errors.New("no valid format version"), "set the version to %d", Version)
	}
	return nil
}

// Settings decodes a file that is one table of settings.
func (f File) Settings(schema Schema) ([]Setting, error) {
	document, err := f.Parse()
	if err != nil {
		return nil, err
	}
	settings, err := schema.Decode(document)
	return settings, f.Locate(err)
}

// Locate puts the file and the line in front of a KeyError.
func (f File) Locate(err error) error {
	mistake, ok := errors.AsType[KeyError](err)
	if !ok {
		return err
	}
	return fmt.Errorf("%s:%d: %w", f.Path, f.Line(mistake.Path, mistake.Element), err)
}

// Line returns the line of an element of a list, or else that of its key, or else 1.
func (f File) Line(key []string, element string) int {
	document, err := tomledit.Parse(f.Text)
	if err != nil {
		return 1
	}
	return cmp.Or(document.Line(append(slices.Clip(key), element)...), document.Line(key...), 1)
}
