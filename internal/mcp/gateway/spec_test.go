package gateway

import (
	"strings"
	"testing"
)

const samplingRequest = `{"a":{"method":"sampling/createMessage","params":{"maxTokens":1}}}`

func TestRequestsInsideOtherMessagesAreJudged(t *testing.T) {
	const rules = `{default: allow, rules: [{method: [sampling/*, elicitation/*], action: deny}]}`
	notification := `{"jsonrpc":"2.0","method":"notifications/tasks","params":{"taskId":"t","inputRequests":` + samplingRequest + `}}`
	for policy, passes := range map[string]bool{"default: allow": true, rules: false} {
		r := start(t, setup{policy: policy})
		if r.server.Send(notification); passes {
			r.passes(r.client, notification)
		}
		r.recorded(map[bool]string{true: "sampling/createMessage allow", false: "sampling/createMessage deny"}[passes])
		r.quiet()
		for _, answer := range []string{
			`"result":{"taskId":"t","inputRequests":` + samplingRequest + `}`,
			`"result":{"task":{"inputRequests":` + samplingRequest + `}}`,
			`"result":{"tasks":[{},{"inputRequests":` + samplingRequest + `}]}`,
			`"result":{"taskId":"t","result":{"inputRequests":` + samplingRequest + `}}`,
			`"error":{"code":-32042,"message":"m","data":{"elicitations":[{"mode":"url","url":"https://example.test"}]}}`,
		} {
			r.client.Send(`{"jsonrpc":"2.0","id":"x","method":"tasks/get"}`)
			r.server.Expect("tasks/get")
			r.server.Send(`{"jsonrpc":"2.0","id":"x",` + answer + `}`)
			if got := r.client.Expect(); strings.Contains(got, "Denied by paddock") == passes {
				t.Errorf("under %s, %s gave %s", policy, answer, got)
			}
		}
		r.server.Send(strings.Replace(notification, "inputRequests", "InputRequests", 1))
		r.recorded("notifications/tasks deny the server's request for input is unclear")
		r.quiet()
	}
}

func TestANotificationWaitsForTheApprovalOfItsRequest(t *testing.T) {
	r := start(t, setup{policy: `rules: [{method: sampling/*, action: confirm}]`, wait: patient})
	notification := `{"jsonrpc":"2.0","method":"notifications/tasks","params":{"inputRequests":` + samplingRequest + `}}`
	r.server.Send(notification)
	person := r.person()
	id := r.pending(person)
	r.quiet()
	must(person.Approve(id, "here"))
	r.passes(r.client, notification)
}

func TestACallThatAsksForATaskIsRefusedWithAnError(t *testing.T) {
	r := start(t, setup{policy: `rules: [{tool: write, action: confirm}]`, gateway: true})
	for tool, why := range map[string]string{"delete": "Denied by paddock", "write": "is pending", "gateway_status": "cannot run as a task"} {
		r.client.Request("tools/call", `{"name":"`+tool+`","task":{"ttl":1000}}`)
		r.client.Expect(`"error":{`, why)
	}
}

func TestAnEmptyCursorIsACursor(t *testing.T) {
	r := start(t, setup{policy: `rules: [{tool: [first, second], action: allow}, {tool: third, action: allow}]`, gateway: true})
	if page := r.list(`{"tools":[{"name":"first"}],"nextCursor":""}`); strings.Contains(page, "gateway_status") || r.warnings != "" {
		t.Errorf("it was taken for the last page: %s %s", page, r.warnings)
	}
	if page := r.list(`{"tools":[{"name":"third"}]}`); !strings.Contains(page, "gateway_status") {
		t.Error(page)
	}
}

func TestAServerEndsASubscriptionByCancellingIt(t *testing.T) {
	r := start(t, setup{policy: "default: allow"})
	const listen = `{"jsonrpc":"2.0","id":"l","method":"subscriptions/listen"}`
	const cancel = `{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":"l"}}`
	for range 2 { // the id is free again
		r.client.Send(listen)
		r.passes(r.server, listen)
		r.server.Send(cancel)
		r.passes(r.client, cancel)
	}
	r.recorded("ok")
}

func TestAnErrorAboutAnUnreadableMessageHasNoID(t *testing.T) {
	r := start(t, setup{policy: "default: allow"})
	r.client.Send("nonsense")
	r.client.Expect(`{"jsonrpc":"2.0","error":{`)
}
