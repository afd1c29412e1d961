package audit

import (
	"cmp"
	"context"
	"fmt"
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

// counts returns a subquery for the buckets that exactly cover since to until, which are whole minutes.
func (f Filter) counts(since, until int64) (subquery string, args []any) {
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
	Failed   int64    `json:"failed,omitempty"` // how many of them the server answered with an error
	Lost     int64    `json:"lost,omitempty"`   // how many it never answered
}

// Totals sums up the filter's decisions, sorted by server, tool and decision.
func (x *Index) Totals(ctx context.Context, filter Filter) ([]Total, error) {
	var parts []Total
	err := x.read(ctx, func(v snapshot) error {
		counts, err := v.count(filter, byTool)
		if err != nil {
			return err
		}
		failures, err := v.failures(filter)
		parts = append(counts, failures...)
		return err
	})
	return sumUp(parts), err
}

// sumUp merges the parts that have the same server, tool and decision, and sorts them.
func sumUp(parts []Total) []Total {
	order := func(a, b Total) int {
		return cmp.Or(cmp.Compare(a.Server, b.Server), cmp.Compare(a.Tool, b.Tool), cmp.Compare(a.Decision, b.Decision))
	}
	slices.SortFunc(parts, order)
	totals := []Total{}
	for i, part := range parts {
		if i == 0 || order(parts[i-1], part) != 0 {
			totals = append(totals, part)
			continue
		}
		sum := &totals[len(totals)-1]
		sum.Count, sum.Failed, sum.Lost = sum.Count+part.Count, sum.Failed+part.Failed, sum.Lost+part.Lost
	}
	return totals
}

// grouping is a query that sums the buckets of a subquery.
type grouping string

const (
	byTool     grouping = `SELECT server, tool, decision, sum(count) FROM %s GROUP BY 1, 2, 3`
	byDecision grouping = `SELECT '', '', decision, sum(count) FROM %s GROUP BY 3`
)

// count counts the filter's decisions exactly, in parts that the caller must add up.
func (v snapshot) count(filter Filter, group grouping) ([]Total, error) {
	filter.Search = ""
	whole, edges := filter.splitAtMinutes()
	counts, args := filter.counts(whole.seconds())
	parts, err := auditdb.Select(v.ctx, v.tx, func(t *Total) []any { return []any{&t.Server, &t.Tool, &t.Decision, &t.Count} },
		fmt.Sprintf(string(group), counts), args...)
	for _, edge := range edges {
		err = cmp.Or(err, v.each(edge, 0, func(_ Cursor, r Record) bool {
			parts = append(parts, Total{Server: r.Server, Tool: r.toolOrMethod(), Decision: r.Decision, Count: 1})
			return true
		}))
	}
	return parts, err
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

// Chart counts the decisions that Totals would, in steps that begin at starts, which are Unix seconds in rising order.
// The first step begins where the filter does, and the last one ends where it does.
func (x *Index) Chart(ctx context.Context, filter Filter, starts []int64) ([]Bar, error) {
	bars := []Bar{}
	err := x.read(ctx, func(v snapshot) error {
		for i, start := range starts {
			step := filter
			if i > 0 && start > filter.Since.Unix() {
				step.Since = time.Unix(start, 0)
			}
			if i+1 < len(starts) {
				step.Until = time.Unix(starts[i+1], 0)
			}
			parts, err := v.count(step, byDecision)
			if err != nil {
				return err
			}
			for i := range parts {
				parts[i].Server, parts[i].Tool = "", ""
			}
			for _, total := range sumUp(parts) {
				bars = append(bars, Bar{start, total.Decision, total.Count})
			}
		}
		return nil
	})
	return bars, err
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
