package mount

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func writeTable(t *testing.T, content string) *os.File {
	t.Helper()
	path := filepath.Join(t.TempDir(), "mountinfo")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	table, err := os.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	return table
}

func TestWatcherFailsWhenItCannotReadTheTable(t *testing.T) {
	unreadable, err := os.Open(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	for want, table := range map[string]*os.File{"is a directory": unreadable, "is empty": writeTable(t, "")} {
		w, err := watchTable(table, []string{"/project/.env"})
		if err != nil {
			t.Fatal(err)
		}
		if err := <-w.Failed; !strings.Contains(err.Error(), "cannot tell") || !strings.Contains(err.Error(), want) {
			t.Errorf("got %q, want %q", err, want)
		}
		w.Stop()
	}
}

func TestADeletedPathFailsOnlyWhenItExistsAgain(t *testing.T) {
	dir := t.TempDir()
	mounted, deleted := dir+"/a b", dir+"/.env"
	if err := os.Mkdir(mounted, 0o700); err != nil {
		t.Fatal(err)
	}
	w := Watcher{table: writeTable(t, "1 0 0:1 / "+dir+`/a\040b ro - tmpfs tmpfs rw`+"\n"), paths: []string{mounted, deleted}}
	defer w.table.Close()
	if got, err := w.check(); err != nil || len(got) != 1 || got[0] != deleted {
		t.Fatalf("got %q, %v", got, err)
	}
	if err := os.Symlink("dangling", deleted); err != nil {
		t.Fatal(err)
	}
	if _, err := w.check(); err == nil || !strings.Contains(err.Error(), deleted+" was replaced") {
		t.Errorf("got %v", err)
	}
}
