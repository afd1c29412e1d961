package run_test

import (
	"fmt"
	"regexp"
	"testing"

	"paddock/internal/test/testbed"
)

// eachBuilder runs test with the mounts made by bwrap, and by paddock's tree builder.
// It fails if the test starts no sandbox, or one with the other builder.
func eachBuilder(t *testing.T, test func(t *testing.T, bed *testbed.Bed)) {
	for _, builder := range []struct{ name, starts string }{{"bwrap", `^b+$`}, {"tree builder", `^(p?t)+$`}} {
		t.Run(builder.name, func(t *testing.T) {
			testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
				if builder.name != "bwrap" {
					bed.AddManyMounts()
				}
				spy := bed.SpyOnBwrap()
				test(t, bed)
				if starts := spy.Starts(); !regexp.MustCompile(builder.starts).MatchString(starts) {
					t.Errorf("sandboxes started: got %q, want %s", starts, builder.starts)
				}
			})
		})
	}
}

func addWorkspaces(bed *testbed.Bed, count int) {
	bed.Write("package.json", `{"workspaces": ["packages/*"]}`)
	for i := range count {
		for _, name := range []string{".env", ".env.local", "src/index.js", ".vscode/settings.json"} {
			bed.Write(fmt.Sprintf("packages/%d/%s", i, name), "text")
		}
	}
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
		flags := []string{"--dev=false", "--hide", "secret", "--rw", "~/link", "--ro", "/sys/kernel"}
		bed.AddManyMounts()
		spy := bed.SpyOnBwrap()
		byTreeBuilder := bed.Sandboxed(view, flags...).OK().Silent().Stdout
		spy.Want("pt")
		spy.RefuseTrees()
		bed.Sh("rm ~/.config/paddock/system.toml").OK()
		bed.Sandboxed(view, flags...).OK().Silent().Prints(byTreeBuilder)
		spy.Want("pb")
	})
}

func TestTreeBuilderIsProbedOnlyWhenTheAnswerIsNeededAndUnknown(t *testing.T) {
	testbed.Need(t, "unshare")
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		spy := bed.SpyOnBwrap()
		bed.Sandboxed("true", "--verbose").OK().Says("mounts are made by bwrap\n")
		spy.Want("b")

		bed.AddManyMounts()
		bed.Sandboxed("true", "--dry-run").OK()
		spy.Want("")
		bed.Sandboxed("true", "--verbose").OK().Says("mounts are made by paddock's tree builder\n")
		bed.Sandboxed("true").OK()
		spy.Want("ptt")

		bed.Sh("touch -d yesterday " + bed.Root + "/spy/bwrap && paddock run -- true").OK()
		spy.Want("pt")
		bed.Sh("unshare --map-current-user --mount paddock run -- true").OK()
		spy.Want("pt")
	})
}

func TestAFailureOfTheTreeBuilderEndsTheRun(t *testing.T) {
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		bed.AddManyMounts()
		spy := bed.SpyOnBwrap()
		bed.Sandboxed("true").OK()
		spy.Want("pt")

		spy.RefuseTrees()
		bed.Sandboxed("echo ran").Exits(125).Prints("").Says("the test refuses this tree", "tree builder", "run the command again")
		spy.Want("t")
		bed.Sandboxed("echo ran", "--verbose").OK().Prints("ran\n").Says("made by bwrap, because paddock's tree builder does not work")
		bed.Sandboxed("true").OK().Silent()
		spy.Want("pbb")
	})
}

func TestPostponedGuardsHoldLikeOthers(t *testing.T) {
	testbed.Each(t, func(_ *testing.T, bed *testbed.Bed) {
		addWorkspaces(bed, 10)
		bed.Write("packages/3/.npmrc", "fund=false\n//registry.example/:_authToken=0123456789abcdef\n")
		bed.Sh("umask 077; paddock run --verbose -- cat packages/3/.npmrc").OK().Shows("fund=false").Lacks("0123456789abcdef").Says("to the finished sandbox")
		refused(bed, nil, "grep -q text packages/7/.env", "mv packages/7 packages/moved", "mv packages p && mv p packages", "rm packages/8/.env")
		bed.Sandboxed("touch packages/1/f && ln packages/1/f packages/2/f && find /run/paddock/anchors -mindepth 1").OK().Prints("")
		bed.Dir = bed.Path("packages/9/src")
		bed.Write(".git/HEAD", "ref: refs/heads/main\n")
		refused(bed, nil, "touch index.js")
	})
}

func TestBwrapMakesTheGuardsWhereTheKernelCannotPostponeThem(t *testing.T) {
	testbed.Need(t, "strace")
	bed := testbed.New(t)
	addWorkspaces(bed, 10)
	const oldKernel = "strace -f -o /dev/null -e trace=mount_setattr -e inject=mount_setattr:error=ENOSYS "
	const look = "sh -c 'cat packages/*/.env | wc -c; mv packages/1 packages/moved'"
	bed.Sh(oldKernel+"paddock run --verbose -- "+look).Fails().Prints("0\n").Says("finished sandbox failed", "busy")
	bed.Sh(oldKernel + look).OK().Prints("40\n")
}

func TestOnlyTheTreeBuilderMakesMoreThanAThousandMounts(t *testing.T) {
	bed := testbed.New(t)
	spy := bed.SpyOnBwrap()
	var grants []string
	for i := range 1100 {
		grants = append(grants, "--ro="+bed.Mkdir(fmt.Sprintf("~/data/%d", i)))
	}
	bed.Sandboxed("ls ~/data | wc -l", grants...).OK().Prints("1100\n")
	spy.RefuseTrees()
	bed.Sh("rm ~/.config/paddock/system.toml").OK()
	bed.Sandboxed("true", grants...).Exits(125).Says("too many for bwrap, because paddock's tree builder does not work", "run in one repository")
	spy.Want("ptp")
}

func TestManyMountsOnATerminalAndUnderTheWholeRoot(t *testing.T) {
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		spy := bed.SpyOnBwrap()
		addWorkspaces(bed, 8)
		bed.AddManyMounts()
		term := bed.Terminal(bed.Command("paddock", "run", "--", "tty"))
		term.Expect("/dev/console")
		term.Wait()
		refused(bed, []string{"--ro", "/"}, "grep -q text packages/7/.env")
		bed.Sandboxed("ls -d /sys/kernel /boot", "--ro", "/").OK().Prints("/boot\n/sys/kernel\n")
		spy.Want("pttt")
	})
}
