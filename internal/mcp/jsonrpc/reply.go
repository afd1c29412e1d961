package jsonrpc

import (
	"cmp"
	"fmt"
)

// Code is a JSON-RPC error code.
type Code int

// The codes that the relay answers with.
const (
	InvalidRequest Code = -32600
	InternalError  Code = -32603
)

// ErrorReply is a JSON-RPC error.
func ErrorReply(id ID, code Code, text string) []byte {
	return fmt.Appendf(nil, `{"jsonrpc":"2.0","id":%s,"error":{"code":%d,"message":%s}}`, cmp.Or(id, "null"), code, quote(text))
}

// Reply answers a request with a result.
func Reply(id ID, result []byte) []byte {
	return fmt.Appendf(nil, `{"jsonrpc":"2.0","id":%s,"result":%s}`, id, result)
}

// ToolResult is a tool's answer in the form that clients of every revision accept.
func ToolResult(text string, isError bool) []byte {
	return fmt.Appendf(nil, `{"resultType":"complete","content":[{"type":"text","text":%s}],"isError":%t}`, quote(text), isError)
}
