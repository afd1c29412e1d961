package relay

import (
	"fmt"
	"slices"
	"strings"

	"paddock/internal/audit"
	"paddock/internal/mcp/jsonrpc"
	"paddock/internal/mcp/policy"
)

// call is what a policy judges.
type call struct {
	from         *peer
	method, tool string
	args         []byte // a tool's arguments, or the params of any other method
}

func (r *relay) callOf(from *peer, m *jsonrpc.Message) call {
	c := call{from: from, method: m.Method}
	if m.Method == jsonrpc.CallTool && from == r.client {
		c.tool = m.Tool
		if arguments := m.Params.Get("arguments"); !arguments.Missing() {
			c.args = arguments.Raw
		}
	} else if !m.Params.Missing() {
		// These members differ between repeats of one call, which must have the same fingerprint.
		c.args = m.Params.Without("_meta", "inputResponses", "requestState")
	}
	return c
}

// verdict is the result of judging a call. where names what decided it, for the audit: a rule's file and line,
// "default", "pin" or "gateway".
type verdict struct {
	policy.Verdict
	where string
}

func denial(where, format string, args ...any) verdict {
	return verdict{policy.Verdict{Action: policy.Deny, Reason: fmt.Sprintf(format, args...)}, where}
}

// judgeCall applies the policy, and denies a tool whose definition no longer matches its pin.
func (r *relay) judgeCall(c call) verdict {
	judge := r.judge.Load()
	if c.tool == "" {
		judged := judge.Method(c.method, c.args)
		if judged.Rule == nil {
			return verdict{Verdict: judged}
		}
		return verdict{judged, judge.Policy.Where(judged.Rule)}
	}
	judged := judge.Tool(c.tool, c.args)
	if judged.Action != policy.Deny && r.isWithheld(c.tool) {
		return denial("pin", "the tool's definition has changed since it was pinned, so it is withheld "+
			"until the user has reviewed the change with `paddock mcp pin %s`", r.Name)
	}
	return verdict{judged, judge.Policy.Where(judged.Rule)}
}

// applyRateLimits counts a call against the max_per_minute of its rules, and denies it if one is used up.
func (r *relay) applyRateLimits(v verdict) verdict {
	if v.Action == policy.Deny || v.Limited == nil {
		return v
	}
	if full, ok := r.ruleLimits.admitAll(v.Limited, func(rule *policy.Rule) int { return rule.MaxPerMinute }); !ok {
		where := r.judge.Load().Policy.Where(full)
		return denial(where, "the rule at %s allows only %d such calls a minute; try again later", where, full.MaxPerMinute)
	}
	return v
}

// record writes a verdict of allow or deny to the audit, and waits until it is there. It returns the call's id in the
// audit, or the text of a denial. A call that cannot be recorded is denied.
func (r *relay) record(c call, v verdict) (callID, denied string) {
	const prefix = "Denied by paddock: "
	if !r.mayRecord(c.from) {
		return "", fmt.Sprintf(prefix+"the server is over its limit of %d requests a minute.", serverRecordsPerMinute)
	}
	record := audit.Record{
		Call: r.newID(), Method: c.method, Tool: c.tool,
		Decision: audit.Decision(v.Action), Rule: v.where, Reason: v.Reason, Args: c.args,
	}
	err := r.Recorder.Record(record)
	switch {
	case v.Action != policy.Allow:
		return "", prefix + strings.TrimSuffix(v.Reason, ".") + "."
	case err != nil:
		return "", prefix + err.Error() + "."
	}
	return record.Call, ""
}

// denialReply answers a tool call with an error result, which the agent reads, and any other request with a JSON-RPC
// error.
func denialReply(req *openRequest, text string) []byte {
	if req.toolResult {
		return jsonrpc.Reply(req.id, jsonrpc.ToolResult(text, true))
	}
	return jsonrpc.ErrorReply(req.id, jsonrpc.InvalidRequest, text)
}

// request judges and records a request from either side, and then forwards it, denies it or holds it for approval.
func (r *relay) request(from *peer, m *jsonrpc.Message) delivery {
	if m.Problem = from.checkNewID(m.ID); m.Problem != nil {
		return r.refuse(from, m)
	}
	c := r.callOf(from, m)
	req := &openRequest{from: from, id: m.ID, method: m.Method, tool: c.tool, toolResult: c.tool != "" && m.WantsToolResult()}
	switch m.Method {
	case "ping":
		from.markForwarded(req)
		return delivery{forward: m.Raw}
	case jsonrpc.Initialize:
		r.shookHands.Store(true)
	case jsonrpc.Listen:
		req.followsTools = string(m.Params.Get("notifications").Open().Get("toolsListChanged").Raw) == "true"
	}
	if r.tools.gateway[c.tool] {
		return r.callGateway(req, c)
	}
	v := r.judgeCall(c)
	if v.Action == policy.Confirm || v.Action == policy.Allow && v.Limited != nil {
		// A server may answer a call by asking for input, and the client then repeats the call with that input. The
		// repeat needs no second approval, and does not count against a rate limit again (input_required.go).
		req.fingerprint = c.fingerprint()
		if earlier, ok := r.repeats.use(req.fingerprint, m.Params); ok {
			v.Verdict = policy.Verdict{Action: policy.Allow, Reason: "continues call " + earlier + " with the input it asked for"}
		}
	}
	if v = r.applyRateLimits(v); v.Action == policy.Confirm {
		return r.hold(req, m, v)
	}
	var denied string
	if req.callID, denied = r.record(c, v); denied != "" {
		return delivery{reply: denialReply(req, denied)}
	}
	from.markForwarded(req)
	return delivery{forward: m.Raw}
}

func (r *relay) notification(from *peer, m *jsonrpc.Message) delivery {
	switch m.Method {
	case jsonrpc.Cancelled:
		return r.cancel(from, m)
	case "notifications/progress":
		if from.other.isMuted(string(m.Params.Get("progressToken").Raw)) {
			return delivery{}
		}
	}
	c := r.callOf(from, m)
	v := r.applyRateLimits(r.judgeCall(c))
	if v.Action == policy.Allow && strings.HasPrefix(m.Method, "notifications/") {
		// A denied notification is dropped. The client learns why when it next asks for the task.
		return r.judgeEmbedded(from, m, func(m *jsonrpc.Message) delivery { return delivery{forward: m.Raw} }, func(string) delivery { return delivery{} })
	}
	// A request with its id left off is still judged and recorded, but there is nobody to keep waiting.
	if v.Action == policy.Confirm {
		v = denial(v.where, "a notification cannot wait for approval")
	}
	if _, denied := r.record(c, v); denied != "" {
		return delivery{}
	}
	return delivery{forward: m.Raw}
}

func (r *relay) cancel(from *peer, m *jsonrpc.Message) delivery {
	id, _ := jsonrpc.ReadID(m.Params.Get("requestId"))
	if from.withdraw(id) {
		return delivery{}
	}
	d := delivery{forward: m.Raw}
	// A server ends a subscription by cancelling it, although the request is the client's.
	endsSubscription := func(req *openRequest) bool { return req.id == id }
	if from == r.server && !from.isOpen(id) && slices.ContainsFunc(r.client.subscriptions(), endsSubscription) {
		if req := r.client.take(id); req != nil {
			r.client.cancelled.add(id)
			d.outcome = r.complete(req, m, m.Raw).outcome
		}
		return d
	}
	// The other side need not answer a cancelled request. If it still does, response drops the answer.
	if req := from.take(id); req != nil {
		from.cancelled.add(id)
		d.outcome = r.closeCancelled(req)
	}
	return d
}
