// Package gateway runs an MCP server behind a tool policy. It is the code of `paddock mcp run`, which has three parts:
//
//	client <-stdio-> [sandbox: relay] <-pipes-> [sandbox: server]
//	                       | channel
//	                  supervisor
//
// The supervisor is the process that the client started. It stays outside both sandboxes, and only it can open the
// audit log, the pins and the approval queue. cmd/paddock/mcp_run.go calls Run (gateway.go), which plans the two
// sandboxes (sandboxes.go), opens the channel to the relay (channel.go), and has package run supervise both until
// either ends (session.go). The relay is paddock again, started in its sandbox as `paddock mcp relay`
// (relay_process.go), where it runs package relay.
//
// # The path of a tools/call
//
//  1. The relay reads the client's line, parses it strictly with package jsonrpc, and sees a request (listen, route and
//     inspect, in relay/relay.go).
//  2. It judges the call with package policy, and checks the tool's pin (request and judgeCall, in relay/request.go).
//  3. If the verdict is allow or deny, the relay sends a record up the audit pipe and waits for a receipt (record in
//     relay/request.go, then recorder.Record in audit_pipe.go).
//  4. The supervisor checks the record (serveRecords in audit_pipe.go), adds the server's name (service.Write in
//     service.go), and has package audit mask it and append it to audit.jsonl (Log.Write in audit/log.go).
//  5. With the receipt, the relay forwards the original bytes of an allowed call. It answers a denied call itself, and
//     also denies one whose record could not be written.
//  6. The server's response goes back to the client, and the call's outcome follows the record up the audit pipe
//     (complete in relay/response.go). Whoever later searches the audit first indexes the new lines in audit.db
//     (Index.Sync in audit/index.go).
//
// If the verdict is confirm, the relay instead asks the supervisor to queue the call (relay/confirm.go, then
// requests_client.go, requests.go and service.Hold). Package approval writes the records of that call and of the
// person's decision, and the relay forwards the call only once it is approved. The same requests carry the check of a
// tools/list against the pins, and the calls to the gateway's own tools (tools.go).
package gateway
