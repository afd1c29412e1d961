package approval

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/ncruces/go-sqlite3"

	"paddock/internal/audit"
	"paddock/internal/audit/auditdb"
	"paddock/internal/safefile"
	"paddock/internal/ui"
)

const (
	lifetime     = 15 * time.Minute // from a call to its expiry, and again from its answer to the last repeat that gets it
	retention    = time.Hour        // of a finished request and its result
	pollInterval = 50 * time.Millisecond
	maxReason    = 1000
)

// The errors of a decision.
var (
	ErrUnknown    = errors.New("no such call")
	ErrSettled    = errors.New("too late") // the request is no longer pending
	ErrLongReason = errors.New("the reason is too long")
)

// Queue is one process's handle on the shared queue.
type Queue struct {
	db       *sql.DB
	log      *audit.Log
	lifetime time.Duration
	// A request's seat is taken in holder for as long as it can run. observer sees those seats too.
	holder, observer *safefile.LockFile
}

// Open opens the queue in dir. It writes each step of a request to log.
func Open(dir string, log *audit.Log) (queue *Queue, err error) {
	queue = &Queue{log: log, lifetime: lifetime}
	queue.db, err = auditdb.Open(dir, func(conn *sqlite3.Conn) error { return conn.Exec(`PRAGMA secure_delete = ON`) })
	if err != nil {
		return nil, err
	}
	seats := filepath.Join(dir, "queue.lock")
	if queue.holder, err = safefile.OpenLockFile(seats); err == nil {
		if queue.observer, err = safefile.OpenLockFile(seats); err == nil {
			return queue, nil
		}
		queue.holder.Close()
	}
	queue.db.Close()
	return nil, err
}

// Close orphans the requests that this Queue holds.
func (q *Queue) Close() error {
	return errors.Join(q.holder.Close(), q.sweep(), q.observer.Close(), q.db.Close())
}

// Pending lists the calls that wait for a decision, oldest first and without Args. An empty server means all.
func (q *Queue) Pending(server string) ([]Request, error) {
	if err := q.sweep(); err != nil {
		return nil, err
	}
	return load(q.db, brief, `state = 'pending' AND ? IN ('', server)`, server)
}

// Review returns what a person asks to read: the request with that id, or with none all that are pending, with Args.
func (q *Queue) Review(id string) ([]Request, error) {
	if id != "" {
		request, err := q.Get(id)
		return []Request{request}, err
	}
	if err := q.sweep(); err != nil {
		return nil, err
	}
	return load(q.db, whole, `state = 'pending'`)
}

// Get returns a request, whatever its state.
func (q *Queue) Get(id string) (Request, error) {
	if err := q.sweep(); err != nil {
		return Request{}, err
	}
	return loadOne(q.db, whole, id)
}

// Await returns a request once its state is final, or as it stands when ctx ends.
func (q *Queue) Await(ctx context.Context, id string) (Request, error) {
	if err := q.watch(ctx, id, State.Final); err != nil {
		return Request{}, err
	}
	return q.Get(id)
}

// watch returns when a request reaches a wanted state, or ctx ends.
func (q *Queue) watch(ctx context.Context, id string, wanted func(State) bool) error {
	ticker := time.NewTicker(pollInterval)
	defer ticker.Stop()
	for {
		request, err := loadOne(q.db, brief, id)
		if err != nil || wanted(request.State) {
			return err
		}
		if q.lapse(request) != "" {
			if err := q.sweep(); err != nil {
				return err
			}
		}
		select {
		case <-ctx.Done():
			return nil
		case <-ticker.C:
		}
	}
}

// Collect notes that the agent has the answer to a finished request. From then on the same call is a new request.
func (q *Queue) Collect(id string) error {
	_, err := q.db.Exec(`UPDATE requests SET fingerprint = NULL WHERE id = ? AND ended IS NOT NULL`, id)
	return err
}

