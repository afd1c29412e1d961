package relay

import (
	"bytes"
	"cmp"
	"errors"

	"paddock/internal/audit"
	"paddock/internal/mcp/jsonrpc"
	"paddock/internal/mcp/policy"
)

func (r *relay) response(from *peer, m *jsonrpc.Message) verdict {
	if m.ID == "" {
		return verdict{forward: m.Raw} // an error about a message that the sender could not read
	}
	f := from.other.take(m.ID)
	if f == nil {
		if from.other.lateAnswers.has(m.ID) {
			return verdict{}
		}
		// Some clients take "1" for 1, which would get an unfiltered list of tools past the relay.
		m.Problem = errors.New("it answers no open request")
		return r.refuse(from, m)
	}
	if from == r.server && !m.Result.Get("inputRequests").Missing() {
		return r.askForInput(f, m)
	}
	return r.deliver(f, m)
}

func (r *relay) deliver(f *flight, m *jsonrpc.Message) verdict {
	if f.fingerprint != (fingerprint{}) && m.Result.Get("resultType").Text() == "input_required" {
		r.repeats.grant(f.fingerprint, m.Result, f.callID)
	}
	if f.from == r.client && f.method == jsonrpc.ListTools && !m.Result.Missing() {
		return r.complete(f, m, r.filterTools(m))
	}
	return r.complete(f, m, m.Raw)
}

// complete ends a flight with the bytes that its sender is to get.
func (r *relay) complete(f *flight, m *jsonrpc.Message, response []byte) (v verdict) {
	if f.approved {
		r.finish(Answer{ID: f.callID, Response: response, Collected: !f.detached})
	}
	if !f.detached {
		v.forward = response
	}
	switch {
	case f.callID == "":
	case !m.Error.Missing() || string(m.Result.Get("isError").Raw) == "true":
		v.outcome = f.outcome(audit.Failed)
	default:
		v.outcome = f.outcome(audit.OK)
	}
	return v
}

// giveUp ends a forwarded request that was cancelled.
func (r *relay) giveUp(f *flight) audit.Record {
	if f.approved {
		r.finish(Answer{ID: f.callID, Response: turnDown(f, "The call was approved, and cancelled while it ran."), Collected: true})
	}
	if f.callID == "" {
		return audit.Record{}
	}
	return f.outcome(audit.Lost)
}

// fail ends a flight with the relay's own answer in place of the server's.
func (r *relay) fail(f *flight, text string) verdict {
	substitute, _ := jsonrpc.Parse(turnDown(f, text))
	return r.complete(f, &substitute, substitute.Raw)
}

// askForInput judges the requests for sampling, roots and elicitation that newer servers put inside a result.
func (r *relay) askForInput(f *flight, m *jsonrpc.Message) verdict {
	var doubtful []call
	for _, request := range m.Result.Get("inputRequests").Open().Items {
		request = request.Open()
		c := call{from: r.server, method: request.Get("method").Text(), args: bytes.Clone(request.Get("params").Raw)}
		decided := r.charge(r.rule(c))
		if err := cmp.Or(request.CheckCase("method", "params"), jsonrpc.CheckName("method", c.method)); err != nil {
			decided = denial("", "the server's request for input is unclear: %v", err)
		}
		if decided.Action == policy.Confirm {
			doubtful = append(doubtful, c)
		} else if _, denied := r.record(c, decided); denied != "" {
			return r.fail(f, "The server asked for "+c.method+". "+denied)
		}
	}
	if doubtful == nil {
		return r.deliver(f, m)
	}
	kept := m.Clone()
	go func() {
		for _, c := range doubtful {
			if denied := r.permit(c); denied != "" {
				r.carryOut(r.server, r.fail(f, "The server asked for "+c.method+". "+denied))
				return
			}
		}
		r.carryOut(r.server, r.deliver(f, kept))
	}()
	return verdict{}
}
