package audit

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"

	"github.com/ncruces/go-sqlite3"
	"github.com/ncruces/go-sqlite3/ext/fts5"

	"paddock/internal/audit/auditdb"
)

// parsers is how many batches are parsed at once, while an earlier one is stored.
const parsers = 2

// Index answers questions about the log. It can be deleted at any time, and Sync builds it again.
type Index struct {
	db   *sql.DB
	path string
}

// OpenIndex opens the index of the log in dir. It knows what the last Sync, by any process, has read.
func OpenIndex(dir string) (*Index, error) {
	db, err := auditdb.Open(dir, func(conn *sqlite3.Conn) error {
		return errors.Join(fts5.Register(conn), conn.Exec(`PRAGMA synchronous = NORMAL`))
	})
	if err != nil {
		return nil, err
	}
	return &Index{db, Path(dir)}, nil
}

// Close closes the database.
func (x *Index) Close() error { return x.db.Close() }

// Sync reads what was logged since the last Sync, newest file first. What it has read when ctx ends is kept.
func (x *Index) Sync(ctx context.Context) error {
	files, stale, err := x.openFiles(ctx, x.db)
	if err != nil {
		return err
	}
	if len(stale) > 0 || slices.ContainsFunc(files, func(file *logFile) bool { return file.id == 0 }) {
		files.close()
		if files, err = x.reconcile(ctx); err != nil {
			return err
		}
	}
	defer files.close()
	for _, file := range files {
		if err := x.indexFile(ctx, file); err != nil {
			return err
		}
	}
	if len(files) == 0 {
		return nil
	}
	return x.matchFailures(ctx, files[0].id)
}

// Backlog returns how many bytes of the log Sync has yet to read.
func (x *Index) Backlog(ctx context.Context) (size int64, err error) {
	files, _, err := x.openFiles(ctx, x.db)
	defer files.close()
	for _, file := range files {
		size += max(0, file.size-file.indexed)
	}
	return size, err
}

// openFiles opens the log's files, and fills in what the index knows of each. stale lists the ids of indexed files that
// are gone.
func (x *Index) openFiles(ctx context.Context, db auditdb.Querier) (files logFiles, stale []int64, err error) {
	known, err := auditdb.Select(ctx, db, func(f *logFile) []any { return []any{&f.id, &f.firstLineHash, &f.indexed} },
		`SELECT id, first_line_hash, indexed FROM audit_files`)
	if err == nil {
		files, err = openFiles(x.path)
	}
	for _, row := range known {
		if file := files.withHash(row.firstLineHash); file != nil && file.size >= row.indexed {
			file.id, file.indexed = row.id, row.indexed
		} else {
			stale = append(stale, row.id)
		}
	}
	return files, stale, err
}

// reconcile makes the index's list of files match the directory.
func (x *Index) reconcile(ctx context.Context) (files logFiles, err error) {
	err = auditdb.Write(ctx, x.db, func(tx *sql.Tx) (err error) {
		var stale []int64
		if files, stale, err = x.openFiles(ctx, tx); err != nil {
			return err
		}
		for _, id := range stale {
			if err := dropFile(tx, id); err != nil {
				return err
			}
		}
		for _, file := range slices.Backward(files) {
			if err := addFile(tx, file); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		files.close()
	}
	return files, err
}

func addFile(tx *sql.Tx, file *logFile) error {
	if file.id != 0 {
		return nil
	}
	return tx.QueryRow(`INSERT INTO audit_files (first_line_hash) VALUES (?) RETURNING id`, file.firstLineHash).Scan(&file.id)
}

// dropFile removes a file from the index. One that release 0.1.0 indexed has two FTS5 tables of its own, and dropping
// those is all that the FTS5 extension is loaded for.
func dropFile(tx *sql.Tx, id int64) error {
	_, err := tx.Exec(fmt.Sprintf(`DROP TABLE IF EXISTS audit_vocabulary_%d; DROP TABLE IF EXISTS audit_words_%[1]d;
		DELETE FROM audit_failures WHERE file = %[1]d; DELETE FROM audit_files WHERE id = %[1]d`, id))
	if err != nil {
		return err
	}
	return deleteSegments(tx, segment{startOfFile(id), startOfFile(id + 1)})
}

// indexFile adds the lines of a file that the index lacks.
func (x *Index) indexFile(ctx context.Context, file *logFile) error {
	for file.indexed < file.size {
		before := file.indexed
		if err := x.indexUntilOvertaken(ctx, file); err != nil || file.indexed == before {
			return err
		}
	}
	return nil
}

// indexUntilOvertaken stores batches in order, while it parses the next ones. It stops at the file's last whole line, or
// when another process has stored other batches than these. A parser that is then still at work touches only its batch.
func (x *Index) indexUntilOvertaken(ctx context.Context, file *logFile) error {
	earlier, err := segmentsOf(ctx, x.db, file, 0, endOfLog)
	if err != nil {
		return err
	}
	type parsing struct {
		*batch
		done chan error
	}
	var queue []parsing
	for next := file.indexed; ; {
		for len(queue) <= parsers && next < file.size {
			b, lines, err := readBatch(file, next, earlier)
			if err != nil {
				return err
			}
			if b == nil {
				break
			}
			done := make(chan error, 1)
			go func() { done <- b.parse(lines) }()
			queue, next, earlier = append(queue, parsing{b, done}), b.end.offset(), nil
		}
		if len(queue) == 0 {
			return nil
		}
		first := queue[0]
		queue = slices.Delete(queue, 0, 1)
		if err := <-first.done; err != nil {
			return err
		}
		err := auditdb.Write(ctx, x.db, func(tx *sql.Tx) error { return first.store(tx, file) })
		if err != nil || file.at(file.indexed) != first.end {
			return err
		}
	}
}
