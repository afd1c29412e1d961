package audit

import (
	"context"
	"database/sql"
	"slices"

	"paddock/internal/audit/auditdb"
)

// segment is a run of lines that is indexed as one piece: it has its own rows in audit_words and audit_counts. Those
// rows are never updated, so storing a segment only adds rows, and most of the work needs no lock on the database.
type segment struct {
	start, end Cursor
}

func (s segment) size() int64 { return int64(s.end - s.start) }

// segmentsOf returns the segments of a file that hold any place from first to last, newest first.
func segmentsOf(ctx context.Context, db auditdb.Querier, file *logFile, first, last Cursor) ([]segment, error) {
	return auditdb.Select(ctx, db, func(s *segment) []any { return []any{&s.start, &s.end} },
		`SELECT start, end FROM audit_segments WHERE start BETWEEN ? AND ? AND end > ? ORDER BY start DESC`,
		file.at(0), min(last, file.at(file.indexed)-1), first)
}

// absorb extends a new segment back over the small ones before it, which are given newest first.
//
// A search visits every segment, and an open page makes a new one every few calls. So small segments are indexed again
// as part of a larger one. A segment is absorbed only by one of more than half its size, which keeps a line from being
// read more than a few dozen times.
func (s segment) absorb(earlier []segment) segment {
	kept := slices.IndexFunc(earlier, func(before segment) bool {
		return before.size() >= min(2*int64(s.end-before.end), batchSize/2)
	})
	if kept >= 0 {
		earlier = earlier[:kept]
	}
	if len(earlier) > 0 {
		s.start = earlier[len(earlier)-1].start
	}
	return s
}

// deleteSegments deletes the segments that begin within a part of the log, with their words and counts.
func deleteSegments(tx *sql.Tx, within segment) error {
	for _, statement := range []string{
		`DELETE FROM audit_segments WHERE start >= ? AND start < ?`,
		`DELETE FROM audit_words WHERE segment >= ? AND segment < ?`,
		`DELETE FROM audit_counts WHERE first >= ? AND first < ?`,
	} {
		if _, err := tx.Exec(statement, within.start, within.end); err != nil {
			return err
		}
	}
	return nil
}
