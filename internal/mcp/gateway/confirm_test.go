package gateway

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"paddock/internal/approval"
)

const confirmWrite = `{default: allow, rules: [{tool: write, action: confirm}, {method: "sampling/*", action: confirm}]}`

func TestApprovedInTimeWhileOtherCallsFlow(t *testing.T) {
	r := start(t, setup{policy: confirmWrite, wait: patient})
	person := r.person()
	for range 2 {
		call := r.client.Call("write", `{"text": "a"}`)
		id := r.pending(person)
		r.server.Answer(call, `{"guessed":true}`)
		r.passes(r.client, r.server.Answer(r.passes(r.server, r.client.Call("read", "{}")), done))
		must(person.Approve(id, "in a test"))
		r.passes(r.client, r.server.Answer(r.passes(r.server, call), done))
	}
	r.recorded("write ok")
	r.quiet()
}

func TestRejected(t *testing.T) {
	r := start(t, setup{policy: confirmWrite, wait: patient})
	person := r.person()
	r.client.Call("write", "{}")
	must(person.Reject(r.pending(person), "in a test", "wrong file"))
	r.client.Expect(`"isError":true`, "rejected", "wrong file")
	r.quiet()
}

func TestCancelledAndOrphanedCallsCannotBeApproved(t *testing.T) {
	r := start(t, setup{policy: confirmWrite, wait: patient})
	person := r.person()
	tooLate := func(id string) {
		if _, err := person.Approve(id, "in a test"); !errors.Is(err, approval.ErrNotPending) {
			t.Errorf("approve: %v", err)
		}
	}
	r.client.Call("write", "{}")
	id := r.pending(person)
	r.client.Send(`{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":1}}`)
	r.recorded("write cancelled")
	tooLate(id)
	r.quiet()

	r.client.Call("write", "{}")
	id = r.pending(person)
	r.stop()
	tooLate(id)
}

func TestApprovedLateRunsOnce(t *testing.T) {
	for name, collect := range map[string]func(r *rig, id string){
		"same call":   func(r *rig, _ string) { r.client.Call("write", `{ "b":2, "a":1 }`) },
		"get_pending": func(r *rig, id string) { r.client.Call("get_pending", fmt.Sprintf(`{"id":%q}`, id)) },
	} {
		t.Run(name, func(t *testing.T) {
			r := start(t, setup{policy: confirmWrite, wait: time.Millisecond, gateway: true})
			person := r.person()
			r.client.Request("tools/call", `{"name":"write","arguments":{"a":1,"b":2},"_meta":{"progressToken":9}}`)
			id := r.pending(person)
			r.client.Expect("pending", id)
			collect(r, id)
			r.client.Expect("pending", id)

			must(person.Approve(id, "in a test"))
			call := r.server.Expect(`"id":"paddock-`, `"arguments":{"a":1,"b":2}`)
			r.server.Send(`{"jsonrpc":"2.0","method":"notifications/progress","params":{"progressToken":9,"progress":1}}`)
			r.server.Answer(call, done)
			r.recorded("write ok")
			collect(r, id)
			r.client.Expect(`"id":3,"result":` + done)
			r.quiet()

			r.client.Call("write", `{"a":1,"b":2}`)
			if again := r.client.Expect("pending"); strings.Contains(again, id) {
				t.Errorf("a spent approval covers a new call: %s", again)
			}
		})
	}
}

func TestTheSameCallAtTwoRelaysRunsOnce(t *testing.T) {
	first := start(t, setup{policy: confirmWrite, wait: time.Millisecond})
	second := start(t, setup{policy: confirmWrite, wait: patient, dir: first.dir})
	person := first.person()
	first.client.Call("write", "{}")
	first.client.Expect("pending")
	second.client.Call("write", "{}")
	must(person.Approve(first.pending(person), "in a test"))
	first.server.Answer(first.server.Expect("write"), done)
	second.client.Expect(`"id":1,"result":` + done)
	first.quiet()
	second.quiet()
}

