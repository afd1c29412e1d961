package approval

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"paddock/internal/audit"
	"paddock/internal/audit/auditdb"
	"paddock/internal/ui"
)

// detail says whether a query reads the arguments and the result, which may be megabytes.
type detail string

const (
	withoutPayload detail = `NULL, NULL`
	withPayload    detail = `args, result`
)

type unixMilli time.Time

func (t *unixMilli) Scan(column any) error {
	millis, _ := column.(int64)
	*t = unixMilli(time.UnixMilli(millis).UTC())
	return nil
}

// Scan reads the column context.
func (c *Context) Scan(column any) error {
	text, _ := column.(string)
	return json.Unmarshal([]byte(text), c)
}

func (q *Queue) load(db auditdb.Querier, detail detail, where string, args ...any) ([]Request, error) {
	columns := func(r *Request) []any {
		return []any{
			&r.slot, &r.ID, &r.State, (*unixMilli)(&r.Created), (*unixMilli)(&r.Expires),
			&r.Server, &r.Command, &r.Method, &r.Tool, &r.Rule, &r.Note, &r.Reason, &r.Context, (*[]byte)(&r.Args), &r.Result,
		}
	}
	requests, err := auditdb.Select(context.Background(), db, columns, `SELECT seat, id, state, created, expires,
		server, scope, method, tool, rule, note, reason, context, `+string(detail)+` FROM requests WHERE `+where+` ORDER BY seat`, args...)
	for i := range requests {
		err = cmp.Or(err, q.arguments.fill(&requests[i]))
		q.results.fill(&requests[i])
	}
	return requests, err
}

func (q *Queue) loadOne(db auditdb.Querier, detail detail, id string) (Request, error) {
	found, err := q.load(db, detail, `id = ?`, strings.ToLower(strings.TrimSpace(id)))
	if err != nil {
		return Request{}, err
	}
	if len(found) == 0 {
		return Request{}, ui.Hint(fmt.Errorf("%w: %q", ErrUnknown, id), "`paddock mcp pending` lists the calls that wait")
	}
	return found[0], nil
}

// setState stores a request's next state. When it leaves Pending, nobody needs to read its arguments in full any more,
// so the row gets a masked copy, and update deletes their file.
func setState(tx *sql.Tx, request *Request, state State) error {
	if request.State == Pending && len(request.Args) > 0 {
		request.Args = audit.AppendMasked(nil, request.Args)
	}
	request.State = state
	ended := sql.NullInt64{Int64: time.Now().UnixMilli(), Valid: state.Final()}
	_, err := tx.Exec(`UPDATE requests SET state = ?, ended = ?, reason = ?, args = ?, result = ? WHERE seat = ?`,
		state, ended, request.Reason, []byte(request.Args), request.Result, request.slot)
	return err
}
