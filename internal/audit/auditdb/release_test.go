package auditdb_test

import (
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"

	"github.com/google/go-cmp/cmp"
	"github.com/ncruces/go-sqlite3"

	"paddock/internal/approval"
	"paddock/internal/audit"
	"paddock/internal/audit/auditdb"
	"paddock/internal/safefile"
)

// The 0.1.0 binary wrote the files in testdata. Its `mcp serve` allowed one call, denied one, and was killed while a
// third waited for approval. That left 0.1.0-queue-only.db, and its `mcp report` then added the index, in 0.1.0.db.
const waitingID = "d152c90024"

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func dataDirWith(t *testing.T, database string) string {
	dir := t.TempDir()
	for name, source := range map[string]string{"audit.db": database, "audit.jsonl": "0.1.0.jsonl"} {
		if err := os.WriteFile(filepath.Join(dir, name), must(os.ReadFile("testdata/"+source)), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func TestACallQueuedByTheFirstReleaseCanBeApproved(t *testing.T) {
	for _, database := range []string{"0.1.0.db", "0.1.0-queue-only.db"} {
		// The clock of synctest is in the year 2000, so the call has not expired.
		synctest.Test(t, func(t *testing.T) {
			dir := dataDirWith(t, database)
			// This lock stands for the process that waits for the call, without which the call would be orphaned.
			waiter := must(safefile.OpenLockFile(filepath.Join(dir, "queue.lock")))
			defer waiter.Close()
			if err := waiter.Hold(1); err != nil {
				t.Fatal(err)
			}
			log := must(audit.Open(dir))
			defer log.Close()
			queue := must(approval.Open(dir, log))
			defer queue.Close()

			request := must(queue.Get(waitingID))
			want := approval.Call{
				Server: "files", Command: "paddock mcp serve --root /var/tmp/site-example", Method: "tools/call", Tool: "write_file",
				Rule: "built-in:25", Note: "a change under safe/ needs approval", Args: []byte(`{"path":"safe/notes.md","content":"waiting"}`),
			}
			if diff := cmp.Diff(want, request.Call); diff != "" || request.State != approval.Pending {
				t.Errorf("%s: the call is %s\n%s", database, request.State, diff)
			}
			if state := must(queue.Approve(waitingID, "in a test")).State; state != approval.Approved {
				t.Errorf("%s: the call is %s", database, state)
			}
		})
	}
}

func TestTheAuditOfTheFirstReleaseIsCountedAndSearched(t *testing.T) {
	for _, database := range []string{"0.1.0.db", "0.1.0-queue-only.db"} {
		index := must(audit.OpenIndex(dataDirWith(t, database)))
		defer index.Close()
		if err := index.Sync(t.Context()); err != nil {
			t.Fatal(err)
		}
		want := []audit.Total{
			{Server: "files", Tool: "initialize", Decision: audit.Allow, Count: 1},
			{Server: "files", Tool: "read_file", Decision: audit.Allow, Count: 1},
			{Server: "files", Tool: "write_file", Decision: audit.Confirm, Count: 1},
			{Server: "files", Tool: "write_file", Decision: audit.Deny, Count: 1},
		}
		if diff := cmp.Diff(want, must(index.Totals(t.Context(), audit.Filter{}))); diff != "" {
			t.Errorf("%s:\n%s", database, diff)
		}
		if found := must(index.List(t.Context(), audit.Filter{Search: "notes asked"}, 0, 10)).Records; len(found) != 1 || found[0].Call != waitingID {
			t.Errorf("%s: a search found %v", database, found)
		}
	}
}

func TestTheFullTextTablesOfTheFirstReleaseAreDropped(t *testing.T) {
	dir := dataDirWith(t, "0.1.0.db")
	db := must(auditdb.Open(dir, func(*sqlite3.Conn) error { return nil }))
	defer db.Close()
	oldTables := func() []string {
		return must(auditdb.Select(t.Context(), db, auditdb.Single[string], `SELECT name FROM sqlite_schema WHERE name GLOB 'audit_*_[0-9]*'`))
	}
	if len(oldTables()) == 0 {
		t.Fatal("the sample has no such tables")
	}
	index := must(audit.OpenIndex(dir))
	defer index.Close()
	if err := index.Sync(t.Context()); err != nil {
		t.Fatal(err)
	}
	if left := oldTables(); len(left) > 0 {
		t.Errorf("left: %q", left)
	}
}
