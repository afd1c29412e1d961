package machine

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"paddock/internal/run/runlog"
	"paddock/internal/test/testbed"
)

const logFile = "~/.local/state/paddock/runs.jsonl"

func TestLogListsAllThatTheSummaryLeftOut(t *testing.T) {
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		bed.Sh("git init -q").OK()
		const script = `for i in $(seq 15); do getent hosts host$i.example.test; mkdir -p r$i/.git r$i/.vscode; : >r$i/.vscode/tasks.json; done; exit 3`
		bed.Sandboxed(script).Exits(3).Says("`paddock log` lists them")
		shown := bed.Paddock("log", "--errors").OK().Shows("exit code 3").Lacks("Mounted")
		for i := 1; i <= 15; i++ {
			shown.Shows(fmt.Sprintf("--domain host%d.example.test", i), fmt.Sprintf("/r%d/.", i))
		}
	})
}

func TestLogHoldsNoSecret(t *testing.T) {
	bed := testbed.New(t)
	token := "ghp_" + strings.Repeat("aB3x9Qz7L", 4)
	bed.Setenv("PLAIN", "OpenSesame")
	bed.Setenv("DB_PASSWORD", "tulip-garden")
	bed.Paddock("run", "--env", "PLAIN", "--env", "API_KEY=by-the-flag", "--",
		"sh", "-c", "getent hosts $PLAIN.example.test $API_KEY.example.test", token, "--password", "hunter22", "tulip-garden").Fails().Says("opensesame")
	bed.Paddock("run", "--env", "PLAIN", "--ro", token, "--", "echo", "OpenSesame").Exits(125).Says(token)
	bed.Sh("stat -c %a "+logFile+"; cat "+logFile).Shows("600\n", "[masked].example.test", "does not exist").
		Lacks(token, "OpenSesame", "opensesame", "by-the-flag", "hunter22", "tulip-garden")
}

func TestLogEscapesControlCharacters(t *testing.T) {
	bed := testbed.New(t)
	bed.Dir = bed.Mkdir("odd\x1b[2J")
	bed.Paddock("run", "--", "no\x1b[2Jsuch").Exits(127)
	bed.Paddock("log").OK().Shows(`no\x1b[2Jsuch`).Lacks("\x1b")
}

func TestManyRunsAtOnceAreAllLogged(t *testing.T) {
	bed := testbed.New(t)
	bed.Sh("for i in $(seq 200); do paddock run -- true $i & done; wait").OK().Silent()
	var log struct{ Runs []runlog.Record }
	if err := json.Unmarshal([]byte(bed.Paddock("log", "--runs", "999", "--json").OK().Stdout), &log); err != nil {
		t.Fatal(err)
	}
	seen := map[string]bool{}
	for _, run := range log.Runs {
		seen[run.Command[1]] = true
	}
	if len(seen) != 200 {
		t.Errorf("%d runs are in the log", len(seen))
	}
}

func TestALogThatCannotBeWrittenDoesNotFailTheRun(t *testing.T) {
	bed := testbed.New(t)
	state := bed.Mkdir("~/.local/state")
	full := fmt.Sprintf(`unshare -Urm sh -c 'mount -t tmpfs -o size=4k none %s && head -c 4096 /dev/zero >%[1]s/fill && paddock run -- echo fine'`, state)
	bed.Sh(full).OK().Prints("fine\n").Silent()
	bed.Mkdir("~/.local/state/paddock")
	bed.Sh("mkfifo " + logFile).OK()
	bed.Sandboxed("echo fine").OK().Prints("fine\n").Silent()
}
