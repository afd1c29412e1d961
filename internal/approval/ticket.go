package approval

import (
	"context"
	"crypto/rand"
	"database/sql"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"paddock/internal/audit"
	"paddock/internal/audit/auditdb"
	"paddock/scanner/secrets"
)

const (
	maxArgs    = 4 << 20
	maxLabels  = 64 << 10 // a call's method, tool, rule and note together
	maxPending = 50       // of one server
)

// Ticket is the right to run one held call.
type Ticket struct {
	queue   *Queue
	request Request
	private bool // whether its result must stay off the disk
}

// Hold queues a call and records it in the audit. If the same call is already there, still open or with an answer
// that the agent has not collected, Hold returns that request and no Ticket.
func (q *Queue) Hold(call Call) (request Request, ticket *Ticket, err error) {
	if len(call.Args) > maxArgs {
		return Request{}, nil, fmt.Errorf("the arguments are over the limit of %d MiB for a call that a person must read", maxArgs>>20)
	}
	if len(call.Method)+len(call.Tool)+len(call.Rule)+len(call.Note) > maxLabels {
		return Request{}, nil, fmt.Errorf("the call's names and its rule's note are over the limit of %d KiB", maxLabels>>10)
	}
	fingerprint, err := call.fingerprint()
	if err != nil {
		return Request{}, nil, err
	}
	var refusal error
	err = q.update(func(tx *sql.Tx) error {
		same, err := q.loadSame(tx, withPayload, fingerprint)
		if len(same) > 0 {
			request = same[0]
			return nil
		}
		if err != nil {
			return err
		}
		if refusal = checkPendingLimit(tx, call.Server); refusal != nil {
			return nil
		}
		ticket = &Ticket{queue: q}
		request, err = q.insert(tx, call, fingerprint)
		return err
	})
	if err = errors.Join(err, refusal); err != nil {
		if ticket != nil {
			_ = q.holder.Release(request.slot)
		}
		return Request{}, nil, err
	}
	if ticket != nil {
		ticket.request, ticket.private = request, hasSecret(call.Args)
		ticket.request.Args = nil // they may be megabytes, and their file has them
	}
	return request, ticket, nil
}

// Has reports whether Hold would find the same call in the queue.
func (q *Queue) Has(call Call) (bool, error) {
	fingerprint, err := call.fingerprint()
	if err != nil {
		return false, err
	}
	same, err := q.loadSame(q.db, withoutPayload, fingerprint)
	return len(same) > 0, err
}

func (q *Queue) loadSame(db auditdb.Querier, detail detail, fingerprint []byte) ([]Request, error) {
	return q.load(db, detail, `fingerprint = ? AND (ended IS NULL OR state IN ('done', 'rejected', 'interrupted') AND ended > ?)`,
		fingerprint, time.Now().Add(-q.lifetime).UnixMilli())
}

func checkPendingLimit(tx *sql.Tx, server string) error {
	var pending int
	err := tx.QueryRow(`SELECT count(*) FROM requests WHERE state = 'pending' AND server = ?`, server).Scan(&pending)
	if pending >= maxPending {
		return fmt.Errorf("%d calls to %s already wait for approval, which is the limit", pending, server)
	}
	return err
}

func (q *Queue) insert(tx *sql.Tx, call Call, fingerprint []byte) (Request, error) {
	var random [5]byte
	_, _ = rand.Read(random[:]) // it never fails
	now := time.Now().UTC().Truncate(time.Millisecond)
	call.Command = secrets.Mask(call.Command)
	r := Request{ID: hex.EncodeToString(random[:]), Call: call, State: Pending, Created: now, Expires: now.Add(q.lifetime)}
	known, _ := json.Marshal(r.Context) // it holds only strings
	err := tx.QueryRow(`INSERT INTO requests (id, fingerprint, state, created, expires, server, scope, method, tool, rule, note, context, args)
		VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) RETURNING seat`, r.ID, fingerprint, r.State, r.Created.UnixMilli(), r.Expires.UnixMilli(),
		r.Server, r.Command, r.Method, r.Tool, r.Rule, r.Note, string(known), []byte(inFile)).Scan(&r.slot)
	if err == nil {
		err = q.arguments.write(r)
	}
	if err == nil {
		err = q.holder.Hold(r.slot)
	}
	if err == nil {
		err = q.log.Write(r.record(audit.Confirm, r.Note))
	}
	return r, err
}

// Wait shows a desktop notification and returns when the call is decided. If it is then Running, the caller must
// forward it, once, and call Finish. If ctx ends first, or on an error, the call can no longer run.
func (t *Ticket) Wait(ctx context.Context) (request Request, err error) {
	defer notify(t.request)()
	q, id := t.queue, t.request.ID
	err = q.watch(ctx, id, func(state State) bool { return state != Pending })
	if err == nil {
		err = ctx.Err()
	}
	if err == nil {
		err = q.update(func(tx *sql.Tx) (err error) {
			if request, err = q.loadOne(tx, withPayload, id); err != nil || request.State.Final() {
				return err
			}
			if request.State != Approved {
				return fmt.Errorf("call %s is already %s", id, request.State)
			}
			return setState(tx, &request, Running)
		})
	}
	if err != nil || request.State != Running {
		_ = q.holder.Release(t.request.slot)
	}
	if err != nil {
		return Request{}, err
	}
	return request, nil
}

// Finish stores the server's answer to a call that ran.
func (t *Ticket) Finish(result []byte) error {
	err := t.queue.update(func(tx *sql.Tx) error {
		request, err := t.queue.loadOne(tx, withPayload, t.request.ID)
		if err != nil || request.State != Running {
			return err
		}
		if t.private {
			t.queue.results.keep(request.ID, result)
		} else {
			request.Result = result
		}
		return setState(tx, &request, Done)
	})
	return errors.Join(err, t.queue.holder.Release(t.request.slot))
}

// Cancel withdraws the call, unless it has begun to run.
func (t *Ticket) Cancel() error {
	return t.queue.update(func(tx *sql.Tx) error {
		request, err := t.queue.loadOne(tx, withoutPayload, t.request.ID)
		if err != nil || request.State == Running || request.State.Final() {
			return err
		}
		return t.queue.end(tx, request.ID, Cancelled)
	})
}
