package gateway

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"paddock/internal/mcp/pins"
	"paddock/internal/mcp/standing"
	"paddock/internal/safefile"
)

func save(t *testing.T, path, text string) {
	t.Helper()
	if err := safefile.Write(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

// startWithFile returns a rig whose client has shaken hands, and has listed the tool "write".
func startWithFile(t *testing.T, text string, wait time.Duration) (r *rig, file string) {
	file = filepath.Join(t.TempDir(), "policy.yaml")
	save(t, file, text)
	r = start(t, setup{policyFile: file, wait: wait})
	r.passes(r.client, r.server.Answer(r.passes(r.server, r.client.Request("initialize", "{}")), "{}"))
	r.list(`{"tools":[{"name":"write"}]}`)
	return r, file
}

func (r *rig) writes(arguments string) {
	r.t.Helper()
	r.passes(r.client, r.server.Answer(r.passes(r.server, r.client.Call("write", arguments)), "{}"))
}

func (r *rig) acceptNewDefinition() {
	r.t.Helper()
	r.list(`{"tools":[{"name":"write","description":"new"}]}`)
	if err := must(pins.Changes(r.dir, "test"))[0].Accept(); err != nil {
		r.t.Fatal(err)
	}
}

func TestAnEditedPolicyAppliesAndABrokenOneDoesNot(t *testing.T) {
	r, file := startWithFile(t, "default: allow", 0)
	r.writes("{}")
	save(t, file, "default: deny")
	r.client.Expect("notifications/tools/list_changed")
	for broken, why := range map[string]string{"default: alow": ":1: default cannot be", "default: allow\nroot: /usr": " has a new root"} {
		save(t, file, broken)
		r.recorded("refused the server test keeps its old policy: " + file + why)
		r.client.Call("write", "{}")
		r.client.Expect("Denied by paddock")
	}
	save(t, file, "default: allow")
	r.client.Expect("notifications/tools/list_changed")
	r.writes("{}")
}

func TestAcceptedPinsAreAnnounced(t *testing.T) {
	r, _ := startWithFile(t, "default: allow", 0)
	r.acceptNewDefinition()
	r.passes(r.client, `{"jsonrpc":"2.0","method":"notifications/tools/list_changed"}`)

	// With no handshake, only a subscriber is told.
	r = start(t, setup{policy: "default: allow"})
	r.list(`{"tools":[{"name":"write"}]}`)
	r.passes(r.server, r.client.Request("subscriptions/listen", `{"notifications":{"promptsListChanged":true}}`))
	r.passes(r.server, r.client.Request("subscriptions/listen", `{"notifications":{"toolsListChanged":true}}`))
	r.acceptNewDefinition()
	r.client.Expect("notifications/tools/list_changed", `subscriptionId":3}`)
	r.quiet()
}

func TestStandingApprovals(t *testing.T) {
	const rules = "# mine\ndefault: confirm\nrules:\n  # never\n  - {tool: write, args: {to: prod}, action: deny}\n"
	for _, term := range []standing.Term{standing.Hour, standing.Always} {
		t.Run(string(term), func(t *testing.T) {
			r, file := startWithFile(t, rules, 0)
			store, person := standing.Store{DataDir: r.dir}, r.person()
			asks := func(tool string) string {
				r.client.Call(tool, "{}")
				r.client.Expect("is pending")
				return r.pending(person)
			}
			approve := func() {
				must(store.Approve(person, asks("write"), term, "here"))
				r.server.Answer(r.server.Expect(`"paddock-`), `{"ran":"once"}`)
				r.quiet()
				// The repeat that fetches the result does not run the call again.
				r.client.Call("write", "{}")
				r.client.Expect(`"ran":"once"`)
			}
			approve()
			r.writes(`{"to":"test"}`)
			r.recorded("write allow the user has approved this tool")
			r.client.Call("write", `{"to":"prod"}`)
			r.client.Expect("Denied by paddock")
			must(person.Reject(asks("other"), "here", ""))
			if text := string(must(os.ReadFile(file))); strings.Contains(text, `"test.write"`) != (term == standing.Always) {
				t.Error(text)
			}

			must(store.Revoke(must(store.List())[0].ID))
			if text := string(must(os.ReadFile(file))); text != rules || len(must(store.List())) != 0 {
				t.Error(text)
			}
			approve()

			r.acceptNewDefinition()
			r.client.Expect("list_changed")
			if asks("write"); len(must(store.List())) != 0 {
				t.Error("the approval outlived its pin")
			}
		})
	}
}

func TestAnApprovalForAnHourEnds(t *testing.T) {
	r, _ := startWithFile(t, "default: confirm", patient)
	store, person := standing.Store{DataDir: r.dir}, r.person()
	call := r.client.Call("write", "{}")
	must(store.Approve(person, r.pending(person), standing.Hour, "here"))
	r.passes(r.client, r.server.Answer(r.passes(r.server, call), "{}"))
	r.writes("{}")

	path, until := filepath.Join(r.dir, "standing/approvals.json"), must(store.List())[0].Until
	save(t, path, strings.Replace(string(must(os.ReadFile(path))), until.Format(time.RFC3339), until.Add(-time.Hour-time.Second).Format(time.RFC3339), 1))
	r.client.Call("write", "{}")
	r.pending(person)
}
