package approvals

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"paddock/internal/audit"
	"paddock/internal/test/mcptest"
	"paddock/internal/test/testbed"
)

// approveSelected does both acts that approve the selected call.
func (p tab) approveSelected() {
	p.t.Helper()
	p.count("#status.live", 1) // on a busy machine, a poll may just have timed out
	p.press("a")
	p.ctrlEnter()
}

// rejectByKeys rejects a waiting call, which shows that nothing has approved it.
func (p tab) rejectByKeys(id string, told answer) {
	p.t.Helper()
	p.click(card(id) + " h3")
	p.press("rno" + enter)
	told.has(p.t, "error: ", "Their reason: no")
}

func TestTypingApprovesNothing(t *testing.T) {
	t.Parallel()
	u := newUser(t, testbed.New(t))
	agent := u.serve()
	page := openTab(t, u.signInURL())
	arrive := func(path string) (answer, string) { return agent.write(path, "x"), page.cardOf(path) }

	// A reason typed while the last card still shows its decision.
	for i, pause := range []time.Duration{0, 700 * time.Millisecond} {
		first, firstID := arrive(fmt.Sprint("safe/first", i))
		second, _ := arrive(fmt.Sprint("safe/second", i))
		page.press("j")
		page.count(card(firstID)+".selected", 1)
		page.approveSelected()
		time.Sleep(pause)
		page.press("rsame again, bad path" + enter)
		first.has(t, "ok: Wrote")
		second.has(t, "error: ", "Their reason: same again, bad path")
		page.count(".call", 0)
	}

	// A reason whose call is withdrawn meanwhile.
	ctx, withdraw := context.WithCancel(t.Context())
	agent.start(ctx, "write_file", args{"path": "safe/read", "content": ""})
	read := card(page.cardOf("safe/read"))
	told, unread := arrive("safe/unread")
	page.press("rplease as")
	withdraw()
	page.shows(read, "Withdrawn by its client")
	time.Sleep(2500 * time.Millisecond)
	page.press("k again" + enter)
	page.shows(read, "Too late")

	// Text that lands in no box, and is sent as in a chat.
	page.press(escape + "java ax" + enter)
	page.shows("#notice", "went nowhere")
	page.ctrlEnter()
	page.press(escape + "ja" + enter + " ")
	page.shows(card(unread)+" .confirm", "Confirm approval")

	// Escape hands the keys back from the search.
	page.press("/a" + escape + "rnot this either" + enter)
	told.has(t, "error: ", "not this either")
}

func TestAStrayClickApprovesNothing(t *testing.T) {
	t.Parallel()
	u := newUser(t, testbed.New(t))
	agent := u.serve()
	page := openTab(t, u.signInURL())
	for _, width := range []int64{1180, 390} {
		page.resize(width, 900)
		page.count("#all-clear", 1)
		period := page.middleOf("[name=period]")
		path := fmt.Sprint("safe/", width)
		told := agent.write(path, "one\ntwo\n")
		id := page.cardOf(path)
		page.clickAt(period)
		// However often the user clicks one spot, and at whatever pace.
		approve := page.middleOf(card(id) + " .approve")
		for _, pause := range []time.Duration{0, 80, 800, 80, 0} {
			time.Sleep(pause * time.Millisecond)
			page.clickAt(approve)
		}
		page.rejectByKeys(id, told)
		page.click("h1")
	}

	// The user presses Confirm, thinks better of it, drags the mouse away, and later types.
	page.resize(1180, 900)
	page.count(".call", 0)
	told := agent.write("safe/doubted", "")
	id := page.cardOf("safe/doubted")
	page.click(card(id) + " .approve")
	page.drag(page.middleOf(card(id)+" .confirm"), page.middleOf(card(id)+" .id"))
	page.press(enter + " ")
	page.rejectByKeys(id, told)
	page.click("h1")

	// A card does not take the place of a withdrawn one while the mouse is there.
	page.count(".call", 0)
	ctx, withdraw := context.WithCancel(t.Context())
	agent.start(ctx, "write_file", args{"path": "safe/read", "content": ""})
	read := card(page.cardOf("safe/read"))
	agent.write("safe/unread", "")
	unread := card(page.cardOf("safe/unread"))
	page.click(read + " .id")
	page.press(escape)
	before := page.middleOf(unread + " .approve")
	withdraw()
	page.shows(read, "Withdrawn")
	time.Sleep(2500 * time.Millisecond)
	if after := page.middleOf(unread + " .approve"); after != before {
		t.Errorf("Approve has moved from %v to %v", before, after)
	}
}

