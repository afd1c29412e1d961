package approvals

import (
	"fmt"
	"syscall"
	"testing"

	"paddock/internal/test/testbed"
)

func TestThePageSaysWhenPaddockDoesNotAnswer(t *testing.T) {
	t.Parallel()
	u := newUser(t, testbed.New(t))
	agent := u.serve()
	page := openTab(t, u.signInURL())
	agent.write("safe/a", "")
	waiting := card(page.cardOf("safe/a"))
	page.shows("#records", "safe/a")
	page.count(waiting+" button", 2)

	check(t, agent.relay.Process.Signal(syscall.SIGSTOP))
	defer func() { _ = agent.relay.Process.Signal(syscall.SIGCONT) }()
	page.shows("#status", "Waiting for paddock")
	page.count(waiting+" button", 0)
	check(t, agent.relay.Process.Signal(syscall.SIGCONT))
	page.shows("#status", "Live")
	page.count(waiting+" button", 2)

	check(t, agent.relay.Process.Kill())
	page.shows(waiting, "cannot be decided here")
	page.count(waiting+" button", 0)
	page.until(`document.title === "paddock"`)

	// The rows of one filter are not left under another.
	page.count("#records details:has(.asked)", 1)
	page.choose("decision", "deny")
	page.shows("#audit-error", "cannot be loaded")
	page.count("#records details, #totals", 0)
}

func TestManyTabsLeaveAConnectionForADecision(t *testing.T) {
	t.Parallel()
	u := newUser(t, testbed.New(t))
	told := u.serve().write("safe/a", "")
	signInURL := u.signInURL()
	page := openTab(t, signInURL)
	for range 7 {
		page = page.another(signInURL)
		page.cardOf("safe/a")
	}
	page.press("j")
	page.approveSelected()
	told.has(t, "ok: Wrote")
	page.shows("#records", "approved")
	// A browser has six connections to a host, so no tab may ask the server to hold one.
	page.until(`performance.getEntriesByType("resource").filter(({name}) => name.endsWith("api/pending?")).length > 3`)
}

func TestAPhoneShowsTheServerAndTheOutcome(t *testing.T) {
	t.Parallel()
	u := newUser(t, testbed.New(t))
	root := u.Mkdir("~/code/customers/a-long-name-for-a-customer/shop")
	told := u.serve("--root", root).call("delete_file", args{"path": "safe/absent"})
	page := openTab(t, u.signInURL())
	page.resize(360, 740)
	waiting := card(page.cardOf("safe/absent"))
	page.shows(waiting+" .origin", "customer/shop")
	page.until(fmt.Sprintf(`%s.scrollWidth <= %[1]s.clientWidth && %[1]s.scrollHeight <= %[1]s.clientHeight`, query(waiting+" .origin")))
	page.click(waiting + " .approve")
	page.click(waiting + " .confirm")
	told.has(t, "error: ", "no such file")
	page.shows("#records details:has(.approved) .outcome", "failed")
	page.until(`document.documentElement.scrollWidth <= innerWidth`)
	u.Paddock("mcp", "report", "--decision", "approved").OK().Shows("COUNT  FAILED  LOST", "approved  1      1       0")
}
