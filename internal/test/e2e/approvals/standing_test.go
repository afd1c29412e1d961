package approvals

import (
	"strings"
	"testing"

	"paddock/internal/test/testbed"
)

const commentedPolicy = "\ufeff# Ask me first.\r\ndefault = 'confirm' # for all\r\n"

func TestTheDiffAndStandingApprovalsInTheBrowser(t *testing.T) {
	t.Parallel()
	u := newUser(t, testbed.New(t))
	u.Write("notes.txt", "one\n<b>two</b>\nthree\n")
	u.Write("~/dotfiles/policy.toml", commentedPolicy)
	u.Link("dotfiles/policy.toml", "~/policy.toml")
	agent := u.serve("--policy", u.Path("~/policy.toml"))
	page := openTab(t, u.signInURL())

	for _, term := range []string{"hour", "always"} {
		told := agent.write("notes.txt", "one\n"+term+"\nthree\n")
		call := card(page.cardOf("notes.txt"))
		page.shows(call+" .diff .added", "+"+term)
		page.shows(call+" .diff .removed", map[string]string{"hour": "-<b>two</b>", "always": "-hour"}[term])

		// An approval that was begun for this call cannot be finished for longer.
		page.click(call + " .approve")
		page.click(call + " [value=" + term + "]")
		page.count(call+".confirming", 0)
		if term == "always" {
			page.shows(call+" .consequence", `tool = "files.write_file"`)
		}
		page.click(call + " .approve")
		page.shows(call+" .confirm", term)
		page.click(call + " .confirm")
		told.has(t, "ok: Wrote")
		agent.write("unasked.txt", term).has(t, "ok: Wrote")
		if text := u.Read("~/dotfiles/policy.toml"); !strings.HasPrefix(text, commentedPolicy) || strings.Contains(text, "pin = ") != (term == "always") {
			t.Errorf("the policy is %q", text)
		}

		page.click("h1")
		page.count(".call", 0)
		page.shows("#grants", "files.write_file runs unasked")
		page.click("#grants .revoke")
		page.click("#grants .reject")
		page.count("#grants li", 0)
	}
	if text := u.Read("~/policy.toml"); text != commentedPolicy {
		t.Errorf("the policy is %q", text)
	}
}

func TestStandingApprovalsInATerminal(t *testing.T) {
	t.Parallel()
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		u := newUser(t, bed)
		agent := u.serve()
		told := agent.write("safe/a", "x")
		u.Paddock("mcp", "approve", u.pendingID("safe/a"), "--always").Fails().Says("built-in policy")
		u.Paddock("mcp", "approve", u.pendingID("safe/a"), "--hour").OK()
		told.has(t, "ok: Wrote")
		agent.write("safe/b", "x").has(t, "ok: Wrote")
		agent.write("unsafe", "x").has(t, "error: Denied")

		policy := u.Write("~/policy.toml", "default = 'deny'")
		agent = u.serve("--name", "site", "--policy", policy)
		u.Sh("echo \"default = 'confirm'\" > ~/saved; mv ~/saved ~/policy.toml").OK()
		testbed.Eventually(t, "the new policy", func() bool {
			listed, err := agent.ListTools(t.Context(), nil)
			return err == nil && len(listed.Tools) > 4
		})
		// A second name shows that the file is not replaced, which would drop the mount that hides it from its server.
		u.Sh("ln ~/policy.toml ~/same-file").OK()
		told = agent.write("c", "x")
		u.Paddock("mcp", "approve", u.pendingID("c"), "--always").OK().Says("this goes into "+policy, `tool = "site.write_file"`)
		told.has(t, "ok: Wrote")
		agent.write("d", "x").has(t, "ok: Wrote")

		listed := u.Paddock("mcp", "approvals").OK().Shows("files.write_file runs unasked until", "site.write_file runs unasked, by a rule in").Stdout
		u.Paddock("mcp", "revoke", strings.Fields(listed[strings.LastIndex(listed, "revoke"):])[1]).OK()
		agent.write("e", "x")
		u.pendingID("e")
		u.Sh("test ~/policy.toml -ef ~/same-file").OK()
	})
}
