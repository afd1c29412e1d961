//go:build vm

// These tests need a real systemd: scripts/vm/test runs them.
package limits

import (
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"paddock/internal/test/testbed"
)

func systemctl(bed *testbed.Bed, args ...string) string {
	bed.T.Helper()
	if bed.UID != 0 {
		args = append([]string{"--user"}, args...)
	}
	out, err := exec.Command("systemctl", args...).CombinedOutput()
	if err != nil {
		bed.T.Fatalf("systemctl %q: %v\n%s", args, err, out)
	}
	return string(out)
}

func scopes(bed *testbed.Bed) string {
	return systemctl(bed, "list-units", "--all", "--plain", "--no-legend", "paddock-*")
}

// each also checks that no scope is left behind.
func each(t *testing.T, test func(t *testing.T, bed *testbed.Bed)) {
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		test(t, bed)
		testbed.Eventually(t, "systemd to drop the scope", func() bool { return scopes(bed) == "" })
	})
}

const hog = "dd if=/dev/zero of=/dev/null bs=96M count=1 status=none"

func TestMemoryHogIsKilled(t *testing.T) {
	each(t, func(t *testing.T, bed *testbed.Bed) {
		bed.Sandboxed(hog).OK()
		bed.Sandboxed(hog, "--mem", "256M").OK().Silent()
		for _, script := range []string{
			"exec " + hog,
			hog + "; sleep 600",                // a child: the whole run ends
			"head -c 96M /dev/zero >/tmp/fill", // no process is large, so the kernel picks pid 1
		} {
			bed.Sandboxed(script, "--mem", "32M").Exits(137).Says("killed for memory: the limit is 32M", "--mem")
		}
		bed.Paddock("log", "--errors").OK().Shows("killed for memory")
	})
}

func TestAnotherKillIsNotBlamedOnMemory(t *testing.T) {
	each(t, func(t *testing.T, bed *testbed.Bed) {
		bed.Sandboxed("kill -9 $$", "--mem", "64M").Exits(137).Lacks("memory")
		bed.Sandboxed("exit 3", "--mem", "64M").Exits(3).Lacks("memory")
	})
}

// share is the part of one core that a busy loop got.
func share(bed *testbed.Bed, flags ...string) float64 {
	const loop = `TIMEFORMAT=%P; time { SECONDS=0; while ((SECONDS < 4)); do :; done; }`
	result := bed.Paddock(append(append([]string{"run"}, flags...), "--", "bash", "-c", loop)...).OK()
	percent, err := strconv.ParseFloat(strings.TrimSpace(result.Stderr), 64)
	if err != nil {
		bed.T.Fatal(err)
	}
	return percent / 100
}

func TestBusyLoopIsHeldToItsQuota(t *testing.T) {
	each(t, func(t *testing.T, bed *testbed.Bed) {
		free, held := share(bed), share(bed, "--cpu", "0.1")
		t.Logf("a busy loop got %.2f cores, and %.2f with --cpu 0.1", free, held)
		if held > 0.15 || free < 2*held {
			t.Fail()
		}
	})
}

func TestTimeoutEndsAThrottledRun(t *testing.T) {
	each(t, func(t *testing.T, bed *testbed.Bed) {
		const loops = `trap '' TERM; for i in 1 2 3 4 5 6 7 8; do while :; do :; done & done; wait`
		bed.Sandboxed(loops, "--cpu", "0.01", "--timeout", "2").Exits(124)
	})
}

func TestForkLoopIsStopped(t *testing.T) {
	const loop = `i=0; while [ $i -lt 20 ]; do sleep 600 & i=$((i+1)); echo $i >count; done`
	each(t, func(t *testing.T, bed *testbed.Bed) {
		bed.Sandboxed(loop).OK()
		bed.Sandboxed(loop, "--pids", "8").Fails().Says("the limit of 8 processes and threads was reached", "--pids")
		if got := bed.Read("count"); got != "7\n" {
			t.Errorf("the shell started %q children, want 7", got)
		}
		for range 10 { // how many threads pid 1 has is up to a race
			bed.Sandboxed("echo alone", "--pids", "1").OK().Prints("alone\n").Silent()
		}
	})
}

func TestPidOneStillServesAtTheProcessLimit(t *testing.T) {
	each(t, func(t *testing.T, bed *testbed.Bed) {
		const script = `trap 'echo >>got' USR1; trap 'exit 7' TERM; : >got; while :; do :; done`
		cmd := bed.Command("paddock", "run", "--pids", "1", "--", "sh", "-c", script)
		if err := cmd.Start(); err != nil {
			t.Fatal(err)
		}
		for sent := range 50 {
			testbed.Eventually(t, "the signal", func() bool { return bed.Exists("got") && len(bed.Read("got")) == sent })
			_ = cmd.Process.Signal(syscall.SIGUSR1)
		}
		_ = cmd.Process.Signal(syscall.SIGTERM)
		if _ = cmd.Wait(); cmd.ProcessState.ExitCode() != 7 {
			t.Errorf("paddock ended with %v, want the command's 7", cmd.ProcessState)
		}
	})
}

func TestScopeHasTheLimitsAndGoesWithAKilledPaddock(t *testing.T) {
	each(t, func(t *testing.T, bed *testbed.Bed) {
		cmd := bed.Command("paddock", "run", "--mem", "100M", "--cpu", "1.5", "--",
			"sh", "-c", "cat /proc/self/cgroup >first; mv first cgroup; sleep 600")
		if err := cmd.Start(); err != nil {
			t.Fatal(err)
		}
		defer func() { _, _ = cmd.Process.Kill(), cmd.Wait() }()
		testbed.Eventually(t, "the command", func() bool { return bed.Exists("cgroup") })
		name := strings.Fields(scopes(bed))[0]
		if first := bed.Read("cgroup"); !strings.Contains(first, name) {
			t.Errorf("the command began in %q, outside %s", first, name)
		}
		shown := systemctl(bed, "show", name)
		for _, want := range []string{"MemoryMax=104857600", "MemorySwapMax=0", "CPUQuotaPerSecUSec=1.500000s"} {
			if !strings.Contains(shown, want+"\n") {
				t.Errorf("systemd does not show %s:\n%s", want, shown)
			}
		}
	})
}

func TestLimitsWorkWithNoBus(t *testing.T) {
	each(t, func(t *testing.T, bed *testbed.Bed) {
		bus := fmt.Sprintf("/run/user/%d/bus", bed.UID)
		if bed.UID == 0 {
			bus = "/run/dbus/system_bus_socket"
		}
		if err := os.Rename(bus, bus+".away"); err != nil {
			t.Fatal(err)
		}
		defer func() { _ = os.Rename(bus+".away", bus) }()
		for range 5 {
			bed.Sandboxed(hog, "--mem", "32M").Exits(137).Says("killed for memory")
		}
	})
}

func TestMissingControllerStopsTheRun(t *testing.T) {
	each(t, func(t *testing.T, bed *testbed.Bed) {
		slice, want := "app.slice", "the cpu controller is not delegated"
		if bed.UID == 0 {
			slice, want = "system.slice", "cpu controller is not available"
		}
		systemctl(bed, "set-property", "--runtime", slice, "DisableControllers=cpu")
		defer systemctl(bed, "set-property", "--runtime", slice, "DisableControllers=")
		bed.Sandboxed("touch ran", "--cpu", "0.5").Exits(125).Says(want)
		if bed.Exists("ran") {
			t.Error("the command ran with no limit")
		}
	})
}
