package secretscan

import (
	"cmp"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/BurntSushi/toml"

	"paddock/internal/safefile"
	"paddock/internal/textedit/tomledit"
	"paddock/internal/ui"
)

const (
	acceptedVersion = 1
	emptyAccepted   = "# Findings that `paddock scan secrets` leaves out, by id.\nversion = 1\naccepted = []\n"
)

// ReadAccepted returns the ids in a list of accepted findings. A missing list is empty.
func ReadAccepted(path string) (map[string]bool, error) {
	_, ids, err := readList(path)
	accepted := map[string]bool{}
	for _, id := range ids {
		accepted[strings.ToLower(id)] = true
	}
	return accepted, err
}

func readList(path string) (text string, ids []string, err error) {
	if text, err = safefile.ReadText(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", nil, err
	}
	var list struct {
		Version  int
		Accepted []string
	}
	meta, err := toml.Decode(text, &list)
	switch {
	case list.Version > acceptedVersion:
		return "", nil, ui.Hint(fmt.Errorf("%s has version %d", path, list.Version), "it was written by a newer paddock: upgrade")
	case err == nil && len(meta.Undecoded()) > 0:
		err = fmt.Errorf("unknown key %s", meta.Undecoded()[0])
	}
	if err != nil {
		return "", nil, ui.Hint(fmt.Errorf("%s: %w", path, err), `it should hold: accepted = ["ID", ...]`)
	}
	return cmp.Or(text, emptyAccepted), list.Accepted, nil
}

// Accept adds ids to the list at path.
func Accept(path string, ids []string) error {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target // write to the target, so that a symlinked dotfile stays a symlink
	}
	unlock, err := safefile.LockDir(filepath.Dir(path))
	if err != nil {
		return err
	}
	defer unlock()
	text, _, err := readList(path)
	if err != nil {
		return err
	}
	document, err := tomledit.Parse(text)
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	for _, id := range ids {
		// The message does not repeat the argument, which may be the secret itself.
		if raw, err := hex.DecodeString(id); err != nil || len(raw) != idBytes {
			return ui.Hint(errors.New("--accept takes the id of a finding"), "it is the last column of `paddock scan secrets`")
		}
		if err := document.Append([]string{"accepted"}, tomledit.Of(strings.ToLower(id))); err != nil {
			return err
		}
	}
	return safefile.Write(path, []byte(document.String()), 0o644)
}
