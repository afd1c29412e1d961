package safefile

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestWriteKeepsTheModeAndFollowsNoLink(t *testing.T) {
	dir := t.TempDir()
	file, link := filepath.Join(dir, "file"), filepath.Join(dir, "link")
	must(t, Write(file, []byte("first"), 0o600))
	must(t, os.Chmod(file, 0o640))
	must(t, Write(file, []byte("second"), 0o600))
	must(t, os.Symlink("file", link))
	must(t, Write(link, []byte("third"), 0o600))

	info, err := os.Stat(file)
	must(t, err)
	text, err := ReadText(file)
	must(t, err)
	if entries, _ := os.ReadDir(dir); text != "second" || info.Mode() != 0o640 || len(entries) != 2 {
		t.Errorf("got %q with mode %v among %v", text, info.Mode(), entries)
	}
}

func TestReadTextTakesAnyByteOrderMark(t *testing.T) {
	path := filepath.Join(t.TempDir(), "file")
	for _, saved := range []string{"é", "\ufeffé", "\xff\xfe\xe9\x00", "\xfe\xff\x00\xe9"} {
		must(t, os.WriteFile(path, []byte(saved), 0o600))
		if text, err := ReadText(path); text != "é" {
			t.Errorf("%q reads as %q, %v", saved, text, err)
		}
	}
}

func TestReadRefusesWhatIsHugeOrNoFile(t *testing.T) {
	dir := t.TempDir()
	must(t, os.WriteFile(dir+"/huge", make([]byte, MaxConfigSize+1), 0o600))
	must(t, unix.Mkfifo(dir+"/pipe", 0o600))
	for name, want := range map[string]string{"huge": "limit of 1 MiB", "pipe": "not a regular file"} {
		if _, err := ReadText(filepath.Join(dir, name)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
