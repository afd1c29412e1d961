package review_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"paddock/internal/test/testbed"
)

func TestProtectionsHoldOnTopOfTheOverlay(t *testing.T) {
	each(t, func(t *testing.T, bed *testbed.Bed) {
		for _, name := range []string{".env", "src/main", ".git/config", ".github/workflows/ci.yml"} {
			bed.Write(name, "fake-secret")
		}
		bed.Sandboxed("cat .env", "--review").OK().Prints("")
		for attempt, cause := range map[string]string{
			"echo x > .git/config": "Read-only", "mv .git lib": "busy",
			"rm -r .github": "Read-only", "ls ~/.local/state/paddock/reviews": "No such file",
		} {
			bed.Sandboxed(attempt, "--review").Fails().Says(cause)
			bed.Paddock("review", "discard").OK()
		}
		bed.Sandboxed("echo x > src/main", "--review", "--ro", "src").Fails().Says("Read-only")
		// src needs no grant, because the user sees the change before it is made.
		bed.Sandboxed("grep fake .env && echo x > src/main", "--review", "--ro", ".env").OK().Says("changed  src/main")
		bed.Sh("grep fake-secret src/main").OK()
	})
}

func TestRunThatChangesNothingLeavesNothing(t *testing.T) {
	each(t, func(t *testing.T, bed *testbed.Bed) {
		bed.Write("dir/file", "same\n")
		bed.Paddock("run", "--review", "--dry-run", "--", "true").OK().Shows("--overlay-src " + bed.Project)
		if bed.Exists("~/.local") {
			t.Error("--dry-run made the state directory")
		}
		bed.Sandboxed("echo same > dir/file; touch x; rm x; exit 3", "--review").Exits(3).Says("changed nothing")
		bed.Paddock("run", "--review", "--", "no-such-program").Exits(127)
		wantNoStage(t, bed)
	})
}

func TestWhatRunsLaterIsNamedEvenInFoldedDirectories(t *testing.T) {
	each(t, func(t *testing.T, bed *testbed.Bed) {
		bed.Write("package.json", `{"scripts":{"test":"old"}}`)
		bed.Link("/etc", "exit")
		bed.Sandboxed(`set -e; mkdir -p .vscode .git/hooks node_modules/.bin node_modules/p/.claude lib/site-packages conf
			touch .vscode/tasks.json .envrc .git/hooks/pre-commit .git/hooks/x.sample .git/HEAD node_modules/p/.claude/settings.json
			touch tool node_modules/p/cli lib/site-packages/x.pth; chmod +x tool node_modules/p/cli .git/hooks/*
			echo '{"scripts":{"test":"old","postinstall":"sh x"},"Scripts":null}' > package.json
			ln -s conf .github; cd node_modules; ln -s ../p/cli .bin/fine; ln -s ../p/cli .bin/env; ln -s "$PWD/p" absolute
			ln -s ../.. up; ln -s ../exit/passwd by-old; ln -s .. root; ln -s root/.. by-new; ln -s loop loop`, "--review").OK().
			Says("Read these first, since they take effect outside the sandbox:\n  .git/hooks/pre-commit", "postinstall ('sh x')").
			Lacks("quarantined", "test (")
		var report struct {
			Changes []struct{ Path, Warning string }
		}
		check(t, json.Unmarshal([]byte(bed.Paddock("review", "show", "--json").OK().Stdout), &report))
		var warned []string
		for _, change := range report.Changes {
			if change.Warning != "" {
				warned = append(warned, change.Path)
			}
		}
		want := strings.Fields(`.envrc .git/hooks/pre-commit .github .vscode/tasks.json lib/site-packages/x.pth node_modules/.bin/env
			node_modules/by-new node_modules/by-old node_modules/p/.claude/settings.json node_modules/up package.json tool`)
		if !slices.Equal(warned, want) {
			t.Errorf("warned of\n%q, want\n%q", warned, want)
		}
	})
}

