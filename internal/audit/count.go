package audit

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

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

// seconds returns the filter's times as Unix seconds, rounded outwards.
func (f Filter) seconds() (since, until int64) {
	const farFuture = day << 24
	since, until = max(0, f.Since.Unix()), farFuture
	if !f.Until.IsZero() {
		until = max(0, f.Until.Add(time.Second-1).Unix())
	}
	return since, until
}

// counts returns a subquery for the buckets that exactly cover since to until, which are whole minutes. It uses no
// bucket larger than widest.
func (f Filter) counts(since, until, widest int64) (subquery string, args []any) {
	var selects []string
	var cover func(since, until int64, bucketSizes []int64)
	cover = func(since, until int64, bucketSizes []int64) {
		span := bucketSizes[0]
		from, to := ceil(since, span), floor(until, span)
		if span != minute && (from >= to || span > widest) {
			cover(since, until, bucketSizes[1:])
			return
		}
		selects = append(selects, `SELECT * FROM audit_counts WHERE span = ? AND start >= ? AND start < ?
			AND ? IN ('', server) AND ? IN ('', decision)`)
		args = append(args, span, from, to, f.Server, f.Decision)
		if span != minute {
			cover(since, from, bucketSizes[1:])
			cover(to, until, bucketSizes[1:])
		}
	}
	cover(since, until, bucketSizes[:])
	return "(" + strings.Join(selects, " UNION ALL ") + ")", args
}

// Total is how many calls to one tool of one server got one decision.
type Total struct {
	Server   string   `json:"server"`
	Tool     string   `json:"tool"`
	Decision Decision `json:"decision"`
	Count    int64    `json:"count"`
}

// Totals sums up the filter's decisions, sorted by server, tool and decision.
func (x *Index) Totals(ctx context.Context, filter Filter) ([]Total, error) {
	filter.Search = ""
	sums := map[Total]int64{}
	err := x.read(ctx, func(v snapshot) error {
		whole, edges := filter.splitAtMinutes()
		since, until := whole.seconds()
		counts, args := filter.counts(since, until, day)
		rows, err := auditdb.Select(ctx, v.tx, func(t *Total) []any { return []any{&t.Server, &t.Tool, &t.Decision, &t.Count} },
			`SELECT server, tool, decision, sum(count) FROM `+counts+` GROUP BY 1, 2, 3`, args...)
		for _, row := range rows {
			sums[Total{row.Server, row.Tool, row.Decision, 0}] = row.Count
		}
		for _, edge := range edges {
			err = cmp.Or(err, v.each(edge, 0, func(_ Cursor, record Record) bool {
				sums[Total{record.Server, record.toolOrMethod(), record.Decision, 0}]++
				return true
			}))
		}
		return err
	})
	totals := slices.AppendSeq([]Total{}, maps.Keys(sums))
	for i := range totals {
		totals[i].Count = sums[totals[i]]
	}
	slices.SortFunc(totals, func(a, b Total) int {
		return cmp.Or(cmp.Compare(a.Server, b.Server), cmp.Compare(a.Tool, b.Tool), cmp.Compare(a.Decision, b.Decision))
	})
	return totals, err
}

// splitAtMinutes divides a filter into its whole minutes, which the buckets have counted, and the part of a minute at
// each end, whose records must be read.
func (f Filter) splitAtMinutes() (whole Filter, edges []Filter) {
	whole = f
	whole.Since, whole.Until = f.Since.Add(time.Minute-1).Truncate(time.Minute), f.Until.Truncate(time.Minute)
	if !f.Until.IsZero() && !whole.Since.Before(whole.Until) {
		whole.Since, whole.Until = f.Until.Add(time.Hour), f.Until // an empty range
		return whole, []Filter{f}
	}
	before, after := f, f
	before.Until, after.Since = whole.Since, whole.Until
	for _, edge := range []Filter{before, after} {
		if edge.Since.Before(edge.Until) {
			edges = append(edges, edge)
		}
	}
	return whole, edges
}

// Bar is how often one decision was made in one step of a chart.
type Bar struct {
	Start    int64    `json:"start"` // Unix seconds
	Decision Decision `json:"decision"`
	Count    int64    `json:"count"`
}

// Chart counts the filter's decisions in steps from filter.Since. Both are taken as whole minutes.
func (x *Index) Chart(ctx context.Context, filter Filter, step time.Duration) ([]Bar, error) {
	since, until := filter.seconds()
	since, width := floor(since, minute), max(minute, floor(int64(step.Seconds()), minute))
	widest := bucketSizes[slices.IndexFunc(bucketSizes[:], func(span int64) bool { return since%span == 0 && width%span == 0 })]
	counts, args := filter.counts(since, ceil(until, minute), widest)
	return auditdb.Select(ctx, x.db, func(b *Bar) []any { return []any{&b.Start, &b.Decision, &b.Count} },
		`SELECT start - (start - ?) % ?, decision, sum(count) FROM `+counts+` GROUP BY 1, 2`, append([]any{since, width}, args...)...)
}

// Extent is what the whole log covers.
type Extent struct {
	Servers []string
	Oldest  time.Time // the minute of the oldest decision, or the present if there is none
}

// Extent returns what the whole log covers.
func (x *Index) Extent(ctx context.Context) (Extent, error) {
	var oldest int64
	err := x.db.QueryRowContext(ctx, `SELECT ifnull(min(start), unixepoch()) FROM audit_counts WHERE span = ?`, minute).Scan(&oldest)
	if err != nil {
		return Extent{}, err
	}
	servers, err := auditdb.Select(ctx, x.db, auditdb.Single[string],
		`SELECT DISTINCT server FROM audit_counts WHERE span = ? ORDER BY 1`, day)
	return Extent{servers, time.Unix(oldest, 0)}, err
}
