package approvals

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"paddock/internal/test/testbed"
)

func eachBrowser(t *testing.T, test func(t *testing.T, open func(*testing.T, string) tab)) {
	t.Run("chromium", func(t *testing.T) { test(t, openTab) })
	t.Run("firefox", func(t *testing.T) { test(t, openFirefox) })
}

func TestDecidingInTheBrowser(t *testing.T) {
	t.Parallel()
	eachBrowser(t, decidingInTheBrowser)
}

func decidingInTheBrowser(t *testing.T, open func(*testing.T, string) tab) {
	u := newUser(t, testbed.New(t))
	agent := u.serve()
	signInURL := u.signInURL()
	address, token, _ := strings.Cut(signInURL, "?token=")
	page := open(t, address)
	page.shows("#signed-out", "paddock mcp ui")
	page.open(signInURL)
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
	page.click(yes + " .approve")
	page.click(yes + " .confirm")
	wanted.has(t, "ok: Wrote")
	if u.Read("safe/yes.txt") != content || u.Exists("safe/<i>no.txt") {
		t.Fatal("the files do not match the decisions")
	}
	page.click("h1") // a decided card stays while the mouse is on the list
	page.count(".call", 0)

	// The same by keyboard. The letters of a reason are not commands.
	wanted = agent.call("delete_file", args{"path": "safe/yes.txt"})
	page.count(".call", 1)
	unwanted = agent.write("safe/second.txt", "x")
	page.count(".call", 2)
	page.press("jjrask again later\r")
	unwanted.has(t, "error: ", "Their reason: ask again later")
	page.count(".call", 1)
	page.press("k")
	page.approveSelected()
	wanted.has(t, "ok: Deleted")
	page.shows("#totals .approved", "2")
}

func TestAnotherSiteChangesNothing(t *testing.T) {
	t.Parallel()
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
	page.open(neighbour.URL)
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
	page.open(address + "?token=wrong")
	page.shows(card(id), "safe/a.txt")
	u.awaitAudit(id, "confirm")

	if status := post(token, own); status != 200 {
		t.Fatalf("the user's own request gets %d", status)
	}
	told.has(t, "ok: Wrote")
	page.count(".call", 0)
}

func TestThePageOutlivesItsServerAndShowsTheAudit(t *testing.T) {
	t.Parallel()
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
	page.choose("q", "")
	page.choose("server", "first")
	page.shows("#records", "prod/a")
	page.count(`#records .badge.denied`, 1)
	page.until(`!document.querySelector("#records").innerText.includes("second")`)

	const background = "getComputedStyle(document.body).backgroundColor"
	before := page.eval(background)
	page.click("#theme")
	page.until(background + ` !== "` + before + `"`)
}

func TestUIServesThePageWhenNoRelayDoes(t *testing.T) {
	t.Parallel()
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

func TestALargeCallCanBeReadInFull(t *testing.T) {
	t.Parallel()
	u := newUser(t, testbed.New(t))
	content := strings.Repeat("a line of a generated file, with one\u200bhidden character in it\n", 5_000) + "the end"
	told := u.serve().write("safe/large.txt", content)
	large := card(u.pendingID("safe/large.txt"))
	page := openTab(t, u.signInURL())
	page.shows(large+" .size", "5,001 lines")
	page.click(large + " .size button")
	page.until(query(large+" .fields pre") + `.textContent.endsWith("one⟦U+200B⟧hidden character in it\nthe end")`)
	page.approveSelected()
	if told.has(t, "ok: Wrote"); u.Read("safe/large.txt") != content {
		t.Fatal("the file differs")
	}
}
