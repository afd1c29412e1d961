package network

import (
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"

	"paddock/internal/test/netlab"
	"paddock/internal/test/testbed"
)

const prompt = "/q] "

// answer waits for a question that says each of texts, and types a line.
func answer(shell *testbed.Terminal, line string, texts ...string) {
	for _, text := range append(texts, prompt) {
		shell.Expect(text)
	}
	shell.Type(line + "\n")
}

// finish waits for the shell's prompt, and checks how many questions the terminal has shown in all.
func finish(t *testing.T, shell *testbed.Terminal, questions int) {
	t.Helper()
	shell.Expect("outer$ ")
	if got := strings.Count(shell.Output(), "wants to connect"); got != questions {
		t.Fatalf("%d questions were asked, and not %d", got, questions)
	}
}

func sayServed(w http.ResponseWriter, request *http.Request) { fmt.Fprintln(w, "served", request.Host) }

func TestAnAnswerLetsTheSameConnectionGoOn(t *testing.T) {
	t.Parallel()
	testbed.Need(t, "curl", "node")
	if !netlab.Enter(t) {
		return
	}
	netlab.ServeHTTP(netlab.Listen(t, netlab.Address+":8080"), sayServed)
	newSite(t, sayServed).each(t, func(t *testing.T, bed *testbed.Bed) {
		bed.Write("many.js", `Promise.all(Array.from({length: 30}, () => fetch("https://`+other+`").then((r) => r.text())))
			.then((pages) => console.log(pages.length + " " + pages[0]))`)
		shell := bed.Shell()
		shell.Type("paddock run -- node many.js\n")
		answer(shell, "y", "`node many.js` wants to connect to "+other+":443", "private network")
		shell.Expect("30 served " + other)
		finish(t, shell, 1)

		// Through the proxy, at an unusual port of a name, and at a bare address.
		for i, command := range []string{"--domain " + allowed + " -- curl -sS https://" + other, "curl -sS " + other + ":8080", "curl -sS " + netlab.Address + ":8080"} {
			shell.Type("paddock run " + command + "\n")
			answer(shell, "y", "counts as an install")
			shell.Expect("served ")
			finish(t, shell, 2+i)
		}
		bed.Paddock("allow", "--list").OK().Prints("You have no grants here.\n")
	})
}

func TestAnInstallIsAskedAboutAPackageOnAnotherHost(t *testing.T) {
	t.Parallel()
	testbed.Need(t, "npm", "tar")
	if !netlab.Enter(t) {
		return
	}
	bed := testbed.New(t)
	bed.Write("~/package/package.json", `{"name": "far", "version": "1.0.0"}`)
	bed.Sh("cd && tar czf far.tgz package").OK()
	newSite(t, func(w http.ResponseWriter, r *http.Request) { http.ServeFile(w, r, bed.Path("~/far.tgz")) })
	bed.Write("package.json", "{}")
	shell := bed.Shell()
	shell.Type("paddock run -- npm install --fetch-retries 0 http://" + other + "/far.tgz\n")
	answer(shell, "y", "`npm install", other+":80", "counts as an install")
	shell.Expect("added 1 package")
	finish(t, shell, 1)
}

func TestAQuestionWarnsOfAPortAtWhichRequestRulesDoNotHold(t *testing.T) {
	t.Parallel()
	testbed.Need(t, "curl")
	if !netlab.Enter(t) {
		return
	}
	const warning = "but not at this port"
	shell := testbed.New(t).Shell()
	shell.Type(fmt.Sprintf("paddock run --request 'GET https://%s/**' -- curl -s %[1]s:8443 %s:8443\n", allowed, other))
	answer(shell, "n", "connect to "+allowed+":8443", warning)
	answer(shell, "n", "connect to "+other+":8443")
	finish(t, shell, 2)
	if got := strings.Count(shell.Output(), warning); got != 1 {
		t.Errorf("%d questions had the warning, and not 1", got)
	}
}

