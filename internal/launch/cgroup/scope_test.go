package cgroup

import (
	"os"
	"testing"

	"paddock/internal/test/hosttest"
)

type files = hosttest.Files

func fakeManager(t *testing.T, uid int, layers ...files) Manager {
	return Manager{hosttest.New(t, uid, layers...), "/run/user/1000"}
}

func TestUsableNamesWhatIsMissing(t *testing.T) {
	booted, unified := files{"/run/systemd/system/x": ""}, files{"/sys/fs/cgroup/cgroup.controllers": "cpu"}
	wsl := files{"/proc/sys/kernel/osrelease": "6.6.87.2-microsoft-standard-WSL2"}
	for want, machine := range map[string][]files{
		"does not run systemd":                  nil,
		"limit the container":                   {wsl, {"/.dockerenv": ""}},
		"systemd=true under [boot]":             {wsl},
		"cgroup_no_v1=all":                      {wsl, booted},
		"systemd.unified_cgroup_hierarchy=1":    {booted},
		"sudo loginctl enable-linger 1000":      {booted, unified},
		"no systemd manager runs for user 1000": {booted, unified, {"/run/systemd/private": ""}},
	} {
		hosttest.Says(t, fakeManager(t, 1000, machine...).Usable(), want)
	}
	if err := fakeManager(t, 1000, booted, unified, files{"/run/user/1000/systemd/private": ""}).Usable(); err != nil {
		t.Error(err)
	}
}

func TestEachLimitIsReadBack(t *testing.T) {
	limits := Limits{Memory: 100_000_000, Cores: 0.333, Tasks: 20}
	inForce := files{
		"s/cgroup.procs": "7\n42", "s/memory.max": "99999744", "s/memory.swap.max": "0", "s/cpu.max": "33300 100000", "s/pids.max": "20",
		"/proc/swaps": "Filename Type\n/swap file",
	}
	m := fakeManager(t, 1000, inForce)
	if _, err := m.verifyScope(m.Root+"/s", 42, limits); err != nil || m.Read("s/memory.oom.group") != "1" {
		t.Fatalf("%v; memory.oom.group is %q", err, m.Read("s/memory.oom.group"))
	}
	for _, c := range []struct{ file, content, want string }{
		{"cgroup.procs", "420", "did not move"},
		{"memory.max", "max", "memory controller is not delegated"},
		{"memory.swap.max", "", "does not limit swap"},
		{"cpu.max", "", "Delegate=cpu memory pids"},
		{"cpu.max", "max 100000", "cpu controller"},
		{"cpu.max", "50000 100000", "cpu controller"},
		{"pids.max", "4915", "pids controller"},
	} {
		m := fakeManager(t, 1000, inForce, files{"s/" + c.file: c.content})
		_, err := m.verifyScope(m.Root+"/s", 42, limits)
		hosttest.Says(t, err, c.want)
	}
}

func TestAKillForMemoryIsKnownAfterTheScopeHasGone(t *testing.T) {
	m := fakeManager(t, 0, files{"memory.events": "oom_kill 5", "s/memory.events": "oom 0\noom_kill 0", "s/cgroup.procs": "1", "s/memory.max": "1"})
	s, err := m.verifyScope(m.Root+"/s", 1, Limits{Memory: 1})
	if err != nil {
		t.Fatal(err)
	}
	expect := func(sliceKills string, want bool) {
		t.Helper()
		if err := s.write("../memory.events", "oom_kill "+sliceKills); err != nil || s.KilledForMemory() != want {
			t.Errorf("%v; want %t", err, want)
		}
	}
	expect("6", false) // a neighbour's
	if err := os.RemoveAll(s.dir); err != nil {
		t.Fatal(err)
	}
	expect("5", false)
	expect("6", true)
}
