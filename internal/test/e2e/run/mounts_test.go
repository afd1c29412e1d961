package run_test

import (
	"fmt"
	"testing"

	"paddock/internal/test/testbed"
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

func TestManyMountsGiveTheSandboxThatBwrapWouldBuild(t *testing.T) {
	testbed.Need(t, "python3")
	const view = `
		cut -d' ' -f5,6 /proc/self/mountinfo | sort
		find /dev /etc /run /tmp "$HOME" -path /etc/alternatives -prune -o -type d -print -o -printf '%p %y %m %l\n' | sort
		stat -c %a /dev /dev/shm /run /tmp "$HOME" secret
		find /etc .env -maxdepth 1 -type f | sort | xargs cksum
		grep -E '^(Cap|Umask|Uid|Gid|NoNewPrivs|Seccomp:)' /proc/self/status
		ulimit -n; ls /proc/self/fd
		/usr/bin/python3 -c 'import os; print(os.ttyname(os.openpty()[1]))'`
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		bed.Write("package.json", `{"workspaces": ["packages/*"]}`)
		for _, name := range []string{".env", ".git/config", "packages/a/.env", "packages/a/src/x", "packages/\xff \n/src/x", "secret/x", "~/data/x"} {
			bed.Write(name, "text")
		}
		bed.Link("data", "~/link")
		wantStarts := bed.WatchBwrap()
		flags := []string{"--hide", "secret", "--rw", "~/link", "--ro", "/sys/kernel"}
		bed.Sandboxed("true").OK()
		wantStarts("b")

		bed.AddManyMounts()
		byPaddock := bed.Sandboxed(view, flags...).OK().Silent().Stdout
		wantStarts("t")
		bed.Write("~/refuse", "")
		bed.Sandboxed(view, flags...).OK().Silent().Prints(byPaddock)
		wantStarts("tb")
	})
}

func TestManyMountsOnATerminalAndUnderTheWholeRoot(t *testing.T) {
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		wantStarts := bed.WatchBwrap()
		bed.Write("package.json", `{"workspaces": ["packages/*"]}`)
		for i := range 40 {
			bed.Write(fmt.Sprintf("packages/%d/.env", i), "text")
		}
		term := bed.Terminal(bed.Command("paddock", "run", "--", "tty"))
		term.Expect("/dev/console")
		term.Wait()
		refused(bed, []string{"--ro", "/"}, "grep -q text packages/7/.env")
		bed.Sandboxed("ls -d /sys/kernel /boot", "--ro", "/").OK().Prints("/boot\n/sys/kernel\n")
		wantStarts("ttt")
	})
}
