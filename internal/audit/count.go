package audit

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"
)

// seconds returns the filter's times as Unix seconds, rounded outwards.
func (f Filter) seconds() (since, until int64) {
	const farFuture = day << 24
	since, until = max(0, f.Since.Unix()), farFuture
	if !f.Until.IsZero() {
		until = max(0, f.Until.Add(time.Second-1).Unix())
	}
	return since, until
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

// grouping blanks the fields of a subject that a sum does not tell apart.
type grouping func(subject) subject

func byTool(s subject) subject     { return s }
func byDecision(s subject) subject { return subject{decision: s.decision} }

// count counts the filter's decisions exactly. The totals are in no order.
func (v snapshot) count(filter Filter, group grouping) (totals []Total, err error) {
	filter.Search = ""
	whole, edges := filter.splitAtMinutes()
	since, until := whole.seconds()
	sums := map[subject]int64{}
	err = v.eachCount(since, until, func(s subject, count int64) {
		if (filter.Server == "" || filter.Server == s.server) && (filter.Decision == "" || filter.Decision == s.decision) {
			sums[group(s)] += count
		}
	})
	for _, edge := range edges {
		err = cmp.Or(err, v.each(edge, 0, func(_ Cursor, r Record) bool {
			sums[group(r.subject())]++
			return true
		}))
	}
	for s, count := range sums {
		totals = append(totals, Total{Server: s.server, Tool: s.tool, Decision: s.decision, Count: count})
	}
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
	servers := map[string]bool{}
	err := x.read(ctx, func(v snapshot) error {
		err := v.tx.QueryRowContext(ctx, `SELECT ifnull(min(start), unixepoch()) FROM audit_counts WHERE span = ?`, minute).Scan(&oldest)
		if err != nil {
			return err
		}
		since, until := Filter{}.seconds()
		return v.eachCount(since, until, func(s subject, _ int64) { servers[s.server] = true })
	})
	names := slices.AppendSeq([]string{}, maps.Keys(servers)) // never nil, which the page would get as null
	slices.Sort(names)
	return Extent{names, time.Unix(oldest, 0)}, err
}
