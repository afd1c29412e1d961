// Package kept tests what becomes of the work that a command writes outside its project.
package kept

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"paddock/internal/test/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }

const store = "~/.local/state/paddock/kept"

// paste runs the commands that paddock printed for fetching the work, as a user would.
func paste(bed *testbed.Bed, result testbed.Result) {
	bed.T.Helper()
	result.Says("to fetch it:")
	for line := range strings.Lines(result.Stderr) {
		if strings.HasPrefix(line, "  ") {
			bed.Run(bed.Command("bash", "-c", line)).OK()
		}
	}
}

// task runs a shell script as one of the project's own programs.
func task(bed *testbed.Bed, script string) testbed.Result {
	bed.T.Helper()
	bed.Write("node_modules/.bin/job", "#!/bin/sh\n"+script)
	return bed.Paddock("run", "--", "node_modules/.bin/job")
}

func TestWorkIsKeptAndATaskFails(t *testing.T) {
	t.Parallel()
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		bed.Project = bed.Mkdir("~/code/app")
		bed.Dir = bed.Project
		bed.Write("~/Documents/old", "old")
		result := task(bed, `echo a > ~/report.csv; echo b > ../out.json; mkdir ~/Documents; echo c > ~/Documents/new; echo d > ~/../beside`)
		result.Exits(125).Says("not in place")
		bed.Sh("test -e ~/report.csv").Fails()
		bed.Paddock("clean", "--all").OK().Says("not removed: files that a command wrote")
		paste(bed, result)
		bed.Sh("cat ~/report.csv ../out.json ~/Documents/* ~/../beside").Prints("a\nb\nc\noldd\n")
		bed.Paddock("clean").OK().Silent()

		task(bed, "echo > ~/partial; exit 3").Exits(3).Says("mv -nT")
		bed.Sandboxed("echo > ~/other", "--quiet").OK().Says("mv -nT")
		paste(bed, task(bed, `for n in $(seq 30); do echo $n > ~/"file $n"; done`).Says("30 mv commands"))
		bed.Sh("cat ~/file* | wc -l").Prints("30\n")
	})
}

func TestScratchIsNoWork(t *testing.T) {
	t.Parallel()
	bed := testbed.New(t)
	task(bed, "mkdir -p ~/.config/x ~/go/pkg/mod; touch ~/.config/x/y ~/.history ~/go/pkg/mod/m /tmp/t /var/tmp/t ~/gone; rm ~/gone; mkfifo ~/pipe").OK().Silent()
	bed.Sandboxed("echo > ~/kept", "--home", "mine").OK().Silent()
	if bed.Exists(store) {
		t.Error("a run that left no work made the store")
	}
}

func TestNothingIsOverwritten(t *testing.T) {
	t.Parallel()
	bed := testbed.New(t)
	bed.Write("~/report.csv", "mine\n")
	bed.Link("absent", "~/dangling")
	result := task(bed, "echo new > ~/report.csv; echo new > ~/dangling; mkdir ~/late; echo > ~/late/x").Exits(125).Says("exists and stays")
	bed.Mkdir("~/late")
	bed.Sh(strings.Join(strings.Split(result.Stderr, "\n  ")[1:], "\n")) // mv's exit code for a taken name differs by version
	bed.Sh("cat ~/report.csv ~/report.csv.new1 ~/dangling.new1; ls ~/late; test ! -e ~/absent").OK().Prints("mine\nnew\nnew\n")
}

func TestATerminalOffersTheMove(t *testing.T) {
	t.Parallel()
	bed := testbed.New(t)
	bed.Write("node_modules/.bin/job", "#!/bin/sh\necho $1 > ~/$1")
	for answer, code := range map[string]int{"y": 0, "n": 125} {
		terminal := bed.Terminal(bed.Command("paddock", "run", "--dev=false", "--", "node_modules/.bin/job", answer))
		terminal.Expect("move that into place? [y/N]")
		terminal.Type(answer + "\n")
		if got := terminal.Wait(); got != code || bed.Exists("~/"+answer) != (answer == "y") {
			t.Errorf("after %q: exit code %d, in place: %v", answer, got, bed.Exists("~/"+answer))
		}
	}
}

func TestCreatingWithNoProject(t *testing.T) {
	t.Parallel()
	bed := testbed.New(t)
	testbed.Need(t, "python3")
	bed.Dir = bed.Home
	for _, venv := range []string{bed.Path("~/venvs/x"), bed.Path("~/.virtualenvs/x")} {
		paste(bed, bed.Paddock("run", "--", "python3", "-m", "venv", "--without-pip", venv).Exits(125))
		bed.Sh(". " + venv + "/bin/activate; python -c 'import sys; print(sys.prefix)'").OK().Prints(venv + "\n")
	}
	name := filepath.Base(bed.Root)
	for _, dir := range []string{"/tmp", "/opt"} {
		bed.Dir = dir
		bed.Sandboxed("mktemp; mkdir " + name).OK().Says("granted: " + dir + "/" + name + "\n")
	}
}

