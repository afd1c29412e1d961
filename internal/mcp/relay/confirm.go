package relay

import (
	"time"

	"paddock/internal/approval"
	"paddock/internal/audit"
	"paddock/internal/mcp/jsonrpc"
	"paddock/internal/mcp/policy"
)

// maxHeld bounds the calls that wait, repeats of one call included.
const maxHeld = 200

// hold sets aside a call that needs approval, so that other messages keep flowing while it waits.
func (r *relay) hold(req *openRequest, m *jsonrpc.Message, v verdict) delivery {
	if r.held.Add(1) > maxHeld || !r.mayRecord(req.from) {
		r.held.Add(-1)
		_, denied := r.record(r.callOf(req.from, m), denial(v.where, "too many calls already wait for approval"))
		return delivery{reply: denialReply(req, denied)}
	}
	kept := m.Clone()
	req.from.addHeld(req)
	go func() {
		defer r.held.Add(-1)
		r.confirm(req, kept, v)
	}()
	return delivery{}
}

func (r *relay) confirm(req *openRequest, m *jsonrpc.Message, v verdict) {
	held, denied := r.enqueue(r.callOf(req.from, m), v)
	switch {
	case denied != "":
		r.answerHeld(req, Status{Text: denied})
	case held.Standing != "":
		r.runUnasked(req, m, verdict{policy.Verdict{Action: policy.Allow, Reason: held.Standing}, v.where})
	case held.Owned:
		r.awaitDecision(req, m, held.Status)
	default:
		status, err := r.Supervisor.Await(held.ID)
		r.answerHeld(req, orFailure(status, err))
	}
}

// runUnasked forwards a held call that a standing approval covers.
func (r *relay) runUnasked(req *openRequest, m *jsonrpc.Message, v verdict) {
	callID, denied := r.record(r.callOf(req.from, m), v)
	if req.callID = callID; denied != "" {
		r.answerHeld(req, Status{Text: denied})
	} else if req.from.markForwarded(req) {
		req.from.other.send(m.Raw)
	} else {
		r.Recorder.RecordLater(audit.Record{Call: callID, Tool: req.tool, Outcome: audit.Lost})
	}
}

func (r *relay) enqueue(c call, v verdict) (held Held, denied string) {
	queued := approval.Call{Method: c.method, Tool: c.tool, Rule: v.where, Args: c.args}
	if v.Rule != nil {
		queued.Note = v.Rule.Note
	}
	held, err := r.Supervisor.Hold(queued)
	if err != nil {
		_, denied = r.record(c, denial(v.where, "the call needs approval, and cannot be queued: %v", err))
	}
	return held, denied
}

func orFailure(status Status, err error) Status {
	if err != nil {
		return Status{Text: "Denied by paddock: the approval queue failed: " + err.Error() + "."}
	}
	return status
}

func (r *relay) claim(id string) <-chan Status {
	decided := make(chan Status, 1)
	go func() { decided <- orFailure(r.Supervisor.Claim(id)) }()
	return decided
}

// awaitDecision waits for a person's decision on a call that this relay owns. Only this goroutine can forward the call.
// After ConfirmWait it tells the sender that the call is pending, and keeps waiting.
func (r *relay) awaitDecision(req *openRequest, m *jsonrpc.Message, pending Status) {
	decided := r.claim(pending.ID)
	select {
	case status := <-decided:
		r.runIfApproved(req, m, status)
		return
	case <-req.withdraw:
	case <-time.After(r.ConfirmWait):
		if r.answerHeld(req, pending) {
			r.runIfApproved(r.detach(req, m), m, <-decided)
			return
		}
	}
	r.withdraw(pending.ID, decided)
}

// withdraw cancels a call. One that was approved just before is closed without running.
func (r *relay) withdraw(id string, decided <-chan Status) {
	if err := r.Supervisor.Cancel(id); err != nil {
		r.Warn("call %s cannot be withdrawn, but will not run: %v", id, err)
	}
	if status := <-decided; status.State == approval.Running {
		r.finishUnrun(id)
	}
}

func (r *relay) finishUnrun(id string) {
	response := jsonrpc.ErrorReply("0", jsonrpc.InternalError, "The call was cancelled before it ran.")
	r.finish(Answer{ID: id, Response: response, Collected: true})
}

// detach makes a request under a new id for a call whose own id has been answered with "pending". Its response goes to
// the approval queue, where the agent can fetch it.
func (r *relay) detach(req *openRequest, m *jsonrpc.Message) *openRequest {
	return &openRequest{
		from: req.from, id: jsonrpc.ID(`"paddock-` + r.newID() + `"`), method: req.method, tool: req.tool, toolResult: req.toolResult,
		fingerprint: req.fingerprint, detached: true, progress: string(m.Params.Get("_meta").Open().Get("progressToken").Raw),
	}
}

func (r *relay) runIfApproved(req *openRequest, m *jsonrpc.Message, status Status) {
	if status.State != approval.Running {
		r.answerHeld(req, status)
		return
	}
	// A symlink or the tool's definition may have changed while the person read the call.
	c := r.callOf(req.from, m)
	if again := r.judgeCall(c); again.Action == policy.Deny {
		_, denied := r.record(c, again)
		r.finish(Answer{ID: status.ID, Response: denialReply(req, denied), Collected: !req.detached})
		r.answerHeld(req, Status{Text: denied})
		return
	}
	req.callID, req.approved = status.ID, true
	switch {
	case !req.from.markForwarded(req):
		r.finishUnrun(status.ID)
	case req.detached:
		req.from.other.send(m.WithID(req.id))
	default:
		req.from.other.send(m.Raw)
	}
}

// answerHeld tells a sender where its call stands, and reports whether it was still waiting.
func (r *relay) answerHeld(req *openRequest, status Status) bool {
	if !req.from.release(req) {
		return false
	}
	if status.ID != "" && status.State.Final() {
		if err := r.Supervisor.Collect(status.ID); err != nil {
			r.Warn("call %s: %v", status.ID, err)
		}
	}
	if stored, _ := jsonrpc.Parse(status.Response); stored.Problem == nil && stored.ID != "" {
		req.from.send(stored.WithID(req.id))
		return true
	}
	if status.State == approval.Pending && r.GatewayTools != nil {
		status.Text += " get_pending with this id returns it too."
	}
	req.from.send(denialReply(req, status.Text))
	return true
}

func (r *relay) finish(answer Answer) {
	if err := r.Supervisor.Finish(answer); err != nil {
		r.Warn("the result of call %s cannot be stored: %v", answer.ID, err)
	}
}

// confirmInputRequest asks a person about a request that the server put inside an input_required result. Such a request
// cannot be forwarded later by itself, so it is denied when ConfirmWait runs out.
func (r *relay) confirmInputRequest(c call) (denied string) {
	if !r.mayRecord(c.from) {
		return "Denied by paddock: the server makes too many requests."
	}
	held, denied := r.enqueue(c, r.judgeCall(c))
	if denied != "" {
		return denied
	}
	if !held.Owned {
		return "The same request already waits for the user's approval."
	}
	decided := r.claim(held.ID)
	select {
	case status := <-decided:
		if status.State != approval.Running {
			_ = r.Supervisor.Collect(held.ID) // at worst, the same request is denied again
			return status.Text
		}
		r.finish(Answer{ID: held.ID, Collected: true})
		return ""
	case <-time.After(r.ConfirmWait):
		r.withdraw(held.ID, decided)
		return "The user did not approve that in time."
	}
}
