package approvals

import (
	"bufio"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"paddock/internal/test/testbed"
)

func TestTheDefaultPolicy(t *testing.T) {
	u := newUser(t, testbed.New(t))
	u.Write("prod/app.conf", "live")
	u.Write("~/secret.txt", "hidden")
	u.Link("../prod", "safe/door")
	u.Link(u.Home, "safe/out")
	agent := u.serve()

	var names []string
	for tool, err := range agent.Tools(t.Context(), nil) {
		check(t, err)
		names = append(names, tool.Name)
	}
	slices.Sort(names)
	if got := strings.Join(names, " "); got != "delete_file gateway_status get_pending list_audit list_dir list_pending read_file write_file" {
		t.Fatal(got)
	}
	agent.call("list_dir", args{}).has(t, "ok: prod/\nsafe/")
	agent.call("read_file", args{"path": "prod/app.conf"}).has(t, "ok: live")
	for _, path := range []string{"prod/app.conf", "safe/../prod/app.conf", "safe/door/app.conf", u.Path("prod/app.conf"), "top.txt", "../secret.txt", "safe/out/secret.txt"} {
		agent.write(path, "changed").has(t, "error: Denied")
		agent.call("delete_file", args{"path": path}).has(t, "error: Denied")
	}
	for _, path := range []string{"../secret.txt", "safe/out/secret.txt", u.Path("~/secret.txt")} {
		agent.call("read_file", args{"path": path}).has(t, "error: ")
	}
	if u.Read("prod/app.conf") != "live" || u.Read("~/secret.txt") != "hidden" || u.Exists("top.txt") {
		t.Fatal("a denied call ran")
	}

	// Under a policy that allows them, the same changes are made, but still only inside the root.
	u.Setenv("PADDOCK_POLICY", u.Write("~/open.toml", `default = "allow"`))
	open := u.serve("--name", "open")
	open.write("prod/app.conf", "changed").has(t, "ok: ")
	open.write("safe/out/secret.txt", "changed").has(t, "error: ")
	if u.Read("prod/app.conf") != "changed" || u.Read("~/secret.txt") != "hidden" {
		t.Fatal("the open policy was not followed")
	}
	if own := open.call("list_audit", args{}).has(t, "prod/app.conf"); strings.Contains(own, "top.txt") {
		t.Fatalf("another server's calls are shown: %s", own)
	}
}

func TestEnvFilesAreNotRead(t *testing.T) {
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		u := newUser(t, bed)
		agent := u.serve()
		closed := []string{".env", ".env.local", "apps/.web/.env.production"}
		for _, path := range append(closed, ".env.example", "apps/.env.local.sample", ".envrc") {
			u.Write(path, "content")
		}
		u.Link(".env", "notes.txt")
		u.Link(".env", ".env.sample")
		for _, path := range append(closed, "notes.txt", ".env.sample", "./apps/../.env", ".env/", u.Path(".env")) {
			agent.call("read_file", args{"path": path}).has(t, "error: Denied", "holds secrets")
		}
		for _, path := range []string{".env.example", "apps/.env.local.sample", ".envrc"} {
			agent.call("read_file", args{"path": path}).has(t, "ok: content")
		}

		// Behind the policy, the sandbox hides the file too, until a flag names it.
		open := u.Write("~/open.toml", `default = "allow"`)
		if got := <-u.serve("--policy", open).call("read_file", args{"path": ".env"}); got != "ok: " {
			t.Errorf("under an open policy: %q", got)
		}
		u.serve("--policy", open, "--ro", u.Path(".env")).call("read_file", args{"path": ".env"}).has(t, "ok: content")
	})
}

func TestTheTokenIsShownToNoAgentAndNoSandbox(t *testing.T) {
	testbed.Each(t, theTokenIsShownToNoAgentAndNoSandbox)
}

