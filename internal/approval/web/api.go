package web

import (
	"context"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/singleflight"

	"paddock/internal/approval"
	"paddock/internal/audit"
	"paddock/internal/mcp/standing"
	"paddock/internal/ui"
)

//go:embed static
var static embed.FS

const (
	longPoll     = 25 * time.Second
	pollInterval = 100 * time.Millisecond
	maxBody      = 16 << 10
	decidedHere  = "on the page"
)

var errBadRequest = errors.New("bad request")

// api answers the page's requests. It opens the database at the first one, so that a page that nobody visits costs
// nothing.
type api struct {
	ctx     context.Context // ends with the Server
	dir     string
	log     *audit.Log
	syncing singleflight.Group

	mu    sync.Mutex
	queue *approval.Queue
	index *audit.Index
}

func (a *api) open() (err error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if err = a.ctx.Err(); err == nil && a.queue == nil {
		a.queue, err = approval.Open(a.dir, a.log)
	}
	if err == nil && a.index == nil {
		a.index, err = audit.OpenIndex(a.dir)
	}
	return err
}

func (a *api) close() (err error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.index != nil {
		err = a.index.Close()
	}
	if a.queue != nil {
		err = errors.Join(err, a.queue.Close())
	}
	return err
}

func (a *api) routes() http.Handler {
	files, _ := fs.Sub(static, "static")
	mux := http.NewServeMux()
	mux.Handle("GET /{$}", http.FileServerFS(files))
	mux.Handle("GET /{file}", http.FileServerFS(files))
	mux.Handle("GET /api/pending", endpoint(a, a.pending))
	mux.Handle("GET /api/calls/{id}", endpoint(a, a.call))
	mux.Handle("POST /api/calls/{id}/approve", endpoint(a, a.approve))
	mux.Handle("POST /api/calls/{id}/reject", endpoint(a, a.reject))
	mux.Handle("POST /api/calls/{id}/answer", endpoint(a, a.answer))
	mux.Handle("GET /api/grants", endpoint(a, a.grants))
	mux.Handle("POST /api/grants/{id}/revoke", endpoint(a, a.revoke))
	mux.Handle("GET /api/audit", endpoint(a, a.audit))
	return mux
}

type problem struct {
	Error string `json:"error"`
}

func endpoint[T any](a *api, answer func(*http.Request) (T, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var body T
		err := a.open()
		if err == nil {
			body, err = answer(r)
		}
		if err != nil {
			reply(w, statusOf(err), problem{strings.Join(append([]string{err.Error()}, ui.Hints(err)...), "; ")})
			return
		}
		reply(w, http.StatusOK, body)
	}
}

func statusOf(err error) int {
	switch {
	case errors.Is(err, errBadRequest), errors.Is(err, approval.ErrLongReason), errors.Is(err, approval.ErrNotOffered),
		errors.Is(err, standing.ErrNotOffered):
		return http.StatusBadRequest
	case errors.Is(err, approval.ErrUnknown), errors.Is(err, errNoGrant):
		return http.StatusNotFound
	case errors.Is(err, approval.ErrNotPending):
		return http.StatusConflict
	}
	return http.StatusInternalServerError
}

func reply[T any](w http.ResponseWriter, status int, body T) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body)
}

type pendingList struct {
	Now     time.Time          `json:"now"` // the browser's clock may differ
	Pending []approval.Request `json:"pending"`
}

// pending lists the waiting calls. Given the ids that the page has seen, it first waits for them to change.
func (a *api) pending(r *http.Request) (pendingList, error) {
	for deadline := time.Now().Add(longPoll); ; time.Sleep(pollInterval) {
		requests, err := a.queue.Pending("")
		ids := make([]string, len(requests))
		for i, request := range requests {
			ids[i] = request.ID
		}
		query := r.URL.Query()
		if err != nil || !query.Has("seen") || query.Get("seen") != strings.Join(ids, ",") ||
			time.Now().After(deadline) || r.Context().Err() != nil {
			return pendingList{time.Now(), requests}, err
		}
	}
}

// shownCall is a call as the page gets it. Its arguments are text fields, because JavaScript would round large numbers
// in JSON.
type shownCall struct {
	approval.Request
	Fields     []approval.Field     `json:"fields"`
	Connection *approval.Connection `json:"connection,omitempty"`
	Change     *approval.FileChange `json:"change,omitempty"`
	Standing   *standingOffer       `json:"standing,omitempty"`
}

// standingOffer says that a call's tool can be approved for an hour, and what approving it always would do.
type standingOffer struct {
	Policy  string `json:"policy"`
	Rule    string `json:"rule"`
	Problem string `json:"problem,omitempty"` // why it cannot be approved always
}

func (a *api) standing() standing.Store {
	home, _ := os.UserHomeDir()
	return standing.Store{DataDir: a.dir, Home: home}
}

func show(request approval.Request, err error) (shownCall, error) {
	shown := shownCall{Request: request, Fields: request.Fields()}
	if connection, ok := request.Connection(); ok {
		shown.Connection = &connection
	}
	shown.Args = nil
	return shown, err
}

func (a *api) call(r *http.Request) (shownCall, error) {
	request, err := a.queue.Get(r.PathValue("id"))
	shown, err := show(request, err)
	if shown.Change = request.FileChange(); request.State == approval.Pending && request.Context.Pin != "" {
		rule, problem := a.standing().Rule(request)
		if shown.Standing = (&standingOffer{Policy: request.Context.Policy, Rule: rule}); problem != nil {
			shown.Standing.Problem = problem.Error()
		}
	}
	return shown, err
}

func (a *api) approve(r *http.Request) (shownCall, error) {
	var body struct{ Term standing.Term }
	if err := json.NewDecoder(io.LimitReader(r.Body, maxBody)).Decode(&body); err != nil && !errors.Is(err, io.EOF) {
		return shownCall{}, fmt.Errorf(`%w: the body must be empty, {"term": "hour"} or {"term": "always"}`, errBadRequest)
	}
	return show(a.standing().Approve(a.queue, r.PathValue("id"), body.Term, decidedHere))
}

func (a *api) reject(r *http.Request) (shownCall, error) {
	var body struct{ Reason string }
	if err := json.NewDecoder(io.LimitReader(r.Body, maxBody)).Decode(&body); err != nil && !errors.Is(err, io.EOF) {
		return shownCall{}, fmt.Errorf(`%w: the body must be {"reason": "..."}, in at most %d KiB`, errBadRequest, maxBody>>10)
	}
	return show(a.queue.Reject(r.PathValue("id"), decidedHere, body.Reason))
}

func (a *api) answer(r *http.Request) (shownCall, error) {
	var body struct{ Answer approval.Answer }
	if err := json.NewDecoder(io.LimitReader(r.Body, maxBody)).Decode(&body); err != nil {
		return shownCall{}, fmt.Errorf(`%w: the body must be {"answer": "..."}`, errBadRequest)
	}
	return show(a.queue.AnswerConnection(r.PathValue("id"), decidedHere, body.Answer))
}