// Approve lets a pending call run. where says, for the audit, where the person decided.
func (q *Queue) Approve(id, where string) (Request, error) {
	return q.decide(id, Approved, "", "approved "+where)
}

// Reject ends a pending call. The agent is told the reason, if there is one.
func (q *Queue) Reject(id, where, reason string) (Request, error) {
	if reason = strings.TrimSpace(reason); len([]rune(reason)) > maxReason {
		return Request{}, ui.Hint(ErrLongReason, "keep it to %d characters", maxReason)
	}
	return q.decide(id, Rejected, reason, strings.TrimSuffix("rejected "+where+": "+reason, ": "))
}

func (q *Queue) decide(id string, state State, reason, logged string) (request Request, err error) {
	var refusal error
	err = q.change(func(tx *sql.Tx) error {
		request, refusal = loadOne(tx, whole, id)
		if refusal == nil && request.State != Pending {
			refusal = fmt.Errorf("%w: call %s %s", ErrSettled, request.ID, request.fate())
		}
		if refusal != nil {
			return nil // the sweep, which may be the cause, is still committed
		}
		// No record, no call.
		if err := q.log.Write(request.record(audit.Decision(state), logged)); err != nil && state == Approved {
			return err
		}
		request.Reason = reason
		return move(tx, &request, state)
	})
	return request, cmp.Or(err, refusal)
}

// change runs step in a transaction in which no request is overdue.
func (q *Queue) change(step func(*sql.Tx) error) error {
	defer q.scrub()
	return auditdb.Write(context.Background(), q.db, func(tx *sql.Tx) error {
		lapsed, err := q.lapsed(tx)
		if err != nil {
			return err
		}
		for _, request := range lapsed {
			if err := q.end(tx, request.ID, request.State); err != nil {
				return err
			}
		}
		if _, err := tx.Exec(`DELETE FROM requests WHERE ended < ?`, time.Now().Add(-retention).UnixMilli()); err != nil {
			return err
		}
		return step(tx)
	})
}

// scrub empties the write-ahead log, which keeps what was erased. A slow reader puts that off until the next change.
func (q *Queue) scrub() {
	ctx, cancel := context.WithTimeout(context.Background(), 200*time.Millisecond)
	defer cancel()
	_, _ = q.db.ExecContext(ctx, `PRAGMA wal_checkpoint(TRUNCATE)`)
}

// sweep ends the requests that have expired or lost their relay. With none, it writes nothing.
func (q *Queue) sweep() error {
	if lapsed, err := q.lapsed(q.db); err != nil || len(lapsed) == 0 {
		return err
	}
	return q.change(func(*sql.Tx) error { return nil })
}

// lapsed returns the open requests that must end now, each in the state that it ends in.
func (q *Queue) lapsed(db auditdb.Querier) (lapsed []Request, err error) {
	open, err := load(db, brief, `ended IS NULL`)
	for _, request := range open {
		if request.State = q.lapse(request); request.State != "" {
			lapsed = append(lapsed, request)
		}
	}
	return lapsed, err
}

// lapse returns the state in which an open request must end now, or "".
func (q *Queue) lapse(request Request) State {
	held, err := q.observer.HeldByOther(request.seat)
	switch gone := err == nil && !held; {
	case request.State.Final():
		return ""
	case gone && request.State == Running:
		return Interrupted
	case gone:
		return Orphaned
	case request.State != Running && time.Now().After(request.Expires):
		return Expired
	}
	return ""
}

// end stops a request with nobody's decision. That holds even if the audit cannot be written.
func (q *Queue) end(tx *sql.Tx, id string, state State) error {
	request, err := loadOne(tx, whole, id)
	if err != nil {
		return err
	}
	record := request.record(audit.Decision(state), "")
	if state == Interrupted {
		record = audit.Record{Call: id, Server: request.Server, Tool: request.Tool, Outcome: audit.Lost}
	}
	_ = q.log.Write(record)
	return move(tx, &request, state)
}
