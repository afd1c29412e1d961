package bridge

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/net/http/httpguts"

	"paddock/internal/mcp/jsonrpc"
)

const maxTools, maxSchemaDepth, maxPages = 10_000, 16, 100

// mirror copies parts of a message into headers, as revision 2026-07-28 demands so that gateways can route by them.
func (b *bridge) mirror(e *exchange, header http.Header) {
	m := e.message
	if e.revision == "" || m.Method == "" {
		return
	}
	header.Set(revisionHeader, e.revision)
	header.Set("Mcp-Method", m.Method)
	key := ""
	switch family, _, _ := strings.Cut(m.Method, "/"); {
	case m.Method == jsonrpc.CallTool, m.Method == "prompts/get", family == "events":
		key = "name"
	case m.Method == "resources/read":
		key = "uri"
	case family == "tasks":
		key = "taskId"
	}
	if name := m.Params.Get(key).Text(); key != "" && name != "" {
		header.Set("Mcp-Name", headerValue(name))
	}
	arguments, _ := b.schemas.of(m.Tool)
	for _, argument := range arguments {
		value := m.Params.Get("arguments")
		for _, key := range argument.path {
			value = value.Open().Get(key)
		}
		if text, ok := primitive(value); ok {
			header.Set("Mcp-Param-"+argument.header, headerValue(text))
		}
	}
}

func primitive(value jsonrpc.Value) (text string, ok bool) {
	text = string(value.Raw)
	if number, err := strconv.ParseFloat(text, 64); err == nil {
		return strconv.FormatFloat(number, 'f', -1, 64), true
	}
	if strings.HasPrefix(text, `"`) {
		return value.Text(), true
	}
	return text, text == "true" || text == "false"
}

// headerValue encodes text that could not stand in a header as it is.
func headerValue(text string) string {
	const prefix = "=?base64?"
	if strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' }) || strings.TrimSpace(text) != text || strings.HasPrefix(text, prefix) {
		return prefix + base64.StdEncoding.EncodeToString([]byte(text)) + "?="
	}
	return text
}

// mirroredArgument is an argument that a tool's schema marks with x-mcp-header.
type mirroredArgument struct {
	path   []string
	header string
}

// toolSchemas remembers the mirrored arguments of each tool that the server has listed.
type toolSchemas struct {
	listing sync.Mutex // held while the bridge lists the tools itself

	mu     sync.Mutex
	byTool map[string][]mirroredArgument
}

func (t *toolSchemas) of(tool string) (arguments []mirroredArgument, known bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	arguments, known = t.byTool[tool]
	return arguments, known
}

func (t *toolSchemas) set(tool string, arguments []mirroredArgument) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.byTool == nil || len(t.byTool) >= maxTools {
		t.byTool = map[string][]mirroredArgument{}
	}
	t.byTool[tool] = arguments
}

func (t *toolSchemas) note(request *exchange, answer *jsonrpc.Message) {
	if request.revision == "" || request.message.Method != jsonrpc.ListTools {
		return
	}
	for _, tool := range answer.Result.Get("tools").Open().Items {
		tool = tool.Open()
		t.set(tool.Get("name").Text(), mirroredIn(tool.Get("inputSchema").Open(), nil))
	}
}

func mirroredIn(schema jsonrpc.Value, path []string) (found []mirroredArgument) {
	if header := schema.Get("x-mcp-header").Text(); path != nil && httpguts.ValidHeaderFieldName(header) {
		found = append(found, mirroredArgument{path, header})
	}
	for _, property := range schema.Get("properties").Open().Items {
		if len(path) < maxSchemaDepth {
			found = append(found, mirroredIn(property.Open(), append(slices.Clip(path), property.Key()))...)
		}
	}
	return found
}

// learnSchema lists the tools before a call to one that the client has not listed, as it may have them from a cache.
func (b *bridge) learnSchema(call *exchange) {
	tool := call.message.Tool
	isKnown := func() bool {
		_, known := b.schemas.of(tool)
		return known || tool == ""
	}
	if isKnown() {
		return
	}
	b.schemas.listing.Lock()
	defer b.schemas.listing.Unlock()
	meta, cursor := call.message.Params.Get("_meta").Open().Without("progressToken"), ""
	for page := 0; page < maxPages && !isKnown(); page++ {
		list, _ := jsonrpc.Parse(fmt.Appendf(nil, `{"jsonrpc":"2.0","id":0,"method":%q,"params":{"_meta":%s%s}}`, jsonrpc.ListTools, meta, cursor))
		result, err := b.ask(&list, func(e *exchange) error { return b.send(e, nil) })
		if err != nil {
			return // the call will show whether the server needs the headers
		}
		if result.Get("nextCursor").Missing() {
			break
		}
		cursor = `,"cursor":` + string(result.Get("nextCursor").Raw)
	}
	if !isKnown() {
		b.schemas.set(tool, nil)
	}
}
