package seccomp_test

import (
	"os"
	"strings"
	"testing"

	"paddock/internal/test/testbed"
)

func probeOnTerminal(bed *testbed.Bed, program string, args ...string) outcomes {
	bed.T.Helper()
	terminal := bed.Terminal(bed.Command(program, append(args, "child")...))
	terminal.Expect("child=ok")
	terminal.Wait()
	return parseOutcomes(terminal.Output())
}

// typingOutcome is how TIOCSTI ends with no filter. Since Linux 6.2 a setting can turn it off.
func typingOutcome(bed *testbed.Bed) string {
	setting, _ := os.ReadFile("/proc/sys/dev/tty/legacy_tiocsti")
	if strings.TrimSpace(string(setting)) == "0" && bed.UID != 0 {
		return "EIO"
	}
	return "ok"
}

func TestNoPresetLetsTheCommandTypeOnTheTerminal(t *testing.T) {
	want := outcomes{"TIOCSTI": "EPERM", "TIOCSTI-high": "EPERM", "TIOCLINUX": "EPERM", "TIOCGWINSZ": "ok"}
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		installProbe(bed)
		for _, preset := range []string{"none", "basic", "strict"} {
			probeOnTerminal(bed, "paddock", probeCommand(want, "--seccomp", preset)...).match(t, preset, want)
		}
		probeOnTerminal(bed, "./probe", "TIOCSTI", "TIOCSTI-high", "TIOCLINUX").match(t, "no sandbox",
			outcomes{"TIOCSTI": typingOutcome(bed), "TIOCSTI-high": typingOutcome(bed), "TIOCLINUX": "ENOTTY"})
	})
}
