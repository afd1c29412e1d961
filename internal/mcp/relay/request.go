package relay

import (
	"fmt"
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

func (r *relay) callIn(from *peer, m *jsonrpc.Message) call {
	c := call{from: from, method: m.Method}
	if m.Method == jsonrpc.CallTool && from == r.client {
		c.tool = m.Tool
		if arguments := m.Params.Get("arguments"); !arguments.Missing() {
			c.args = arguments.Raw
		}
	} else if !m.Params.Missing() {
		// What is left out differs between two tries of one call.
		c.args = m.Params.Without("_meta", "inputResponses", "requestState")
	}
	return c
}

// ruling is a decision as the audit and the agent get it.
type ruling struct {
	policy.Decision
	where string
}

func denial(where, format string, args ...any) ruling {
	return ruling{policy.Decision{Action: policy.Deny, Reason: fmt.Sprintf(format, args...)}, where}
}

func (r *relay) rule(c call) ruling {
	if c.tool == "" {
		decision := r.judge.Method(c.method, c.args)
		if decision.Rule == nil {
			return ruling{Decision: decision}
		}
		return ruling{decision, r.Policy.Where(decision.Rule)}
	}
	decision := r.judge.Tool(c.tool, c.args)
	if decision.Action != policy.Deny && r.isWithheld(c.tool) {
		return denial("pin", "the tool's definition has changed since it was pinned, so it is withheld "+
			"until the user has reviewed the change with `paddock mcp pin %s`", r.Name)
	}
	return ruling{decision, r.Policy.Where(decision.Rule)}
}

// charge counts a call against the limits of its rules.
func (r *relay) charge(decided ruling) ruling {
	if decided.Action == policy.Deny || decided.Limited == nil {
		return decided
	}
	if full, ok := r.rates.admitAll(decided.Limited, func(rule *policy.Rule) int { return rule.MaxPerMinute }); !ok {
		where := r.Policy.Where(full)
		return denial(where, "the rule at %s allows only %d such calls a minute; try again later", where, full.MaxPerMinute)
	}
	return decided
}

// record writes a ruling that allows or denies. It returns the call's id in the audit, or why the call must not run.
func (r *relay) record(c call, decided ruling) (callID, denied string) {
	const prefix = "Denied by paddock: "
	if !r.mayRecord(c.from) {
		return "", fmt.Sprintf(prefix+"the server is over its limit of %d requests a minute.", serverRecordsPerMinute)
	}
	record := audit.Record{
		Call: r.newID(), Method: c.method, Tool: c.tool,
		Decision: audit.Decision(decided.Action), Rule: decided.where, Reason: decided.Reason, Args: c.args,
	}
	err := r.Recorder.Record(record)
	switch {
	case decided.Action != policy.Allow:
		return "", prefix + strings.TrimSuffix(decided.Reason, ".") + "."
	case err != nil:
		return "", prefix + err.Error() + "."
	}
	return record.Call, ""
}

// turnDown answers a tool call with a result, which the agent reads, and anything else with an error.
func turnDown(f *flight, text string) []byte {
	if f.tool != "" {
		return jsonrpc.Reply(f.id, jsonrpc.ToolResult(text, true))
	}
	return jsonrpc.ErrorReply(f.id, jsonrpc.InvalidRequest, text)
}

func (r *relay) request(from *peer, m *jsonrpc.Message) verdict {
	if m.Problem = from.checkRoom(m.ID); m.Problem != nil {
		return r.refuse(from, m)
	}
	c := r.callIn(from, m)
	f := &flight{from: from, id: m.ID, method: m.Method, tool: c.tool}
	if m.Method == "ping" {
		from.launch(f)
		return verdict{forward: m.Raw}
	}
	if r.tools.gateway[c.tool] {
		return r.callGateway(f, c)
	}
	decided := r.rule(c)
	if decided.Action == policy.Confirm || decided.Action == policy.Allow && decided.Limited != nil {
		f.fingerprint = c.fingerprint()
		if earlier, ok := r.repeats.use(f.fingerprint, m.Params); ok {
			decided.Decision = policy.Decision{Action: policy.Allow, Reason: "continues call " + earlier + " with the input it asked for"}
		}
	}
	if decided = r.charge(decided); decided.Action == policy.Confirm {
		return r.hold(f, m, decided)
	}
	var denied string
	if f.callID, denied = r.record(c, decided); denied != "" {
		return verdict{reply: turnDown(f, denied)}
	}
	from.launch(f)
	return verdict{forward: m.Raw}
}

func (r *relay) notification(from *peer, m *jsonrpc.Message) verdict {
	switch m.Method {
	case jsonrpc.Cancelled:
		return r.cancel(from, m)
	case "notifications/progress":
		if from.other.isMuted(string(m.Params.Get("progressToken").Raw)) {
			return verdict{}
		}
	}
	c := r.callIn(from, m)
	decided := r.charge(r.rule(c))
	if decided.Action == policy.Allow && strings.HasPrefix(m.Method, "notifications/") {
		return verdict{forward: m.Raw}
	}
	// A request with its id left off is still judged and recorded, but there is nobody to keep waiting.
	if decided.Action == policy.Confirm {
		decided = denial(decided.where, "a notification cannot wait for approval")
	}
	if _, denied := r.record(c, decided); denied != "" {
		return verdict{}
	}
	return verdict{forward: m.Raw}
}

func (r *relay) cancel(from *peer, m *jsonrpc.Message) verdict {
	id, _ := jsonrpc.ReadID(m.Params.Get("requestId"))
	if from.withdraw(id) {
		return verdict{}
	}
	v := verdict{forward: m.Raw}
	// No answer need come now, and one that does is dropped, as its receiver would have to.
	if f := from.take(id); f != nil {
		from.lateAnswers.add(id)
		v.outcome = r.giveUp(f)
	}
	return v
}
