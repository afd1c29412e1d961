package approvals

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"paddock/internal/test/testbed"
)

func card(id string) string { return `.call[data-id="` + id + `"]` }

func TestDecidingInTheBrowser(t *testing.T) {
	u := newUser(t, testbed.New(t))
	agent := u.serve()
	signInURL := u.signInURL()
	address, token, _ := strings.Cut(signInURL, "?token=")
	page := openTab(t, address)
	page.shows("#signed-out", "paddock mcp ui")
	page.do(chromedp.Navigate(signInURL))
	page.shows("#all-clear", "Nothing is waiting")
	if kept := page.eval("location.href + document.cookie"); strings.Contains(kept, token) {
		t.Errorf("the token stays in %s", kept)
	}

	const markup = `<img src=x onerror="document.title='ran'"><script>document.title='ran'</script><b>bold</b>`
	const content = markup + "\nsafe\u202etxt.exe\U000e0041"
	wanted := agent.write("safe/yes.txt", content)
	yes := card(u.pendingID("safe/yes.txt"))
	unwanted := agent.write("safe/<i>no.txt", "x")
	no := card(u.pendingID("safe/<i>no.txt"))
	for _, text := range []string{"files", "write_file", "needs approval", " left", markup, "safeU+202Etxt.exeU+E0041", "invisible characters"} {
		page.shows(yes, text)
	}
	page.shows(no, "safe/<i>no.txt")
	page.shows("#records", "<i>no.txt")
	page.count(":is(#calls, #records) :is(img, script, b, i)", 0)
	page.until(`document.title === "(2) paddock"`)

	page.click(no + " .reject")
	unwanted.has(t, "error: ", "rejected")
	page.count(no, 0)
	page.click(yes + " .approve")
	wanted.has(t, "ok: Wrote")
	if u.Read("safe/yes.txt") != content || u.Exists("safe/<i>no.txt") {
		t.Fatal("the files do not match the decisions")
	}
	page.count(".call", 0)

	// The same by keyboard. The letters of a reason are not commands.
	wanted = agent.call("delete_file", args{"path": "safe/yes.txt"})
	page.count(".call", 1)
	unwanted = agent.write("safe/second.txt", "x")
	page.count(".call", 2)
	page.press("jrask again later\r")
	unwanted.has(t, "error: ", "ask again later")
	page.count(".call", 1)
	page.press("a")
	wanted.has(t, "ok: Deleted")
}

func TestAnotherSiteChangesNothing(t *testing.T) {
	u := newUser(t, testbed.New(t))
	told := u.serve().write("safe/a.txt", "x")
	id, signInURL := u.pendingID("safe/a.txt"), u.signInURL()
	address, token, _ := strings.Cut(signInURL, "?token=")
	page := openTab(t, signInURL)
	page.shows(card(id), "safe/a.txt")

	// A dev server on another port of the same address, visited by the signed-in browser.
	neighbour := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.Contains(fmt.Sprint(r.Header), token) {
			t.Errorf("another port is sent the token: %v", r.Header)
		}
		fmt.Fprint(w, "<!doctype html><title>neighbour</title>")
	}))
	defer neighbour.Close()
	page.do(chromedp.Navigate(neighbour.URL))
	approve := address + "api/calls/" + id + "/approve"
	page.eval(fmt.Sprintf(`Promise.allSettled([
		fetch(%[1]q, {method: "POST", mode: "no-cors", credentials: "include"}),
		fetch(%[1]q, {method: "POST", headers: {Authorization: "Bearer %[2]s"}}),
	]).then(() => document.title = "tried")`, approve, token))
	page.until(`document.title === "tried"`)

	post := func(token, origin string) int {
		request, _ := http.NewRequest(http.MethodPost, approve, nil)
		request.Header = http.Header{"Authorization": {"Bearer " + token}, "Origin": {origin}}
		response, err := http.DefaultClient.Do(request)
		check(t, err)
		response.Body.Close()
		return response.StatusCode
	}
	own := strings.TrimSuffix(address, "/")
	if noToken, foreign := post("", own), post(token, neighbour.URL); noToken != 401 || foreign != 403 {
		t.Fatalf("with no token %d, and from another origin %d", noToken, foreign)
	}
	// A URL with a wrong token does not sign the user out.
	page.do(chromedp.Navigate(address + "?token=wrong"))
	page.shows(card(id), "safe/a.txt")
	u.awaitAudit(id, "confirm")

	if status := post(token, own); status != 200 {
		t.Fatalf("the user's own request gets %d", status)
	}
	told.has(t, "ok: Wrote")
	page.count(".call", 0)
}

