package run_test

import (
	"fmt"
	"os"
	"os/exec"
	"testing"

	"paddock/internal/testbed"
)

// eachBuilder runs test with the mounts made by bwrap, and by paddock.
func eachBuilder(t *testing.T, test func(t *testing.T, bed *testbed.Bed)) {
	t.Run("few mounts", func(t *testing.T) { testbed.Each(t, test) })
	t.Run("many mounts", func(t *testing.T) {
		testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
			bed.AddManyMounts()
			test(t, bed)
		})
	})
}

// watchBwrap puts a script in front of bwrap. It notes each start that was handed a finished tree, and fails it
// while the file ~/refuse exists.
func watchBwrap(t *testing.T, bed *testbed.Bed) (trees func() int) {
	bwrap, err := exec.LookPath("bwrap")
	if err != nil {
		t.Fatal(err)
	}
	log := bed.Write(bed.Root+"/trees", "")
	bed.Write(bed.Root+"/bin/bwrap", fmt.Sprintf(`#!/bin/bash
case "$*" in *"--dev-bind /sys/root / "*) echo >> %s; test -e %s/refuse && exit 1; esac
exec %s "$@"`, log, bed.Home, bwrap))
	bed.Setenv("PATH", bed.Root+"/bin:"+os.Getenv("PATH"))
	return func() int { return len(bed.Read(log)) }
}

func TestManyMountsGiveTheSandboxThatBwrapWouldBuild(t *testing.T) {
	testbed.Need(t, "python3")
	const view = `
		cut -d' ' -f5,6 /proc/self/mountinfo | sort
		find /dev /etc /run /tmp "$HOME" -path /etc/alternatives -prune -o -type d -print -o -printf '%p %y %m %l\n' | sort
		stat -c %a /dev /dev/shm /run /tmp "$HOME" secret
		cat /etc/passwd /etc/services .env
		grep -E '^(Cap|Umask|Uid|Gid|NoNewPrivs|Seccomp:)' /proc/self/status
		ulimit -n; ls /proc/self/fd
		/usr/bin/python3 -c 'import os; print(os.ttyname(os.openpty()[1]))'`
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		bed.Write("package.json", `{"workspaces": ["packages/*"]}`)
		for _, name := range []string{".env", ".git/config", "packages/a/.env", "packages/a/src/x", "packages/\xff \n/src/x", "secret/x", "~/data/x"} {
			bed.Write(name, "text")
		}
		bed.Link("data", "~/link")
		trees := watchBwrap(t, bed)
		flags := []string{"--hide", "secret", "--rw", "~/link", "--ro", "/sys/kernel"}
		bed.Sandboxed("true", flags...).OK()
		if trees() != 0 {
			t.Fatal("a run with few mounts did not leave them to bwrap")
		}

		bed.AddManyMounts()
		byPaddock := bed.Sandboxed(view, flags...).OK().Silent().Stdout
		if trees() != 1 {
			t.Fatal("a run with many mounts left them to bwrap")
		}
		bed.Write("~/refuse", "")
		bed.Sandboxed(view, flags...).OK().Silent().Prints(byPaddock)
		if trees() != 2 {
			t.Fatal("the tree was not tried first")
		}
	})
}

func TestManyMountsOnATerminalAndUnderTheWholeRoot(t *testing.T) {
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		bed.Write("~/notes", "notes")
		trees := watchBwrap(t, bed)
		bed.Write("package.json", `{"workspaces": ["packages/*"]}`)
		for i := range 40 {
			bed.Write(fmt.Sprintf("packages/%d/.env", i), "text")
		}
		term := bed.Terminal(bed.Command("paddock", "run", "--", "tty"))
		term.Expect("/dev/console")
		term.Wait()
		refused(bed, []string{"--ro", "/"}, "grep -q text packages/7/.env")
		bed.Sandboxed("ls -d /sys/kernel /boot", "--ro", "/").OK().Prints("/boot\n/sys/kernel\n")
		if trees() != 3 {
			t.Errorf("%d of 3 runs were handed a tree", trees())
		}
	})
}
