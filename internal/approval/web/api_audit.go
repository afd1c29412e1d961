package web

import (
	"cmp"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"paddock/internal/approval"
	"paddock/internal/audit"
)

const (
	pageSize  = 25
	maxSearch = 200
	// syncWait is how long an answer waits for the index. A longer backlog is read meanwhile, and the page says so.
	syncWait = 100 * time.Millisecond
)

type auditPage struct {
	Records []shownRecord `json:"records"`
	Next    audit.Cursor  `json:"next,omitempty,string"`
	Chart   chart         `json:"chart"`
	Servers []string      `json:"servers"`
	Backlog int64         `json:"backlog"` // bytes of the log that this answer does not yet cover
}

type shownRecord struct {
	audit.Record
	Fields []approval.Field `json:"fields"`
}

type auditQuery struct {
	filter audit.Filter
	period time.Duration // zero for all time
	before audit.Cursor
	zone   *time.Location // of the browser
}

func parseAuditQuery(values url.Values) (q auditQuery, err error) {
	q.filter = audit.Filter{Server: values.Get("server"), Search: values.Get("q")}
	if len([]rune(q.filter.Search)) > maxSearch {
		return q, fmt.Errorf("the search is over the limit of %d characters", maxSearch)
	}
	if text := values.Get("decision"); text != "" {
		if q.filter.Decision, err = audit.ParseDecision(text); err != nil {
			return q, err
		}
	}
	if q.period, err = time.ParseDuration(cmp.Or(values.Get("period"), "0")); err != nil || q.period < 0 {
		return q, fmt.Errorf("the period %q is not a duration such as 24h", values.Get("period"))
	}
	if q.zone, err = time.LoadLocation(cmp.Or(values.Get("zone"), "Local")); err != nil {
		q.zone = time.Local // a browser may know a newer zone, and the counts are right in any
	}
	before, err := strconv.ParseUint(cmp.Or(values.Get("before"), "0"), 10, 63)
	q.before = audit.Cursor(before)
	return q, err
}

func (a *api) audit(r *http.Request) (page auditPage, err error) {
	q, err := parseAuditQuery(r.URL.Query())
	if err != nil {
		return page, fmt.Errorf("%w: %w", errBadRequest, err)
	}
	ctx, now := r.Context(), time.Now().In(q.zone)
	if page.Backlog, err = a.sync(); err != nil {
		return page, err
	}
	extent, err := a.index.Extent(ctx)
	if err != nil {
		return page, err
	}
	page.Servers, page.Chart = extent.Servers, chartSteps(now, cmp.Or(q.period, now.Sub(extent.Oldest)))
	if q.period != 0 {
		q.filter.Since = now.Add(-q.period)
	}
	if page.Chart.Bars, err = a.index.Chart(ctx, q.filter, page.Chart.Starts); err != nil {
		return page, err
	}
	list, err := a.index.List(ctx, q.filter, q.before, pageSize)
	page.Records, page.Next = make([]shownRecord, len(list.Records)), list.Next
	for i, record := range list.Records {
		page.Records[i] = shownRecord{record, approval.Call{Args: record.Args}.Fields()}
		page.Records[i].Args = nil
	}
	return page, err
}

func (a *api) sync() (backlog int64, err error) {
	select {
	case done := <-a.syncing.DoChan("", func() (any, error) { return nil, a.index.Sync(a.ctx) }):
		return 0, done.Err
	case <-time.After(syncWait):
		return a.index.Backlog(a.ctx)
	}
}
