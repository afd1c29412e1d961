package audit

import (
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"paddock/internal/audit/auditdb"
)

func rowCount(t *testing.T, index *Index, table string) int {
	t.Helper()
	counts, err := auditdb.Select(t.Context(), index.db, auditdb.Single[int], `SELECT count(*) FROM `+table)
	check(t, err)
	return counts[0]
}

func TestSegmentsStayFewWhateverTheSizesOfTheBatches(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	var stored []segment // newest first
	var end Cursor
	var read int64
	for range 20_000 {
		next := segment{end, end + 1 + Cursor(random.IntN(batchSize>>random.IntN(16)))}.absorb(stored)
		stored = slices.Insert(slices.DeleteFunc(stored, func(s segment) bool { return s.start >= next.start }), 0, next)
		end, read = next.end, read+next.size()
		if next.size() > 2*batchSize || len(stored) > int(end)/(batchSize/2)+21 {
			t.Fatalf("%d segments for %d bytes, and the last has %d", len(stored), end, next.size())
		}
		if len(stored) > 1 && stored[1].end != next.start {
			t.Fatalf("%v does not follow %v", next, stored[1])
		}
	}
	if read > 3*int64(end) {
		t.Errorf("%d bytes were read for a log of %d", read, end)
	}
}

func TestASyncAfterEachLineCountsEverythingOnce(t *testing.T) {
	dir := t.TempDir()
	log, index := openLog(t, dir), openIndex(t, dir)
	const calls = 100
	for i := range calls {
		call := fmt.Sprint("c", i)
		for _, record := range []Record{{Call: call, Tool: "x", Decision: Allow}, {Call: call, Outcome: Failed}} {
			record.Time = time.Unix(int64(i), 0)
			check(t, log.Write(record))
			check(t, index.Sync(t.Context()))
		}
	}
	totals, err := index.Totals(t.Context(), Filter{})
	if want := []Total{{Tool: "x", Decision: Allow, Count: calls, Failed: calls}}; err != nil || !slices.Equal(totals, want) {
		t.Errorf("got %+v (%v)", totals, err)
	}
	records := list(t, index, Filter{Search: "c"})
	if len(records) != calls || slices.ContainsFunc(records, func(r Record) bool { return r.Outcome != Failed }) {
		t.Errorf("got %+v", records)
	}
	if segments := rowCount(t, index, "audit_segments"); segments > 8 {
		t.Errorf("%d segments", segments)
	}
}

// writeBatches writes a log of several batches, in which every tenth call fails ten calls later.
func writeBatches(t *testing.T, dir string) (calls int) {
	log, padding := openLog(t, dir), strings.Repeat(".", 1000)
	calls = (parsers + 2) * batchSize / 1000 / 10 * 10
	for i := range calls {
		check(t, log.Write(Record{
			Time: time.Unix(int64(i), 0), Call: fmt.Sprint("c", i), Tool: "x", Decision: Allow, Args: fmt.Appendf(nil, `[%d,"%s"]`, i, padding),
		}))
		if i%10 == 9 {
			check(t, log.Write(Record{Call: fmt.Sprint("c", i-9), Outcome: Failed}))
		}
	}
	return calls
}

func TestAnIndexerThatIsOvertakenCarriesOn(t *testing.T) {
	dir := t.TempDir()
	calls := writeBatches(t, dir)
	slow, fast := openIndex(t, dir), openIndex(t, dir)
	files, err := slow.reconcile(t.Context())
	check(t, err)
	defer files.close()
	// The other indexer looked when the log was shorter, so its segments end elsewhere.
	shorter := *files[0]
	shorter.size = batchSize / 3
	check(t, fast.indexFile(t.Context(), &shorter))
	check(t, slow.indexFile(t.Context(), files[0]))
	if backlog, err := slow.Backlog(t.Context()); backlog != 0 || err != nil {
		t.Fatalf("%d bytes are left (%v)", backlog, err)
	}

	check(t, slow.Sync(t.Context()))
	totals, err := slow.Totals(t.Context(), Filter{})
	if want := []Total{{Tool: "x", Decision: Allow, Count: int64(calls), Failed: int64(calls / 10)}}; err != nil || !slices.Equal(totals, want) {
		t.Errorf("got %+v (%v), want %+v", totals, err, want)
	}
	for _, prefix := range []string{"0", "19", "77", "400", fmt.Sprint(calls - 1), fmt.Sprint(calls)} {
		var got, want []string
		for i := calls - 1; i >= 0; i-- {
			if strings.HasPrefix(fmt.Sprint(i), prefix) {
				want = append(want, fmt.Sprint("c", i, i%10 == 0))
			}
		}
		for _, record := range list(t, slow, Filter{Search: "x " + prefix}) {
			got = append(got, fmt.Sprintf("%s %v", record.Call, record.Outcome == Failed))
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s: %s", prefix, diff)
		}
	}
}

func TestADeletedLogLeavesNoRows(t *testing.T) {
	dir := t.TempDir()
	index := openIndex(t, dir)
	check(t, openLog(t, dir).Write(Record{Call: "c", Decision: Allow}, Record{Call: "c", Outcome: Lost}))
	check(t, index.Sync(t.Context()))
	check(t, os.Remove(Path(dir)))
	check(t, index.Sync(t.Context()))
	for _, table := range []string{"audit_files", "audit_segments", "audit_words", "audit_counts", "audit_failures"} {
		if rows := rowCount(t, index, table); rows > 0 {
			t.Errorf("%s has %d rows", table, rows)
		}
	}
}

func TestADamagedRowIsReported(t *testing.T) {
	dir := t.TempDir()
	index := openIndex(t, dir)
	check(t, openLog(t, dir).Write(Record{Decision: Allow}))
	check(t, index.Sync(t.Context()))
	for _, blob := range []string{"\x80", "\x7fshort", "\x01#\x01\x80", strings.Repeat("\xff", 9) + "\x01"} {
		for _, statement := range []string{`UPDATE audit_words SET block = ?`, `UPDATE audit_counts SET counts = ?`} {
			_, err := index.db.Exec(statement, []byte(blob))
			check(t, err)
		}
		_, listErr := index.List(t.Context(), Filter{}, 0, 1)
		_, totalsErr := index.Totals(t.Context(), Filter{})
		for _, err := range []error{listErr, totalsErr} {
			if err == nil || !strings.Contains(err.Error(), "damaged") {
				t.Errorf("%q: got %v", blob, err)
			}
		}
	}
}
