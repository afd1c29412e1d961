package relay

import (
	"time"

	"paddock/internal/approval"
	"paddock/internal/mcp/jsonrpc"
	"paddock/internal/mcp/policy"
)

// maxHeld bounds the calls that wait, repeats of one call included.
const maxHeld = 200

func (r *relay) hold(f *flight, m *jsonrpc.Message, decided ruling) verdict {
	if r.held.Add(1) > maxHeld || !r.mayRecord(f.from) {
		r.held.Add(-1)
		_, denied := r.record(r.callIn(f.from, m), denial(decided.where, "too many calls already wait for approval"))
		return verdict{reply: turnDown(f, denied)}
	}
	kept := m.Clone()
	f.from.addHeld(f)
	go func() {
		defer r.held.Add(-1)
		r.confirm(f, kept, decided)
	}()
	return verdict{}
}

func (r *relay) confirm(f *flight, m *jsonrpc.Message, decided ruling) {
	held, denied := r.enqueue(r.callIn(f.from, m), decided)
	switch {
	case denied != "":
		r.answerHeld(f, Status{Text: denied})
	case held.Owned:
		r.own(f, m, held.Status)
	default:
		status, err := r.Host.Await(held.ID)
		r.answerHeld(f, orFailure(status, err))
	}
}

func (r *relay) enqueue(c call, decided ruling) (held Held, denied string) {
	queued := approval.Call{Method: c.method, Tool: c.tool, Rule: decided.where, Args: c.args}
	if decided.Rule != nil {
		queued.Note = decided.Rule.Note
	}
	held, err := r.Host.Hold(queued)
	if err != nil {
		_, denied = r.record(c, denial(decided.where, "the call needs approval, and cannot be queued: %v", err))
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
	go func() { decided <- orFailure(r.Host.Claim(id)) }()
	return decided
}

// own sees a queued call through to its end. Only this goroutine can forward it.
func (r *relay) own(f *flight, m *jsonrpc.Message, pending Status) {
	decided := r.claim(pending.ID)
	select {
	case status := <-decided:
		r.run(f, m, status)
		return
	case <-f.withdraw:
	case <-time.After(r.ConfirmWait):
		if r.answerHeld(f, pending) {
			r.run(r.detach(f, m), m, <-decided)
			return
		}
	}
	r.withdraw(pending.ID, decided)
}

// withdraw cancels a call. One that was approved just before is closed without running.
func (r *relay) withdraw(id string, decided <-chan Status) {
	if err := r.Host.Cancel(id); err != nil {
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

// detach gives a call a new id, because its own has been answered.
func (r *relay) detach(f *flight, m *jsonrpc.Message) *flight {
	return &flight{
		from: f.from, id: jsonrpc.ID(`"paddock-` + r.newID() + `"`), method: f.method, tool: f.tool, fingerprint: f.fingerprint,
		detached: true, progress: string(m.Params.Get("_meta").Open().Get("progressToken").Raw),
	}
}

func (r *relay) run(f *flight, m *jsonrpc.Message, status Status) {
	if status.State != approval.Running {
		r.answerHeld(f, status)
		return
	}
	// A link or the tool's definition may have changed while the person read the call.
	c := r.callIn(f.from, m)
	if again := r.rule(c); again.Action == policy.Deny {
		_, denied := r.record(c, again)
		r.finish(Answer{ID: status.ID, Response: turnDown(f, denied), Collected: !f.detached})
		r.answerHeld(f, Status{Text: denied})
		return
	}
	f.callID, f.approved = status.ID, true
	switch {
	case !f.from.launch(f):
		r.finishUnrun(status.ID)
	case f.detached:
		f.from.other.send(m.WithID(f.id))
	default:
		f.from.other.send(m.Raw)
	}
}

// answerHeld tells a sender where its call stands, and reports whether it was still waiting.
func (r *relay) answerHeld(f *flight, status Status) bool {
	if !f.from.release(f) {
		return false
	}
	if status.ID != "" && status.State.Final() {
		if err := r.Host.Collect(status.ID); err != nil {
			r.Warn("call %s: %v", status.ID, err)
		}
	}
	if stored, _ := jsonrpc.Parse(status.Response); stored.Problem == nil && stored.ID != "" {
		f.from.send(stored.WithID(f.id))
		return true
	}
	if status.State == approval.Pending && r.GatewayTools != nil {
		status.Text += " get_pending with this id returns it too."
	}
	f.from.send(turnDown(f, status.Text))
	return true
}

func (r *relay) finish(answer Answer) {
	if err := r.Host.Finish(answer); err != nil {
		r.Warn("the result of call %s cannot be stored: %v", answer.ID, err)
	}
}

// permit asks a person about a request that travels inside a result, and so cannot be run later by itself.
func (r *relay) permit(c call) (denied string) {
	if !r.mayRecord(c.from) {
		return "Denied by paddock: the server makes too many requests."
	}
	held, denied := r.enqueue(c, r.rule(c))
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
			_ = r.Host.Collect(held.ID) // at worst, the same request is turned down again
			return status.Text
		}
		r.finish(Answer{ID: held.ID, Collected: true})
		return ""
	case <-time.After(r.ConfirmWait):
		r.withdraw(held.ID, decided)
		return "The user did not approve that in time."
	}
}
