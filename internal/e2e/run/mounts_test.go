package run_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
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

// onTree is in the arguments of a bwrap that was handed a finished tree.
const onTree = "--dev-bind /sys/root / "

// watchBwrap puts a script in front of bwrap, which refuses a finished tree while the file ~/refuse exists.
// starts returns the first arguments of each sandbox since it was last called.
func watchBwrap(t *testing.T, bed *testbed.Bed) (starts func() []string) {
	bwrap, err := exec.LookPath("bwrap")
	if err != nil {
		t.Fatal(err)
	}
	log := bed.Write(bed.Root+"/starts", "")
	bed.Write(bed.Root+"/bin/bwrap", fmt.Sprintf(`#!/bin/bash
test "$1" = --as-pid-1 && echo "${*:1:12}" >> %s
case "$*" in *"%s"*) test -e %s/refuse && exit 1; esac
exec %s "$@"`, log, onTree, bed.Home, bwrap))
	bed.Setenv("PATH", bed.Root+"/bin:"+filepath.Dir(testbed.Binary)+":"+os.Getenv("PATH"))
	return func() []string {
		defer bed.Write(log, "")
		return slices.Collect(strings.Lines(bed.Read(log)))
	}
}

// wantBuilders checks who made the mounts of each sandbox: t for paddock's tree, b for bwrap.
func wantBuilders(t *testing.T, starts func() []string, want string) {
	t.Helper()
	got := ""
	for _, arguments := range starts() {
		got += map[bool]string{true: "t", false: "b"}[strings.Contains(arguments, onTree)]
	}
	if got != want {
		t.Fatalf("builders: got %q, want %q", got, want)
	}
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
		starts := watchBwrap(t, bed)
		flags := []string{"--hide", "secret", "--rw", "~/link", "--ro", "/sys/kernel"}
		bed.Sandboxed("true").OK()
		wantBuilders(t, starts, "b")

		bed.AddManyMounts()
		byPaddock := bed.Sandboxed(view, flags...).OK().Silent().Stdout
		wantBuilders(t, starts, "t")
		bed.Write("~/refuse", "")
		bed.Sandboxed(view, flags...).OK().Silent().Prints(byPaddock)
		wantBuilders(t, starts, "tb")
	})
}

func TestManyMountsOnATerminalAndUnderTheWholeRoot(t *testing.T) {
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		starts := watchBwrap(t, bed)
		bed.Write("package.json", `{"workspaces": ["packages/*"]}`)
		for i := range 40 {
			bed.Write(fmt.Sprintf("packages/%d/.env", i), "text")
		}
		term := bed.Terminal(bed.Command("paddock", "run", "--", "tty"))
		term.Expect("/dev/console")
		term.Wait()
		refused(bed, []string{"--ro", "/"}, "grep -q text packages/7/.env")
		bed.Sandboxed("ls -d /sys/kernel /boot", "--ro", "/").OK().Prints("/boot\n/sys/kernel\n")
		wantBuilders(t, starts, "ttt")
	})
}