func TestThePageOutlivesItsServerAndShowsTheAudit(t *testing.T) {
	u := newUser(t, testbed.New(t))
	first := u.serve("--name", "first")
	page := openTab(t, u.signInURL())
	page.shows("#status", "Live")
	second := u.serve("--name", "second")
	first.write("prod/a", "").has(t, "Denied")
	check(t, first.relay.Process.Signal(os.Kill))
	for i := range 30 {
		second.call("read_file", args{"path": fmt.Sprintf("note%d.txt", i)}).has(t, "no such file")
	}
	page.shows("#totals .denied", "1")
	page.shows("#records details", "note29.txt")
	page.until(`document.querySelector("#bars i.allowed").offsetHeight > 0`)
	page.click("#older")
	page.shows("#records", "prod/a")
	page.click("#newer")
	page.shows("#records details", "note29.txt")

	page.press("/NOTE2")
	page.count("#records details", 11)
	page.press("7")
	page.count("#records details", 1)
	page.click("#records summary")
	page.shows(".details", "tools/call")
	page.eval(`Object.assign(document.forms.filters.q, {value: ""}), Object.assign(document.forms.filters.server, {value: "first"})
		.dispatchEvent(new Event("input", {bubbles: true}))`)
	page.shows("#records", "prod/a")
	page.count(`#records .badge.denied`, 1)
	page.until(`!document.querySelector("#records").innerText.includes("second")`)

	const background = "getComputedStyle(document.body).backgroundColor"
	before := page.eval(background)
	page.click("#theme")
	page.until(background + ` !== "` + before + `"`)
}

func TestUIServesThePageWhenNoRelayDoes(t *testing.T) {
	u := newUser(t, testbed.New(t))
	server := u.Command("paddock", "mcp", "ui")
	stdout, err := server.StdoutPipe()
	check(t, err)
	check(t, server.Start())
	signInURL := strings.TrimSpace(linesUntil(t, stdout)("/?token="))
	if second := u.signInURL(); second != signInURL {
		t.Errorf("a second `mcp ui` prints %s, and the first %s", second, signInURL)
	}
	page := openTab(t, signInURL)
	page.shows("#records", "No call has been made yet")

	// Another data directory is another paddock, which finds its port taken by this one.
	u.Setenv("PADDOCK_DATA_DIR", u.Path("~/other"))
	u.Paddock("mcp", "ui").Exits(2).Says("address already in use", "PADDOCK_APPROVE_PORT").Prints("")

	check(t, server.Process.Signal(os.Interrupt))
	check(t, server.Wait())
	page.shows("#status", "Waiting for paddock")
}

func TestUIOpensABrowserWithNoTokenOnItsCommandLine(t *testing.T) {
	testbed.Need(t, "xdg-open")
	u := newUser(t, testbed.New(t))
	u.serve()
	u.Setenv("DISPLAY", "none")
	u.Setenv("BROWSER", u.Write("~/browser", "#!/bin/sh\necho \"$1\" >~/next && mv ~/next ~/opened\n"))
	u.Write("~/.local/share/applications/test.desktop", "[Desktop Entry]\nType=Application\nName=test\nExec="+u.Path("~/browser")+" %f\n")
	u.Write("~/.config/mimeapps.list", "[Default Applications]\ntext/html=test.desktop\n")
	_, token, _ := strings.Cut(u.signInURL(), "token=")
	testbed.Eventually(t, "the browser", func() bool { return u.Exists("~/opened") })
	opened := strings.TrimSpace(u.Read("~/opened"))
	if info, err := os.Stat(opened); err != nil || info.Mode().Perm() != 0o600 || strings.Contains(opened, token) {
		t.Fatalf("the browser was given %s: %v", opened, err)
	}
	page := openTab(t, "file://"+opened)
	page.do(chromedp.WaitVisible(chromedp.CSS("#all-clear")))
}

func TestALargeCallCanBeReadInFull(t *testing.T) {
	u := newUser(t, testbed.New(t))
	content := strings.Repeat("a line of a generated file, with one\u200bhidden character in it\n", 5_000) + "the end"
	told := u.serve().write("safe/large.txt", content)
	large := card(u.pendingID("safe/large.txt"))
	page := openTab(t, u.signInURL())
	page.shows(large+" .size", "5,001 lines")
	page.click(large + " .size button")
	page.until(query(large+" pre") + `.textContent.endsWith("one⟦U+200B⟧hidden character in it\nthe end")`)
	page.press("a")
	if told.has(t, "ok: Wrote"); u.Read("safe/large.txt") != content {
		t.Fatal("the file differs")
	}
}

func TestAWithdrawnCallDoesNotPassItsClickOn(t *testing.T) {
	u := newUser(t, testbed.New(t))
	agent := u.serve()
	ctx, withdraw := context.WithCancel(t.Context())
	agent.start(ctx, "write_file", args{"path": "safe/read.txt", "content": ""})
	u.pendingID("safe/read.txt")
	told := agent.write("safe/unread.txt", "")
	unread := card(u.pendingID("safe/unread.txt"))
	page := openTab(t, u.signInURL())
	page.count(".call", 2)

	// The click lands just as the second card moves into the place of the first.
	page.eval(`new MutationObserver((_, observer) => {
		observer.disconnect();
		document.querySelector(".approve").click();
		window.click = document.querySelector(".call").deciding ? "sent" : "ignored";
	}).observe(document.querySelector("#calls"), {childList: true})`)
	withdraw()
	page.until(`window.click === "ignored"`)
	page.until(query(unread+" .approve") + `.click() ?? ` + query(unread) + `.deciding`)
	told.has(t, "ok: Wrote")
}
