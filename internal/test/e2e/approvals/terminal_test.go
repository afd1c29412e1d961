package approvals

import (
	"context"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"paddock/internal/test/mcptest"
	"paddock/internal/test/testbed"
)

func TestDecidingInATerminal(t *testing.T) {
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		u := newUser(t, bed)
		u.Write("hello.txt", "hello")
		agent := u.serve()
		wanted, unwanted := agent.write("safe/yes.txt", "one\n\x1b[2Jtwo\n"), agent.write("safe/no.txt", "x")
		yes, no := u.pendingID("safe/yes.txt"), u.pendingID("safe/no.txt")
		agent.call("read_file", args{"path": "hello.txt"}).has(t, "ok: hello")
		agent.call("list_pending", args{}).has(t, yes, no)
		u.Paddock("mcp", "pending").OK().Shows("files: write_file", `path: "safe/yes.txt"`, `| \x1b[2Jtwo`, "paddock mcp approve "+yes).Lacks("\x1b")
		if u.Exists("safe") {
			t.Fatal("a call ran before it was approved")
		}

		u.Paddock("mcp", "reject", no, "--reason", "not that one").OK()
		unwanted.has(t, "error: ", "rejected", "not that one")
		u.Paddock("mcp", "approve", no).Exits(2).Says("already rejected")

		var clicks sync.WaitGroup
		var accepted atomic.Int32
		for range 4 {
			click := u.Command("paddock", "mcp", "approve", yes)
			clicks.Go(func() {
				if click.Run() == nil {
					accepted.Add(1)
				}
			})
		}
		clicks.Wait()
		wanted.has(t, "ok: Wrote")
		if accepted.Load() != 1 || u.Read("safe/yes.txt") != "one\n\x1b[2Jtwo\n" || u.Exists("safe/no.txt") {
			t.Fatalf("%d approvals were accepted", accepted.Load())
		}
		u.awaitAudit(yes, "confirm approved ok")
		u.Paddock("mcp", "report", "--server", "files").OK().Shows("2 confirm, 1 approved, 1 rejected")
	})
}

func TestACallApprovedLateRunsOnce(t *testing.T) {
	u := newUser(t, testbed.New(t))
	agent := u.serve("--confirm-wait", "50ms")
	for path, fetch := range map[string]func(id string) answer{
		"safe/by-id.txt":     func(id string) answer { return agent.call("get_pending", args{"id": id}) },
		"safe/by-repeat.txt": func(string) answer { return agent.write("safe/by-repeat.txt", "late") },
	} {
		told := agent.write(path, "late")
		id := u.pendingID(path)
		told.has(t, "pending", id)
		fetch(id).has(t, "pending", id)

		u.Paddock("mcp", "approve", id).OK()
		u.awaitAudit(id, "confirm approved ok")
		testbed.Eventually(t, "the result", func() bool {
			return strings.Contains(u.Paddock("mcp", "pending", id).OK().Stdout, "(done)")
		})
		check(t, os.Remove(u.Path(path))) // a second run would bring it back
		fetch(id).has(t, "ok: Wrote 4 bytes")
		if again := agent.write(path, "late"); u.pendingID(path) == id || u.Exists(path) {
			t.Fatalf("the approval was used twice: %s", <-again)
		}
	}
}

func TestWithdrawnCallsCannotBeApproved(t *testing.T) {
	u := newUser(t, testbed.New(t))
	agent := u.serve()
	ctx, cancel := context.WithCancel(t.Context())
	agent.start(ctx, "write_file", args{"path": "safe/cancelled", "content": ""})
	agent.write("safe/orphaned", "")
	cancelled, orphaned := u.pendingID("safe/cancelled"), u.pendingID("safe/orphaned")

	cancel()
	u.awaitAudit(cancelled, "confirm cancelled")
	u.Paddock("mcp", "approve", cancelled).Exits(2).Says("cancelled")

	check(t, agent.relay.Process.Kill())
	testbed.Eventually(t, "the queue to empty", func() bool { return u.Paddock("mcp", "pending").OK().Stdout == "No call is waiting.\n" })
	u.Paddock("mcp", "approve", orphaned).Exits(2).Says("orphaned")
	u.awaitAudit(orphaned, "confirm orphaned")
	if u.Exists("safe") {
		t.Fatal("a withdrawn call ran")
	}
}

func TestAPasswordOnTheServersCommandLineIsNotStored(t *testing.T) {
	const password = "opensesame"
	u := newUser(t, testbed.New(t))
	policy := u.Write("~/policy.toml", `default = "confirm"`)
	server := mcptest.Start(t, u.Command("paddock", "mcp", "run", "--policy", policy, "--gateway-tools", "--", mcptest.Sample(t), "-u", "ann:"+password))
	server.Initialize()
	server.Call("echo", `{"path":"p","message":"approved"}`)
	id := u.pendingID("p")
	u.Paddock("mcp", "pending").OK().Shows("ann:[masked]").Lacks(password)
	u.Paddock("mcp", "pending", "--json").OK().Shows("ann:[masked]").Lacks(password)
	u.Sh("cat ~/.local/share/paddock/audit.*").OK().Shows("ann:[masked]").Lacks(password)
	u.Sh("grep -rl " + password + " ~/.local/share/paddock").Exits(1)

	// The masked command line must still match the server's own calls and records.
	server.Call("list_pending", `{}`)
	server.Expect(id)
	u.Paddock("mcp", "approve", id).OK()
	server.Expect("approved")
	server.Call("list_audit", `{"decision":"approved"}`)
	server.Expect(id)
}