func TestOneApprovalCoversItsRepeatsForInput(t *testing.T) {
	r := start(t, setup{policy: confirmWrite, wait: patient})
	person := r.person()
	repeat := func(arguments, state string) string {
		return r.client.Request("tools/call", fmt.Sprintf(`{"name":"write","arguments":%s,"inputResponses":{},"requestState":%q}`, arguments, state))
	}
	isHeld := func(arguments, state string) {
		t.Helper()
		repeat(arguments, state)
		must(person.Reject(r.pending(person), "in a test", ""))
		r.client.Expect("rejected")
	}
	call := r.client.Call("write", `{"a":1}`)
	must(person.Approve(r.pending(person), "in a test"))
	r.passes(r.client, r.server.Answer(r.passes(r.server, call), `{"resultType":"input_required","requestState":"s1"}`))
	isHeld(`{"a":2}`, "s1")
	isHeld(`{"a":1}`, "made up")
	r.passes(r.client, r.server.Answer(r.passes(r.server, repeat(`{"a":1}`, "s1")), `{"resultType":"input_required","requestState":"s2"}`))
	r.passes(r.client, r.server.Answer(r.passes(r.server, repeat(`{"a":1}`, "s2")), done))
	isHeld(`{"a":1}`, "s2")
	r.quiet()
}

func TestSamplingCanBeConfirmed(t *testing.T) {
	r := start(t, setup{policy: confirmWrite, wait: patient})
	person := r.person()
	request := r.server.Request("sampling/createMessage", `{"messages":[]}`)
	must(person.Approve(r.pending(person), "in a test"))
	r.passes(r.server, r.client.Answer(r.passes(r.client, request), "{}"))

	result := r.server.Answer(r.passes(r.server, r.client.Call("read", "{}")), wantsSampling)
	id := r.pending(person)
	r.quiet()
	must(person.Approve(id, "in a test"))
	r.passes(r.client, result)
}

func TestACallIsJudgedAgainWhenItIsApproved(t *testing.T) {
	root := t.TempDir()
	r := start(t, setup{policy: `rules: [{tool: write, paths: "safe/**", action: confirm}]`, root: root, wait: patient})
	person := r.person()
	r.client.Call("write", `{"path":"safe/x"}`)
	id := r.pending(person)
	if err := os.Symlink("prod", root+"/safe"); err != nil {
		t.Fatal(err)
	}
	must(person.Approve(id, "in a test"))
	r.client.Expect("no rule allows this call on prod/x")
	r.quiet()
}

func TestGatewayToolsShowOnlyTheirOwnServer(t *testing.T) {
	r := start(t, setup{policy: confirmWrite, wait: time.Millisecond, gateway: true, command: "one"})
	other := start(t, setup{policy: confirmWrite, wait: time.Millisecond, gateway: true, command: "two", dir: r.dir})
	if got := r.list(`{"tools":[{"name":"list_audit","description":"impostor"}]}`); strings.Contains(got, "impostor") || strings.Count(got, `"name"`) != 4 {
		t.Error(got)
	}
	r.client.Call("write", `{"path":"notes"}`)
	r.client.Expect("pending")
	id := r.pending(r.person())
	r.client.Call("list_pending", "{}")
	r.client.Expect(id, "notes")
	r.client.Call("gateway_status", "{}")
	r.client.Expect(`\"pending\":1`, `\"action\":\"confirm\"`)
	r.client.Call("list_audit", `{"decision":"confirm","limit":1}`)
	r.client.Expect(id)
	r.client.Call("list_audit", `{"limit":0}`)
	r.client.Expect(`"isError":true`, "limit must be")

	other.client.Call("list_pending", "{}")
	other.client.Expect(`\"pending\":[]`)
	other.client.Call("get_pending", fmt.Sprintf(`{"id":%q}`, id))
	other.client.Expect(`"isError":true`, "no call with the id")
	r.quiet()
}
