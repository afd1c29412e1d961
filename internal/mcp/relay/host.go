package relay

import (
	"encoding/json"

	"paddock/internal/approval"
	"paddock/internal/audit"
)

// Recorder writes the audit, outside the relay's sandbox.
type Recorder interface {
	// Record returns once the record is written.
	Record(audit.Record) error
	// Note does not wait.
	Note(audit.Record)
	// Flush sends off what Note has kept back.
	Flush()
}

// Host does whatever else needs a file. None of it is on the path of an allowed call.
type Host interface {
	// Pin compares tools with their pins, and returns the names of all that are withheld.
	Pin(tools []json.RawMessage) (withheld []string, err error)
	// Hold queues a call for approval.
	Hold(approval.Call) (Held, error)
	// Claim waits for the decision on a call that this relay owns. In state Running, it must run now.
	Claim(id string) (Status, error)
	// Cancel withdraws a call that this relay owns.
	Cancel(id string) error
	// Finish stores the response to a claimed call.
	Finish(Answer) error
	// Await waits, no longer than the confirm wait, for the end of a call that someone else owns.
	Await(id string) (Status, error)
	// Collect notes that the agent has the answer, so that the same call asks again.
	Collect(id string) error
	// Gateway runs a gateway tool, and returns its result.
	Gateway(GatewayCall) (result []byte, err error)
}

// Held is a queued call. Unless it is Owned, the same call was already there.
type Held struct {
	Status
	Owned bool
}

// Status is where a held call stands.
type Status struct {
	ID       string
	State    approval.State
	Text     string // for the agent
	Response []byte // in state Done
}

// Answer is the response to a claimed call.
type Answer struct {
	ID        string
	Response  []byte
	Collected bool
}

// GatewayCall is a call to one of the gateway's own tools.
type GatewayCall struct {
	Tool string
	Args []byte
}
