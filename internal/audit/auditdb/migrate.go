package auditdb

import (
	"context"
	"database/sql"
	"errors"
	"fmt"

	"github.com/ncruces/go-sqlite3"

	"paddock/internal/ui"
)

// migrations lists the steps that build the schema, oldest first. A file's user_version is the number of steps that
// it has had. To change the schema, append a step. Never edit one that has been released, since users' files have it.
func migrations() []string {
	return []string{createTables, indexInSegments, addRequestContext}
}

// createTables is the schema of release 0.1.0.
//
// requests is the approval queue. Its column seat is the request's byte in queue.lock, and scope is the server's
// command line. The large columns come last, where a query that does not name them never reads them.
//
// audit_files and audit_counts are the index, which holds no record, only where to find it in the log. The column
// mark is a digest of a log file's first line. That release also made two FTS5 tables for each log file,
// audit_words_ID and audit_vocabulary_ID, which package audit drops with the file's row.
const createTables = `
CREATE TABLE IF NOT EXISTS requests (
	seat INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT NOT NULL UNIQUE, fingerprint BLOB, state TEXT NOT NULL,
	created INTEGER NOT NULL, expires INTEGER NOT NULL, ended INTEGER,
	server TEXT NOT NULL, scope TEXT NOT NULL, method TEXT NOT NULL, tool TEXT NOT NULL, rule TEXT NOT NULL,
	note TEXT NOT NULL, reason TEXT NOT NULL DEFAULT '', args BLOB, result BLOB);
CREATE TABLE IF NOT EXISTS audit_files (
	id INTEGER PRIMARY KEY AUTOINCREMENT, mark TEXT NOT NULL UNIQUE, indexed INTEGER NOT NULL DEFAULT 0);
CREATE TABLE IF NOT EXISTS audit_counts (
	span INTEGER, start INTEGER, server TEXT, tool TEXT, decision TEXT, file INTEGER,
	count INTEGER NOT NULL, first INTEGER NOT NULL, last INTEGER NOT NULL,
	PRIMARY KEY (span, start, server, tool, decision, file)) WITHOUT ROWID;`

// indexInSegments makes format 2. A segment is a run of a log file's lines, with rows of its own in audit_words and
// audit_counts, whose blobs package audit packs. A segment's start and end, and the columns segment, first and last, are
// places in the log (audit.Cursor).
//
// audit_failures has a row for each forwarded call that failed or was lost, with the time, in microseconds, and the other
// fields of its decision. Those are null until that has been found.
//
// The step changes each file's digest, so the next Sync indexes the log anew. The column's new name stops a 0.1.0 that
// is still running from adding to the index in its own way.
const indexInSegments = `
CREATE TABLE audit_segments (start INTEGER PRIMARY KEY, end INTEGER NOT NULL);
CREATE TABLE audit_words (segment INTEGER NOT NULL, last_word TEXT NOT NULL, block BLOB NOT NULL);
CREATE INDEX audit_words_in_order ON audit_words (segment, last_word);
DROP TABLE audit_counts;
CREATE TABLE audit_counts (
	span INTEGER NOT NULL, start INTEGER NOT NULL, first INTEGER NOT NULL, last INTEGER NOT NULL, counts BLOB NOT NULL);
CREATE INDEX audit_counts_by_time ON audit_counts (span, start);
CREATE INDEX audit_counts_by_place ON audit_counts (first);
CREATE TABLE audit_failures (
	file INTEGER NOT NULL, call TEXT NOT NULL, outcome TEXT NOT NULL, time INTEGER, server TEXT, tool TEXT, decision TEXT);
CREATE INDEX audit_failures_by_time ON audit_failures (time);
ALTER TABLE audit_files RENAME COLUMN mark TO first_line_hash;
UPDATE audit_files SET first_line_hash = 'outdated ' || id;`

// addRequestContext makes format 3. The column holds an approval.Context, as JSON.
const addRequestContext = `ALTER TABLE requests ADD COLUMN context TEXT NOT NULL DEFAULT '{}';`

// migrate applies the steps that db has not had, all in one transaction, so that a failure leaves the file as it was.
// If db is up to date, migrate takes no write lock.
func migrate(db *sql.DB, steps []string) error {
	if applied, err := appliedSteps(db, len(steps)); err != nil || applied == len(steps) {
		return err
	}
	if err := enableWAL(db); err != nil {
		return err
	}
	return Write(context.Background(), db, func(tx *sql.Tx) error {
		// Another process may have migrated the file while this one waited for the write lock.
		applied, err := appliedSteps(tx, len(steps))
		if err != nil {
			return err
		}
		for i := applied; i < len(steps); i++ {
			if _, err := tx.Exec(steps[i]); err != nil {
				return fmt.Errorf("upgrade to format %d: %w", i+1, err)
			}
		}
		_, err = tx.Exec(fmt.Sprintf(`PRAGMA user_version = %d`, len(steps)))
		return err
	})
}

// appliedSteps returns how many steps db has had. It refuses a file that has had more than this paddock knows.
func appliedSteps(db Querier, known int) (int, error) {
	type schema struct{ version, tables int }
	rows, err := Select(context.Background(), db, func(s *schema) []any { return []any{&s.version, &s.tables} },
		`SELECT user_version, (SELECT count(*) FROM sqlite_schema WHERE name IN ('requests', 'audit_files', 'audit_counts'))
		FROM pragma_user_version`)
	if err != nil {
		return 0, err
	}
	switch found := rows[0]; {
	case found.version > known:
		err := fmt.Errorf("format %d is newer than this paddock's, %d", found.version, known)
		return 0, ui.Hint(err, "upgrade paddock, and restart the MCP clients that still run this one")
	case found.version < 0:
		return 0, fmt.Errorf("%w: its format is %d", sqlite3.CORRUPT, found.version)
	case found.version == 1 && found.tables < 3:
		// Release 0.1.0 set version 1 after creating only the queue's tables or only the index's, whichever it needed
		// first. createTables adds the others.
		return 0, nil
	default:
		return found.version, nil
	}
}

// enableWAL switches to a write-ahead log, which lets readers work beside a writer and cannot be done in a transaction.
// It retries by itself, because SQLite does not call the busy handler when two processes switch a new file at once.
func enableWAL(db *sql.DB) error {
	for count := 0; ; count++ {
		_, err := db.Exec(`PRAGMA journal_mode = WAL`)
		if !errors.Is(err, sqlite3.BUSY) || !waitBriefly(context.Background(), count) {
			return err
		}
	}
}
