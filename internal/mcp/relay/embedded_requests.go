package relay

import (
	"bytes"
	"cmp"
	"slices"

	"paddock/internal/mcp/jsonrpc"
	"paddock/internal/mcp/policy"
)

// embeddedRequests returns the requests for sampling, roots and elicitation that a server has put inside another
// message: in an input_required result, in the state of a task, or in the error that asks the user to open a URL.
func embeddedRequests(server *peer, m *jsonrpc.Message) (requests []call, unclear error) {
	holders := []jsonrpc.Value{m.Params, m.Result}
	for _, outer := range holders[:2] {
		unclear = cmp.Or(unclear, outer.CheckCase("task", "tasks", "result"))
		for _, inner := range slices.Concat(outer.Get("tasks").Open().Items, []jsonrpc.Value{outer.Get("task"), outer.Get("result")}) {
			holders = append(holders, inner.Open())
		}
	}
	for _, holder := range holders {
		unclear = cmp.Or(unclear, holder.CheckCase("inputRequests"))
		for _, request := range holder.Get("inputRequests").Open().Items {
			request = request.Open()
			method := request.Get("method").Text()
			unclear = cmp.Or(unclear, request.CheckCase("method", "params"), jsonrpc.CheckName("method", method))
			requests = append(requests, call{from: server, method: method, args: bytes.Clone(request.Get("params").Raw)})
		}
	}
	data := m.Error.Get("data").Open()
	for _, params := range data.Get("elicitations").Open().Items {
		requests = append(requests, call{from: server, method: "elicitation/create", args: bytes.Clone(params.Raw)})
	}
	return requests, cmp.Or(unclear, m.Error.CheckCase("data"), data.CheckCase("elicitations"))
}

// judgeEmbedded judges and records the requests inside a server's message, and then calls pass or deny. If a person
// must decide, that happens later, and other messages flow meanwhile.
func (r *relay) judgeEmbedded(from *peer, m *jsonrpc.Message, pass func(*jsonrpc.Message) delivery, deny func(why string) delivery) delivery {
	if from != r.server {
		return pass(m)
	}
	requests, unclear := embeddedRequests(from, m)
	if unclear != nil {
		_, denied := r.record(call{from: from, method: m.Method}, denial("", "the server's request for input is unclear: %v", unclear))
		return deny(denied)
	}
	var toConfirm []call
	for _, c := range requests {
		if v := r.applyRateLimits(r.judgeCall(c)); v.Action == policy.Confirm {
			toConfirm = append(toConfirm, c)
		} else if _, denied := r.record(c, v); denied != "" {
			return deny("The server asked for " + c.method + ". " + denied)
		}
	}
	if toConfirm == nil {
		return pass(m)
	}
	if r.held.Add(1) > maxHeld {
		r.held.Add(-1)
		_, denied := r.record(toConfirm[0], denial("", "too many calls already wait for approval"))
		return deny(denied)
	}
	kept := m.Clone()
	go func() {
		defer r.held.Add(-1)
		for _, c := range toConfirm {
			if denied := r.confirmInputRequest(c); denied != "" {
				r.dispatch(from, deny("The server asked for "+c.method+". "+denied))
				return
			}
		}
		r.dispatch(from, pass(kept))
	}()
	return delivery{}
}
