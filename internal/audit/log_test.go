package audit

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"unicode"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func openLog(t testing.TB, dir string) *Log {
	t.Helper()
	log, err := Open(dir)
	check(t, err)
	t.Cleanup(func() { log.Close() })
	return log
}

// readLog returns every record in dir, and fails on a line that is not one.
func readLog(t *testing.T, dir string) (records []Record) {
	t.Helper()
	paths, err := filepath.Glob(Path(dir) + "*")
	check(t, err)
	for _, path := range paths {
		data, err := os.ReadFile(path)
		check(t, err)
		for line := range bytes.Lines(data) {
			var record Record
			check(t, json.Unmarshal(line, &record))
			records = append(records, record)
		}
	}
	return records
}

func fakeToken() string { return "ghp" + "_" + "Zq8Lw3Xv7Tn1Rb5Km9Jd2Hs6Gf4Pc0YaUeWo" }

func TestWritersShareRotationAndLoseNothing(t *testing.T) {
	const writers, each = 20, 200
	dir := t.TempDir()
	var group sync.WaitGroup
	for range writers {
		log := openLog(t, dir)
		log.maxSize = 80 << 10
		group.Go(func() {
			for range each {
				if err := log.Write(Record{Call: log.NewCallID(), Server: "s", Tool: "t", Decision: Allow}); err != nil {
					t.Error(err)
				}
			}
		})
	}
	group.Wait()
	calls := map[string]bool{}
	for _, record := range readLog(t, dir) {
		calls[record.Call] = true
	}
	if _, err := os.Stat(Path(dir) + ".3"); err != nil || len(calls) != writers*each {
		t.Fatalf("%d of %d calls; rotation: %v", len(calls), writers*each, err)
	}
}

func TestLogIsBoundedAndPrivate(t *testing.T) {
	dir := t.TempDir()
	check(t, os.WriteFile(Path(dir), nil, 0o644))
	log := openLog(t, dir)
	log.maxSize = 1
	for i := range 3 * olderFiles {
		check(t, log.Write(Record{Server: fmt.Sprint(i), Decision: Deny}))
		if info, err := os.Stat(Path(dir)); err != nil || info.Mode().Perm() != 0o600 {
			t.Fatal(info.Mode(), err)
		}
	}
	if records := readLog(t, dir); len(records) != olderFiles+1 || records[0].Server != "20" {
		t.Fatalf("kept %+v", records)
	}
}

func TestWriteSurvivesDamage(t *testing.T) {
	for name, damage := range map[string]func(path string) error{
		"deleted":   os.Remove,
		"no dir":    func(path string) error { return os.RemoveAll(filepath.Dir(path)) },
		"moved":     func(path string) error { return os.Rename(path, path+".old") },
		"emptied":   func(path string) error { return os.Truncate(path, 0) },
		"torn line": func(path string) error { return os.Truncate(path, 20) },
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			log := openLog(t, dir)
			check(t, log.Write(Record{Server: "before", Decision: Allow}))
			check(t, damage(Path(dir)))
			check(t, log.Write(Record{Server: "after", Decision: Allow}))
			if got := list(t, openIndex(t, dir), Filter{}); len(got) != 1 || got[0].Server != "after" {
				t.Fatalf("got %+v", got)
			}
		})
	}
}

func TestWriteFailsWhenNothingWouldBeKept(t *testing.T) {
	for name, replace := range map[string]func(path string) error{
		"directory": func(path string) error { return os.Mkdir(path, 0o700) },
		"device":    func(path string) error { return os.Symlink("/dev/null", path) },
	} {
		dir := t.TempDir()
		log := openLog(t, dir)
		check(t, os.Remove(Path(dir)))
		check(t, replace(Path(dir)))
		if err := log.Write(Record{Decision: Allow}); err == nil || !strings.Contains(err.Error(), "cannot be written") {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestSecretsNeverReachTheLog(t *testing.T) {
	token := fakeToken()
	for name, record := range map[string]Record{
		"value":           {Args: []byte(`{"a":"` + token + `"}`)},
		"key":             {Args: []byte(`{"` + token + `":1}`)},
		"after a newline": {Args: []byte(`{"a":["x\n` + token + `"]}`)},
		"escaped":         {Args: []byte(`{"a":"\u0067` + token[1:] + `"}`)},
		"across the cut":  {Args: []byte(`{"a":"` + strings.Repeat(" ", maxText-20) + token + `"}`)},
		"by its name":     {Args: []byte(`{"password": "` + token[4:12] + `"}`)},
		"after a flag":    {Args: []byte(`{"argv": ["--password", "` + token[4:12] + `"]}`)},
		"not JSON":        {Args: []byte(`{"a": ` + token)},
		"tool":            {Tool: token},
		"reason":          {Reason: "bad " + token},
	} {
		if line := record.appendLine(nil); !json.Valid(line) || bytes.Contains(line, []byte(token[4:12])) {
			t.Errorf("%s: %s", name, line)
		}
	}
}

func TestLongArgumentsAreCutAndKeepTheirShape(t *testing.T) {
	args, _ := json.Marshal(map[string]any{
		"content": strings.Repeat("é\n", 1<<20), "path": "safe/a.txt", "rows": make([]int, 1<<20),
	})
	var got struct {
		Content, Path string
		Rows          []any
	}
	masked := AppendMasked(nil, args)
	check(t, json.Unmarshal(masked, &got))
	if len(masked) > 2*maxArgs || got.Path != "safe/a.txt" || !strings.HasSuffix(got.Content, "bytes)") || got.Rows[len(got.Rows)-1] != "…" {
		t.Fatalf("%.3000s", masked)
	}
}

func TestOrdinaryArgumentsAreKept(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringN(0, 8, -1)
		want := rapid.MapOfN(rapid.StringN(0, 2, -1), rapid.SliceOfN(text, 1, 3), 1, 5).Draw(t, "args")
		args, _ := json.MarshalIndent(want, "", "\t")
		var got map[string][]string
		if err := json.Unmarshal(AppendMasked(nil, args), &got); err != nil || !cmp.Equal(got, want) {
			t.Fatal(got, err)
		}
	})
}

func FuzzLine(f *testing.F) {
	for _, args := range []string{`{"a":["b",1e9,null]}`, `"`, `]]`, `"\`, "\"\x1b\u202e\xff\"", `"\\"`, strings.Repeat("[", 1<<16)} {
		f.Add("tool\n", []byte(args))
	}
	f.Fuzz(func(t *testing.T, tool string, args []byte) {
		line := (&Record{Tool: tool, Args: args}).appendLine(nil)
		if !json.Valid(line) || len(line) > maxLine || bytes.ContainsFunc(line[:len(line)-1], func(r rune) bool { return !unicode.IsPrint(r) }) {
			t.Fatalf("%q", line)
		}
	})
}

// BenchmarkWrite is the cost of one record, beside that of a bare append of the same line.
func BenchmarkWrite(b *testing.B) {
	record := Record{Call: "abcdefgh1", Server: "files", Method: "tools/call", Tool: "read_file", Decision: Allow,
		Rule: "policy.toml:12", Args: []byte(`{"path":"src/index.js"}`)}
	log := openLog(b, b.TempDir())
	b.Run("bare", func(b *testing.B) {
		for line := record.appendLine(nil); b.Loop(); {
			_, _ = log.file.Write(line)
		}
	})
	b.Run("record", func(b *testing.B) {
		for b.Loop() {
			check(b, log.Write(record))
		}
	})
}
