// Package hosttest builds fake machines out of a few system files, so that tests can cover distributions and kernel
// settings that the real machine does not have.
package hosttest

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"paddock/internal/system/hostinfo"
	"paddock/internal/ui"
)

// Files gives the content of each path.
type Files map[string]string

// New returns a machine that has only the given files. A later layer overrides an earlier one.
func New(t *testing.T, uid int, layers ...Files) hostinfo.Machine {
	t.Helper()
	root := t.TempDir()
	for _, files := range layers {
		for path, content := range files {
			path = filepath.Join(root, path)
			if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
				t.Fatal(err)
			}
			if err := os.WriteFile(path, []byte(content+"\n"), 0o600); err != nil {
				t.Fatal(err)
			}
		}
	}
	return hostinfo.Machine{Root: root, UID: uid}
}

// Says expects each text in err or in its hints.
func Says(t *testing.T, err error, texts ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("no error, want one with %q", texts)
	}
	said := strings.Join(append([]string{err.Error()}, ui.Hints(err)...), "\n")
	for _, text := range texts {
		if !strings.Contains(said, text) {
			t.Errorf("want %q in:\n%s", text, said)
		}
	}
}
