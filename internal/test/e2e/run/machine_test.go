package run_test

import (
	"testing"

	"paddock/internal/test/testbed"
)

func TestOfSysOnlyTheProcessorsAreShown(t *testing.T) {
	testbed.Need(t, "lscpu")
	eachBuilder(t, func(_ *testing.T, bed *testbed.Bed) {
		const count = "lscpu --parse=cpu,core,socket,cache && getconf _NPROCESSORS_CONF"
		bed.Sandboxed(count).OK().Silent().Prints(bed.Sh(count).OK().Stdout)
		bed.Sandboxed("lscpu").OK().Silent().Shows("CPU(s):")
		bed.Sandboxed("ls /sys /sys/devices /sys/devices/system | xargs").Prints("/sys: devices /sys/devices: system /sys/devices/system: cpu\n")
		bed.Sandboxed("findmnt -no VFS-OPTIONS /sys/devices/system/cpu").OK().Shows("ro,")
	})
}

func TestTheUsersOwnTerminalDescriptionIsFound(t *testing.T) {
	testbed.Need(t, "tic", "tput")
	testbed.Each(t, func(_ *testing.T, bed *testbed.Bed) {
		bed.Write("~/source", "own|a terminal for tests,\n\tcolors#77,\n")
		bed.Setenv("TERM", "own")
		bed.Sandboxed("tput colors").Fails().Says("unknown terminal")
		bed.Sh("tic -o ~/kitty ~/source; TERMINFO=~/kitty paddock run -- tput colors; TERMINFO_DIRS=:~/kitty paddock run -- tput colors").Prints("77\n77\n")
		bed.Sh("mv ~/kitty ~/.terminfo; paddock run -- tput colors").Prints("77\n")
	})
}
