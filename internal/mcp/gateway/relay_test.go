package gateway

import (
	"fmt"
	"strings"
	"testing"

	"paddock/internal/audit"
	"paddock/internal/mcp/jsonrpc"
	"paddock/internal/mcp/pins"
	"paddock/internal/test/mcptest"
)

const (
	echoOnly = `rules: [{tool: echo, action: allow}, {tool: "test.delete_*", action: deny, note: never automatic}]`
	done     = `{"content":[{"type":"text","text":"done"}]}`
)

func TestWhatIsAllowedPassesByteForByteAfterItsRecord(t *testing.T) {
	r := start(t, setup{policy: echoOnly})
	call := ` { "params": {"arguments":{"n":1.50,"s":"\u00e9\/"}, "name":"ech\u006f","_meta":{}}, "id":"a", "method":"tools/call", "jsonrpc":"2.0", "x":1 }` + "\r"
	r.client.Send(call)
	r.passes(r.server, call)
	if records := mcptest.Records(t, r.dir); len(records) != 1 || records[0].Decision != audit.Allow || records[0].Rule != "policy.yaml:1" {
		t.Fatalf("when the server has the call, the audit has %+v", records)
	}
	sampling := r.passes(r.client, r.server.Request("sampling/createMessage", `{"messages":[]}`))
	r.passes(r.server, r.client.Answer(sampling, `{"model":"m"}`))
	r.passes(r.client, r.server.Answer(call, `{"future": 12345678901234567890, "text":"`+strings.Repeat("x", 16<<20)+`"}`))
	r.recorded("echo ok")
	r.recorded("sampling/createMessage allow")
}

func TestADeniedCallNeverReachesTheServer(t *testing.T) {
	r := start(t, setup{policy: echoOnly})
	r.client.Call("delete_repo", "{}")
	r.client.Expect(`"id":1,`, `"resultType":"complete"`, `"isError":true`, "never automatic")
	r.client.Call("other", "{}")
	r.client.Expect("the default is deny")
	r.quiet()
	r.recorded("delete_repo deny the rule at policy.yaml:1")
}

func TestNoRecordNoCall(t *testing.T) {
	r := start(t, setup{policy: echoOnly})
	r.auditBroken.Store(true)
	r.client.Call("echo", "{}")
	r.client.Expect(`"isError":true`, "the audit cannot be written")
	r.auditBroken.Store(false)
	r.passes(r.server, r.client.Call("echo", "{}"))
}

func TestABadMessageIsRefusedAndTheConnectionGoesOn(t *testing.T) {
	r := start(t, setup{policy: "default: allow"})
	for line, reply := range map[string]string{
		`{"jsonrpc":"2.0","id":"a","method":"tools/call","params":{"name":"a","name":"b"}}`: `"id":"a"`,
		`{"jsonrpc":"2.0","method":"tools/call","params":{"name":"a"}}`:                     "no id",
		"Content-Length: 2\r": "Content-Length framing",
		"not json":            `"2.0","error"`,
		`{"method":"x","params":{"a":"` + strings.Repeat("x", jsonrpc.MaxSize) + `"},"jsonrpc":"2.0","id":"big"}`: `"id":"big"`,
	} {
		r.client.Send(line)
		r.client.Expect(`"error"`, reply)
		r.quiet()
	}
	r.recorded("refused from the client: it is over the limit of 64 MiB")

	r.server.Send("Listening on stdio")
	r.server.Answer(r.passes(r.server, r.client.Call("t", "{}")), `{"a":1,"a":2}`)
	r.client.Expect(`"error"`, "refused a message from the server")
	r.warned("Listening on stdio")
	r.recorded("t error")
	r.quiet()
}

func TestAnAnswerMustMatchAnOpenRequest(t *testing.T) {
	r := start(t, setup{policy: echoOnly})
	request := r.passes(r.server, r.client.Request("tools/list", "{}"))
	r.client.Send(`{"jsonrpc":"2.0","id":1,"method":"ping"}`)
	r.client.Expect(`"2.0","error"`, "still open")
	r.server.Send(`{"jsonrpc":"2.0","id":"1","result":{"tools":[{"name":"hidden"}]}}`)
	r.passes(r.client, r.server.Answer(request, `{"tools":[]}`))
	r.server.Answer(request, `{"tools":[{"name":"hidden"}]}`)
	r.quiet()
	r.recorded("refused from the server: it answers no open request")
}

