package auditdb

import (
	"database/sql"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/ncruces/go-sqlite3"

	"paddock/internal/ui"
)

// addNotes fails if it is applied twice.
const addNotes = `CREATE TABLE notes (text TEXT); INSERT INTO notes VALUES ('first')`

func openWith(t *testing.T, dir string, further ...string) (*sql.DB, error) {
	db, err := open(dir, append(migrations(), further...), func(*sqlite3.Conn) error { return nil })
	if err == nil {
		t.Cleanup(func() { db.Close() })
	}
	return db, err
}

func mustOpen(t *testing.T, dir string, further ...string) *sql.DB {
	t.Helper()
	db, err := openWith(t, dir, further...)
	if err != nil {
		t.Fatal(err)
	}
	return db
}

func texts(t *testing.T, db *sql.DB, query string) []string {
	t.Helper()
	rows, err := Select(t.Context(), db, Single[string], query)
	if err != nil {
		t.Fatal(err)
	}
	return rows
}

// dump returns the version, the schema and the rows of one table.
func dump(t *testing.T, db *sql.DB) []string {
	return texts(t, db, `SELECT 'version ' || user_version FROM pragma_user_version
		UNION ALL SELECT sql FROM sqlite_schema WHERE sql IS NOT NULL UNION ALL SELECT text FROM notes`)
}

func TestConcurrentOpenersApplyAFurtherStepOnce(t *testing.T) {
	for name, exists := range map[string]bool{"new file": false, "older file": true} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			if exists {
				mustOpen(t, dir)
			}
			var openers sync.WaitGroup
			for range 8 {
				openers.Go(func() {
					if _, err := openWith(t, dir, addNotes); err != nil {
						t.Error(err)
					}
				})
			}
			openers.Wait()
			db := mustOpen(t, dir, addNotes)
			if got := texts(t, db, `SELECT text FROM notes UNION ALL SELECT * FROM pragma_journal_mode`); !slices.Equal(got, []string{"first", "wal"}) {
				t.Errorf("got %q", got)
			}
		})
	}
}

func TestAFailedStepChangesNothing(t *testing.T) {
	dir := t.TempDir()
	before := dump(t, mustOpen(t, dir, addNotes))
	const works = `UPDATE notes SET text = 'changed'; DROP TABLE requests`
	_, err := openWith(t, dir, addNotes, works, `CREATE TABLE half (done); INSERT INTO absent VALUES (1)`)
	if err == nil || !strings.Contains(err.Error(), "upgrade to format") || !strings.Contains(err.Error(), "absent") {
		t.Fatalf("got %v", err)
	}
	if after := dump(t, mustOpen(t, dir, addNotes)); !slices.Equal(before, after) {
		t.Errorf("before: %q\n after: %q", before, after)
	}
	if after := dump(t, mustOpen(t, dir, addNotes, works)); !slices.Contains(after, "changed") {
		t.Errorf("without the failing step: %q", after)
	}
}

func TestANewerFileIsRefusedAndLeftAlone(t *testing.T) {
	dir := t.TempDir()
	newer := mustOpen(t, dir, addNotes)
	before := dump(t, newer)
	_, err := openWith(t, dir)
	if err == nil || !strings.Contains(err.Error(), "is newer than this paddock's") || !strings.Contains(ui.Hints(err)[0], "upgrade paddock") {
		t.Fatalf("got %v", err)
	}
	if after := dump(t, newer); !slices.Equal(before, after) {
		t.Errorf("before: %q\n after: %q", before, after)
	}
}
