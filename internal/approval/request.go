// Package approval holds MCP calls until a person approves or rejects them. The queue is a table in audit.db, which
// all of a user's paddock processes share. The process that runs a server adds a call with Queue.Hold and waits on its
// Ticket. Another, such as `paddock mcp approve` or the web page, decides. A request passes through these states:
//
//	pending ─→ approved ─→ running ─→ done
//	   │          │           └─→ interrupted
//	   │          └─→ cancelled, expired, orphaned
//	   └─→ rejected, cancelled, expired, orphaned
//
// Each step is one transaction, and only the process that has the Ticket can run the call, so it runs at most once.
package approval

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"time"

	"paddock/internal/audit"
)

// State is where a request stands.
type State string

// The states. See the package comment.
const (
	Pending     State = "pending"
	Approved    State = "approved"
	Running     State = "running"
	Done        State = "done"
	Rejected    State = "rejected"
	Cancelled   State = "cancelled"
	Expired     State = "expired"
	Orphaned    State = "orphaned"    // its relay ended before it ran
	Interrupted State = "interrupted" // its relay ended while it ran
)

// Final reports whether a request stays in this state.
func (s State) Final() bool { return s != Pending && s != Approved && s != Running }

// Call is what a person is asked about.
type Call struct {
	Server  string          `json:"server"`
	Command string          `json:"scope,omitempty"` // the server's masked command line, which tells two servers of one name apart
	Method  string          `json:"method,omitempty"`
	Tool    string          `json:"tool,omitempty"`
	Rule    string          `json:"rule,omitempty"`
	Note    string          `json:"note,omitempty"`
	Args    json.RawMessage `json:"args,omitempty"` // whole while the request is pending, and then as in the audit
	Context Context         `json:"-"`
}

// Context is what a server's supervisor knows about a call, and the process in which a person decides needs to know.
type Context struct {
	// These let the person give a standing approval. Pin is "" if the call can have none.
	Pin     string `json:"pin,omitempty"`
	PinsKey string `json:"pins_key,omitempty"` // "" if the server's tools are not pinned
	Policy  string `json:"policy,omitempty"`   // "" if the policy is built in
	Root    string `json:"root,omitempty"`     // the policy's

	File string `json:"file,omitempty"` // the file on this machine that the call writes
}

// Request is a call in the queue.
type Request struct {
	ID string `json:"id"`
	Call
	State   State     `json:"state"`
	Created time.Time `json:"created"`
	Expires time.Time `json:"expires"`
	Reason  string    `json:"reason,omitempty"` // of a rejection
	Result  []byte    `json:"-"`                // what Finish was given

	slot int64 // the request's row number, and its byte in queue.lock
}

// fingerprint identifies a call, so that an agent that repeats it gets the same request. It ignores spacing, escapes
// and the order of keys.
func (c Call) fingerprint() ([]byte, error) {
	var args any
	if len(c.Args) > 0 {
		decoder := json.NewDecoder(bytes.NewReader(c.Args))
		decoder.UseNumber()
		if err := decoder.Decode(&args); err != nil {
			return nil, fmt.Errorf("the arguments are not JSON: %w", err)
		}
	}
	hash := sha256.New()
	err := json.NewEncoder(hash).Encode([]any{c.Server, c.Command, c.Method, c.Tool, args})
	return hash.Sum(nil), err
}

func (r Request) record(decision audit.Decision, reason string) audit.Record {
	return audit.Record{
		Call: r.ID, Server: r.Server, Instance: audit.InstanceOf(r.Command), Method: r.Method, Tool: r.Tool,
		Decision: decision, Rule: r.Rule, Reason: reason, Args: r.Args,
	}
}

// Explain tells an agent where its call stands and what to do next.
func (r Request) Explain() string {
	switch r.State {
	case Pending:
		return fmt.Sprintf("This call is pending: it needs the user's approval, and has not run. Its id is %s. "+
			"Tell the user. Once they approve, it runs once; make the same call again to get its result.", r.ID)
	case Approved, Running:
		return fmt.Sprintf("The user approved this call (id %s), and it is running. Make the same call again to get its result.", r.ID)
	case Done:
		text := fmt.Sprintf("The user approved this call (id %s), and it has run.", r.ID)
		if len(r.Result) == 0 {
			text += " Its result was not stored."
		}
		return text
	case Rejected:
		text := fmt.Sprintf("The user rejected this call (id %s), so it did not run.", r.ID)
		if r.Reason != "" {
			text += " Their reason: " + r.Reason
		}
		return text
	default:
		return fmt.Sprintf("This call (id %s) %s.", r.ID, r.whyNotPending())
	}
}

// whyNotPending completes the sentence "the call ...", for one that is no longer pending.
func (r Request) whyNotPending() string {
	switch r.State {
	case Rejected:
		return "was already rejected"
	case Cancelled:
		return "was cancelled by its client, and did not run"
	case Expired:
		return "expired before it was approved, and did not run"
	case Orphaned:
		return "is orphaned: its relay ended, and it did not run"
	case Interrupted:
		return "was approved, but its relay ended while it ran, so it may or may not have taken effect"
	default:
		return "was already approved"
	}
}