func TestOnlyTheSelectedCallInViewIsApproved(t *testing.T) {
	t.Parallel()
	u := newUser(t, testbed.New(t))
	agent := u.serve()
	page := openTab(t, u.signInURL())
	other := page.another(u.signInURL())
	page.resize(1180, 400)
	var told []answer
	var ids []string
	for i := range 4 {
		told, ids = append(told, agent.write(fmt.Sprint("safe/", i), "x")), append(ids, page.cardOf(fmt.Sprint("safe/", i)))
	}
	stillWaits := func(i int) {
		t.Helper()
		time.Sleep(300 * time.Millisecond)
		u.Paddock("mcp", "pending", ids[i]).OK().Shows(" left)")
	}
	page.approveSelected() // with nothing selected
	stillWaits(0)

	// With 5 pixels in view, each act only brings the card back.
	scrollAway := `scrollBy(0, ` + query(card(ids[0])) + `.getBoundingClientRect().bottom - 5)`
	page.press("j")
	page.eval(scrollAway)
	page.approveSelected()
	page.press("a")
	page.count(".confirm", 1)
	page.eval(scrollAway)
	page.ctrlEnter()
	stillWaits(0)

	// The selection stays on a call that another tab decides, and a rejection that comes too late says what happened.
	other.cardOf("safe/0")
	other.press("j")
	other.approveSelected()
	told[0].has(t, "ok: Wrote")
	page.shows(card(ids[0]), "Approved elsewhere. The call ran.")
	page.ctrlEnter()
	time.Sleep(2500 * time.Millisecond)
	page.approveSelected()
	page.press("rstop" + enter)
	page.shows(card(ids[0]), "Too late. Approved elsewhere. The call ran.")
	stillWaits(1)

	// After a decision, J goes on from there, also once the card has gone.
	page.press("jj")
	page.approveSelected()
	told[2].has(t, "ok: Wrote")
	page.count(".call", 2)
	page.press("j")
	page.count(card(ids[3])+".selected", 1)
}

func TestOnlyTheApprovingActApprovesInARandomSession(t *testing.T) {
	t.Parallel()
	u := newUser(t, testbed.New(t))
	agent := u.serve()
	page := openTab(t, u.signInURL())
	other := page.another(u.signInURL())
	random := rand.New(rand.NewPCG(16, 1))
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	selected := func(p tab) string {
		return p.eval(query(".selected:not(.settled)") + `?.dataset.id ?? ""`)
	}
	meant, reasons := map[string]bool{}, map[string]bool{"": true}
	arrivals := 0
	arrive := func() {
		arrivals++
		agent.write(fmt.Sprint("safe/", arrivals), pick("x", "one\ntwo\nthree\n"))
	}
	approveIn := func(p tab, meanwhile func()) {
		p.press(pick("j", "k", "jj"))
		meant[selected(p)] = true
		meanwhile()
		p.approveSelected()
	}
	reject := func(p tab) {
		reason := pick("again", "a bad path", "ja, aber", "Ask Jack")
		reasons[reason] = true
		p.until(query(".call:not(.settled)"))
		p.press("r" + reason + enter)
	}
	steps := []func(){
		func() { approveIn(page, func() {}) },
		func() { approveIn(other, arrive) },
		func() { approveIn(page, func() { other.press("k"); reject(other) }) },
		func() { reject(page) },
		func() {
			page.press(pick("ja", "kaa", "jam", "a jak") + pick("", enter))
			page.press(escape + escape)
		},
		func() {
			at := point{1020, float64(200 + random.IntN(50)*10)} // in the column of Approve
			page.clickAt(at)
			page.clickAt(at)
			page.press(escape)
		},
	}
	for range 16 {
		for range 1 + random.IntN(2) {
			arrive()
		}
		page.until(query(".call:not(.settled)"))
		steps[random.IntN(len(steps))]()
		time.Sleep(time.Duration(random.IntN(1<<random.IntN(11))) * time.Millisecond)
	}

	page.until(`!document.body.innerText.includes("Sending")`)
	decided := map[audit.Decision]int{}
	for _, record := range mcptest.Records(t, u.Path("~/.local/share/paddock")) {
		decided[record.Decision]++
		_, reason, _ := strings.Cut(record.Reason, ": ")
		if record.Decision == audit.Approved && !meant[record.Call] {
			t.Errorf("nobody meant to approve %s %s", record.Call, record.Args)
		}
		if record.Decision == audit.Rejected && !reasons[reason] {
			t.Errorf("the reason %q is none of %q", reason, slices.Collect(maps.Keys(reasons)))
		}
	}
	if decided[audit.Approved] == 0 || decided[audit.Rejected] == 0 {
		t.Errorf("the session decided too little: %v", decided)
	}
}