func TestAlwaysAndNeverAreStoredAndAudited(t *testing.T) {
	t.Parallel()
	testbed.Need(t, "curl")
	if !netlab.Enter(t) {
		return
	}
	newSite(t, sayServed)
	bed := testbed.New(t)
	both := fmt.Sprintf("paddock run -- curl -sS %s %s %[2]s:81\n", allowed, other)
	shell := bed.Shell()
	shell.Type(both)
	answer(shell, "a", allowed+":80", "for `curl` in this project")
	answer(shell, "v", "served "+allowed, other+":80")
	shell.Expect("blocked " + other)
	finish(t, shell, 2)
	shell.Type(both)
	shell.Expect("served " + allowed)
	shell.Expect("network.deny has " + other)
	finish(t, shell, 2)

	audit := bed.Read("~/.local/share/paddock/audit.jsonl")
	for text, count := range map[string]int{`"decision":"confirm"`: 2, "approved on the terminal: always": 1, "rejected on the terminal: never": 1} {
		if strings.Count(audit, text) != count {
			t.Errorf("the audit does not have %s %d times:\n%s", text, count, audit)
		}
	}
	bed.Paddock("allow", "--domain", other, "--", "curl").OK()
	bed.Paddock("run", "--", "curl", "-sS", other).OK().Prints("served " + other + "\n")
}

func TestAStoredYesToAPublicNameReachesNoPrivateAddress(t *testing.T) {
	t.Parallel()
	testbed.Need(t, "curl")
	if !netlab.Enter(t) {
		return
	}
	const name = "inside.example.com"
	check(t, os.WriteFile("/etc/hosts", []byte(netlab.Address+" "+name+"\n"), 0)) // netlab's own copy
	newSite(t, sayServed)
	bed := testbed.New(t)
	bed.Write("twice.sh", "curl -fs "+name+"; echo first $?; read line; curl -fs "+name)
	shell := bed.Shell()
	shell.Type("paddock run -- sh twice.sh\n")
	answer(shell, "a")
	answer(shell, "n", "leads to the private address "+netlab.Address)
	shell.Expect("first 22")
	bed.Paddock("allow", "--list").OK().Shows("public addresses only")
	bed.Sandboxed("curl -fs " + name).Fails().Says("is private")

	// The user's own grant goes further, and reaches the command that still runs.
	bed.Paddock("allow", "--domain", name).OK()
	shell.Type("\n")
	shell.Expect("served " + name)
	finish(t, shell, 2)
}

func TestQuestionsAreBoundedAndOftenNotAsked(t *testing.T) {
	t.Parallel()
	testbed.Need(t, "curl")
	if !netlab.Enter(t) {
		return
	}
	bed := testbed.New(t)
	bed.Write("hosts.sh", `for i in $(seq 12); do curl -s h$i.example.com; curl -s h$i.example.com:81; done; echo end$i`)
	shell := bed.Shell()
	shell.Type("paddock run -- sh hosts.sh\n")
	for i := 1; i <= 10; i++ {
		answer(shell, "", fmt.Sprintf("h%d.example.com:80", i), fmt.Sprintf("question %d of at most 10", i))
	}
	shell.Expect("end12")
	finish(t, shell, 10)
	shell.Type("paddock run -- sh hosts.sh\n")
	answer(shell, "q")
	finish(t, shell, 11)
	shell.Type("paddock run --ask-wait 1 -- curl -s xn--bcher-kva.example\n")
	shell.Expect("xn--bcher-kva.example:80 (bücher.example)")
	shell.Expect("no answer came in time")
	finish(t, shell, 12)

	bed.Write("paddock.toml", "[network]\ndeny = [\"denied.example.com\"]\n")
	for _, command := range []string{
		"paddock run --ask never -- curl h.example.com", "paddock run --net off -- curl h.example.com", "paddock run --quiet -- curl h.example.com",
		"CI=1 paddock run -- curl h.example.com", "paddock run -- curl h.example.com </dev/null", "paddock run -- curl denied.example.com",
		"paddock lock update; paddock run --locked -- curl h.example.com", "paddock run -- curl h.example.com & wait",
	} {
		shell.Type(command + "\n")
		shell.Expect("curl: (")
		finish(t, shell, 12)
	}
}

