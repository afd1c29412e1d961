package run_test

import (
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"paddock/internal/test/testbed"
)

func TestExitCodes(t *testing.T) {
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		bed.Write("plain", "echo no interpreter line")
		bed.Sandboxed("exit 1").Exits(1).Silent()
		bed.Sandboxed("exit 42").Exits(42)
		bed.Sandboxed("kill -KILL $$").Exits(137)
		bed.Paddock("run", "--", "no-such-program").Exits(127).Says("no-such-program: command not found")
		bed.Paddock("run", "--", "./plain").Exits(126).Says("permission denied")
		bed.Sh("chmod +x plain").OK()
		bed.Paddock("run", "--", "./plain").OK().Prints("no interpreter line\n")
	})
}

func TestArgumentsAndStreamsPassUnchanged(t *testing.T) {
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		bed.Paddock("run", "--", "printf", "[%s]", "", "a b", "--help", "--", "a,b", "\xff\n").Prints("[][a b][--help][--][a,b][\xff\n]")
		bed.Paddock("run", "echo", "--quiet").Prints("--quiet\n")
		bed.Paddock("run", "--", "help").Exits(127).Prints("")
		bed.Sh(`printf 'in\0put' | paddock run -- sh -c 'cat; echo apart >&2'`).OK().Prints("in\x00put").Says("apart")
		bed.Sh("paddock run -- yes | head -n 1").OK().Prints("y\n").Silent()
	})
}

func TestInheritedDescriptorsAreClosed(t *testing.T) {
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		bed.Write("~/key", "key")
		const read = `bash -c 'cat <&4 || cat <&77 || cat /proc/1/fd/77' 4<~/key 77<~/key`
		bed.Run(bed.Command("bash", "-c", "paddock run -- "+read)).Fails().Prints("")
		bed.Run(bed.Command("bash", "-c", read)).OK().Prints("key")
	})
}

func TestSignalsLetTheCommandCleanUp(t *testing.T) {
	// Under nohup or in a script's background, this process ignores SIGHUP or SIGINT, and a shell cannot trap a signal
	// that it inherits as ignored. A signal that this process catches has its default action in children.
	caught := make(chan os.Signal, 1)
	signal.Notify(caught, syscall.SIGHUP, syscall.SIGINT)
	defer signal.Stop(caught)
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		for _, sent := range []syscall.Signal{syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP, syscall.SIGQUIT, syscall.SIGUSR1} {
			cmd := bed.Command("paddock", "run", "--", "sh", "-c",
				"trap 'echo cleaned; exit 7' TERM INT HUP QUIT USR1; echo ready; while :; do sleep 0.05; done")
			output := startUntilReady(t, cmd)
			_ = cmd.Process.Signal(sent)
			finish(t, cmd, output, 7, "cleaned")
		}
	})
}

func TestIgnoredSignalStaysIgnored(t *testing.T) {
	testbed.New(t).Sh(`nohup paddock run -- sh -c 'kill -HUP $$; echo alive'`).OK().Prints("alive\n")
}

func TestSignalsFromInsideStayInside(t *testing.T) {
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		const outer, inner = `trap 'echo reached' TERM; `, `sh -c 'kill -TERM 0'; echo $?`
		bed.Sh(outer + "paddock run -- " + inner).Prints("143\n")
		bed.Sh(outer + inner).Shows("reached")
		bed.Sandboxed("kill -TERM 1; kill -INT 1; kill -QUIT 1; kill -STOP 1; echo alive").OK().Prints("alive\n")
	})
}

func TestTimeout(t *testing.T) {
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		bed.Sandboxed("sleep 600", "--timeout", "0.2").Exits(124).Says("timed out after 200ms", "--timeout")
		bed.Sandboxed("kill -STOP $$; sleep 600", "--timeout", "200ms").Exits(124)
		bed.Sandboxed("exit 3", "--timeout", "10m").Exits(3)
	})
	testbed.New(t).Sandboxed("trap '' TERM; sleep 600", "--timeout", "1").Exits(124)
}

func TestNothingSurvivesTheRun(t *testing.T) {
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		// bwrap's command line names the project too.
		daemon := "setsid sh -c 'trap \"\" HUP TERM; touch up; sleep 600; : " + bed.Project + "' >/dev/null 2>&1 & until rm up 2>/dev/null; do :; done; echo ready"
		bed.Sandboxed(daemon).OK()
		if left := testbed.ProcessesNaming(bed.Project); len(left) > 0 {
			t.Errorf("left running: %v", left)
		}

		cmd := bed.Command("paddock", "run", "--", "sh", "-c", daemon+"; sleep 600")
		output := startUntilReady(t, cmd)
		if running := testbed.ProcessesNaming(bed.Project); len(running) < 4 {
			t.Fatalf("want paddock, bwrap, the command and its daemon, but found %v", running)
		}
		_ = cmd.Process.Kill()
		finish(t, cmd, output, -1, "")
		testbed.Eventually(t, "every process to end", func() bool { return len(testbed.ProcessesNaming(bed.Project)) == 0 })
	})
}

func TestBadInputNeverRunsTheCommand(t *testing.T) {
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		for flags, words := range map[string]string{
			"--ro missing": "does not exist", "--rw missing": "does not exist",
			"--domain a..b": "a..b", "--net maybe": "off, allow or full", "--seccomp lax": "strict", "--timeout soon": "90s",
			"--env =x": "NAME=VALUE", "--profile nod": "node", "--home ../x": "letters", "--domian x": "--domain", "--ro /proc": "/proc",
		} {
			bed.Sandboxed("touch ran", strings.Fields(flags)...).Exits(125).Prints("").Says(words, "hint: ")
		}
		bed.Paddock("run").Exits(125).Says("paddock run -- npm install")
		if bed.Exists("ran") {
			t.Error("the command ran")
		}
	})
}

func TestBwrapIsNeverTakenFromTheProject(t *testing.T) {
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		fake := bed.Write("bin/bwrap", "#!/bin/sh\n: > "+bed.Home+"/escaped")
		bed.Link(fake, "~/bin/bwrap")
		hostile := "bin:" + filepath.Dir(fake) + ":" + bed.Home + "/bin"
		bed.Setenv("PATH", hostile)
		bed.Paddock("run", "--", "/bin/true").Exits(125).Says("not installed", "apt install bubblewrap")
		bed.Setenv("PATH", hostile+":"+os.Getenv("PATH"))
		bed.Paddock("run", "--", "/bin/true").OK()
		if bed.Exists("~/escaped") {
			t.Error("the project's bwrap ran")
		}
	})
}

func TestForbiddenUserNamespacesNameTheFix(t *testing.T) {
	testbed.Need(t, "unshare")
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		// The limit belongs to the namespace that unshare makes, and not to the machine.
		bed.Sh(`unshare -Ur sh -c 'echo 0 > /proc/sys/user/max_user_namespaces && paddock run -- touch ran'`).
			Exits(125).Says("user namespaces", "max_user_namespaces")
		if bed.Exists("ran") {
			t.Error("the command ran")
		}
	})
}
