package audit

import (
	"context"
	"database/sql"
	"slices"
	"time"
)

// Filter chooses decisions. Its zero value chooses all.
type Filter struct {
	Since, Until time.Time // Since is included and Until is not
	Server       string
	Decision     Decision
	Instance     string // only List uses it
	Search       string // words that a record must all have; only List uses it
}

// matches checks a record that the index has found, since the index knows times only to the minute, and someone may
// have edited the log.
func (f Filter) matches(r Record) bool {
	return !r.Time.Before(f.Since) && (f.Until.IsZero() || r.Time.Before(f.Until)) &&
		(f.Server == "" || f.Server == r.Server) && (f.Instance == "" || f.Instance == r.Instance) &&
		(f.Decision == "" || f.Decision == r.Decision)
}

// Page is a run of decisions, newest first, each with its outcome if that is known.
type Page struct {
	Records []Record `json:"records"`
	Next    Cursor   `json:"next,omitempty,string"` // where older ones begin; zero when there are none
}

// snapshot is the log and its index at one moment.
type snapshot struct {
	ctx   context.Context
	tx    *sql.Tx
	files logFiles
}

func (x *Index) read(ctx context.Context, use func(snapshot) error) error {
	tx, err := x.db.BeginTx(ctx, &sql.TxOptions{ReadOnly: true})
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }()
	files, _, err := x.openFiles(ctx, tx)
	if err != nil {
		return err
	}
	defer files.close()
	return use(snapshot{ctx, tx, slices.DeleteFunc(slices.Clone(files), func(file *logFile) bool { return file.id == 0 })})
}

// List returns decisions from before a cursor: at most limit, which must be positive.
func (x *Index) List(ctx context.Context, filter Filter, before Cursor, limit int) (Page, error) {
	page := Page{Records: []Record{}}
	err := x.read(ctx, func(v snapshot) error {
		var places []Cursor
		err := v.each(filter, before, func(at Cursor, record Record) bool {
			if len(page.Records) >= limit {
				page.Next = places[len(places)-1]
				return false
			}
			page.Records, places = append(page.Records, record), append(places, at)
			return true
		})
		if err != nil {
			return err
		}
		return v.addOutcomes(page.Records, places)
	})
	return page, err
}

// each visits the filter's decisions from before a cursor, newest first, for as long as visit returns true.
func (v snapshot) each(filter Filter, before Cursor, visit func(Cursor, Record) bool) error {
	first, last, err := v.bounds(filter)
	if err != nil {
		return err
	}
	if before != 0 {
		last = min(last, before-1)
	}
	return v.search(filter.terms(), first, last, func(at Cursor, record Record) bool {
		return !filter.matches(record) || visit(at, record)
	})
}

// search visits the records from last back to first that match every term.
func (v snapshot) search(terms []term, first, last Cursor, visit func(Cursor, Record) bool) error {
	finder, err := newWordFinder(v.tx, terms)
	if err != nil {
		return err
	}
	defer finder.close()
	for _, file := range v.files {
		if last < file.at(0) || first >= file.at(file.indexed) {
			continue
		}
		if more, err := v.searchFile(file, finder, first, last, visit); err != nil || !more {
			return err
		}
	}
	return nil
}

func (v snapshot) searchFile(file *logFile, finder wordFinder, first, last Cursor, visit func(Cursor, Record) bool) (more bool, err error) {
	segments, err := segmentsOf(v.ctx, v.tx, file, first, last)
	if err != nil {
		return false, err
	}
	for _, segment := range segments {
		places, err := finder.find(segment)
		if err != nil {
			return false, err
		}
		for _, at := range slices.Backward(places) {
			if at < first || at > last {
				continue
			}
			line, err := file.lineAt(at.offset())
			if err != nil {
				return false, err
			}
			var record Record
			if ok, _ := record.parse(line); ok && !visit(at, record) {
				return false, nil
			}
		}
	}
	return true, nil
}

// bounds returns the part of the log that holds the records of the filter's period, to the minute.
func (v snapshot) bounds(filter Filter) (first, last Cursor, err error) {
	if filter.Since.IsZero() && filter.Until.IsZero() {
		return 0, endOfLog, nil
	}
	since, until := filter.seconds()
	buckets, args := selectBuckets("first, last", floor(since, minute), ceil(until, minute))
	err = v.tx.QueryRowContext(v.ctx, `SELECT ifnull(min(first), 0), ifnull(max(last), 0) FROM (`+buckets+`)`, args...).Scan(&first, &last)
	return first, last, err
}
