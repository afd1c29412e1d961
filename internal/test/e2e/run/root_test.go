package run_test

import (
	"os"
	"strings"
	"testing"

	"paddock/internal/test/testbed"
)

// asRoot is eachBuilder for the protections that only root needs.
func asRoot(t *testing.T, test func(t *testing.T, bed *testbed.Bed)) {
	if os.Getuid() != 0 {
		t.Skip("only root can start paddock as root")
	}
	eachBuilder(t, func(t *testing.T, bed *testbed.Bed) {
		if bed.UID != 0 {
			t.Skip("this protection is for root")
		}
		test(t, bed)
	})
}

func TestRootCannotLeaveASetuidFile(t *testing.T) {
	testbed.Need(t, "python3")
	python := func(code string) string { return `/usr/bin/python3 -c 'import os; ` + code + `'` }
	eachBuilder(t, func(_ *testing.T, bed *testbed.Bed) {
		for _, script := range []string{
			"touch f && chmod u+s f", "touch f && chmod 2755 f", "touch f && ln -s f symlink && chmod g+s symlink",
			python(`os.fchmod(os.open("f", os.O_CREAT), 0o4755)`),
			python(`os.chmod("/proc/self/fd/%d" % os.open("f", os.O_CREAT), 0o2755)`),
			python(`os.open("f", os.O_CREAT, 0o4755)`),
			python(`os.mknod("f", 0o102755)`),
		} {
			const found = "find . -type f -perm /6000; rm -f f symlink"
			if bed.UID == 0 {
				bed.Sandboxed(script).Fails().Says("Operation not permitted")
				bed.Sh(found).Prints("")
				bed.Sh(script).OK()
			} else {
				bed.Sandboxed(script).OK()
			}
			bed.Sh(found).Prints("./f\n")
		}
		if bed.UID == 0 {
			bed.Sandboxed("touch f && chmod u+s f", "--trace").Fails().Says("chmod", "--seccomp none")
		}
	})
}

func TestSetgidDirectoriesWork(t *testing.T) {
	testbed.Need(t, "git", "python3")
	const script = `set -e; mkdir work; cd work
		mkdir -p d/sub; chmod g+s d "$PWD/d/../d/sub"; chmod 750 d; echo x >d/f; chmod +x d/f
		ln -s "$PWD/d/sub" symlink; chmod g+w symlink
		cp -a d copy; tar cf d.tar d; mkdir out; tar xpf d.tar -C out; install -d -m 2770 installed
		mkdir by-fd; /usr/bin/python3 -c 'import os; os.fchmod(os.open("by-fd", 0), 0o2711)'
		git init -q --bare --shared shared; echo x | git -C shared hash-object -w --stdin
		chmod g+s missing 2>&1 || find . -printf '%p %m\n' | sort; cd ..; rm -r work`
	eachBuilder(t, func(_ *testing.T, bed *testbed.Bed) {
		plain := bed.Sh(script).OK().Shows("./copy/sub 2775", "./out/d 2750", "./shared/objects 2775").Stdout
		bed.Sandboxed(script).OK().Prints(plain)
		bed.Sandboxed(script, "--trace").OK().Prints(plain)
	})
}

func TestRootsChmodStaysInTheSandbox(t *testing.T) {
	asRoot(t, func(t *testing.T, bed *testbed.Bed) {
		bed.Link(bed.Mkdir("~/outside"), "symlink")
		bed.Mkdir("src")
		bed.Sh("mkdir theirs && chown 4242 theirs").OK()
		for _, dir := range []string{"symlink", "../outside", "src", "theirs"} {
			// Unlike chmod(1), this does not look at the directory first.
			refused(bed, nil, `/usr/bin/python3 -c 'import os; os.chmod("`+dir+`", 0o2755)'`)
		}
	})
}

func TestRootCannotChangeTheMachinesDevices(t *testing.T) {
	asRoot(t, func(t *testing.T, bed *testbed.Bed) {
		// Each of these sets what is already there, so the control harms nothing.
		for _, node := range []string{"/dev/null", "/dev/urandom", "/dev/tty", "/dev/stdin"} {
			for _, change := range []string{"chmod --reference=NODE NODE", "chown --reference=NODE NODE"} {
				script := strings.ReplaceAll(change, "NODE", node)
				bed.Sandboxed(script).Fails().Says("Read-only file system")
				bed.Sh(script).OK()
			}
		}
		bed.Sandboxed("echo x >/dev/null && test -w /dev/null && head -c1 /dev/urandom | wc -c").OK().Prints("1\n")
		bed.Sh("setpriv --regid 4242 --clear-groups paddock run -- chmod --reference=/dev/null /dev/stdin").Fails().Says("Read-only file system")
		bed.Sandboxed("cat /proc/1/task/*/status | grep -E '^Cap(Prm|Eff|Amb)' | grep -cv 0000000000000000").Prints("0\n")

	})
}

func TestRootCannotChangeTheTerminal(t *testing.T) {
	asRoot(t, func(_ *testing.T, bed *testbed.Bed) {
		bed.Write("change", `for node in /dev/stdin /dev/stdout /dev/stderr "$(tty)"; do chmod 606 $node; touch -d @1000 $node; done; echo tried`)
		term := bed.Shell()
		const state = `; echo "mode=$(stat -Lc %a /dev/stdin)."` + "\n"
		term.Type("chmod 600 /dev/stdin; paddock run -- sh change" + state)
		term.Expect("tried")
		term.Expect("mode=600.")
		// With /dev/tty as its stdin, the command has the terminal under two names.
		term.Type("paddock run -- chmod 606 /dev/stdout </dev/tty" + state)
		term.Expect("Read-only file system")
		term.Expect("mode=600.")
		term.Type("sh change" + state)
		term.Expect("mode=606.")
	})
}
