package runlog

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"paddock/internal/environ"
	"paddock/internal/project"
	"paddock/internal/xdg"
	"paddock/profiles"
	"paddock/sandbox"
)

func scratch(t testing.TB) xdg.Dirs {
	t.Setenv("HOME", t.TempDir())
	t.Setenv("XDG_STATE_HOME", "")
	dirs, err := xdg.Find()
	if err != nil {
		t.Fatal(err)
	}
	return dirs
}

// write logs a run of this process.
func write(run Run) {
	run.Environ = environ.Parse(os.Environ())
	Write(run)
}

func last(t *testing.T, dirs xdg.Dirs, count int) []Record {
	t.Helper()
	records, err := Last(dirs, count)
	if err != nil {
		t.Fatal(err)
	}
	return records
}

func TestWritersAtOnceLoseNothingAcrossARotation(t *testing.T) {
	dirs := scratch(t)
	const writers = 200
	var group sync.WaitGroup
	for i := range writers {
		group.Go(func() {
			write(Run{Command: strings.Split(strings.Repeat(strings.Repeat("x", 1000)+" ", 8), " "), Code: i})
		})
	}
	group.Wait()
	write(Run{Code: writers})
	seen := map[int]bool{}
	for _, record := range last(t, dirs, 1000) {
		seen[record.Code] = true
	}
	if _, err := os.Stat(filepath.Join(dirs.State, olderName)); err != nil || len(seen) != writers+1 {
		t.Errorf("%d runs are in the log; the older file: %v", len(seen), err)
	}
}

func TestLogAndRecordsAreBounded(t *testing.T) {
	dirs := scratch(t)
	run := Run{Command: strings.Fields(strings.Repeat(strings.Repeat("é", 600)+" ", 2*mostWords))}
	for i := range mostPlanted + 3 {
		run.Planted = append(run.Planted, project.Planted{Path: fmt.Sprint(i)})
	}
	for range 40 {
		write(run)
	}
	records := last(t, dirs, 1000)
	if len(records) > 18 || len(records) < 8 { // of some 130 kB
		t.Errorf("the log holds %d runs", len(records))
	}
	if got := records[0]; len(got.Command) != mostWords+1 || !strings.HasSuffix(got.Command[0], "é…") || got.Unlisted != 3 {
		t.Errorf("%d words, the first %q; %d files unlisted", len(got.Command), got.Command[0], got.Unlisted)
	}
}

func TestALineCutShortSpoilsNoOther(t *testing.T) {
	dirs := scratch(t)
	write(Run{Command: []string{"first"}})
	write(Run{Command: []string{"cut"}})
	path := filepath.Join(dirs.State, currentName)
	if info, err := os.Stat(path); err != nil || os.Truncate(path, info.Size()-10) != nil {
		t.Fatal("cannot cut the log")
	}
	write(Run{Command: []string{"third"}})
	if records := last(t, dirs, 5); len(records) != 2 || records[0].Command[0] != "first" || records[1].Command[0] != "third" {
		t.Errorf("got %+v", records)
	}
}

func BenchmarkWrite(b *testing.B) {
	scratch(b)
	policy, err := profiles.Resolve(profiles.Request{Command: []string{"true"}})
	if err != nil {
		b.Fatal(err)
	}
	plan, err := sandbox.NewPlan(policy, sandbox.Options{})
	if err != nil {
		b.Fatal(err)
	}
	for b.Loop() {
		write(Run{Started: time.Now(), Command: policy.Command, Plan: plan})
	}
}
