package audit

import (
	"database/sql"
	"slices"
	"strings"

	"paddock/internal/audit/auditdb"
)

// audit_counts counts each decision three times: in the bucket of its day, of its hour and of its minute. A sum uses
// the largest buckets that fit, so it reads few rows however long the log is. A bucket's span is its size in seconds.
const (
	minute = 60
	hour   = 60 * minute
	day    = 24 * hour
)

var bucketSizes = [...]int64{day, hour, minute}

func floor(seconds, span int64) int64 { return seconds / span * span }
func ceil(seconds, span int64) int64  { return floor(seconds+span-1, span) }

// subject is what a decision is counted under.
type subject struct {
	server, tool string
	decision     Decision
}

func (r *Record) subject() subject { return subject{r.Server, r.toolOrMethod(), r.Decision} }

// period is the time that a bucket covers.
type period struct {
	span, start int64
}

// bucket is a row of audit_counts: the decisions of one segment in one period.
type bucket struct {
	period
	first, last Cursor
	subjects    []int  // of each decision, as an index into tally.subjects
	counts      []byte // made by pack: the three fields of each subject, and then its count
}

// tally collects the buckets of one segment.
type tally struct {
	subjects []subject
	buckets  []*bucket
	indexOf  map[subject]int
	bucketOf map[period]*bucket
}

// number returns the index of a subject, for add.
func (t *tally) number(s subject) int {
	index, known := t.indexOf[s]
	if !known {
		index = len(t.subjects)
		t.indexOf[s], t.subjects = index, append(t.subjects, s)
	}
	return index
}

// add counts one decision. Decisions must be added in the order of the log.
func (t *tally) add(subject int, seconds int64, at Cursor) {
	for _, span := range bucketSizes {
		in := period{span, floor(seconds, span)}
		b := t.bucketOf[in]
		if b == nil {
			b = &bucket{period: in, first: at}
			t.bucketOf[in], t.buckets = b, append(t.buckets, b)
		}
		b.last, b.subjects = at, append(b.subjects, subject)
	}
}

// pack fills in the counts of each bucket, and returns them all.
func (t *tally) pack() []*bucket {
	counts := make([]int64, len(t.subjects))
	var packed []byte
	for _, b := range t.buckets {
		for _, i := range b.subjects {
			counts[i]++
		}
		for _, i := range b.subjects {
			if s := t.subjects[i]; counts[i] > 0 {
				packed = packNumber(packText(packText(packText(packed, s.server), s.tool), s.decision), counts[i])
				counts[i] = 0
			}
		}
		b.counts, packed = slices.Clone(packed), packed[:0]
	}
	return t.buckets
}

func storeBuckets(tx *sql.Tx, buckets []*bucket) error {
	insert, err := tx.Prepare(`INSERT INTO audit_counts VALUES (?, ?, ?, ?, ?)`)
	if err != nil {
		return err
	}
	defer insert.Close()
	for _, b := range buckets {
		if _, err := insert.Exec(b.span, b.start, int64(b.first), int64(b.last), b.counts); err != nil {
			return err
		}
	}
	return nil
}

// eachCount visits the counts in the buckets from since to until, which are whole minutes. It may visit a subject more
// than once.
func (v snapshot) eachCount(since, until int64, visit func(subject, int64)) error {
	query, args := selectBuckets("counts", since, until)
	rows, err := auditdb.Select(v.ctx, v.tx, auditdb.Single[string], query, args...)
	for _, row := range rows {
		counts := unpacker{rest: row}
		for counts.more() {
			visit(subject{counts.text(), counts.text(), Decision(counts.text())}, counts.number())
		}
		if counts.err != nil {
			return counts.err
		}
	}
	return err
}

// selectBuckets returns a query for some columns of the buckets that exactly cover since to until, which are whole
// minutes.
func selectBuckets(columns string, since, until int64) (query string, args []any) {
	var selects []string
	var cover func(since, until int64, bucketSizes []int64)
	cover = func(since, until int64, bucketSizes []int64) {
		span := bucketSizes[0]
		from, to := ceil(since, span), floor(until, span)
		if span != minute && from >= to {
			cover(since, until, bucketSizes[1:])
			return
		}
		if from >= to && len(selects) > 0 {
			return
		}
		selects = append(selects, `SELECT `+columns+` FROM audit_counts WHERE span = ? AND start >= ? AND start < ?`)
		args = append(args, span, from, to)
		if span != minute {
			cover(since, from, bucketSizes[1:])
			cover(to, until, bucketSizes[1:])
		}
	}
	cover(since, until, bucketSizes[:])
	return strings.Join(selects, " UNION ALL "), args
}
