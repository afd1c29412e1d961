package run_test

import (
	"os"
	"strings"
	"testing"

	"paddock/internal/test/testbed"
)

const (
	ctrlC = "\x03"
	ctrlZ = "\x1a"
)

// eachPlace runs a script in a sandbox from an interactive shell: as a job by itself, from a script, and in a pipeline.
func eachPlace(t *testing.T, script string, test func(t *testing.T, bed *testbed.Bed, term *testbed.Terminal)) {
	for name, line := range map[string]string{
		"alone":    "paddock run -- bash ./inner",
		"script":   `bash -c 'paddock run -- bash ./inner; exit $?'`,
		"pipeline": "set -o pipefail; paddock run -- bash ./inner | sh -c 'trap \"\" INT; cat'",
	} {
		t.Run(name, func(t *testing.T) {
			testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
				bed.Write("inner", script)
				term := bed.Shell()
				term.Type(line + "\n")
				term.Expect("ready")
				test(t, bed, term)
			})
		})
	}
}

func expectStatus(term *testbed.Terminal, code string) {
	term.Expect("outer$ ")
	term.Type("echo status=$?\n")
	term.Expect("status=" + code)
}

func TestCtrlCLetsTheCommandCleanUp(t *testing.T) {
	// bash can lose a SIGINT that comes just as a foreground child ends.
	eachPlace(t, "trap 'sleep 0.1; echo cleaned; exit 7' INT; echo ready; while :; do sleep 0.05 & wait; done",
		func(_ *testing.T, _ *testbed.Bed, term *testbed.Terminal) {
			term.Type(ctrlC)
			term.Expect("cleaned")
			expectStatus(term, "7")
		})
}

func TestCtrlZStopsAndFgContinues(t *testing.T) {
	const script = `echo ready; read -r line; echo "first=$line"; read -r line; echo "second=$line"; exit 5`
	eachPlace(t, script, func(t *testing.T, bed *testbed.Bed, term *testbed.Terminal) {
		term.Type("one\n")
		term.Expect("first=one")
		term.Type(ctrlZ)
		term.Expect("Stopped")
		term.Expect("outer$ ")
		testbed.Eventually(t, "the command to be stopped", func() bool { return isStopped(bed) })
		term.Type("fg\n")
		testbed.Eventually(t, "the command to run again", func() bool { return !isStopped(bed) })
		term.Type("two\n")
		term.Expect("second=two")
		expectStatus(term, "5")
	})
}

func isStopped(bed *testbed.Bed) bool {
	for _, process := range testbed.ProcessesNaming("bash\x00./inner") {
		dir, _ := os.Readlink(process + "/cwd")
		if stat, _ := os.ReadFile(process + "/stat"); dir == bed.Project && strings.Contains(string(stat), "(bash) T ") {
			return true
		}
	}
	return false
}

func TestResizeAndDevTTY(t *testing.T) {
	eachPlace(t, `trap 'stty size </dev/tty >/dev/tty; tty && exit' WINCH; echo ready; while :; do sleep 0.05; done`,
		func(_ *testing.T, _ *testbed.Bed, term *testbed.Terminal) {
			term.Resize(50, 132)
			term.Expect("50 132")
			expectStatus(term, "0")
		})
}

func TestCtrlCLeavesAShellLoop(t *testing.T) {
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		bed.Write("inner", "echo ready; exec sleep 600")
		term := bed.Shell()
		const loop = "for i in 1 2; do paddock run -- sh inner; touch went-on; done"
		for _, line := range []string{loop, "bash -c '" + loop + "'"} {
			term.Type(line + "\n")
			term.Expect("ready")
			term.Type(ctrlC)
			expectStatus(term, "130")
		}
		if bed.Exists("went-on") {
			t.Error("the loop went on")
		}
	})
}

func TestInteractiveShellHasJobControl(t *testing.T) {
	const shell = "paddock run --env 'PS1=inner> ' -- bash --norc --noediting -i"
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		bed.Write("inner", "echo ready; exec sleep 600")
		bed.Write("outer", shell+"\nstatus=$?; echo back; read -r line; exit $status")
		term := bed.Shell()
		for _, line := range []string{shell, "sh outer"} {
			term.Type(line + "\n")
			term.Expect("\ninner> ")
			term.Type("sh inner\n")
			term.Expect("ready")
			term.Type(ctrlZ)
			term.Expect("Stopped")
			term.Expect("inner> ")
			term.Type("kill -KILL %1; wait; sh inner\n")
			term.Expect("ready")
			term.Type(ctrlC)
			term.Expect("inner> ")
			term.Type("exit 9\n")
			if line != shell {
				term.Expect("back")
				term.Type("the script has the terminal again\n")
			}
			expectStatus(term, "9")
			term.Expect("outer$ ") // or the next line's echo could come before this prompt
		}
		if output := term.Output(); strings.Contains(output, "job control") || strings.Contains(output, "process group") {
			t.Error("the shell complained")
		}
	})
}

func TestPagerKeepsTheTerminal(t *testing.T) {
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		bed.Write("inner", `echo first? >&2; read -r line; echo "$line"; until [ -e finished ]; do sleep 0.05; done`)
		bed.Write("pager", `read -r a; echo second?; read -r b </dev/tty; echo "got $a $b"; touch finished`)
		term := bed.Shell()
		term.Type("paddock run -- sh inner | sh pager\n")
		term.Expect("first?")
		term.Type("one\n")
		term.Expect("second?")
		term.Type("two\n")
		term.Expect("got one two")
		expectStatus(term, "0")
	})
}

func TestBackgroundJobStopsForInput(t *testing.T) {
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		bed.Write("inner", `read -r line; echo "got $line"`)
		term := bed.Shell()
		term.Type("set -b; paddock run -- bash ./inner &\n")
		term.Expect("Stopped")
		term.Type("fg\n")
		testbed.Eventually(t, "the command to run again", func() bool { return !isStopped(bed) })
		term.Type("input\n")
		term.Expect("got input")
		expectStatus(term, "0")
	})
}

func TestSessionLeaderGivesTheCodeOfCtrlC(t *testing.T) {
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		term := bed.Terminal(bed.Command("paddock", "run", "--", "sh", "-c", "echo ready; exec sleep 600"))
		term.Expect("ready")
		term.Type(ctrlC)
		if code := term.Wait(); code != 130 {
			t.Errorf("exit code %d", code)
		}
	})
}
