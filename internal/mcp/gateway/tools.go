package gateway

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"paddock/internal/approval"
	"paddock/internal/audit"
	"paddock/internal/mcp/jsonrpc"
	"paddock/internal/mcp/policy"
	"paddock/internal/mcp/relay"
	"paddock/scanner/secrets"
)

const (
	defaultRecords, maxRecords = 20, 200
	syncTimeout                = 5 * time.Second
)

// toolDefinitions returns the gateway tools, which paddock answers itself, as entries for tools/list.
func toolDefinitions() []json.RawMessage {
	define := func(name, description, schema string) json.RawMessage {
		return fmt.Appendf(nil, `{"name":%q,"description":%q,"inputSchema":{"type":"object",%s},"annotations":{"readOnlyHint":true}}`,
			name, description, schema)
	}
	return []json.RawMessage{
		define("gateway_status", "Show this server's policy: which calls are allowed, denied, or wait for the user's approval.",
			`"properties":{}`),
		define("list_pending", "List this server's calls that wait for the user's approval.", `"properties":{}`),
		define("get_pending", "Get the state of a call that needed approval, and its result once it has run.",
			`"properties":{"id":{"type":"string","description":"The id that the pending call was given"}},"required":["id"]`),
		define("list_audit", "List this server's latest calls and what was decided about each, newest first.",
			fmt.Sprintf(`"properties":{"limit":{"type":"integer","minimum":1,"maximum":%d,"default":%d},`+
				`"decision":{"type":"string","description":"Only this decision, such as allow, deny or confirm"}}`, maxRecords, defaultRecords)),
	}
}

func (s *service) RunGatewayTool(call relay.GatewayCall) ([]byte, error) {
	var args struct {
		ID, Decision string
		Limit        *int
	}
	if len(call.Args) > 0 && json.Unmarshal(call.Args, &args) != nil {
		return nil, errors.New("id and decision must be strings, and limit a whole number")
	}
	switch call.Tool {
	case "gateway_status":
		return s.status()
	case "list_pending":
		pending, err := s.pending()
		if err != nil {
			return nil, err
		}
		return jsonResult(map[string][]pendingCall{"pending": pending})
	case "get_pending":
		return s.getPending(strings.TrimSpace(args.ID))
	case "list_audit":
		return s.listAudit(args.Decision, args.Limit)
	}
	return nil, fmt.Errorf("%q is not a gateway tool", call.Tool)
}

func jsonResult(value any) ([]byte, error) {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return jsonrpc.ToolResult(strings.TrimSpace(text.String()), false), err
}

type ruleSummary struct {
	Tools        []string            `json:"tool,omitempty"`
	Methods      []string            `json:"method,omitempty"`
	Paths        []string            `json:"paths,omitempty"`
	Args         map[string][]string `json:"args,omitempty"`
	Action       policy.Action       `json:"action"`
	Note         string              `json:"note,omitempty"`
	MaxPerMinute int                 `json:"max_per_minute,omitempty"`
}

func (s *service) status() ([]byte, error) {
	pending, err := s.pending()
	if err != nil {
		return nil, err
	}
	p, rules := s.policy.Load(), []ruleSummary{}
	for _, rule := range p.Rules {
		if !rule.MeantFor(s.config.Name) {
			continue
		}
		args := map[string][]string{}
		for _, arg := range rule.Args {
			args[strings.Join(arg.Keys, ".")] = secrets.MaskArgs(arg.Patterns)
		}
		rules = append(rules, ruleSummary{rule.Tools, rule.Methods, rule.Paths, args, rule.Action, rule.Note, rule.MaxPerMinute})
	}
	return jsonResult(struct {
		Server      string        `json:"server"`
		Root        string        `json:"root,omitempty"`
		Rules       []ruleSummary `json:"rules"`
		Default     policy.Action `json:"default"`
		Pending     int           `json:"pending"`
		ConfirmWait float64       `json:"confirm_wait_seconds"`
		Page        string        `json:"approval_page,omitempty"`
	}{s.config.Name, p.Root, rules, p.Default, len(pending), s.config.ConfirmWait.Seconds(), s.pageURL()})
}