func TestWhatTheCommandLeftIsHostile(t *testing.T) {
	t.Parallel()
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		bed.Write("~/.ssh/id", "secret")
		bed.Link(".ssh", "~/innocent")
		bed.Mkdir("~/other/.git/hooks")
		bed.Setenv("PATH", bed.Mkdir("~/tools")+":/usr/bin:/bin")
		const script = `cd; mkdir -p bin tools innocent other/.git/hooks new/.git/hooks new/locked
			touch bin/ls tools/ls innocent/config other/.git/hooks/pre-commit new/.git/hooks/pre-commit "$(printf 'a\033[2J\n$(b)')"
			ln -s .ssh/id key; echo x > new/locked/f; chmod 755 new/locked/f; chmod ug+s new/locked/f; ln new/locked/f new/g; chmod 0 new/locked
			truncate -s 100G new/sparse; chmod 0 .`
		result := bed.Sandboxed(script).OK().Lacks("\033").Says("on your PATH", "among the settings", "symlink to", "pre-commit.quarantined")
		paste(bed, result)
		for _, name := range []string{"bin", "tools/ls", ".ssh/config", "other/.git/hooks/pre-commit", "new/.git/hooks/pre-commit", "key"} {
			if bed.Exists("~/" + name) {
				t.Errorf("%s was moved into place", name)
			}
		}
		bed.Sh("cd; stat -c '%a %h' new/locked/f; stat -c '%s %b' new/sparse").Prints("755 2\n107374182400 0\n")
		bed.Read("~/a\033[2J\n$(b)")
		bed.Sh(strings.ReplaceAll(script, "; chmod 0 .", "") + "; test -e bin/ls -a -e .ssh/config").OK()
	})
}

func TestAMovedMountIsNotCopied(t *testing.T) {
	t.Parallel()
	bed := testbed.New(t)
	bed.Dir = filepath.Dir(bed.Write("~/code/app/file", ""))
	paste(bed, bed.Sandboxed("mv ~/code ~/moved").OK())
	bed.Sh("find ~/moved -type f").OK().Prints("")
}

func TestWorkThatCannotBeKeptFailsTheRun(t *testing.T) {
	t.Parallel()
	bed := testbed.New(t)
	bed.Write(store, "a file in the store's place")
	bed.Sandboxed("true").OK().Silent()
	bed.Sandboxed("echo > ~/report.csv").Exits(125).Says("could be kept")
}

func TestWorkSurvivesAKilledPaddock(t *testing.T) {
	t.Parallel()
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		cmd := bed.Command("paddock", "run", "--", "sh", "-c", "echo saved > ~/report.csv; sleep 600")
		if err := cmd.Start(); err != nil {
			t.Fatal(err)
		}
		testbed.Eventually(t, "the rescuer", func() bool { return len(testbed.ProcessesNaming(bed.Path(store))) > 0 })
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
		testbed.Eventually(t, "the rescuer's end", func() bool { return len(testbed.ProcessesNaming(bed.Path(store))) == 0 })
		paste(bed, bed.Sandboxed("true").OK().Says("an earlier run wrote"))
		bed.Sh("cat ~/report.csv").Prints("saved\n")

		bed.Sandboxed("echo > ~/slow; sleep 0.3").OK()
		bed.Sandboxed("true").OK().Silent() // a paddock that lives leaves its rescuer nothing to save
	})
}

func TestOldWorkExpires(t *testing.T) {
	t.Parallel()
	bed := testbed.New(t)
	bed.Write(store+"/v1-20200101-000000-aaaaaa/files"+bed.Path("~/old.csv"), "")
	bed.Sandboxed("true").OK().Says("after 30 days, removed files", "never fetched", "old.csv")
	if left, _ := os.ReadDir(bed.Path(store)); len(left) > 0 {
		t.Errorf("the store still has %v", left)
	}
}

func TestAServerKeepsItsFilesInItsPrivateHome(t *testing.T) {
	t.Parallel()
	bed := testbed.New(t)
	bed.Mkdir("~/Documents")
	policy := bed.Write("~/policy.toml", `default = "allow"`)
	bed.Paddock("mcp", "run", "--policy", policy, "--name", "s", "--", "sh", "-c", "sleep 0.1; mkdir ~/Documents; touch ~/Documents/a ~/state").
		Says("in its private home: "+bed.Path("~/.local/share/paddock/homes/mcp.s/Documents")).Lacks("/state", "mv ")
}
