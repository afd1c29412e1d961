package approval

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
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
	lifetime     = 15 * time.Minute // how long a call waits, and how long a repeat of it then gets its answer
	retention    = time.Hour        // how long a finished request and its result are kept
	pollInterval = 50 * time.Millisecond
	maxReason    = 1000
)

// The errors of Approve and Reject.
var (
	ErrUnknown    = errors.New("no such call")
	ErrNotPending = errors.New("too late")
	ErrLongReason = errors.New("the reason is too long")
)

// Queue is one process's handle on the shared queue.
type Queue struct {
	db        *sql.DB
	log       *audit.Log
	arguments argumentsDir
	results   *privateResults
	lifetime  time.Duration
	// holder locks a request's slot in queue.lock for as long as this process could run it, so an open request whose
	// slot is free has lost its process. A LockFile cannot see its own locks, so observer is a second one.
	holder, observer *safefile.LockFile
}

// Open opens the queue in dir. It writes each step of a request to log.
func Open(dir string, log *audit.Log) (queue *Queue, err error) {
	queue = &Queue{log: log, arguments: argumentsIn(dir), results: &privateResults{}, lifetime: lifetime}
	queue.db, err = auditdb.Open(dir, func(conn *sqlite3.Conn) error { return conn.Exec(`PRAGMA secure_delete = ON`) })
	if err != nil {
		return nil, err
	}
	lockPath := filepath.Join(dir, "queue.lock")
	if queue.holder, err = safefile.OpenLockFile(lockPath); err == nil {
		if queue.observer, err = safefile.OpenLockFile(lockPath); err == nil {
			return queue, nil
		}
		queue.holder.Close()
	}
	queue.db.Close()
	return nil, err
}

// Close marks the requests that this Queue holds as orphaned, or as interrupted if they are running.
func (q *Queue) Close() error {
	return errors.Join(q.holder.Close(), q.endOverdue(), q.observer.Close(), q.db.Close())
}

// Pending lists the calls that wait for a decision, oldest first and without Args. An empty server means all.
func (q *Queue) Pending(server string) ([]Request, error) {
	if err := q.endOverdue(); err != nil {
		return nil, err
	}
	return q.load(q.db, withoutPayload, `state = 'pending' AND ? IN ('', server)`, server)
}

// ForReview returns the request with that id, or all pending requests if id is empty, with their Args.
func (q *Queue) ForReview(id string) ([]Request, error) {
	if id != "" {
		request, err := q.Get(id)
		return []Request{request}, err
	}
	if err := q.endOverdue(); err != nil {
		return nil, err
	}
	return q.load(q.db, withPayload, `state = 'pending'`)
}

// Get returns a request, whatever its state.
func (q *Queue) Get(id string) (Request, error) {
	if err := q.endOverdue(); err != nil {
		return Request{}, err
	}
	return q.loadOne(q.db, withPayload, id)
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
		request, err := q.loadOne(q.db, withoutPayload, id)
		if err != nil || wanted(request.State) {
			return err
		}
		if q.overdueState(request) != "" {
			if err := q.endOverdue(); err != nil {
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
	err = q.update(func(tx *sql.Tx) error {
		request, refusal = q.loadOne(tx, withPayload, id)
		if refusal == nil && request.State != Pending {
			refusal = fmt.Errorf("%w: call %s %s", ErrNotPending, request.ID, request.whyNotPending())
		}
		if refusal != nil {
			return nil // commit anyway, as update may just have ended this request
		}
		// A call must not run unless its approval is in the audit. A rejection holds either way.
		if err := q.log.Write(request.record(audit.Decision(state), logged)); err != nil && state == Approved {
			return err
		}
		request.Reason = reason
		return setState(tx, &request, state)
	})
	return request, cmp.Or(err, refusal)
}

// update runs step in a write transaction. It first ends the overdue requests, so that step never sees one as open, and
// deletes those that are past their retention. Afterwards it deletes the arguments of calls that no longer wait.
func (q *Queue) update(step func(*sql.Tx) error) error {
	defer q.truncateWAL()
	var unneeded []string
	err := auditdb.Write(context.Background(), q.db, func(tx *sql.Tx) error {
		overdue, err := q.overdue(tx)
		if err != nil {
			return err
		}
		for _, request := range overdue {
			if err := q.end(tx, request.ID, request.State); err != nil {
				return err
			}
		}
		if _, err := tx.Exec(`DELETE FROM requests WHERE ended < ?`, time.Now().Add(-retention).UnixMilli()); err != nil {
			return err
		}
		if err := step(tx); err != nil {
			return err
		}
		unneeded, err = q.arguments.unneeded(tx)
		return err
	})
	if err != nil {
		return err
	}
	for _, path := range unneeded {
		_ = os.Remove(path) // another process may be first, and the next update tries again
	}
	return nil
}

// truncateWAL empties SQLite's write-ahead log, which would otherwise keep unmasked results that the table no longer
// has. If a slow reader prevents that, the next update tries again.
func (q *Queue) truncateWAL() {
	ctx, cancel := context.WithTimeout(context.Background(), 200*time.Millisecond)
	defer cancel()
	_, _ = q.db.ExecContext(ctx, `PRAGMA wal_checkpoint(TRUNCATE)`)
}

// endOverdue ends the requests that have expired or lost their process. If there are none, it takes no write lock.
func (q *Queue) endOverdue() error {
	if overdue, err := q.overdue(q.db); err != nil || len(overdue) == 0 {
		return err
	}
	return q.update(func(*sql.Tx) error { return nil })
}

// overdue returns the open requests that must end now, each with State set to the one that it ends in.
func (q *Queue) overdue(db auditdb.Querier) (overdue []Request, err error) {
	open, err := q.load(db, withoutPayload, `ended IS NULL`)
	for _, request := range open {
		if request.State = q.overdueState(request); request.State != "" {
			overdue = append(overdue, request)
		}
	}
	return overdue, err
}

// overdueState returns the state in which a request must end now, or "" if it stays as it is.
func (q *Queue) overdueState(request Request) State {
	held, err := q.observer.HeldByOther(request.slot)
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

// end closes a request that no person has decided, even if the audit cannot be written.
func (q *Queue) end(tx *sql.Tx, id string, state State) error {
	request, err := q.loadOne(tx, withPayload, id)
	if err != nil {
		return err
	}
	record := request.record(audit.Decision(state), "")
	if state == Interrupted {
		record = audit.Record{Call: id, Server: request.Server, Tool: request.Tool, Outcome: audit.Lost}
	}
	_ = q.log.Write(record)
	return setState(tx, &request, state)
}
