package approvals

import (
	"strings"
	"testing"

	"paddock/internal/test/mcptest"
	"paddock/internal/test/testbed"
)

const secret = "ghp" + "_Zq8Lw3Xv7Tn1Rb5Km9Jd2Hs6Gf4Pc0YaUeWo"

func (u user) secretIsOnDisk() bool {
	return u.Sh("grep -rls "+secret+" ~/.local/share/paddock").Stdout != ""
}

func TestAResultThatRepeatsASecretIsNotStored(t *testing.T) {
	t.Parallel()
	u := newUser(t, testbed.New(t))
	policy := u.Write("~/policy.toml", `default = "confirm"`)
	server := mcptest.Start(t, u.Command("paddock", "mcp", "run", "--policy", policy, "--gateway-tools", "--confirm-wait", "50ms", "--", mcptest.Sample(t)))
	server.Initialize()
	server.Call("echo", `{"path":"p","message":"`+secret+`"}`)
	id := u.pendingID("p")
	server.Expect(id)
	if !u.secretIsOnDisk() {
		t.Fatal("the search does not find the arguments of a waiting call")
	}
	u.Paddock("mcp", "approve", id).OK()
	u.awaitAudit(id, "confirm approved ok")
	testbed.Eventually(t, "the call to be done", func() bool {
		return strings.Contains(u.Paddock("mcp", "pending", id).OK().Stdout, "(done)")
	})
	if u.secretIsOnDisk() {
		t.Error("the secret is still on disk")
	}
	server.Call("get_pending", `{"id":"`+id+`"}`)
	server.Expect(secret)
}

func TestTheNextRelayErasesTheArgumentsThatAKilledOneLeft(t *testing.T) {
	t.Parallel()
	u := newUser(t, testbed.New(t))
	killed := u.serve()
	killed.write("safe/a", secret)
	u.pendingID("safe/a")
	check(t, killed.relay.Process.Kill())
	_ = killed.Close() // it waits for the process
	if !u.secretIsOnDisk() {
		t.Fatal("the killed relay left nothing")
	}
	if u.serve(); u.secretIsOnDisk() {
		t.Error("the secret is still on disk")
	}
}
