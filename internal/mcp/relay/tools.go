package relay

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"

	"paddock/internal/audit"
	"paddock/internal/mcp/jsonrpc"
	"paddock/internal/mcp/policy"
)

// maxTools bounds the names that are kept for the warning about unused rules.
const maxTools = 10_000

// toolState is what the relay knows of the server's tools.
type toolState struct {
	gateway map[string]bool // the names of the gateway tools; never written after init

	// comparing is held from a look at the pins until its result has been used. An older result could otherwise replace
	// a newer one, and bring back a tool that has just changed.
	comparing sync.Mutex

	mu       sync.Mutex
	withheld []string
	reported []string        // withheld tools that the user has been told of
	listed   []string        // until the first list is complete
	shown    map[string]bool // for each tool of the server's, whether the client was last told that it is there
	checked  bool            // checkRules is done
}

func (t *toolState) init(config Config) {
	t.withheld, t.gateway, t.shown = config.Withheld, map[string]bool{}, map[string]bool{}
	for _, definition := range config.GatewayTools {
		t.gateway[jsonrpc.Value{Raw: definition}.Open().Get("name").Text()] = true
	}
}

func (t *toolState) withholds(tool string) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Contains(t.withheld, tool)
}

func (r *relay) checkPins(definitions []json.RawMessage) error {
	withheld, err := r.Supervisor.CheckPins(definitions)
	if err == nil {
		r.tools.mu.Lock()
		defer r.tools.mu.Unlock()
		r.tools.withheld = withheld
	}
	return err
}

// isWithheld reports whether a tool has changed since it was pinned. It asks the supervisor again before it says yes,
// so that `mcp pin` takes effect without a restart.
func (r *relay) isWithheld(tool string) bool {
	if !r.tools.withholds(tool) {
		return false
	}
	r.tools.comparing.Lock()
	defer r.tools.comparing.Unlock()
	return r.checkPins(nil) != nil || r.tools.withholds(tool)
}

// filterTools removes from one page of tools/list the tools that cannot be called, and adds the gateway tools to the
// last page. All else in the message keeps its bytes.
func (r *relay) filterTools(m *jsonrpc.Message) []byte {
	page := m.Result.Get("tools")
	if page.Missing() {
		return m.Raw
	}
	if !page.IsArray() {
		return jsonrpc.ErrorReply(m.ID, jsonrpc.InternalError, "paddock refused the server's tools: they are not a list")
	}
	offered := page.Open().Items
	names, definitions := r.readTools(offered)
	r.tools.comparing.Lock()
	defer r.tools.comparing.Unlock()
	if err := r.checkPins(definitions); err != nil {
		r.Warn("the tools cannot be compared with their pins: %v", err)
		return jsonrpc.ErrorReply(m.ID, jsonrpc.InternalError, "paddock cannot compare the server's tools with their pins: "+err.Error())
	}
	var kept [][]byte
	for i, name := range names {
		shown := r.offers(name)
		if r.tools.show(name, shown); shown {
			kept = append(kept, definitions[i])
		}
	}
	lastPage := m.Result.Get("nextCursor").Missing() // an empty cursor is a cursor
	r.checkRules(names, lastPage)
	if len(kept) == len(offered) && (!lastPage || r.GatewayTools == nil) {
		return m.Raw
	}
	if lastPage {
		for _, definition := range r.GatewayTools {
			kept = append(kept, definition)
		}
	}
	return m.Replace(page, jsonrpc.Array(kept))
}

func (r *relay) readTools(offered []jsonrpc.Value) (names []string, definitions []json.RawMessage) {
	for _, tool := range offered {
		members := tool.Open()
		name := members.Get("name").Text()
		if err := cmp.Or(members.CheckCase("name"), jsonrpc.CheckName("name", name)); err == nil {
			names, definitions = append(names, name), append(definitions, tool.Raw)
		} else if r.throttles.admit(warningsPerMinute, "warnings") {
			r.Warn("left out one of the server's tools: %v", err)
		}
	}
	return names, definitions
}

// offers reports whether the client is shown a tool of the server's.
func (r *relay) offers(tool string) bool {
	if r.tools.gateway[tool] || !r.judge.Load().CouldPass(tool) {
		return false
	}
	if !r.tools.withholds(tool) {
		return true
	}
	if r.tools.report(tool) {
		r.Warn("withheld the tool %s, whose definition has changed; review it with `paddock mcp pin %s`", tool, r.Name)
		r.Recorder.RecordLater(audit.Record{
			Method: jsonrpc.ListTools, Tool: tool, Decision: audit.Deny, Rule: "pin", Reason: "its definition has changed since it was pinned",
		})
	}
	return false
}

func (t *toolState) report(tool string) (first bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if first = !slices.Contains(t.reported, tool); first {
		t.reported = append(t.reported, tool)
	}
	return first
}

// checkRules warns, after the first whole list, of rules that are probably misspelt, and names the tools that the
// policy hides.
func (r *relay) checkRules(names []string, lastPage bool) {
	t, judge := &r.tools, r.judge.Load()
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.checked {
		return
	}
	t.listed = append(t.listed, names...)
	if t.checked = lastPage || len(t.listed) > maxTools; lastPage && t.listed != nil {
		r.warnOfUnmatched(judge.Unmatched(t.listed))
		if hidden := slices.DeleteFunc(t.listed, judge.CouldPass); len(hidden) > 0 {
			r.Warn("%s hides these tools of the server %q: %.2000s", r.Policy.File, r.Name, strings.Join(hidden, ", "))
		}
	}
}

// warnOfUnmatched warns of rules that match no tool. Those that name other servers share one line, as a shared policy
// has many.
func (r *relay) warnOfUnmatched(rules []*policy.Rule) {
	var others []string
	for _, rule := range rules {
		if rule.MeantFor(r.Name) {
			r.Warn("%s:%d: tool %s matches none of the tools of the server %q", r.Policy.File, rule.Line, strings.Join(rule.Tools, ", "), r.Name)
		} else {
			others = append(others, fmt.Sprintf("%s (line %d)", rule.Tools[0], rule.Line))
		}
	}
	if others != nil {
		r.Warn("%s: these match none of the tools of the server %q, as they name another (--name renames it): %.400s",
			r.Policy.File, r.Name, strings.Join(others, ", "))
	}
}

// callGateway has the supervisor run a gateway tool. It answers from a goroutine, since the tool may wait for the
// audit's index or for a call.
func (r *relay) callGateway(req *openRequest, c call) delivery {
	v := verdict{policy.Verdict{Action: policy.Allow}, "gateway"}
	if r.held.Load() >= maxHeld {
		v = denial("gateway", "too many calls already wait")
	} else if !req.toolResult {
		v = denial("gateway", "this tool cannot run as a task")
	}
	callID, denied := r.record(c, v)
	if denied != "" {
		return delivery{reply: denialReply(req, denied)}
	}
	request := GatewayCall{c.tool, bytes.Clone(c.args)}
	r.client.addHeld(req)
	r.held.Add(1)
	go func() {
		defer r.held.Add(-1)
		outcome := audit.Record{Call: callID, Tool: req.tool, Outcome: audit.OK}
		result, err := r.Supervisor.RunGatewayTool(request)
		if err != nil {
			result, outcome.Outcome = jsonrpc.ToolResult(err.Error(), true), audit.Failed
		}
		if r.client.release(req) {
			r.client.send(jsonrpc.Reply(req.id, result))
		}
		r.Recorder.RecordLater(outcome)
	}()
	return delivery{}
}
