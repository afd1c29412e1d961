// Package trace_test tries `run --trace` and `add --from-trace` with the built binary.
package trace_test

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"paddock/internal/test/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }

const record = "~/.local/state/paddock/logs/last-trace.log"

const program = `
import os, sys, urllib.request
def attempt(act):
    try:
        return act()
    except OSError:
        return "refused"
home = os.path.expanduser("~")
got = [attempt(lambda: open(home + "/datasets/train.csv").read()),
       attempt(lambda: open(home + "/.config/tool/settings").read()),
       attempt(lambda: urllib.request.urlopen(sys.argv[1]).read().decode())]
print(*got, attempt(lambda: open(home + "/.ssh/id_rsa").read()))
sys.exit("refused" in got)
`

func TestOneTraceAndOneAddMakeAProgramWork(t *testing.T) {
	testbed.Need(t, "python3")
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "served") }))
		defer server.Close()
		bed.Write("~/datasets/train.csv", "data")
		bed.Write("~/datasets/other.csv", "not asked for")
		bed.Write("~/dotfiles/settings", "settings")
		bed.Link("../../dotfiles/settings", "~/.config/tool/settings")
		bed.Write("~/.ssh/id_rsa", "fake-key")
		bed.Write("job.py", program)
		job := "python3 job.py " + server.URL
		bed.Sh(job).OK().Prints("data settings served fake-key\n")

		traced := bed.Sandboxed(job, "--trace").Fails().Prints("refused refused refused refused\n").
			Says("~/datasets/", "train.csv", "by python3 job.py", fmt.Sprint("--forward ", server.Listener.Addr().(*net.TCPAddr).Port))
		if first, _, _ := strings.Cut(traced.Stderr, "hidden"); !strings.HasPrefix(first, "paddock: warning") || !strings.Contains(first, "~/.ssh/id_rsa") {
			t.Errorf("the key is not reported first:\n%s", traced.Stderr)
		}
		bed.Paddock("add", "--from-trace").Exits(2).Says("--yes")
		bed.Paddock("add", "--from-trace", "--yes").OK().Says("~/.ssh/id_rsa", "a secret")
		bed.Sandboxed(job).OK().Prints("data settings served refused\n")
		bed.Sandboxed("cat ~/datasets/other.csv").Fails().Says("No such file")
		bed.Sandboxed(job, "--trace").OK().Says("warning", "id_rsa")
	})
}

func TestTraceKeepsEveryProtection(t *testing.T) {
	testbed.Need(t, "unshare")
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		bed.Write("src/a", "")
		bed.Write(".env", "text")
		bed.Write("~/.aws/credentials", "text")
		bed.Link("../.aws/credentials", "innocent")
		bed.Write("~/.npmrc", "//registry.example.test/:_authToken=npm_"+strings.Repeat("a1B2c3", 6))
		bed.Sandboxed("cat ~/.npmrc", "--trace", "--profile", "node").OK().Says("~/.npmrc  read  by cat").Lacks("a1B2c3")
		for script, report := range map[string]string{
			"unshare -U true":    "unshare  by unshare  paddock allow --optional userns -- sh",
			"cd src && touch a":  "though read-only:\n  ~/project/src/\n    a  write  by touch",
			"grep text .env":     "~/project/.env  read  by grep",
			"grep text innocent": "~/.aws/credentials  read  by grep",
		} {
			bed.Sandboxed(script, "--trace").Fails().Says(report)
			bed.Sh(script).OK()
		}
	})
}

func TestCommandCannotEditTheRecord(t *testing.T) {
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		bed.Sandboxed("true", "--trace").OK()
		bed.Sandboxed("echo forged > "+record, "--trace", "--rw", "~").Fails().Says("cannot create", "last-trace.log")
		bed.Sh("echo forged > " + record).OK()
		bed.Paddock("add", "--from-trace", "--yes").Exits(2).Says("is not a trace")
	})
}

func TestSearchesAndStartUpAreNoFindings(t *testing.T) {
	testbed.Need(t, "python3", "node")
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		bed.Write("~/bin/ls", "#!/bin/sh")
		bed.Write("~/bin/only-here", "#!/bin/sh")
		bed.Write("~/node_modules/x/index.js", "")
		bed.Write(".env", "text")
		bed.Setenv("PATH", bed.Home+"/bin:/usr/bin:/bin:"+os.Getenv("PATH"))
		bed.Sandboxed(`ls -la >/dev/null; python3 -c 'import json, ssl'; node -e 'try { require("x") } catch {}'
			bash -c 'mkdir -p ~/.cache/x; touch /tmp/a ~/b; cat missing'; true`, "--trace").OK().Says("refused nothing")
		bed.Sandboxed("only-here", "--trace").Exits(127).Says("~/bin/\n", "only-here")
	})
}

