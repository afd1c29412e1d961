package approvals

import (
	"context"
	"strings"
	"testing"

	"paddock/internal/test/testbed"
)

func TestTheRestOfAReasonApprovesNothing(t *testing.T) {
	u := newUser(t, testbed.New(t))
	agent := u.serve()
	ctx, withdraw := context.WithCancel(t.Context())
	agent.start(ctx, "write_file", args{"path": "safe/read.txt", "content": ""})
	read := card(u.pendingID("safe/read.txt"))
	told := agent.write("safe/unread.txt", "")
	unread := card(u.pendingID("safe/unread.txt"))
	page := openTab(t, u.signInURL())
	page.count(".call", 2)

	page.press("rplease as")
	withdraw()
	page.shows(read, "No longer waiting")
	page.eval(`setTimeout(() => window.typedSlowly = true, 2500)`)
	page.until(`window.typedSlowly`)
	page.press("k again")
	if page.eval(query(unread)+"?.deciding") != "undefined" || page.eval(query(unread)) == "null" {
		t.Fatal("a letter of the reason approved the next call")
	}
	page.press("\r")
	page.count(".call", 1)

	// Escape hands the keys back from the search.
	page.press("/a\x1b")
	page.press("rnot this either\r")
	told.has(t, "error: ", "not this either")
}

func TestAValueLooksLikeWhatItIs(t *testing.T) {
	u := newUser(t, testbed.New(t))
	agent := u.serve()
	agent.write("safe/p\u0430ypal.txt ", "naïve Привет\n")
	lookalike := card(u.pendingID("safe/p\u0430ypal.txt "))
	const hebrew = "safe/\u05d0/../\u05d1/1.txt" // left alone, it is drawn with the 1 first
	agent.call("write_file", args{"path": hebrew, strings.Repeat("long", 1000): ""})
	mixed := card(u.pendingID(hebrew))
	page := openTab(t, u.signInURL())
	page.shows(lookalike+" dd", "safe/pU+0430ypal.txtU+0020")
	page.shows(lookalike+" pre", "naïve Привет")
	page.until(query(mixed) + `?.offsetHeight < innerHeight / 2`)

	drawn := page.eval(`(({firstChild: text}) => [...text.data].map((letter, i) => {
		const range = new Range();
		range.setStart(text, i), range.setEnd(text, i + 1);
		return {letter, ...range.getBoundingClientRect().toJSON()};
	}).filter((c) => c.letter !== "\u200e").sort((a, b) => a.left - b.left).map((c) => c.letter).join(""))(` + query(mixed+" dd bdi") + `)`)
	if drawn != hebrew {
		t.Fatalf("from left to right, the path is drawn as %+q", drawn)
	}
}
