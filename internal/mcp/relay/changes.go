package relay

import (
	"fmt"
	"maps"
	"slices"

	"paddock/internal/mcp/jsonrpc"
	"paddock/internal/mcp/policy"
)

// followChanges applies each edit of the policy and each change of the pins, until the supervisor has gone.
func (r *relay) followChanges() {
	for {
		edited, err := r.Supervisor.AwaitChange()
		if err != nil {
			return
		}
		if edited != nil {
			judge, err := policy.NewJudge(edited, r.Name)
			if err != nil {
				r.Warn("the old policy still applies: %v", err)
				continue
			}
			r.judge.Store(judge)
			r.ruleLimits.reset()
			r.Warn("%s has changed, and now applies to the server %s", edited.File, r.Name)
		}
		if r.toolsHaveChanged() {
			r.announceTools()
		}
	}
}

// toolsHaveChanged reports whether the client would now be shown other tools than it was last told of.
func (r *relay) toolsHaveChanged() (changed bool) {
	r.tools.comparing.Lock()
	defer r.tools.comparing.Unlock()
	_ = r.checkPins(nil) // the next list reports damaged pins
	for _, tool := range r.tools.known() {
		changed = r.tools.show(tool, r.offers(tool)) || changed
	}
	return changed
}

// show notes whether the client is shown a tool, and reports whether that differs from before.
func (t *toolState) show(tool string, shown bool) (changed bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	before, known := t.shown[tool]
	if known || len(t.shown) < maxTools {
		t.shown[tool] = shown
	}
	return before != shown
}

func (t *toolState) known() []string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Collect(maps.Keys(t.shown))
}

// announceTools has the client list the tools again. Since revision 2026-07-28 only a subscriber may be told.
func (r *relay) announceTools() {
	if r.shookHands.Load() {
		r.client.send(fmt.Appendf(nil, `{"jsonrpc":"2.0","method":%q}`, jsonrpc.ToolsChanged))
	}
	for _, req := range r.client.subscriptions() {
		if req.followsTools {
			r.client.send(fmt.Appendf(nil, `{"jsonrpc":"2.0","method":%q,"params":{"_meta":{"io.modelcontextprotocol/subscriptionId":%s}}}`,
				jsonrpc.ToolsChanged, req.id))
		}
	}
}
