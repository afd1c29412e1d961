package limits

import (
	"os"
	"testing"

	"paddock/internal/test/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }

// withoutSystemd runs paddock where /run is empty, so that the test means the same on any machine.
func withoutSystemd(bed *testbed.Bed, args ...string) testbed.Result {
	bed.T.Helper()
	if _, err := os.Stat("/run/systemd/system"); err != nil {
		return bed.Paddock(args...)
	}
	outer := []string{"--dev-bind", "/", "/", "--tmpfs", "/run", testbed.Binary}
	return bed.Run(bed.Command("bwrap", append(outer, args...)...))
}

func TestWithNoSystemdALimitStopsTheRun(t *testing.T) {
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		for flag, value := range map[string]string{"--mem": "64M", "--cpu": "0.5", "--pids": "10"} {
			withoutSystemd(bed, "run", flag, value, "--", "touch", "ran").
				Exits(125).Says("cannot apply "+flag, "does not run systemd", "--timeout works everywhere")
		}
		if bed.Exists("ran") {
			t.Error("the command ran with no limit")
		}
		withoutSystemd(bed, "run", "--timeout", "0.2", "--", "sleep", "600").Exits(124).Says("timed out")
	})
}

func TestKeepingALimitThatCannotApplyWarns(t *testing.T) {
	bed := testbed.New(t)
	withoutSystemd(bed, "set", "--mem", "2G").OK().Says("runs with --mem are refused here", "paddock edit")
	withoutSystemd(bed, "wrap", "true", "--", "--pids", "10").OK().Says("runs with --pids are refused here")
}

func TestDoctorFailsAFileWhoseLimitStopsEveryRun(t *testing.T) {
	bed := testbed.New(t)
	bed.Write("paddock.toml", "limits.timeout = \"60s\"")
	withoutSystemd(bed, "doctor").OK().Shows("warn  limits")
	bed.Write("paddock.toml", "limits.pids = 100")
	withoutSystemd(bed, "doctor").Exits(1).Shows("fail  configuration", "paddock.toml sets a limit", "does not run systemd")
}
