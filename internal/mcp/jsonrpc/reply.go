package jsonrpc

import "fmt"

// Code is a JSON-RPC error code.
type Code int

// The codes that the relay answers with.
const (
	InvalidRequest Code = -32600
	InternalError  Code = -32603
)

// ErrorReply is a JSON-RPC error. With no id it leaves that member out, because the official SDKs reject "id":null.
func ErrorReply(id ID, code Code, text string) []byte {
	if id == "" {
		return fmt.Appendf(nil, `{"jsonrpc":"2.0","error":{"code":%d,"message":%s}}`, code, quote(text))
	}
	return fmt.Appendf(nil, `{"jsonrpc":"2.0","id":%s,"error":{"code":%d,"message":%s}}`, id, code, quote(text))
}

// WantsToolResult reports whether a request can be answered with a ToolResult. A call that asks for a task cannot, since
// its client accepts only a task or an error.
func (m *Message) WantsToolResult() bool {
	return m.Method == CallTool && m.Params.Get("task").Missing()
}

// Reply answers a request with a result.
func Reply(id ID, result []byte) []byte {
	return fmt.Appendf(nil, `{"jsonrpc":"2.0","id":%s,"result":%s}`, id, result)
}

// ToolResult is a tool's answer in the form that clients of every revision accept.
func ToolResult(text string, isError bool) []byte {
	return fmt.Appendf(nil, `{"resultType":"complete","content":[{"type":"text","text":%s}],"isError":%t}`, quote(text), isError)
}