func theTokenIsShownToNoAgentAndNoSandbox(t *testing.T, bed *testbed.Bed) {
	u := newUser(t, bed)
	u.Setenv("PADDOCK_DATA_DIR", u.Path("data")) // the worst place for it: inside the root that is served
	agent := u.serve("--confirm-wait", "0")
	_, token, _ := strings.Cut(u.signInURL(), "token=")
	file := strings.TrimSpace(u.Sh("grep -rl " + token + " data/page").OK().Stdout)

	told := agent.write("safe/a", "")
	id := u.pendingID("safe/a")
	for _, answer := range []answer{
		told, agent.call("gateway_status", args{}), agent.call("list_pending", args{}), agent.call("get_pending", args{"id": id}),
		agent.call("list_audit", args{}), agent.call("read_file", args{"path": file}),
	} {
		if text := <-answer; strings.Contains(text, token) {
			t.Errorf("the agent is shown the token: %s", text)
		}
	}
	u.Sandboxed("env; cat " + file).Fails().Lacks(token)
	u.pendingID("safe/a")
}

func TestServeNamesWhatIsWrong(t *testing.T) {
	u := newUser(t, testbed.New(t))
	u.Paddock("mcp", "serve").Exits(2).Says("--root").Prints("")
	u.Paddock("mcp", "serve", "--root", "/").Exits(2).Says("the whole system").Prints("")
	u.Paddock("mcp", "serve", "--root", "absent").Exits(2).Says("absent").Prints("")
	u.Paddock("mcp", "serve", "--root", u.Write("file", "")).Exits(2).Says("not a directory").Prints("")
}

func TestDemo(t *testing.T) {
	u := newUser(t, testbed.New(t))
	u.Setenv("PADDOCK_POLICY", u.Write("~/closed.toml", `default = "deny"`))
	demo := u.Command("paddock", "mcp", "demo")
	stdout, err := demo.StdoutPipe()
	check(t, err)
	demo.Stderr = os.Stderr
	check(t, demo.Start())
	shown := linesUntil(t, stdout)

	opening := shown("> write_file safe/notes.md")
	if !strings.Contains(opening, "< Hello") || !strings.Contains(opening, "< Denied") || !strings.Contains(opening, u.signInURL()) {
		t.Fatal(opening)
	}
	root := regexp.MustCompile(`/\S+paddock-demo-\d+`).FindString(opening)
	u.Paddock("mcp", "approve", u.pendingID("safe/notes.md")).OK()
	if shown("Ctrl-C"); !u.Exists(root+"/safe/notes.md") || u.Exists(root+"/prod") {
		t.Fatal("the demo's files are wrong")
	}
	check(t, demo.Process.Signal(os.Interrupt))
	if check(t, demo.Wait()); u.Exists(root) {
		t.Fatal("the scratch directory is left")
	}
}

// linesUntil returns a function that reads up to the next line with some text in it.
func linesUntil(t *testing.T, output io.Reader) func(text string) string {
	lines := bufio.NewScanner(output)
	return func(text string) string {
		t.Helper()
		var read strings.Builder
		for lines.Scan() {
			if read.WriteString(lines.Text() + "\n"); strings.Contains(lines.Text(), text) {
				return read.String()
			}
		}
		t.Fatalf("no %q in:\n%s", text, &read)
		return ""
	}
}

func TestTwoRootsUnderOneNameSeeOnlyTheirOwnCalls(t *testing.T) {
	u := newUser(t, testbed.New(t))
	site, shop := u.serve("--confirm-wait", "0"), u.serve("--confirm-wait", "0", "--root", u.Mkdir("~/shop"))
	site.write("prod/of-the-site", "").has(t, "Denied")
	site.write("safe/of-the-site", "").has(t, "pending")
	for _, tool := range []string{"list_audit", "list_pending"} {
		if told := shop.call(tool, args{}).has(t, "ok: "); strings.Contains(told, "of-the-site") {
			t.Errorf("%s shows the other server's calls: %s", tool, told)
		}
	}
	u.Paddock("mcp", "pending", "--json").Shows("paddock mcp serve --root ")
	u.Paddock("mcp", "reject", u.pendingID("safe/of-the-site")).OK()
	site.call("list_audit", args{}).has(t, "prod/of-the-site", `"confirm"`, `"rejected"`)
}
