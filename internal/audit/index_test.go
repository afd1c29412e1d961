package audit

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

func openIndex(t *testing.T, dir string) *Index {
	t.Helper()
	index, err := OpenIndex(dir)
	check(t, err)
	t.Cleanup(func() { index.Close() })
	return index
}

// list returns all of a filter's decisions, read in small pages.
func list(t *testing.T, index *Index, filter Filter) (records []Record) {
	t.Helper()
	check(t, index.Sync(t.Context()))
	for before := Cursor(0); ; {
		page, err := index.List(t.Context(), filter, before, 37)
		check(t, err)
		if records, before = append(records, page.Records...), page.Next; before == 0 {
			return records
		}
	}
}

func TestIndexAgreesWithAPlainScan(t *testing.T) {
	dir, random := t.TempDir(), rand.New(rand.NewPCG(1, 2))
	log, index := openLog(t, dir), openIndex(t, dir)
	log.maxSize = 16 << 10
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	now := time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC)
	var all []Record
	for i := range 500 {
		// Gaps of every size, and now and then a clock that goes back.
		now = now.Add(time.Duration(random.IntN(1<<random.IntN(26))-500) * time.Millisecond)
		record := Record{Version: 1, Time: now, Server: pick("a", "A", "a b"), Tool: pick("x", "y"), Decision: Decision(pick("allow", "deny"))}
		check(t, log.Write(record))
		if all = append(all, record); i%90 == 0 {
			check(t, index.Sync(t.Context()))
		}
	}
	someTime := func() time.Time {
		near := all[random.IntN(len(all))].Time
		return []time.Time{{}, near, near.Add(time.Second), near.Truncate(time.Hour)}[random.IntN(4)]
	}
	for range 100 {
		filter := Filter{Since: someTime(), Until: someTime(), Server: pick("", "a", "a b"), Decision: Decision(pick("", "deny"))}
		if random.IntN(5) == 0 {
			filter.Until = filter.Since.Add(time.Duration(random.IntN(90)) * time.Second)
		}
		var want []Record
		wantSums, gotSums := map[Total]int64{}, map[Total]int64{}
		for _, r := range slices.Backward(all) {
			if filter.matches(r) {
				want = append(want, r)
				wantSums[Total{Server: r.Server, Tool: r.Tool, Decision: r.Decision}]++
			}
		}
		if diff := cmp.Diff(want, list(t, index, filter), cmpopts.EquateEmpty()); diff != "" {
			t.Fatalf("%+v: %s", filter, diff)
		}
		totals, err := index.Totals(t.Context(), filter)
		check(t, err)
		for _, total := range totals {
			gotSums[Total{Server: total.Server, Tool: total.Tool, Decision: total.Decision}] = total.Count
		}
		if diff := cmp.Diff(wantSums, gotSums); diff != "" {
			t.Fatalf("%+v: %s", filter, diff)
		}
	}
	for _, step := range []time.Duration{5 * time.Minute, time.Hour, 24 * time.Hour} {
		for _, since := range []time.Time{all[99].Time, all[99].Time.Truncate(time.Hour).Add(30 * time.Minute)} {
			var starts []int64
			for i := range 40 {
				starts = append(starts, since.Truncate(step).Add(time.Duration(i)*step).Unix())
			}
			want, got := map[Bar]int64{}, map[Bar]int64{}
			for _, r := range all {
				if !r.Time.Before(since) {
					want[Bar{min(r.Time.Truncate(step).Unix(), starts[39]), r.Decision, 0}]++
				}
			}
			bars, err := index.Chart(t.Context(), Filter{Since: since}, starts)
			check(t, err)
			for _, bar := range bars {
				got[Bar{bar.Start, bar.Decision, 0}] = bar.Count
			}
			if diff := cmp.Diff(want, got); diff != "" {
				t.Fatalf("%v from %v: %s", step, since, diff)
			}
		}
	}
}

