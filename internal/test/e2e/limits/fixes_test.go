//go:build vm

package limits

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"paddock/internal/test/testbed"
)

func TestCheckTriesTheLimits(t *testing.T) {
	each(t, func(_ *testing.T, bed *testbed.Bed) {
		bed.Paddock("doctor").OK().Shows("ok    limits", "ok    proxy", "warn  landlock")
	})
}

// breakable is a bed for the VM's ordinary user, in a test that root runs, and that changes the machine.
func breakable(t *testing.T) *testbed.Bed {
	if name, _ := os.Hostname(); name != "paddock-vm" {
		t.Fatal("this test changes the machine, and runs only under scripts/vm/test")
	}
	if os.Getuid() != 0 {
		t.Skip("root's turn runs it")
	}
	bed := testbed.New(t)
	bed.UID = 1000
	asRoot(t, "chown -R 1000:1000 "+bed.Root)
	return bed
}

func asRoot(t *testing.T, script string) {
	t.Helper()
	if out, err := exec.Command("sh", "-ec", `sudo() { "$@"; }; `+script).CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", script, err, out)
	}
}

// applyFix runs the command that doctor prints, as it prints it.
func applyFix(t *testing.T, report testbed.Result, cause string) {
	t.Helper()
	_, after, _ := strings.Cut(report.Shows(cause).Stdout, cause)
	_, fix, _ := strings.Cut(after, "fix: run: ")
	fix, _, _ = strings.Cut(fix, "\n")
	asRoot(t, fix)
}

func TestTheFixForUndelegatedCgroupsWorks(t *testing.T) {
	bed := breakable(t)
	const dir = "/etc/systemd/system/user@.service.d"
	const restart = "systemctl daemon-reload; systemctl restart user@1000.service"
	t.Cleanup(func() { asRoot(t, "rm -r "+dir+"; "+restart) })
	asRoot(t, "systemctl stop user@1000.service user-runtime-dir@1000.service; mkdir -p "+dir)
	bed.Sandboxed("true", "--cpu", "1").Exits(125).Says("no systemd manager runs for user 1000")
	// The default before systemd 252.
	asRoot(t, `printf '[Service]\nDelegate=\nDelegate=pids memory\n' >`+dir+"/before.conf; "+restart)
	bed.Sandboxed("true", "--mem", "64M").OK()
	bed.Sandboxed("true", "--cpu", "1").Exits(125).Says("cpu controller is not delegated")
	applyFix(t, bed.Paddock("doctor").OK(), "cpu controller is not delegated")
	asRoot(t, restart)
	bed.Sandboxed("true", "--cpu", "1").OK()
}

func TestTheFixForEachSysctlWorks(t *testing.T) {
	bed := breakable(t)
	for _, name := range []string{"kernel.unprivileged_userns_clone", "user.max_user_namespaces"} {
		asRoot(t, "sysctl "+name+"=0")
		bed.Sandboxed("true").Exits(125).Says(name + " is 0")
		applyFix(t, bed.Paddock("doctor").Exits(1), name+" is 0")
		bed.Sandboxed("true").OK()
	}
}

func TestTheFixForASetuidBwrapWorks(t *testing.T) {
	bed := breakable(t)
	asRoot(t, "chmod u+s /usr/bin/bwrap")
	t.Cleanup(func() { asRoot(t, "chmod u-s /usr/bin/bwrap") })
	bed.Sandboxed("true").Exits(125).Says("is setuid")
	applyFix(t, bed.Paddock("doctor").Exits(1), "is setuid")
	bed.Sandboxed("true").OK()
}
