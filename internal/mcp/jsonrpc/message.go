// Package jsonrpc reads newline-delimited JSON-RPC for the relay. It has its own scanner for two reasons. The relay
// forwards the original bytes, so values must point into them. And if the relay and a server read a message
// differently, a call could get past the policy, so the scanner refuses whatever parsers disagree on, such as a
// duplicate key.
package jsonrpc

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode"
)

// The methods that paddock acts on.
const (
	Initialize   = "initialize"
	CallTool     = "tools/call"
	ListTools    = "tools/list"
	Listen       = "subscriptions/listen"
	Cancelled    = "notifications/cancelled"
	ToolsChanged = "notifications/tools/list_changed"
)

const (
	maxName  = 1024      // of a method, a tool or an id
	maxExact = 1<<53 - 1 // JavaScript rounds larger integers
	maxBatch = 1000
)

// errFraming is the error for a Content-Length header, as the Language Server Protocol would send.
var errFraming = errors.New("it uses Content-Length framing, but MCP over stdio is one JSON message a line")

// Kind is what a message is. It is Unknown only in a refused one.
type Kind int

// The kinds.
const (
	Unknown Kind = iota
	Request
	Notification
	Response
)

// ID is a request's id as JSON, in a canonical form so that ids can be compared. It is "" for none.
type ID string

// Message points into the line it was read from.
type Message struct {
	Raw    []byte
	Kind   Kind
	ID     ID
	Method string
	Tool   string // of a CallTool
	Params Value
	Result Value
	Error  Value

	// Problem says why the message must not be forwarded. Kind and ID then hold what could still be made out.
	Problem error

	id Value
}

// Parser reuses its memory from one message to the next, so each Message is valid only until the next Parse.
type Parser struct{ scanner scanner }

// Parse reads one line with a Parser of its own.
func Parse(line []byte) (m Message, batch []Value) { return new(Parser).Parse(line) }

// Parse reads a line. For a batch, it returns the elements, which are each to be parsed in turn.
func (p *Parser) Parse(line []byte) (m Message, batch []Value) {
	if header := "content-length:"; len(line) > len(header) && bytes.EqualFold(line[:len(header)], []byte(header)) {
		return Message{Raw: line, Problem: errFraming}, nil
	}
	top, syntaxErr, ambiguous := p.scanner.scan(line, 2)
	if syntaxErr != nil {
		return Salvage(line, syntaxErr), nil
	}
	m = Message{Raw: line}
	switch {
	case top.isObject():
		m.Problem = cmp.Or(ambiguous, m.read(top))
	case !top.IsArray():
		m.Problem = errors.New("it is not a JSON-RPC message")
	case len(top.Items) == 0 || len(top.Items) > maxBatch:
		m.Problem = fmt.Errorf("a batch must have 1 to %d messages", maxBatch)
	case bytes.ContainsRune(bytes.TrimSuffix(line, []byte("\r\n")), '\r'):
		m.Problem = errors.New("it has a carriage return inside the line")
	default:
		return m, top.Items
	}
	return m, nil
}

func (m *Message) read(top Value) error {
	m.id, m.Params, m.Result, m.Error = top.Get("id"), top.Get("params"), top.Get("result"), top.Get("error")
	method := top.Get("method")
	var idErr error
	if !m.id.Missing() {
		m.ID, idErr = ReadID(m.id)
	}
	answers := m.Result.Raw != nil || m.Error.Raw != nil
	switch {
	case method.Raw == nil && answers:
		m.Kind = Response
	case method.Raw != nil && m.id.Raw == nil:
		m.Kind = Notification
	case method.Raw != nil:
		m.Kind = Request
	}
	m.Method = method.Text()
	if err := cmp.Or(top.CheckCase("jsonrpc", "id", "method", "params", "result", "error"), idErr); err != nil {
		return err
	}
	switch {
	case top.Get("jsonrpc").Text() != "2.0":
		return errors.New(`it lacks "jsonrpc":"2.0"`)
	case m.Kind == Unknown:
		return errors.New("it has no method, result or error")
	case m.Kind == Response:
		return m.checkResponse()
	case answers:
		return errors.New("it is both a request and a response")
	case m.Kind == Request && m.ID == "":
		return errors.New("its id is null")
	}
	return m.checkCall()
}

func (m *Message) checkResponse() error {
	switch {
	case !m.Result.Missing() && !m.Error.Missing():
		return errors.New("it has both a result and an error")
	case m.ID == "" && m.Error.Missing():
		return errors.New("it is a result with no id")
	}
	return m.Result.CheckCase("tools", "nextCursor", "resultType", "inputRequests", "requestState")
}

