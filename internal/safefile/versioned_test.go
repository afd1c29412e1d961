package safefile

import (
	"errors"
	"io/fs"
	"os"
	"strings"
	"testing"
)

func TestANewerFileIsNotCalledDamaged(t *testing.T) {
	type list struct{ Names []string }
	format := Format[list]{Version: 1, MaxSize: MaxConfigSize, IsWhole: func(l list) bool { return len(l.Names) > 0 }}
	path := t.TempDir() + "/list.json"
	if _, err := format.Read(path); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("with no file: %v", err)
	}
	for text, want := range map[string]string{
		`{"version": 1, "names": ["a"]}`:                 "",
		"\ufeff{\"version\": 1, \"names\": [\"a\"]}\r\n": "",
		`{"names": {"a": true}, "version": 2}`:           "newer paddock",
		`{"names": {"a": true}, "version": 1}`:           "is damaged",
		`{"version": 1, "names": ["a"`:                   "is damaged",
		`{"version": 1}`:                                 "is damaged",
		`{"names": ["a"]}`:                               "is damaged",
	} {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		got, err := format.Read(path)
		if want == "" && (err != nil || got.Names[0] != "a") || want != "" && (err == nil || !strings.Contains(err.Error(), want)) {
			t.Errorf("%q gave %v and %v, want %q", text, got, err, want)
		}
	}
}