func TestSearchAndOutcomes(t *testing.T) {
	dir := t.TempDir()
	log, index := openLog(t, dir), openIndex(t, dir)
	log.maxSize = 1
	check(t, log.Write(Record{Call: "c1", Server: "files", Tool: "write_file", Decision: Allow, Args: []byte(`{"path":"safe/Notes.md","content":"one\nÉclair"}`)}))
	check(t, log.Write(Record{Call: "c2", Server: "github", Tool: "delete_repo", Decision: Deny, Reason: "never automatic"}))
	check(t, log.Write(Record{Call: "c1", Server: "files", Outcome: Failed, Millis: 1.5}))
	for search, want := range map[string]string{
		"": "c2 c1", "WRITE_FILE": "c1", "safe/notes.m": "c1", "éclair": "c1", "never auto": "c2", "c2": "c2", "absent": "",
		"files github": "", `" OR files`: "", `*`: "c2 c1", `'; DROP TABLE audit_files; --`: "", "NEAR(\x00": "",
	} {
		var calls []string
		for _, record := range list(t, index, Filter{Search: search}) {
			calls = append(calls, record.Call)
		}
		if got := strings.Join(calls, " "); got != want {
			t.Errorf("%q finds %q, want %q", search, got, want)
		}
	}
	if got := list(t, index, Filter{Server: "files"}); got[0].Outcome != Failed || got[0].Millis != 1.5 {
		t.Errorf("got %+v", got)
	}
}

func TestASearchFindsThePartsOfAName(t *testing.T) {
	dir := t.TempDir()
	log, index := openLog(t, dir), openIndex(t, dir)
	check(t, log.Write(
		Record{Decision: Allow, Args: []byte(`{"path":"oldCustomerInvoices2024.csv","by":"parseHTTPHeader"}`)},
		Record{Decision: Deny, Args: []byte(`{"path":"ユーザー設定ファイルv2.json"}`)},
		Record{Decision: Blocked, Reason: "定設"}))
	for search, want := range map[string]string{
		"invoices": "allow", "invoices csv": "allow", "CUSTOMERinvoices": "allow", "oldcustomerinvoices2024.c": "allow", "2024": "allow",
		"http header": "allow", "voices": "", "設定": "deny", "設定ファイル json": "deny", "ザー": "deny", "設 v2": "deny", "設": "blocked deny",
		"設置": "", "denied": "blocked deny", "allowed": "allow",
	} {
		var found []string
		for _, record := range list(t, index, Filter{Search: search}) {
			found = append(found, string(record.Decision))
		}
		if got := strings.Join(found, " "); got != want {
			t.Errorf("%q finds %q, want %q", search, got, want)
		}
	}
}

func TestAnOutcomeJoinsItsDecisionAtAnyDistance(t *testing.T) {
	dir, random := t.TempDir(), rand.New(rand.NewPCG(3, 4))
	log, index := openLog(t, dir), openIndex(t, dir)
	log.maxSize = 24 << 10
	start := time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC)
	check(t, log.Write(Record{Call: "rotatedaway", Outcome: Failed}))
	var calls []Record
	for i := range 400 {
		call := Record{Version: 1, Time: start.Add(time.Duration(i) * 7 * time.Second), Call: fmt.Sprint("c", i), Method: "ping"}
		call.Decision = []Decision{Allow, Approved}[random.IntN(2)]
		check(t, log.Write(call))
		calls = append(calls, call)
		if earlier := &calls[max(0, i-random.IntN(1<<random.IntN(9)))]; earlier.Outcome == "" {
			earlier.Outcome = []Outcome{OK, Failed, Lost}[random.IntN(3)]
			check(t, log.Write(Record{Call: earlier.Call, Outcome: earlier.Outcome}))
		}
		if random.IntN(100) == 0 {
			check(t, index.Sync(t.Context()))
		}
	}
	slices.Reverse(calls)
	if diff := cmp.Diff(calls, list(t, index, Filter{})); diff != "" {
		t.Fatal(diff)
	}
	for _, filter := range []Filter{{Decision: Allow}, {Decision: Approved, Since: calls[300].Time, Until: calls[50].Time}} {
		counts := map[Outcome]int64{}
		want := Total{Tool: "ping", Decision: filter.Decision}
		for _, call := range calls {
			if filter.matches(call) {
				counts[call.Outcome]++
				want.Count, want.Failed, want.Lost = want.Count+1, counts[Failed], counts[Lost]
			}
		}
		got, err := index.Totals(t.Context(), filter)
		if err != nil || !slices.Equal(got, []Total{want}) {
			t.Errorf("got %+v (%v), want %+v", got, err, want)
		}
	}
}