// isOwn reports whether a queued call is this server's. The agent must not see another server's calls or results, even
// if that server has the same name.
func (s *service) isOwn(request approval.Request) bool {
	return request.Server == s.config.Name && request.Command == secrets.Mask(s.config.Command)
}

func (s *service) get(queue *approval.Queue, id string) (approval.Request, error) {
	request, err := queue.Get(id)
	if errors.Is(err, approval.ErrUnknown) || err == nil && !s.isOwn(request) {
		return approval.Request{}, fmt.Errorf("this server has no call with the id %.40q; list_pending shows those that wait", id)
	}
	return request, err
}

type pendingCall struct {
	ID      string          `json:"id"`
	Method  string          `json:"method"`
	Tool    string          `json:"tool,omitempty"`
	Expires time.Time       `json:"expires"`
	Args    json.RawMessage `json:"args,omitempty"`
}

func (s *service) pending() ([]pendingCall, error) {
	calls := []pendingCall{}
	err := s.withQueue(func(queue *approval.Queue) error {
		requests, err := queue.Pending(s.config.Name)
		for _, request := range requests {
			if whole, err := s.get(queue, request.ID); err == nil {
				call := pendingCall{ID: whole.ID, Method: whole.Method, Tool: whole.Tool, Expires: whole.Expires}
				if len(whole.Args) > 0 {
					call.Args = audit.AppendMasked(nil, whole.Args)
				}
				calls = append(calls, call)
			}
		}
		return err
	})
	return calls, err
}

func (s *service) getPending(id string) ([]byte, error) {
	var request approval.Request
	err := s.withQueue(func(queue *approval.Queue) (err error) {
		request, err = s.get(queue, id)
		return err
	})
	if err == nil && (request.State == approval.Approved || request.State == approval.Running) {
		request, err = s.await(id)
	}
	if err != nil {
		return nil, err
	}
	stored, _ := jsonrpc.Parse(request.Result)
	if stored.Result.Get("resultType").Text() == "input_required" {
		return jsonrpc.ToolResult("The user approved this call, and it needs more input. Make the same call again to go on.", false), nil
	}
	if request.State.Final() {
		if err := s.Collect(id); err != nil {
			return nil, err
		}
	}
	switch {
	case !stored.Error.Missing():
		return jsonrpc.ToolResult(stored.Error.Open().Get("message").Text(), true), nil
	case stored.Result.Missing():
		return jsonrpc.ToolResult(s.withPageURL(statusOf(request)).Text, request.State.Final() && request.State != approval.Done), nil
	case request.Tool == "":
		return jsonrpc.ToolResult(string(stored.Result.Raw), false), nil
	}
	return stored.Result.Raw, nil
}

func (s *service) listAudit(decision string, limit *int) (_ []byte, err error) {
	filter := audit.Filter{Server: s.config.Name, Instance: s.instance}
	if decision != "" {
		if filter.Decision, err = audit.ParseDecision(decision); err != nil {
			return nil, err
		}
	}
	if limit == nil {
		limit = new(defaultRecords)
	}
	if *limit < 1 || *limit > maxRecords {
		return nil, fmt.Errorf("limit must be from 1 to %d", maxRecords)
	}
	s.listing.Lock()
	defer s.listing.Unlock()
	index, err := audit.OpenIndex(s.config.DataDir)
	if err != nil {
		return nil, err
	}
	defer index.Close()
	ctx, cancel := context.WithTimeout(s.ctx, syncTimeout)
	defer cancel()
	if err := index.Sync(ctx); err != nil && ctx.Err() == nil {
		return nil, err
	}
	page, err := index.List(s.ctx, filter, 0, *limit)
	if err != nil {
		return nil, err
	}
	return jsonResult(map[string][]audit.Record{"records": page.Records})
}
