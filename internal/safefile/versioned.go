package safefile

import (
	"encoding/json"
	"errors"
	"fmt"

	"paddock/internal/ui"
)

// Format describes a kind of JSON file that paddock writes for itself. Each such file has a "version".
type Format[T any] struct {
	Version int   // the newest that this paddock can read
	MaxSize int64 // in bytes
	// IsWhole, if set, reports whether a decoded file has all that it must have.
	IsWhole func(T) bool
	// Repair tells the user what to do about a damaged file.
	Repair string
}

// Read decodes the file at path. For a file that does not exist, the error is fs.ErrNotExist.
func (f Format[T]) Read(path string) (T, error) {
	var content, none T
	text, err := asText(Read(path, f.MaxSize))
	if err != nil {
		return none, err
	}
	// The version is read alone. A newer format may not fit T, and the user must not be told to delete it for that.
	var header struct{ Version int }
	if err = json.Unmarshal([]byte(text), &header); header.Version > f.Version {
		return none, ui.Hint(fmt.Errorf("%s was written by a newer paddock", path), "upgrade paddock")
	}
	if err == nil {
		err = json.Unmarshal([]byte(text), &content)
	}
	if err == nil && (header.Version < 1 || f.IsWhole != nil && !f.IsWhole(content)) {
		err = errors.New("a part of it is missing")
	}
	if err != nil {
		return none, ui.Hint(fmt.Errorf("%s is damaged: %w", path, err), "%s", f.Repair)
	}
	return content, nil
}