func TestAPrefixFindsEachOfItsWords(t *testing.T) {
	dir := t.TempDir()
	log, index := openLog(t, dir), openIndex(t, dir)
	for i := range 200 {
		check(t, log.Write(Record{Tool: fmt.Sprint("n", i), Decision: []Decision{Allow, Deny}[i%2]}))
	}
	for search, want := range map[string]int{"n": 200, "n1": 111, "n19": 11, "n199": 1, "deny n": 100, "absent n": 0, "n2 al": 1} {
		if got := len(list(t, index, Filter{Search: search})); got != want {
			t.Errorf("%q finds %d, want %d", search, got, want)
		}
	}
}

func TestIndexFollowsTheFiles(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "odd ?#%&+ name")
	log := openLog(t, dir)
	log.maxSize = 1
	counted := func() int64 {
		var group sync.WaitGroup
		for range 4 {
			group.Go(func() {
				index, err := OpenIndex(dir)
				if err == nil {
					err = index.Sync(t.Context())
					index.Close()
				}
				if err != nil {
					t.Error(err)
				}
			})
		}
		group.Wait()
		index := openIndex(t, dir)
		defer index.Close()
		totals, err := index.Totals(t.Context(), Filter{})
		check(t, err)
		return totals[0].Count
	}
	for i := range 12 {
		check(t, log.Write(Record{Call: fmt.Sprint(i), Decision: Allow}))
		if got := counted(); got != int64(min(i, olderFiles)+1) {
			t.Fatalf("%d counted after %d", got, i+1)
		}
	}
	check(t, os.Remove(filepath.Join(dir, "audit.db")))
	if got := counted(); got != olderFiles+1 {
		t.Fatalf("%d counted after a rebuild", got)
	}
}

func TestDamagedLinesCostOnlyThemselves(t *testing.T) {
	dir := t.TempDir()
	good := `{"v":1,"time":"2026-01-02T03:04:05Z","server":"s","decision":"allow"}`
	text := "junk\n\n" + good + "\r\n" + strings.Repeat("x", 2*batchSize+5) + "\n{}\n" + good + "\n" + good[:30]
	check(t, os.WriteFile(Path(dir), []byte(text), 0o600))
	if got := list(t, openIndex(t, dir), Filter{}); len(got) != 2 {
		t.Fatalf("got %+v", got)
	}
}

func TestNewerFormatsAreRefused(t *testing.T) {
	dir := t.TempDir()
	index := openIndex(t, dir)
	check(t, os.WriteFile(Path(dir), []byte(`{"v":2,"time":7}`+"\n"), 0o600))
	if err := index.Sync(t.Context()); err == nil || !strings.Contains(err.Error(), "newer") {
		t.Errorf("log: %v", err)
	}
	_, err := index.db.Exec(`PRAGMA user_version = 99`)
	check(t, err)
	if _, err := OpenIndex(dir); err == nil || !strings.Contains(err.Error(), "newer") {
		t.Errorf("database: %v", err)
	}
}

func TestTwoServersOfOneNameAreToldApart(t *testing.T) {
	dir := t.TempDir()
	log, index := openLog(t, dir), openIndex(t, dir)
	for _, command := range []string{"site", "shop"} {
		check(t, log.Write(
			Record{Call: command, Server: "files", Instance: InstanceOf(command), Decision: Allow},
			Record{Call: command, Server: "files", Outcome: OK}))
	}
	if both := list(t, index, Filter{Server: "files"}); len(both) != 2 {
		t.Fatal(both)
	}
	if own := list(t, index, Filter{Server: "files", Instance: InstanceOf("site")}); len(own) != 1 || own[0].Call != "site" || own[0].Outcome != OK {
		t.Fatal(own)
	}
}
