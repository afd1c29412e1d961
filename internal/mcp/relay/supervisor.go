package relay

import (
	"encoding/json"

	"paddock/internal/approval"
	"paddock/internal/audit"
	"paddock/internal/mcp/policy"
)

// Recorder writes the audit, outside the relay's sandbox.
type Recorder interface {
	// Record returns once the record is written.
	Record(audit.Record) error
	// RecordLater does not wait, and may buffer the record for a moment.
	RecordLater(audit.Record)
	// Flush sends what RecordLater has buffered.
	Flush()
}

// Supervisor does what the relay's sandbox does not let it do itself: it keeps the pins and the approval queue. A call
// that the policy allows needs none of it.
//
// A relay owns a call if its Hold added the call to the queue. Only the owner may forward it.
type Supervisor interface {
	// CheckPins compares tool definitions with their pins, and returns the names of all tools that have changed.
	CheckPins(tools []json.RawMessage) (withheld []string, err error)
	// AwaitChange waits until the pins or the policy have changed. It returns the policy if that is new.
	AwaitChange() (*policy.Policy, error)
	// Hold queues a call for approval, unless a standing approval covers it.
	Hold(approval.Call) (Held, error)
	// Claim waits for a person to decide on a call that this relay owns. If the state is then Running, the relay must
	// forward the call and pass its response to Finish.
	Claim(id string) (Status, error)
	// Cancel withdraws a call that this relay owns.
	Cancel(id string) error
	// Finish stores the response to a claimed call.
	Finish(Answer) error
	// Await waits, no longer than the confirm wait, for the end of a call that was already in the queue.
	Await(id string) (Status, error)
	// Collect notes that the agent has the answer, so that the same call asks again.
	Collect(id string) error
	// RunGatewayTool runs a gateway tool, and returns its result.
	RunGatewayTool(GatewayCall) (result []byte, err error)
}

// Held is a queued call. Owned is false if the same call was already in the queue.
type Held struct {
	Status
	Owned bool
	// Standing, if it is set, describes the standing approval that lets the call run. The call is then not queued.
	Standing string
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
	Collected bool // the agent is given the response now, so it need not be kept for a repeat of the call
}

// GatewayCall is a call to one of the gateway's own tools.
type GatewayCall struct {
	Tool string
	Args []byte
}
