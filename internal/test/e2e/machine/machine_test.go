package machine

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"paddock/internal/system/doctor"
	"paddock/internal/test/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }

// statuses reads the JSON of check or doctor.
func statuses(t *testing.T, result testbed.Result) map[string]doctor.Status {
	t.Helper()
	var report doctor.Report
	if err := json.Unmarshal([]byte(result.Stdout), &report); err != nil || report.OK != (result.Code == 0) {
		t.Fatalf("%v: exit code %d with\n%s", err, result.Code, result.Stdout)
	}
	byName := map[string]doctor.Status{}
	for _, finding := range report.Findings {
		byName[finding.Name] = finding.Status
	}
	return byName
}

func prependPath(bed *testbed.Bed, dir string) {
	bed.Setenv("PATH", bed.Path(dir)+":"+strings.TrimSpace(bed.Sh("echo $PATH").Stdout))
}

// fakeBwrap puts a script first on PATH. It ends by starting the real bwrap.
func fakeBwrap(bed *testbed.Bed, script string) string {
	prependPath(bed, "~/bin")
	return bed.Write("~/bin/bwrap", "#!/bin/bash\nreal="+realBwrap()+"\n"+script+"\nexec $real \"$@\"\n")
}

// diagnosed expects the same words from a failed run, from check and from doctor, each started by way of launcher.
func diagnosed(bed *testbed.Bed, launcher string, words ...string) {
	bed.T.Helper()
	bed.Sh(launcher + " paddock run -- touch ran").Exits(125).Says(words...)
	bed.Sh(launcher + " paddock check").Exits(1).Shows(words...).Shows("not tried")
	bed.Sh(launcher + " paddock doctor").Exits(1).Shows(words...)
	if bed.Exists("ran") {
		bed.T.Error("the command ran")
	}
}

func TestCheckTriesEachProtectionAndLeavesNothing(t *testing.T) {
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		bed.Setenv("TMPDIR", bed.Mkdir("~/tmp"))
		found := statuses(t, bed.Paddock("check", "--json").OK().Silent())
		for _, name := range []string{"bwrap", "namespaces", "apparmor", "files", "seccomp", "proxy", "userns", "ld_so_cache"} {
			if found[name] != doctor.OK {
				t.Errorf("%s is %q", name, found[name])
			}
		}
		bed.Sh("find ~/tmp . -mindepth 1").Prints("")
		bed.Paddock("log").Shows("No run")
	})
}

func TestCheckNoticesABwrapThatDoesNotProtect(t *testing.T) {
	bed := testbed.New(t)
	fakeBwrap(bed, `for word; do shift; [[ $word = --ro-bind* && $2 = */src ]] && word=${word/ro-/}; set -- "$@" "$word"; done`)
	bed.Paddock("check").Exits(1).Shows("fail  files", "src can be written")
}

func TestCheckNamesASocketWhoseServerHasGone(t *testing.T) {
	bed := testbed.New(t)
	socket := bed.Root + "/agent"
	if err := syscall.Mknod(socket, syscall.S_IFSOCK|0o600, 0); err != nil {
		t.Fatal(err)
	}
	bed.Setenv("SSH_AUTH_SOCK", socket)
	bed.Paddock("check").OK().Shows("warn  ssh_agent", "even outside a sandbox", socket, "a running agent: SSH_AUTH_SOCK")
}

func TestNoProgramOfTheProjectRuns(t *testing.T) {
	bed := testbed.New(t)
	prependPath(bed, "bin")
	bed.Setenv("DBUS_SESSION_BUS_ADDRESS", "unix:path="+bed.Root+"/none")
	for _, name := range []string{"bwrap", "npm", "go", "xdg-dbus-proxy"} {
		bed.Write("bin/"+name, "#!/bin/sh\n: >"+bed.Path("ran"))
	}
	for _, command := range []string{"scan", "status", "check", "doctor"} {
		if bed.Paddock(command).OK(); bed.Exists("ran") {
			t.Fatalf("%s ran a program of the project", command)
		}
	}
}

func TestNamespacesTurnedOff(t *testing.T) {
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		for _, kind := range []string{"user", "net"} {
			// The limit belongs to the namespace that unshare makes, and not to the machine.
			launcher := `unshare -Ur sh -c 'echo 0 >/proc/sys/user/max_` + kind + `_namespaces && exec "$@"' sh`
			diagnosed(bed, launcher, "turns "+kind+" namespaces off", "echo user.max_"+kind+"_namespaces=15000 | sudo tee")
		}
	})
}

// bareRoot starts a command on a root that has no mark of a container, whether or not this machine does.
func bareRoot() string {
	bwrap := realBwrap()
	return bwrap + " --unshare-user --ro-bind /usr /usr --symlink usr/bin /bin --symlink usr/lib /lib --symlink usr/lib64 /lib64" +
		fmt.Sprintf(" --bind /var/tmp /var/tmp --ro-bind %s %[1]s --ro-bind %s %[2]s --tmpfs /tmp --dev /dev --bind /proc /proc", testbed.Binary, bwrap)
}

func realBwrap() string {
	path, _ := exec.LookPath("bwrap") // every bed needs it
	return path
}

