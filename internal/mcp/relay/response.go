package relay

import (
	"errors"

	"paddock/internal/audit"
	"paddock/internal/mcp/jsonrpc"
)

func (r *relay) response(from *peer, m *jsonrpc.Message) delivery {
	if m.ID == "" {
		return delivery{forward: m.Raw} // an error about a message that the sender could not read
	}
	req := from.other.take(m.ID)
	if req == nil {
		if from.other.cancelled.has(m.ID) {
			return delivery{}
		}
		// Some clients take "1" for 1, which would get an unfiltered list of tools past the relay.
		m.Problem = errors.New("it answers no open request")
		return r.refuse(from, m)
	}
	return r.judgeEmbedded(from, m,
		func(m *jsonrpc.Message) delivery { return r.forwardResponse(req, m) },
		func(why string) delivery { return r.fail(req, why) })
}

func (r *relay) forwardResponse(req *openRequest, m *jsonrpc.Message) delivery {
	if req.fingerprint != (fingerprint{}) && m.Result.Get("resultType").Text() == "input_required" {
		r.repeats.grant(req.fingerprint, m.Result, req.callID)
	}
	if req.from == r.client && req.method == jsonrpc.ListTools && !m.Result.Missing() {
		return r.complete(req, m, r.filterTools(m))
	}
	return r.complete(req, m, m.Raw)
}

// complete closes a request. response is what its sender gets, and m tells whether the call failed.
func (r *relay) complete(req *openRequest, m *jsonrpc.Message, response []byte) (d delivery) {
	if req.approved {
		r.finish(Answer{ID: req.callID, Response: response, Collected: !req.detached})
	}
	if !req.detached {
		d.forward = response
	}
	switch {
	case req.callID == "":
	case !m.Error.Missing() || string(m.Result.Get("isError").Raw) == "true":
		d.outcome = req.outcome(audit.Failed)
	default:
		d.outcome = req.outcome(audit.OK)
	}
	return d
}

// closeCancelled closes a forwarded request that its sender has cancelled, and returns its outcome.
func (r *relay) closeCancelled(req *openRequest) audit.Record {
	if req.approved {
		r.finish(Answer{ID: req.callID, Response: denialReply(req, "The call was approved, and cancelled while it ran."), Collected: true})
	}
	if req.callID == "" {
		return audit.Record{}
	}
	return req.outcome(audit.Lost)
}

// fail closes a request with the relay's own denial in place of the server's response.
func (r *relay) fail(req *openRequest, text string) delivery {
	substitute, _ := jsonrpc.Parse(denialReply(req, text))
	return r.complete(req, &substitute, substitute.Raw)
}