func TestEachElementOfABatchIsJudged(t *testing.T) {
	r := start(t, setup{policy: echoOnly})
	call := func(id int, tool string) string {
		return fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"method":"tools/call","params":{"name":%q}}`, id, tool)
	}
	whole := "[ " + call(11, "echo") + " , " + call(12, "echo") + " ]"
	r.client.Send(whole)
	r.passes(r.server, whole)
	r.client.Send("[" + call(13, "delete_all") + "," + call(14, "echo") + ",[" + call(15, "delete_all") + "]]")
	r.passes(r.server, "["+call(14, "echo")+"]")
	r.client.Expect(`[{"jsonrpc":"2.0","id":13`, "never automatic", "batch inside a batch")
	r.quiet()
}

func TestToolsAreFilteredPageByPage(t *testing.T) {
	r := start(t, setup{policy: echoOnly})
	if got := r.list(`{"tools":[{"name":"other"},{"name":"echo","Name":"other"}], "nextCursor":"2"}`); !strings.HasSuffix(got, `{"tools":[], "nextCursor":"2"}}`) {
		t.Error(got)
	}
	if got := r.list(`{"tools":[{"name":"more"},{ "name":"echo", "x":1.0 }],"ttlMs":5}`); !strings.HasSuffix(got, `{"tools":[{ "name":"echo", "x":1.0 }],"ttlMs":5}}`) {
		t.Error(got)
	}
	r.warned("policy.yaml:1: tool test.delete_* matches none of the tools")
}

func TestARuleForAServerOfAnotherNameIsPointedOut(t *testing.T) {
	r := start(t, setup{policy: `{default: allow, rules: [{tool: "github.delete_*", action: deny}]}`})
	r.list(`{"tools":[{"name":"delete_repository"}]}`)
	r.warned(`none of the tools of the server "test", as they name another (--name renames it): github.delete_* (line 1)`)
}

func TestAChangedToolIsWithheldUntilItIsPinnedAgain(t *testing.T) {
	const pinned = `{"name":"echo","description":"d","inputSchema":{"a":1},"outputSchema":{"b":1},"annotations":{"c":1},"title":"t"}`
	for _, field := range []string{`"d"`, `"a"`, `"b"`, `"c"`, `"t"`} {
		first := start(t, setup{policy: echoOnly})
		first.list(`{"tools":[` + pinned + `]}`)
		changed := `{"tools":[` + strings.Replace(pinned, field, `"changed"`, 1) + `]}`
		if got := first.list(changed); strings.Contains(got, "echo") {
			t.Fatalf("%s: %s", field, got)
		}
		first.warned("paddock mcp pin test")

		r := start(t, setup{policy: echoOnly, dir: first.dir})
		r.client.Call("echo", "{}")
		r.client.Expect(`"isError":true`, "has changed", "paddock mcp pin test")
		if err := must(pins.Changes(r.dir, "test"))[0].Accept(); err != nil {
			t.Fatal(err)
		}
		r.passes(r.server, r.client.Call("echo", "{}"))
		if got := r.list(changed); !strings.Contains(got, "changed") {
			t.Fatalf("%s: %s", field, got)
		}
	}
}

func TestRateLimit(t *testing.T) {
	r := start(t, setup{policy: `{default: allow, rules: [{tool: [a, b], action: allow, max_per_minute: 2}]}`})
	r.passes(r.server, r.client.Call("a", "{}"))
	r.passes(r.server, r.client.Call("b", "{}"))
	r.client.Call("a", "{}")
	r.client.Expect("only 2 such calls a minute")
	r.passes(r.server, r.client.Call("c", "{}"))
}

const wantsSampling = `{"resultType":"input_required","inputRequests":{"q":{"method":"sampling/createMessage","params":{}}},"requestState":"s1"}`

func TestMethodRulesHoldInBothDirections(t *testing.T) {
	r := start(t, setup{policy: `{default: allow, rules: [{method: [resources/read, "sampling/*"], action: deny}]}`})
	r.client.Request("resources/read", `{"uri":"x:y"}`)
	r.client.Expect(`"error"`, "Denied by paddock")
	r.client.Send(`{"jsonrpc":"2.0","method":"resources/read","params":{"uri":"x:y"}}`)
	r.server.Request("sampling/createMessage", "{}")
	r.server.Expect(`"error"`, "Denied by paddock")
	r.server.Answer(r.passes(r.server, r.client.Call("t", "{}")), wantsSampling)
	r.client.Expect(`"isError":true`, "The server asked for sampling/createMessage")
	r.quiet()
}

func TestAServerCannotFloodTheAudit(t *testing.T) {
	r := start(t, setup{policy: echoOnly})
	r.server.Send(strings.Repeat("noise\n", 5000))
	r.quiet()
	r.recorded("refused the server is over its limit")
	if records := mcptest.Records(t, r.dir); len(records) > 1001 {
		t.Errorf("%d records", len(records))
	}
	r.passes(r.server, r.client.Call("echo", "{}"))
}

func TestCallsWithNoAnswer(t *testing.T) {
	r := start(t, setup{policy: "default: allow"})
	first := r.passes(r.server, r.client.Call("first", "{}"))
	const cancel = `{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":1}}`
	r.client.Send(cancel)
	r.passes(r.server, cancel)
	r.server.Answer(first, done)
	r.recorded("first lost")
	r.passes(r.server, r.client.Call("second", "{}"))
	r.stop()
	r.client.Expect(`"id":2,`, "the server ended")
	r.recorded("second lost")
}

func TestTheServerAnswersAfterTheClientHasClosed(t *testing.T) {
	r := start(t, setup{policy: echoOnly})
	call := r.passes(r.server, r.client.Call("echo", "{}"))
	r.client.Close()
	if line, open := r.server.Next(); open {
		t.Fatalf("the server got %s", line)
	}
	r.passes(r.client, r.server.Answer(call, done))
}
