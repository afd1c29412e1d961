package secretscan

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/sys/unix"
	"golang.org/x/text/encoding/unicode"
)

func token() string { return "ghp_" + strings.Repeat("aB3", 12) }

func write(t *testing.T, path, text string) string {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestASecretAtTheEdgeOfAWindowIsFoundOnce(t *testing.T) {
	path := t.TempDir() + "/big"
	secret := strings.Repeat("aB3", 12)
	for _, edge := range []int{window - lookAhead - lookBehind, window - lookAhead, window} {
		for _, before := range []int{0, 1, 7, 8, 9, 20, 44, 45} {
			lines := edge - before
			write(t, path, strings.Repeat("\n", lines)+"API_KEY="+secret+strings.Repeat("\n", 2*lookAhead))
			want := []Finding{{path, lines + 1, "named-secret", "[masked]", idOf(secret)}}
			if diff := cmp.Diff(want, Scan([]string{path}, nil).Findings); diff != "" {
				t.Errorf("%d before %d: %s", before, edge, diff)
			}
		}
	}
}

func TestEachWayOfSavingAFileGivesTheSameFinding(t *testing.T) {
	text := "# é\nkey = " + token() + "\n"
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	for _, saved := range []string{text, "\ufeff" + text, strings.ReplaceAll(text, "\n", "\r\n"), utf16, "\x00\xe9" + text} {
		path := write(t, t.TempDir()+"/file", saved)
		if diff := cmp.Diff([]Finding{{path, 2, "github-token", "ghp_[masked]", idOf(token())}}, Scan([]string{path}, nil).Findings); diff != "" {
			t.Errorf("%q: %s", saved, diff)
		}
	}
}

func TestADirectoryCannotLeadAScanAwayOrStallIt(t *testing.T) {
	dir, outside := t.TempDir(), write(t, t.TempDir()+"/outside", token())
	for _, name := range []string{"/a/.env", "/.git/config", "/node_modules/x"} {
		write(t, dir+name, token())
	}
	for _, err := range []error{os.Symlink(outside, dir+"/link"), os.Symlink(dir, dir+"/loop"), unix.Mkfifo(dir+"/pipe", 0o600)} {
		if err != nil {
			t.Fatal(err)
		}
	}
	if report := Scan([]string{dir}, nil); len(report.Findings) != 1 || len(report.Errors) != 0 {
		t.Errorf("%+v", report)
	}
	if report := Scan([]string{dir + "/link", dir + "/.git", dir + "/pipe"}, nil); len(report.Findings) != 2 || len(report.Errors) != 1 {
		t.Errorf("named: %+v", report)
	}
}
