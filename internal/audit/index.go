package audit

import (
	"bytes"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/ncruces/go-sqlite3"
	"github.com/ncruces/go-sqlite3/ext/fts5"

	"paddock/internal/audit/auditdb"
)

// batchSize bounds how long one transaction of the indexer keeps the approval queue waiting.
const batchSize = 1 << 20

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
			if _, err := tx.Exec(fmt.Sprintf(`DROP TABLE audit_vocabulary_%d; DROP TABLE audit_words_%[1]d;
				DELETE FROM audit_counts WHERE file = %[1]d; DELETE FROM audit_failures WHERE file = %[1]d;
				DELETE FROM audit_files WHERE id = %[1]d`, id)); err != nil {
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
	if err := tx.QueryRow(`INSERT INTO audit_files (first_line_hash) VALUES (?) RETURNING id`, file.firstLineHash).Scan(&file.id); err != nil {
		return err
	}
	// Each batch becomes a segment, and a full file has 64. Merging those as they come would cost a fifth of the time.
	_, err := tx.Exec(fmt.Sprintf(`CREATE VIRTUAL TABLE audit_words_%d USING fts5(
		words, content = '', detail = none, columnsize = 0, tokenize = "ascii tokenchars '%s'");
		INSERT INTO audit_words_%[1]d (audit_words_%[1]d, rank) VALUES ('automerge', 0);
		INSERT INTO audit_words_%[1]d (audit_words_%[1]d, rank) VALUES ('crisismerge', 80);
		CREATE VIRTUAL TABLE audit_vocabulary_%[1]d USING fts5vocab(audit_words_%[1]d, instance)`, file.id, labelPrefix))
	return err
}

// indexFile parses each batch while the one before is being stored, which takes about as long.
func (x *Index) indexFile(ctx context.Context, file *logFile) error {
	var next *batch
	for file.indexed < file.size {
		current, err := next, error(nil)
		if current == nil || current.start != file.indexed { // another process may have got ahead
			current, err = readBatch(file, file.indexed)
		}
		if err != nil || current.end == current.start {
			return err
		}
		var reading sync.WaitGroup
		reading.Go(func() { next, _ = readBatch(file, current.end) }) // if that fails, the next round reports it
		err = auditdb.Write(ctx, x.db, current.store)
		if reading.Wait(); err != nil {
			return err
		}
	}
	return nil
}

// batch is a run of lines, parsed before the database is locked.
type batch struct {
	file       *logFile
	start, end int64
	rows       []wordsRow
	counts     map[countKey]*bucket
	open       map[string]*placedRecord // the forwarded calls whose outcomes have not been read yet
	failures   []failure
}

type wordsRow struct {
	offset int64
	words  string
}

type countKey struct {
	span, start  int64
	server, tool string
	decision     Decision
}

type bucket struct {
	count       int64
	first, last Cursor
}

func readBatch(file *logFile, start int64) (*batch, error) {
	lines, err := file.linesFrom(start)
	if err != nil {
		return nil, err
	}
	b := &batch{file: file, start: start, end: start, counts: map[countKey]*bucket{}, open: map[string]*placedRecord{}}
	for line := range bytes.Lines(lines) {
		record, ok, err := parseLine(line)
		if err != nil {
			return nil, err
		}
		offset := b.end
		b.end += int64(len(line))
		switch {
		case !ok || len(line) >= maxLine:
		case record.Decision == "":
			b.addOutcome(&record, offset)
		default:
			b.addDecision(&record, offset)
		}
	}
	return b, nil
}

func (b *batch) addOutcome(record *Record, offset int64) {
	decision := b.open[record.Call]
	delete(b.open, record.Call)
	if decision == nil || b.file.at(b.end)-decision.at > nearby {
		b.rows = append(b.rows, wordsRow{offset, outcomeLabel(record.Call)})
	}
	if record.Outcome == Failed || record.Outcome == Lost {
		b.failures = append(b.failures, failure{record.Call, record.Outcome, decision})
	}
}

func (b *batch) addDecision(record *Record, offset int64) {
	b.rows = append(b.rows, wordsRow{offset, wordsOf(record)})
	if record.forwarded() {
		b.open[record.Call] = &placedRecord{*record, b.file.at(offset)}
	}
	for _, span := range bucketSizes {
		key := countKey{span, record.Time.Unix() / span * span, record.Server, record.toolOrMethod(), record.Decision}
		sum := b.counts[key]
		if sum == nil {
			sum = &bucket{first: b.file.at(offset)}
			b.counts[key] = sum
		}
		sum.count, sum.last = sum.count+1, b.file.at(offset)
	}
}

// store adds the batch to the index, unless another process has done so first. Either way it advances file.indexed.
func (b *batch) store(tx *sql.Tx) error {
	err := tx.QueryRow(`SELECT indexed FROM audit_files WHERE id = ?`, b.file.id).Scan(&b.file.indexed)
	if errors.Is(err, sql.ErrNoRows) {
		b.file.indexed = b.file.size
		return nil
	}
	if err != nil || b.file.indexed != b.start {
		return err
	}
	if err := errors.Join(b.storeWords(tx), b.storeCounts(tx)); err != nil {
		return err
	}
	for _, failure := range b.failures {
		if err := failure.store(tx, b.file.id); err != nil {
			return err
		}
	}
	b.file.indexed = b.end
	_, err = tx.Exec(`UPDATE audit_files SET indexed = ? WHERE id = ?`, b.end, b.file.id)
	return err
}

func (b *batch) storeWords(tx *sql.Tx) error {
	insert, err := tx.Prepare(fmt.Sprintf(`INSERT INTO audit_words_%d (rowid, words) VALUES (?, ?)`, b.file.id))
	if err != nil {
		return err
	}
	defer insert.Close()
	for _, row := range b.rows {
		if _, err := insert.Exec(row.offset, row.words); err != nil {
			return err
		}
	}
	return nil
}

func (b *batch) storeCounts(tx *sql.Tx) error {
	upsert, err := tx.Prepare(`INSERT INTO audit_counts VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)
		ON CONFLICT DO UPDATE SET count = count + excluded.count, last = excluded.last`)
	if err != nil {
		return err
	}
	defer upsert.Close()
	for key, sum := range b.counts {
		_, err := upsert.Exec(key.span, key.start, key.server, key.tool, key.decision, b.file.id, sum.count, sum.first, sum.last)
		if err != nil {
			return err
		}
	}
	return nil
}
