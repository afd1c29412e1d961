package approvals

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os/exec"
	"strings"
	"testing"

	"paddock/internal/test/netlab"
	"paddock/internal/test/testbed"
)

// serveLocally starts a web server outside the sandbox, and returns its port.
func serveLocally(t *testing.T) string {
	listener := netlab.Listen(t, "127.0.0.1:0")
	netlab.ServeHTTP(listener, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "served") })
	return fmt.Sprint(listener.Addr().(*net.TCPAddr).Port)
}

// asking is a paddock that was started with no terminal, and puts its questions in the queue.
type asking struct {
	*exec.Cmd
	output *bytes.Buffer
	t      *testing.T
}

func (u user) startAsking(verb string, command ...string) asking {
	args := append(strings.Fields(verb+" --ask page --ask-wait 4m --"), command...)
	run := asking{u.Command("paddock", args...), new(bytes.Buffer), u.t}
	run.Stdout, run.Stderr = run.output, run.output
	_, err := run.StdinPipe() // an MCP server is ended when its client closes this
	check(u.t, err)
	check(u.t, run.Start())
	return run
}

func (a asking) endsWith(texts ...string) {
	a.t.Helper()
	_ = a.Wait()
	for _, text := range texts {
		if !strings.Contains(a.output.String(), text) {
			a.t.Fatalf("no %q in:\n%s", text, a.output)
		}
	}
}

// waitingFor waits for the question about target, and returns its id and the page's link.
func (u user) waitingFor(target string) (id, page string) {
	u.t.Helper()
	testbed.Eventually(u.t, "a question about "+target, func() bool {
		var report struct {
			Waiting []struct{ ID, Target string }
			Page    string
		}
		check(u.t, json.Unmarshal([]byte(u.Paddock("allow", "--waiting", "--json").OK().Stdout), &report))
		for _, question := range report.Waiting {
			if question.Target == target {
				id, page = question.ID, report.Page
			}
		}
		return id != ""
	})
	return id, page
}

func TestAllowAnswersAWaitingConnection(t *testing.T) {
	t.Parallel()
	testbed.Need(t, "curl")
	port := serveLocally(t)
	target := "localhost:" + port
	u := newUser(t, testbed.New(t))

	killed := u.startAsking("run", "curl", "-sS", target)
	id, _ := u.waitingFor(target)
	check(t, killed.Process.Kill())
	killed.endsWith("paddock allow --forward " + port + " -- curl")
	u.Paddock("allow", "--waiting").OK().Prints("No command is waiting for an answer.\n")
	u.awaitAudit(id, "confirm orphaned")

	// A full-screen program keeps its terminal. paddock inside a sandbox cannot answer for it.
	shell := u.Shell()
	shell.Type("paddock run --ask-wait 4m -- sh -c 'stty raw; curl -sS " + target + "; stty sane'\n")
	id, _ = u.waitingFor(target)
	u.Sandboxed(testbed.Binary+" allow --forward "+port+"; "+testbed.Binary+" mcp approve "+id, "--ro", testbed.Binary)
	u.Paddock("allow", "--waiting").OK().Shows("wants to connect to "+target, "in "+u.Project, "/?token=")
	u.Paddock("allow", "--forward", port).OK()
	shell.Expect("served")
	shell.Expect("outer$ ")
	u.awaitAudit(id, "confirm approved")
	if strings.Contains(shell.Output(), "paddock: ") {
		t.Error("paddock wrote on the program's screen")
	}

	server := u.startAsking("mcp run --policy "+u.Write("~/policy.toml", `default = "allow"`), "sh", "-c", "curl -sS "+target+" >&2")
	u.waitingFor(target)
	u.Paddock("allow", "--global", "--forward", port).OK().Shows("allowed until it ends")
	server.endsWith("served")
}

func TestThePageOfAnotherEnvironmentIsNotOffered(t *testing.T) {
	t.Parallel()
	testbed.Need(t, "curl")
	u := newUser(t, testbed.New(t))
	target := "localhost:" + serveLocally(t)
	first := u.startAsking("run", "curl", "-sS", target)
	id, link := u.waitingFor(target)
	page, err := url.Parse(link)
	check(t, err)

	u.Sh("env -u PADDOCK_APPROVE_PORT paddock run --ask page --ask-wait 1 -- curl -sS " + page.Host).Fails().Says("kept for paddock's approval page")
	u.Paddock("mcp", "approve", id).OK()
	first.endsWith("served")
}

func TestAnsweringAboutConnectionsInTheBrowser(t *testing.T) {
	t.Parallel()
	testbed.Need(t, "curl")
	port := serveLocally(t)
	u := newUser(t, testbed.New(t))
	agent := u.serve()
	told := agent.write("safe/note", "x")
	run := u.startAsking("run", "curl", "-sS", "localhost:"+port, "xn--bcher-kva.example", "a.example", "b.example")
	id, url := u.waitingFor("localhost:" + port)
	page := openTab(t, url)
	call := page.cardOf("safe/note")
	for _, text := range []string{"localhost:" + port, "curl -sS", u.Project, "counts as an install"} {
		page.shows(card(id), text)
	}
	// Asking to remember takes back an approval that was half done.
	page.click(card(id) + " .approve")
	page.click(card(id) + " .remember input")
	page.count(".confirming", 0)
	page.approveSelected()
	page.shows(card(id), "Allowed: always")

	id, _ = u.waitingFor("xn--bcher-kva.example:80")
	page.shows(card(id), "xn--bcher-kva.example:80 (bücher.example)")
	page.click(card(id) + " .remember input")
	page.click(card(id) + " .reject")
	id, _ = u.waitingFor("a.example:80")
	page.click(card(id) + " .reject-all")
	run.endsWith("served", "blocked xn--bcher-kva.example", "blocked a.example", "blocked b.example")
	page.rejectByKeys(call, told)
	page.click("#grants-title") // the cards go, and the grants move up, once the pointer has left them
	page.count(".call", 0)

	page.shows("#grants", "--domain xn--bcher-kva.example -- curl")
	page.shows("#grants li", "--forward "+port+" -- curl")
	page.click("#grants li .revoke")
	page.click("#grants li .reject")
	page.count("#grants li", 1)
	u.Paddock("allow", "--revoke", "--domain", "xn--bcher-kva.example", "--", "curl").OK().Shows("you answered never")
	u.Paddock("allow", "--list").OK().Prints("You have no grants here.\n")
}