func (m *Message) checkCall() error {
	if err := CheckName("method", m.Method); err != nil {
		return err
	}
	for _, known := range []string{CallTool, ListTools, Cancelled} {
		if m.Method != known && strings.EqualFold(m.Method, known) {
			return fmt.Errorf("the method %q could be read as %q", m.Method, known)
		}
	}
	if !m.Params.Missing() && !m.Params.isObject() {
		return errors.New("its params are not an object")
	}
	if m.Method == Cancelled {
		return m.Params.CheckCase("requestId")
	}
	if m.Method != CallTool {
		return nil
	}
	m.Tool = m.Params.Get("name").Text()
	if arguments := m.Params.Get("arguments"); !arguments.Missing() && !arguments.isObject() {
		return errors.New("its arguments are not an object")
	}
	if m.Kind != Request {
		return errors.New("it calls a tool with no id")
	}
	return cmp.Or(m.Params.CheckCase("name", "arguments", "requestState", "inputResponses"), CheckName("tool name", m.Tool))
}

// CheckName refuses a method or tool name that a server could trim, cut short or decode into another.
func CheckName(what, name string) error {
	odd := func(r rune) bool { return unicode.IsControl(r) || r == unicode.ReplacementChar || r == '\ufeff' }
	switch {
	case name == "":
		return fmt.Errorf("its %s is missing, or not a string", what)
	case len(name) > maxName:
		return fmt.Errorf("its %s is over %d bytes", what, maxName)
	case strings.ContainsFunc(name, odd) || strings.TrimSpace(name) != name:
		return fmt.Errorf("its %s %.80q has a control character in it, or spaces around it", what, name)
	}
	return nil
}

// ReadID accepts a string, or an integer that every parser gives back unchanged.
func ReadID(v Value) (ID, error) {
	if len(v.Raw) > maxName {
		return "", fmt.Errorf("its id is over %d bytes", maxName)
	}
	if v.startsWith('"') {
		if text := v.Text(); !strings.ContainsRune(text, unicode.ReplacementChar) {
			return ID(quote(text)), nil
		}
	}
	id := string(v.Raw)
	if number, err := strconv.ParseInt(id, 10, 64); err != nil || number > maxExact || number < -maxExact || id == "-0" {
		return "", fmt.Errorf("its id %.40q is not a string or an exact integer", id)
	}
	return ID(id), nil
}

// Replace returns the message's bytes with text in place of old, which is a member of it or of one of its members.
func (m *Message) Replace(old Value, text []byte) []byte {
	return slices.Concat(m.Raw[:old.offset], text, m.Raw[old.offset+len(old.Raw):])
}

// WithID returns the bytes of a request or a response under another id.
func (m *Message) WithID(id ID) []byte { return m.Replace(m.id, []byte(id)) }

// Clone returns a message that stays valid when its line is overwritten.
func (m *Message) Clone() *Message {
	clone, _ := Parse(bytes.Clone(m.Raw))
	return &clone
}

// envelope matches the start of a message up to its first large member, an id that follows the method, and an id at the
// end.
var envelope = sync.OnceValue(func() [3]*regexp.Regexp {
	const id, version = `"id"\s*:\s*(-?\d+|"[^"\\]*")\s*`, `"jsonrpc"\s*:\s*"2\.0"\s*`
	return [3]*regexp.Regexp{
		regexp.MustCompile(`^\s*\{\s*(?:(?:` + version + `|` + id + `),\s*)*"(method|params|result|error)"`),
		regexp.MustCompile(`^\s*\{\s*"method"\s*:\s*"[^"]*"\s*,\s*(?:` + version + `,\s*)?` + id + `,`),
		regexp.MustCompile(`,\s*` + id + `(?:,\s*` + version + `)?\}\s*$`),
	}
})

// Salvage describes a line that cannot be parsed. It looks for an id where SDKs put it, at either end, so that the
// relay can send an error to whoever waits for that id.
func Salvage(line []byte, problem error) Message {
	m := Message{Raw: line, Problem: problem}
	head, tail := line[:min(len(line), edgeSize)], line[max(0, len(line)-edgeSize):]
	start := envelope()[0].FindSubmatch(head)
	if start == nil {
		return m
	}
	if m.Kind = Request; string(start[2]) == "result" || string(start[2]) == "error" {
		m.Kind = Response
	}
	for _, found := range [][][]byte{start, envelope()[1].FindSubmatch(head), envelope()[2].FindSubmatch(tail)} {
		if found != nil && found[1] != nil && m.ID == "" {
			m.ID, _ = ReadID(Value{Raw: found[1]})
		}
	}
	return m
}