func TestPrivateHomeHidesFilesButNotCaches(t *testing.T) {
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		bed.Write("~/notes/plans.md", "text")
		bed.Write("~/.npm/index", "text")
		bed.Write("~/.local/share/uv/index", "text")
		flags := []string{"--trace", "--home", "kept", "--profile", "node"}
		bed.Sandboxed("cat ~/notes/plans.md", flags...).Fails().Says("~/notes/", "plans.md")
		bed.Sandboxed("cat ~/.npm/index ~/.local/share/uv/index; touch ~/state", flags...).OK().Says("refused nothing")
		bed.Paddock("mcp", "init").OK()
		bed.Paddock("mcp", "run", "--trace", "--", "sh", "-c", "cat ~/notes/plans.md").Says("~/notes/", "plans.md  read")
	})
}

func TestNeverProposed(t *testing.T) {
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		bed.Write("~/.bashrc", "")
		bed.Write("~/notes/login", "token = ghp_"+strings.Repeat("a1B2c3", 6))
		bed.Write("~/other/deploy.key", "")
		bed.Write(".git/hooks/pre-commit", "")
		bed.Write("~/odd\x1b[2J/file", "")
		bed.Sandboxed(`ls ~/other /etc/apt/.. ~/odd*; cat ~/notes/login; echo x >> ~/.bashrc; echo x > .git/hooks/pre-commit
			cat "$HOME/odd$(printf '\033')[2J/file"`, "--trace", "--quiet").Fails().Says(`odd\x1b[2J`)
		bed.Sh("rm -r ~/odd*").OK()
		forged := strings.Replace(bed.Read(record), `"paths": [`, fmt.Sprintf(`"paths": [{"path": %q}, {"path": "/"},`, bed.Home), 1)
		bed.Paddock("add", "--from-trace", bed.Write("~/forged.log", forged), "--yes").OK().Lacks("\x1b").Says(
			"~: too broad", "~/.bashrc: what is written", "~/notes/login: a secret", "~/other: it holds a secret", "pre-commit: what is written")
		if bed.Exists("paddock.toml") {
			t.Errorf("granted:\n%s", bed.Read("paddock.toml"))
		}
	})
}

func TestAddAsksOnATerminal(t *testing.T) {
	bed := testbed.New(t)
	bed.Mkdir("~/out")
	bed.Sandboxed("echo result > ~/out/new", "--trace").Fails()
	for _, answer := range []string{"n", "y"} {
		term := bed.Terminal(bed.Command("paddock", "add", "--from-trace"))
		term.Expect("--rw ~/out")
		term.Expect("[y/N]")
		term.Type(answer + "\n")
		if code := term.Wait(); code != map[string]int{"y": 0, "n": 1}[answer] {
			t.Fatalf("the answer %q gave exit code %d", answer, code)
		}
		if bed.Exists("paddock.toml") != (answer == "y") {
			t.Fatalf("the answer %q was not obeyed", answer)
		}
	}
	bed.Sandboxed("echo result > ~/out/new").OK()

	bed.Dir = bed.Mkdir("~/another")
	bed.Paddock("add", "--from-trace", "--yes").Exits(2).Says("another project", bed.Project)
}

func TestRefusedNameIsProposed(t *testing.T) {
	testbed.Need(t, "curl")
	bed := testbed.New(t)
	bed.Sandboxed("curl -s https://api.example.test", "--trace").Fails().Says("by curl  paddock allow --domain api.example.test -- sh")
	bed.Paddock("add", "--from-trace", "--yes").OK()
	bed.Sandboxed("true", "--dry-run").OK().Shows("network: allow api.example.test\n")
}

func TestSignalsInterruptNoTracedCall(t *testing.T) {
	testbed.Need(t, "python3")
	// Python's handlers lack SA_RESTART, and ctypes does not try again. The loop ends by a count, and not by the time.
	const storm = `
import ctypes, signal
libc, caught, failed = ctypes.CDLL(None), [], 0
def rearm(*_):
    caught.append(1)
    signal.setitimer(signal.ITIMER_REAL, 0.0002)
signal.signal(signal.SIGALRM, rearm)
rearm()
while len(caught) < 500:
    failed += libc.access(b"/usr", 0) != 0
signal.signal(signal.SIGALRM, signal.SIG_IGN)
print(failed)`
	testbed.Each(t, func(_ *testing.T, bed *testbed.Bed) {
		bed.Paddock("run", "--trace", "--", "/usr/bin/python3", "-c", storm).OK().Prints("0\n")
	})
}

func TestTracedProcessesStopContinueAndDieAsUsual(t *testing.T) {
	testbed.Each(t, func(_ *testing.T, bed *testbed.Bed) {
		bed.Write("~/notes", "text")
		bed.Sh("echo 'kill -STOP 1; sleep 300 & cat ~/notes; kill -TERM $$' > plain; chmod +x plain").OK()
		bed.Paddock("run", "--trace", "--", "./plain").Exits(143).Says("notes  read  by cat")
		bed.Paddock("run", "--trace", "--", "./absent").Exits(127)

		term := bed.Shell()
		term.Type(`paddock run --trace -- sh -c 'echo re"ady"; read -r line; echo "got $line"'` + "\n")
		term.Expect("ready")
		term.Type("\x1a")
		term.Expect("Stopped")
		term.Type("fg; echo code=$?\n")
		term.Type("two\n")
		term.Expect("got two")
		term.Expect("code=0")
	})
}
