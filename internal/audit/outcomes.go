package audit

import (
	"bytes"
	"context"
	"database/sql"
	"errors"
	"io"
	"math"

	"paddock/internal/audit/auditdb"
)

// nearby is how many bytes after the start of a decision's line are read to find its outcome. Most outcomes end within
// them, and so need no place in the full-text index.
const nearby = 4 << 10

// forwarded reports whether the record is a decision that an outcome follows.
func (r *Record) forwarded() bool {
	return r.Call != "" && (r.Decision == Allow || r.Decision == Approved)
}

// addOutcomes fills in the outcome of each forwarded call, which the log has in a later record. places says where each
// of the records is.
func (v snapshot) addOutcomes(records []Record, places []Cursor) error {
	distant := map[string]*Record{}
	var terms []string
	for i := range records {
		record := &records[i]
		if !record.forwarded() {
			continue
		}
		if err := v.addNearbyOutcome(record, places[i]); err != nil {
			return err
		}
		if record.Outcome == "" {
			distant[record.Call] = record
			terms = append(terms, outcomeLabel(record.Call))
		}
	}
	if len(terms) == 0 {
		return nil
	}
	return v.search(query{terms: joinTerms(terms, "OR")}, 0, endOfLog, func(_ Cursor, outcome Record) bool {
		if record := distant[outcome.Call]; record != nil {
			record.Outcome, record.Millis = outcome.Outcome, outcome.Millis
			delete(distant, outcome.Call)
		}
		return len(distant) > 0
	})
}

func (v snapshot) addNearbyOutcome(record *Record, at Cursor) error {
	for _, file := range v.files {
		if file.id != at.file() {
			continue
		}
		text := make([]byte, nearby)
		n, err := file.ReadAt(text, int64(at-file.at(0)))
		if err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		for line := range bytes.Lines(text[:n]) {
			if next, ok, _ := parseLine(line); ok && next.Call == record.Call && next.Decision == "" {
				record.Outcome, record.Millis = next.Outcome, next.Millis
				break
			}
		}
	}
	return nil
}

// failure is a row of audit_failures: a forwarded call whose outcome is not OK.
type failure struct {
	call     string
	outcome  Outcome
	decision *placedRecord // nil if it was not in the same batch as the outcome
}

type placedRecord struct {
	Record
	at Cursor
}

// store adds the row. One without a decision is kept under the file of its outcome, for matchFailures.
func (f failure) store(tx *sql.Tx, outcomeFile int64) (err error) {
	if d := f.decision; d != nil {
		_, err = tx.Exec(`INSERT INTO audit_failures VALUES (?, ?, ?, ?, ?, ?, ?)`,
			d.at.file(), f.call, f.outcome, d.Time.UnixMicro(), d.Server, d.toolOrMethod(), d.Decision)
	} else {
		_, err = tx.Exec(`INSERT INTO audit_failures (file, call, outcome) VALUES (?, ?, ?)`, outcomeFile, f.call, f.outcome)
	}
	return err
}

// matchFailures finds the decision of each failure that lacks one, or drops it if the log no longer has that decision.
// The files up to newestFile must have been indexed.
func (x *Index) matchFailures(ctx context.Context, newestFile int64) error {
	type row struct {
		failure
		id int64
	}
	rows, err := auditdb.Select(ctx, x.db, func(r *row) []any { return []any{&r.id, &r.call, &r.outcome} },
		`SELECT rowid, call, outcome FROM audit_failures WHERE time IS NULL AND file <= ?`, newestFile)
	if err != nil || len(rows) == 0 {
		return err
	}
	err = x.read(ctx, func(v snapshot) (err error) {
		for i := 0; i < len(rows) && err == nil; i++ {
			rows[i].decision, err = v.decisionOf(rows[i].call)
		}
		return err
	})
	if err != nil {
		return err
	}
	return auditdb.Write(ctx, x.db, func(tx *sql.Tx) error {
		for _, r := range rows {
			// Nothing is deleted if another process has matched this failure meanwhile.
			deleted, err := auditdb.Select(ctx, tx, auditdb.Single[string],
				`DELETE FROM audit_failures WHERE rowid = ? AND call = ? AND time IS NULL RETURNING call`, r.id, r.call)
			if len(deleted) > 0 && r.decision != nil {
				err = r.store(tx, 0)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// decisionOf returns the decision that forwarded a call, or nil.
func (v snapshot) decisionOf(call string) (found *placedRecord, err error) {
	words := searchWords(call)
	if len(words) == 0 {
		return nil, nil
	}
	err = v.search(query{terms: joinTerms(words, "AND")}, 0, endOfLog, func(at Cursor, record Record) bool {
		if record.Call == call && record.forwarded() {
			found = &placedRecord{record, at}
		}
		return found == nil
	})
	return found, err
}

// failures counts the filter's calls that failed or were lost. Each Total has only those two counts.
func (v snapshot) failures(filter Filter) ([]Total, error) {
	until := int64(math.MaxInt64)
	if !filter.Until.IsZero() {
		until = filter.Until.UnixMicro()
	}
	return auditdb.Select(v.ctx, v.tx, func(t *Total) []any { return []any{&t.Server, &t.Tool, &t.Decision, &t.Failed, &t.Lost} },
		`SELECT server, tool, decision, sum(outcome = ?), sum(outcome = ?) FROM audit_failures
		WHERE time >= ? AND time < ? AND ? IN ('', server) AND ? IN ('', decision) GROUP BY 1, 2, 3`,
		Failed, Lost, filter.Since.UnixMicro(), until, filter.Server, filter.Decision)
}
