package approvals

import (
	"fmt"
	"strconv"
	"testing"
	"time"
)

// browser is what a test needs of one tab in a real browser. Its clicks and keys are those of a user, not script events.
type browser interface {
	open(url string) error
	eval(expression string) (string, error)
	clickAt(at point) error
	key(key rune, ctrl bool) error
}

type point struct{ x, y float64 }

const (
	enter  = "\r"
	escape = "\x1b"
	// keyInterval is that of a quick typist.
	keyInterval = 60 * time.Millisecond
)

// tab is a person at a browser.
type tab struct {
	t       *testing.T
	browser browser
}

func (p tab) open(url string) {
	p.t.Helper()
	check(p.t, p.browser.open(url))
}

func (p tab) eval(expression string) string {
	p.t.Helper()
	text, err := p.browser.eval("String(" + expression + ")")
	check(p.t, err)
	return text
}

const pageState = `[document.activeElement.cloneNode().outerHTML, document.activeElement.value, document.body.innerText].join("\n")`

// until waits for a JavaScript expression to be true. An error does not end the wait, since a page may be loading.
func (p tab) until(expression string) {
	p.t.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(100 * time.Millisecond) {
		text, err := p.browser.eval("String(Boolean(" + expression + "))")
		if text == "true" {
			return
		}
		if time.Now().After(deadline) {
			p.t.Fatalf("%s: %v\nthe page shows:\n%.1000s", expression, err, p.eval(pageState))
		}
	}
}

// shows waits for text to be visible in the first element that selector finds.
func (p tab) shows(selector, text string) {
	p.t.Helper()
	p.until(query(selector) + "?.checkVisibility() && " + query(selector) + ".innerText.includes(" + strconv.Quote(text) + ")")
}

// count waits until selector finds that many visible elements.
func (p tab) count(selector string, want int) {
	p.t.Helper()
	p.until(fmt.Sprintf("[...document.querySelectorAll(%q)].filter((node) => node.checkVisibility()).length === %d", selector, want))
}

// cardOf waits for the card of the call that names path, and returns the call's id.
func (p tab) cardOf(path string) (id string) {
	p.t.Helper()
	found := fmt.Sprintf(`[...document.querySelectorAll(".call")].find((card) => [...card.querySelectorAll("dd")].some((dd) => dd.textContent === %q))`, path)
	p.until(found)
	return p.eval(found + ".dataset.id")
}

// middleOf waits until an element can be clicked, and scrolls to it.
func (p tab) middleOf(selector string) (at point) {
	p.t.Helper()
	p.until(query(selector) + "?.checkVisibility() && !" + query(selector) + ".disabled")
	_, err := fmt.Sscan(p.eval(`((node) => {
		node.scrollIntoView({block: "nearest"});
		const box = node.getBoundingClientRect();
		return Math.round(box.x + box.width / 2) + " " + Math.round(box.y + box.height / 2);
	})(`+query(selector)+`)`), &at.x, &at.y)
	check(p.t, err)
	return at
}

func (p tab) clickAt(at point) {
	p.t.Helper()
	check(p.t, p.browser.clickAt(at))
}

func (p tab) click(selector string) {
	p.t.Helper()
	p.clickAt(p.middleOf(selector))
}

// press types keys at human speed.
func (p tab) press(keys string) {
	p.t.Helper()
	for _, key := range keys {
		check(p.t, p.browser.key(key, false))
		time.Sleep(keyInterval)
	}
}

func (p tab) ctrlEnter() {
	p.t.Helper()
	check(p.t, p.browser.key('\r', true))
}

// choose sets one of the audit's filters.
func (p tab) choose(filter, value string) {
	p.t.Helper()
	p.eval(fmt.Sprintf(`Object.assign(document.forms.filters.%s, {value: %q}).dispatchEvent(new Event("input", {bubbles: true}))`, filter, value))
}

func query(selector string) string { return "document.querySelector(" + strconv.Quote(selector) + ")" }

func card(id string) string { return `.call[data-id="` + id + `"]` }

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