func TestWorkflowsOfDependenciesShareOneLine(t *testing.T) {
	each(t, func(t *testing.T, bed *testbed.Bed) {
		bed.Sandboxed("for p in a b c; do d=node_modules/$p/.github/workflows; mkdir -p $d; touch $d/ci.yml; done", "--review").OK().
			Says("node_modules/a/.github/workflows/ci.yml: ", "and 2 more").Lacks("node_modules/c")
		bed.Paddock("review", "show", ".").OK().Shows("node_modules/c/.github/workflows/ci.yml: ")
	})
}

func TestWhatGitWouldObeyIsNamed(t *testing.T) {
	testbed.Need(t, "git")
	each(t, func(t *testing.T, bed *testbed.Bed) {
		bed.Sh("git init -q && git config include.path ../conf/git && git config core.hooksPath tools/hooks").OK()
		const unasked = ": an editor, agent or git acts on it unasked"
		bed.Sandboxed(`mkdir -p conf tools/hooks bare/objects other/conf; touch conf/git tools/hooks/pre-push bare/HEAD other/HEAD other/conf/git
			git commit -q --allow-empty -m one`, "--review", "--profile", "git").OK().
			Says("  conf/git"+unasked, "tools/hooks/pre-push"+unasked, "bare/HEAD"+unasked).Lacks("other/HEAD:", "other/conf/git:", ".git/logs")
		bed.Sh("git rev-parse HEAD").Fails().Says("unknown revision")
		bed.Paddock("review", "apply").OK()
		bed.Sh("git log --format=%s").Prints("one\n")
	})
}

func TestHostileNamesAndTextCannotDriveTheTerminal(t *testing.T) {
	each(t, func(t *testing.T, bed *testbed.Bed) {
		bed.Write("~/secret", "fake-secret")
		bed.Sandboxed(`printf '\ta\033[2J\r\0\n' > "$(printf 'x\033[1m\n\377')"; ln -s ~/secret link; mkfifo pipe
			head -c 9999 /dev/zero > binary; truncate -s 1T huge`, "--review").OK().Lacks("\x1b")
		bed.Paddock("review", "show", "--diff").OK().Lacks("\x1b", "\r", "\xff", "fake-secret").
			Shows("+\ta\\x1b[2J\\r\\x00\n", "binary is not shown", "huge is not shown: it is over 4 MiB")
		bed.Paddock("review", "show", "--json").OK().Shows(`"path_base64": "eBtbMW0K/w=="`)
	})
}

func TestTerminalIsAsked(t *testing.T) {
	each(t, func(t *testing.T, bed *testbed.Bed) {
		answer := func(name string, answers ...string) string {
			term := bed.Terminal(bed.Command("paddock", "run", "--review", "--", "sh", "-c", "echo text > "+name+"; read line; exit 3"))
			term.Type("for the command\nyes\n")
			for _, keys := range answers {
				term.Expect("apply these changes?")
				term.Type(keys + "\n")
			}
			if code := term.Wait(); code != 3 {
				t.Errorf("exit code %d, want the command's 3", code)
			}
			return term.Output()
		}
		if shown := answer("applied", "d", "y"); !strings.Contains(shown, "+text") {
			t.Errorf("no diff in %q", shown)
		}
		answer("discarded", "discard")
		answer("later", "")
		bed.Sh("ls").Prints("applied\n")
		bed.Paddock("review", "show").OK().Shows("added    later")
	})
}

func TestWithoutOverlaysNothingRuns(t *testing.T) {
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		bed.Write("~/old/bwrap", "#!/bin/sh\n"+bed.Sh("printf %s $(command -v bwrap)").Stdout+
			` "$@" | sed '/overlay/d; s/^bubblewrap .*/bubblewrap 0.8.0/'`)
		bed.Sh("PATH=~/old:$PATH paddock run --review -- touch file").Exits(125).Says("bubblewrap 0.8.0 lacks", "0.11 or later")
		wantNoStage(t, bed)
	})
	each(t, func(t *testing.T, bed *testbed.Bed) {
		bed.Sh("XDG_STATE_HOME=$PWD/state paddock run --review -- touch file").Exits(125).Says("inside the project", "XDG_STATE_HOME")
		bed.Sh("cd && paddock run --review -- touch file").Exits(125).Says("needs a project")
		if bed.Exists("file") {
			t.Error("the command ran")
		}
	})
}