func TestTheTerminalWorksAsBeforeAroundAQuestion(t *testing.T) {
	t.Parallel()
	testbed.Need(t, "curl")
	if !netlab.Enter(t) {
		return
	}
	newSite(t, sayServed)
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		shell := bed.Shell()
		// What was typed ahead is no answer, the command's reader gets none of the answer, and its modes come back.
		bed.Write("read.sh", `stty -echo; echo ready; until [ -e go ]; do sleep 0.05; done; curl -s `+other+`; stty | grep -o -- '-echo\b'; read line; echo "got $line"; stty echo`)
		shell.Type("paddock run -- sh read.sh\n")
		shell.Expect("ready")
		shell.Type("n\n")
		bed.Write("go", "")
		answer(shell, "y")
		shell.Expect("served")
		shell.Expect("-echo")
		shell.Type("text\n")
		shell.Expect("got text")
		finish(t, shell, 1)

		shell.Type("paddock run -- curl -s " + other + "\n")
		shell.Expect(prompt)
		shell.Type("\x1a")
		shell.Expect("Stopped")
		shell.Type("fg\n")
		answer(shell, "y")
		shell.Expect("served")
		finish(t, shell, 3)

		for i, pipe := range []string{"", " | cat"} {
			shell.Type("paddock run -- sh -c 'curl -s " + other + "; sleep 600'" + pipe + "\n")
			shell.Expect(prompt)
			shell.Type("\x03")
			finish(t, shell, 4+i)
			shell.Type("echo code ${PIPESTATUS[0]}\n")
			shell.Expect("code 130")
			shell.Expect("outer$ ")
		}

		// A shell inside does not notice that its job was stopped.
		shell.Type("paddock run --env PS1=inner'$ ' -- bash --norc\n")
		shell.Expect("inner$ ")
		shell.Type("curl -s " + other + "; echo code $?\n")
		answer(shell, "y")
		shell.Expect("served")
		shell.Expect("code 0")
		shell.Type("exit\n")
		finish(t, shell, 6)
	})
}

func TestAnAnswerDoesNotCountIfTheCommandRanMeanwhile(t *testing.T) {
	t.Parallel()
	testbed.Need(t, "curl")
	if !netlab.Enter(t) {
		return
	}
	newSite(t, sayServed)
	bed := testbed.New(t)
	shell := bed.Shell()
	bed.Write("tick.sh", `(until [ -e tick ]; do sleep 0.05; done; echo ticked) & curl -sS `+other)
	shell.Type("paddock run -- sh tick.sh\n")
	shell.Expect(prompt)
	bed.Write("tick", "")
	// The test wakes the sandbox, as a timer of the command's own could.
	bed.Sh(`for p in /proc/[0-9]*; do [ "$(readlink $p/cwd)" = "$PWD" ] && grep -q '^State:.T' $p/status && kill -CONT ${p#/proc/}; done; true`).OK()
	shell.Expect("ticked")
	shell.Type("y\n")
	shell.Expect("the command ran while the question was open")
	shell.Expect("blocked " + other)
}

func TestATaskIsAskedAboutTheDatabaseAndAnotherRun(t *testing.T) {
	t.Parallel()
	testbed.Need(t, "redis-server", "redis-cli", "node", "npm", "curl")
	if !netlab.Enter(t) {
		return
	}
	startRedis(t)
	netlab.ServeHTTP(netlab.Listen(t, "127.0.0.1:8787"), sayServed)
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		bed.Write(".env", "TOKEN=1\n")
		bed.Write("package.json", `{"scripts": {"db": "redis-cli ping", "web": "curl -sS localhost:4000", "api": "node api.js"}}`)
		bed.Write("api.js", `require("http").createServer((_, r) => r.end("from the API")).listen(4000)`)
		bed.Paddock("allow", "--dev").OK()
		shell := bed.Shell()
		shell.Type("paddock run -- npm run db\n")
		answer(shell, "a", "localhost:6379", "can read secrets", ".env")
		shell.Expect("PONG")
		finish(t, shell, 1)
		bed.Paddock("run", "--", "npm", "run", "db").OK()

		// After a no the port is free for a server inside, and so is one that the command only looked up.
		bed.Write("own.js", `const net = require("net"), serve = () => net.createServer().listen(6379, "localhost", () => process.exit(7));
			net.connect(6379, "127.0.0.1").on("error", serve)`)
		shell.Type("paddock run -- node own.js; echo code $?\n")
		answer(shell, "n")
		shell.Expect("code 7")
		finish(t, shell, 2)

		shell.Type("paddock run -- curl -sS localhost:8787 localhost:6380\n")
		shell.Expect("kept for paddock's approval page")
		finish(t, shell, 2)

		api := bed.Terminal(bed.Command("paddock", "run", "--", "npm", "run", "api"))
		testbed.Eventually(t, "the API", func() bool { return bed.Sh("curl -s localhost:4000").Code == 0 })
		shell.Type("paddock run -- npm run web\n")
		answer(shell, "y", "localhost:4000")
		shell.Expect("from the API")
		api.Type("\x03")
		api.Wait()
	})
}
