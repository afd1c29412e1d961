package approvals

import (
	"strings"
	"testing"

	"paddock/internal/test/testbed"
)

// drawn returns an element's characters in the order in which they appear, from left to right.
func (p tab) drawn(selector string) string {
	p.t.Helper()
	return p.eval(`(({firstChild: text}) => [...text.data].map((letter, i) => {
		const range = new Range();
		range.setStart(text, i), range.setEnd(text, i + 1);
		return {letter, ...range.getBoundingClientRect().toJSON()};
	}).filter((c) => !/\p{C}/u.test(c.letter)).sort((a, b) => a.left - b.left).map((c) => c.letter).join(""))(` + query(selector) + `)`)
}

func TestAValueLooksLikeWhatItIs(t *testing.T) {
	t.Parallel()
	u := newUser(t, testbed.New(t))
	agent := u.serve()
	page := openTab(t, u.signInURL())
	show := func(arguments args) string {
		agent.call("write_file", arguments)
		return card(u.pendingID(arguments["path"]))
	}

	lookalike := show(args{"path": "safe/p\u0430ypal\u200c.txt ", "content": "naïve Привет\nsee p\u0430ypal.com, ig\u200cnore and \u202eevil"})
	page.shows(lookalike+" dd", "safe/pU+0430ypalU+200C.txtU+0020")
	page.shows(lookalike+" .fields pre", "naïve Привет\nsee pU+0430ypal.com, igU+200Cnore and U+202Eevil")
	page.count(lookalike+" .warning", 1)

	const alef, bet, gimel = "\u05d0", "\u05d1", "\u05d2"
	const path = "safe/" + alef + "/../" + bet + "/1.txt" // left alone, it is drawn with the 1 first
	mixed := show(args{"path": path, strings.Repeat("long", 1000): ""})
	page.until(query(mixed) + `?.offsetHeight < innerHeight / 2`)
	if drawn := page.drawn(mixed + " dd bdi"); drawn != path {
		t.Errorf("from left to right, the path is drawn as %+q", drawn)
	}

	const persian = "\u0645\u06cc\u200c\u062e\u0648\u0627\u0647\u0645"
	const ordinary = "5 \u03bcs, 3\u00a0k\u03a9, 2 \u03bcg/ml, \u2764\ufe0f \U0001f469\u200d\U0001f4bb "
	prose := show(args{"path": "safe/prose", "a": alef + ", " + bet + ". " + gimel + "!", "b": alef + " " + path, "c": persian, "größe": ordinary})
	page.shows(prose+" dd:nth-of-type(3)", persian)
	page.shows(prose+" dt:nth-of-type(4)", "größe")
	page.count(prose+" :is(mark, .warning)", 0)
	for selector, want := range map[string]string{
		" dd:nth-of-type(1) bdi": "!" + gimel + " ." + bet + " ," + alef, // the first clause is on the right
		" dd:nth-of-type(2) bdi": path + " " + alef,                      // a path in a sentence keeps its order
	} {
		if drawn := page.drawn(prose + selector); drawn != want {
			t.Errorf("from left to right, %+q is drawn as %+q", want, drawn)
		}
	}

	// In a row of the audit, prose that is too long is cut to the room that is left, and does not vanish.
	show(args{"path": "safe/release-notes.md", "content": strings.Repeat("many words ", 20)})
	page.shows("#records details", "many words")
	page.until(`((prose) => prose.offsetWidth > 50 && prose.getBoundingClientRect().right <= prose.parentNode.getBoundingClientRect().right)(` +
		query("#records code .prose") + `)`)
}
