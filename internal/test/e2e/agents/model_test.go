package agents

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
)

// model stands in for the APIs of Anthropic, OpenAI and Google. It has the agent make one tool call, and then says that
// it has finished.
type model struct {
	mu       sync.Mutex
	call     toolCall
	keys     map[string]bool // each key that has arrived
	hosts    map[string]bool // each host that has been asked for a reply
	requests []string
}

// toolCall is the call of the first tool whose name ends in suffix. With no suffix, it is the agent's shell tool.
type toolCall struct{ suffix, argument string }

const (
	finished = "ALL-FINISHED"
	callID   = "call_paddock"
)

func (m *model) script(call toolCall) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.call, m.keys, m.hosts, m.requests = call, map[string]bool{}, map[string]bool{}, nil
}

// hasSeen reports whether a request had the text in it.
func (m *model) hasSeen(text string) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return strings.Contains(strings.Join(m.requests, "\n"), text)
}

type object = map[string]any

func (m *model) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	path := r.URL.Path
	reply := map[bool]func(io.Writer, string, toolCall){
		strings.HasSuffix(path, "/messages"): replyAsAnthropic, strings.HasSuffix(path, "/responses"): replyAsOpenAI,
		strings.HasSuffix(path, "enerateContent"): replyAsGoogle,
	}[true]
	if reply == nil || r.Method != http.MethodPost {
		// Codex takes this status to mean that there is no WebSocket.
		http.Error(w, "{}", map[bool]int{true: http.StatusUpgradeRequired, false: http.StatusNotFound}[r.Header.Get("Upgrade") != ""])
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.keys[cmp.Or(r.Header.Get("X-Api-Key"), r.Header.Get("X-Goog-Api-Key"), strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "))] = true
	m.hosts[r.Host], m.requests = true, append(m.requests, string(body))
	tool := findTool(body, m.call.suffix)
	if m.call.argument == "" || strings.Contains(string(body), callID) || strings.Contains(string(body), `"functionResponse"`) {
		tool = ""
	}
	w.Header().Set("Content-Type", "text/event-stream")
	reply(w, tool, m.call)
}

// findTool returns the name of a tool that the request offers. Codex puts an MCP server's tools into a namespace, and
// such a name is returned as NAMESPACE/NAME.
func findTool(body []byte, suffix string) string {
	type named struct{ Name string }
	var request struct {
		Tools []struct {
			Name                        string
			Tools, FunctionDeclarations []named
		}
	}
	_ = json.Unmarshal(body, &request)
	for _, tool := range request.Tools {
		names := []string{tool.Name}
		for _, inner := range append(tool.Tools, tool.FunctionDeclarations...) {
			names = append(names, strings.TrimPrefix(tool.Name+"/"+inner.Name, "/"))
		}
		for _, name := range names {
			isShell := strings.Contains(" Bash bash exec_command run_shell_command ", " "+name+" ")
			if suffix == "" && isShell || suffix != "" && strings.HasSuffix(name, suffix) {
				return name
			}
		}
	}
	return ""
}

func (c toolCall) arguments(tool string) object {
	switch {
	case c.suffix != "":
		return object{"message": c.argument}
	case tool == "exec_command":
		return object{"cmd": c.argument, "yield_time_ms": 30000}
	}
	return object{"command": c.argument, "description": "the test's step"}
}

func asJSON(value object) string {
	text, _ := json.Marshal(value)
	return string(text)
}

func send(w io.Writer, kind string, fields object) {
	fields["type"] = kind
	fmt.Fprintf(w, "event: %s\ndata: %s\n\n", kind, asJSON(fields))
}

func replyAsAnthropic(w io.Writer, tool string, call toolCall) {
	usage := object{"input_tokens": 1, "output_tokens": 1}
	block, delta, reason := object{"type": "text", "text": ""}, object{"type": "text_delta", "text": finished}, "end_turn"
	if tool != "" {
		block = object{"type": "tool_use", "id": callID, "name": tool, "input": object{}}
		delta, reason = object{"type": "input_json_delta", "partial_json": asJSON(call.arguments(tool))}, "tool_use"
	}
	send(w, "message_start", object{"message": object{"id": "msg_" + reason, "type": "message", "role": "assistant", "model": "mock", "content": []int{}, "usage": usage}})
	send(w, "content_block_start", object{"index": 0, "content_block": block})
	send(w, "content_block_delta", object{"index": 0, "delta": delta})
	send(w, "content_block_stop", object{"index": 0})
	send(w, "message_delta", object{"delta": object{"stop_reason": reason}, "usage": usage})
	send(w, "message_stop", object{})
}

func replyAsOpenAI(w io.Writer, tool string, call toolCall) {
	item := object{"type": "message", "id": "msg_1", "role": "assistant", "content": []object{{"type": "output_text", "text": finished}}}
	if tool != "" {
		item = object{"type": "function_call", "call_id": callID, "name": tool, "arguments": asJSON(call.arguments(tool))}
	}
	if namespace, name, found := strings.Cut(tool, "/"); found {
		item["namespace"], item["name"] = namespace, name
	}
	send(w, "response.created", object{"response": object{"id": "resp_1"}})
	send(w, "response.output_item.done", object{"item": item})
	send(w, "response.completed", object{"response": object{"id": "resp_1"}})
}

func replyAsGoogle(w io.Writer, tool string, call toolCall) {
	part := object{"text": finished}
	if tool != "" {
		part = object{"functionCall": object{"name": tool, "args": call.arguments(tool)}}
	}
	fmt.Fprintf(w, "data: %s\n\n", asJSON(object{"candidates": []object{{"content": object{"role": "model", "parts": []object{part}}, "finishReason": "STOP"}}}))
}
