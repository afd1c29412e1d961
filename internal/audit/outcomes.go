package audit

import (
	"bytes"
	"context"
	"database/sql"
	"errors"
	"io"
	"math"
	"strings"
	"time"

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
	labels := map[string]bool{}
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
			labels[outcomeLabel(record.Call)] = true
		}
	}
	if len(labels) == 0 {
		return nil
	}
	return v.search([]term{anyOf(labels)}, 0, endOfLog, func(_ Cursor, outcome Record) bool {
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
		n, err := file.ReadAt(text, at.offset())
		if err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		var next Record
		for line := range bytes.Lines(text[:n]) {
			if ok, _ := next.parse(line); ok && next.Call == record.Call && next.Decision == "" {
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
	decision *placedDecision // nil if it was not in the same batch as the outcome
}

// placedDecision is what a failure keeps of its decision.
type placedDecision struct {
	subject
	time time.Time
	at   Cursor
}

// storeFailures adds the rows. One without a decision is kept under the file of its outcome, for matchFailures.
func storeFailures(tx *sql.Tx, failures []failure, outcomeFile int64) error {
	insert, err := tx.Prepare(`INSERT INTO audit_failures VALUES (?, ?, ?, ?, ?, ?, ?)`)
	if err != nil {
		return err
	}
	defer insert.Close()
	for _, f := range failures {
		if d := f.decision; d != nil {
			_, err = insert.Exec(d.at.file(), f.call, f.outcome, d.time.UnixMicro(), d.server, d.tool, d.decision)
		} else {
			_, err = insert.Exec(outcomeFile, f.call, f.outcome, nil, nil, nil, nil)
		}
		if err != nil {
			return err
		}
	}
	return nil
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
	decisions := map[string]*placedDecision{}
	for _, r := range rows {
		decisions[r.call] = nil
	}
	if err := x.read(ctx, func(v snapshot) error { return v.findDecisions(decisions) }); err != nil {
		return err
	}
	return auditdb.Write(ctx, x.db, func(tx *sql.Tx) error {
		var matched []failure
		for _, r := range rows {
			// Nothing is deleted if another process has matched this failure meanwhile.
			deleted, err := auditdb.Select(ctx, tx, auditdb.Single[string],
				`DELETE FROM audit_failures WHERE rowid = ? AND call = ? AND time IS NULL RETURNING call`, r.id, r.call)
			if err != nil {
				return err
			}
			if r.decision = decisions[r.call]; len(deleted) > 0 && r.decision != nil {
				matched = append(matched, r.failure)
			}
		}
		return storeFailures(tx, matched, 0)
	})
}

// findDecisions fills in the decision that forwarded each call, where the log has it.
func (v snapshot) findDecisions(byCall map[string]*placedDecision) error {
	words := map[string]bool{}
	for call := range byCall {
		for run := range runs(call) {
			words[strings.ToLower(run)] = true
		}
	}
	if len(words) == 0 {
		return nil
	}
	missing := len(byCall)
	return v.search([]term{anyOf(words)}, 0, endOfLog, func(at Cursor, record Record) bool {
		if found, wanted := byCall[record.Call]; wanted && found == nil && record.forwarded() {
			byCall[record.Call] = &placedDecision{record.subject(), record.Time, at}
			missing--
		}
		return missing > 0
	})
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