func TestProcCoveredAsInDocker(t *testing.T) {
	docker := bareRoot() + " --ro-bind /dev/null /.dockerenv --ro-bind /dev/null /proc/cpuinfo"
	diagnosed(testbed.New(t), docker, "parts of /proc are covered", "systempaths=unconfined")
}

func TestInsideAnotherSandbox(t *testing.T) {
	bed := testbed.New(t)
	bed.Paddock("run", "--", "/run/paddock/paddock", "check").Exits(1).Shows("already a paddock sandbox")
}

func TestAppArmorRestriction(t *testing.T) {
	bed := testbed.New(t)
	for name, value := range map[string]string{"apparmor_restrict_unprivileged_userns": "1", "overflowuid": "65534", "overflowgid": "65534"} {
		bed.Write(bed.Root+"/kernel/"+name, value)
	}
	ubuntu := bareRoot() + " --ro-bind " + bed.Root + "/kernel /proc/sys/kernel"
	path := fakeBwrap(bed, `[ $# = 1 ] || { echo "bwrap: setting up uid map: Permission denied" >&2; exit 1; }`)
	diagnosed(bed, ubuntu, "AppArmor forbids", "bwrap-userns-restrict", path, "sudo apparmor_parser -r")
}

func TestUnusableBwrap(t *testing.T) {
	t.Run("missing", func(t *testing.T) {
		bed := testbed.New(t)
		bed.Link(testbed.Binary, "~/bin/paddock")
		diagnosed(bed, "PATH=$HOME/bin", "bwrap) is not installed", "bubblewrap")
	})
	t.Run("old", func(t *testing.T) {
		bed := testbed.New(t)
		fakeBwrap(bed, `[ "$1" = --help ] && { $real --help | grep -v -e --perms; exit; }`)
		diagnosed(bed, "", "is too old", "0.5 or later")
	})
	t.Run("setuid", func(t *testing.T) {
		bed := testbed.New(t)
		path := fakeBwrap(bed, "")
		// The kernel ignores the bit on a script.
		if err := os.Chmod(path, os.ModeSetuid|0o755); err != nil {
			t.Fatal(err)
		}
		diagnosed(bed, "", "is setuid", "chmod u-s "+path)
	})
}

func TestDoctorWarnsOfAnOlderBwrap(t *testing.T) {
	bed := testbed.New(t)
	fakeBwrap(bed, `[ "$1" = --help ] && { $real --help | grep -v -e bind-fd -e overlay; exit; }`)
	bed.Paddock("doctor").OK().Shows("mounts by path", "has no overlays")
}

func TestDoctorFindsShimsThatArePassedOver(t *testing.T) {
	const shims = "~/.local/share/paddock/shims"
	bed := testbed.New(t)
	bed.Setenv("SHELL", "/bin/zsh")
	bed.Write("~/tools/tool", "#!/bin/sh\n")
	prependPath(bed, "~/tools")
	bed.Paddock("wrap", "tool").OK()
	fix := "~/.zshrc, and open a new shell: eval \"$(" + testbed.Binary + " activate zsh)"
	bed.Paddock("doctor").Exits(1).Shows("is not on PATH", fix)
	prependPath(bed, shims)
	bed.Paddock("doctor").OK().Shows("comes first on PATH")
	prependPath(bed, "~/tools")
	bed.Paddock("doctor").Exits(1).Shows(bed.Path("~/tools/tool")+" comes earlier on PATH", fix)
}

func TestDoctorExaminesTheSetUp(t *testing.T) {
	bed := testbed.New(t)
	bed.Write("~/bin/npm", "#!/bin/sh\necho broken >&2; exit 1")
	prependPath(bed, "~/bin")
	bed.Sh("mkdir -m 500 ~/.cache").OK()
	bed.Write("paddock.toml", `optional = ["ssh_agent"]`)
	found := statuses(t, bed.Paddock("doctor", "--json").OK())
	for _, name := range []string{"npm", "directories", "configuration"} {
		if found[name] != doctor.Warn {
			t.Errorf("%s is %q", name, found[name])
		}
	}
	bed.Write("paddock.toml", "secomp = 1")
	bed.Paddock("doctor").Exits(1).Shows("fail  configuration", "secomp")
	bed.Paddock("check").OK()
}

func TestScanAsksAgainAndStatusDoesNot(t *testing.T) {
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		fakeBwrap(bed, `[ "$1" = --version ] && echo >>`+bed.Path("asked"))
		for _, command := range []string{"status", "status", "scan", "status"} {
			bed.Paddock(command).OK().Shows(bed.Path("~/bin/bwrap"))
		}
		bed.Sandboxed("true").OK()
		if asked := len(bed.Read("asked")); asked != 2 {
			t.Errorf("bwrap was asked %d times, want 2", asked)
		}
		// A run that learns something keeps the [survey] tables.
		bed.Sh("touch -d yesterday ~/bin/bwrap && paddock run -- true && cat ~/.config/paddock/system.toml").OK().Shows("[survey.kernel]")
	})
}

func TestReadOnlyHome(t *testing.T) {
	bed := testbed.New(t)
	bed.Sh("chmod 500 ~").OK()
	bed.Paddock("status").OK()
	bed.Paddock("check").OK()
	bed.Paddock("scan").Exits(2).Says("cannot save the scan", "permission denied")
	bed.Sandboxed("echo fine").OK().Prints("fine\n").Silent()
}
