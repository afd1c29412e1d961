package approval

import (
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"paddock/internal/audit"
)

// RunServer stands in the place of a server's name, in the queue and the audit, for a question about a connection. No
// MCP server can have this name, so no tool call can pass for such a question.
const RunServer = "paddock run"

// ErrNotOffered is the error for an answer that the question does not offer.
var ErrNotOffered = errors.New("that answer is not offered")

// Connection is a question about a connection that a running command tries to make.
type Connection struct {
	Target  string `json:"target"`            // HOST:PORT, in ASCII
	Unicode string `json:"unicode,omitempty"` // the host, if it is an international name
	Link    string `json:"link,omitempty"`    // set if the user's browser is to make the connection
	Command string `json:"command"`           // with its secrets masked
	Project string `json:"project,omitempty"`
	// Warnings are whole sentences that the user should read before they answer.
	Warnings []string `json:"warnings,omitempty"`
	// Remember names the runs for which Always and Never hold. If it is empty, those answers are not offered.
	Remember string `json:"remember,omitempty"`
	Flag     string `json:"flag"`            // what a yes allows, as a flag of `paddock run`
	Allow    string `json:"allow,omitempty"` // the `paddock allow` command that answers yes
	Number   int    `json:"number"`          // of the question in its run
	Limit    int    `json:"limit"`           // on those questions
}

// Sentence says who wants what. Whoever shows it must escape it.
func (c Connection) Sentence() string {
	if c.Link != "" {
		return fmt.Sprintf("`%s` wants to open a page of %s in your browser", c.Command, c.Target)
	}
	text := fmt.Sprintf("`%s` wants to connect to %s", c.Command, c.Target)
	if c.Unicode != "" {
		text += " (" + escapeDeceptive(c.Unicode, true) + ")"
	}
	return text
}

// Answer is what a person says to a Connection. The queue stores it as the request's Reason.
type Answer string

// The answers.
const (
	ThisRun Answer = "for this run"
	Always  Answer = "always"
	No      Answer = "no"
	Never   Answer = "never"
	NoToAll Answer = "no to all"
)

// Allows reports whether the answer lets the connection go on.
func (a Answer) Allows() bool { return a == ThisRun || a == Always }

// IsStored reports whether the answer becomes a personal grant.
func (a Answer) IsStored() bool { return a == Always || a == Never }

// Decision returns the answer as the audit names it.
func (a Answer) Decision() audit.Decision {
	if a.Allows() {
		return audit.Approved
	}
	return audit.Rejected
}

// Logged returns the reason that the audit gives for an answer. where says where the person gave it.
func (a Answer) Logged(where string) string { return fmt.Sprintf("%s %s: %s", a.Decision(), where, a) }

func (c Connection) call() Call {
	args, _ := json.Marshal(c) // it has only strings and numbers
	return Call{Server: RunServer, Command: c.Command, Method: "connect", Tool: c.Target, Note: strings.Join(c.Warnings, " "), Args: args}
}

// Record returns the audit's record of one step of a question that does not go through the queue.
func (c Connection) Record(id string, decision audit.Decision, reason string) audit.Record {
	return Request{ID: id, Call: c.call()}.record(decision, reason)
}

// Connection returns the question, if the call is about a connection and was loaded with its Args.
func (c Call) Connection() (connection Connection, ok bool) {
	ok = c.Server == RunServer && json.Unmarshal(c.Args, &connection) == nil
	return connection, ok
}

// Answer returns the answer that ended a question about a connection. A question that expired has the answer No.
func (r Request) Answer() Answer {
	approved := r.State == Approved || r.State == Running || r.State == Done
	switch answer := Answer(r.Reason); {
	case approved && answer == Always, r.State == Rejected && (answer == Never || answer == NoToAll):
		return answer
	case approved:
		return ThisRun
	}
	return No
}

// HoldConnection queues a question, which expires after wait, and records it in the audit. Each run has its own
// questions, so unlike Hold it never returns a request that was already there.
func (q *Queue) HoldConnection(connection Connection, wait time.Duration) (id string, ticket *Ticket, err error) {
	ticket = &Ticket{queue: q}
	err = q.update(func(tx *sql.Tx) (err error) {
		if err := checkPendingLimit(tx, RunServer); err != nil {
			return err
		}
		shortLived := *q
		shortLived.lifetime = wait
		ticket.request, err = shortLived.insert(tx, connection.call(), nil)
		return err
	})
	if err != nil {
		_ = q.holder.Release(ticket.request.slot)
		return "", nil, err
	}
	return ticket.request.ID, ticket, nil
}

// AnswerConnection decides a question about a connection. where says, for the audit, where the person answered.
func (q *Queue) AnswerConnection(id, where string, answer Answer) (Request, error) {
	request, err := q.Get(id)
	if err != nil {
		return request, err
	}
	connection, ok := request.Connection()
	known := answer == ThisRun || answer == No || answer == NoToAll || answer.IsStored() && connection.Remember != ""
	if !ok || !known {
		return request, fmt.Errorf("%w: %.20q", ErrNotOffered, answer)
	}
	return q.decide(id, State(answer.Decision()), string(answer), answer.Logged(where))
}
