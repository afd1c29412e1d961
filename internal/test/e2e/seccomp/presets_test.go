package seccomp_test

import (
	"maps"
	"testing"

	"paddock/internal/test/testbed"
)

var (
	refusedByBasic = outcomes{
		"ptrace": "EPERM", "process_vm_readv": "EPERM", "process_vm_writev": "EPERM", "pidfd_getfd": "EPERM",
		"mount": "EPERM", "umount2": "EPERM", "open_tree": "EPERM", "fsconfig": "EPERM", "setns": "EPERM", "chroot": "EPERM",
		"add_key": "EPERM", "perf_event_open": "EPERM", "userfaultfd": "EPERM",
		"clone-user": "EPERM", "unshare-user": "EPERM",
		"clone3": "ENOSYS", "io_uring_enter": "ENOSYS", "packet-socket": "EAFNOSUPPORT",
	}
	refusedByStrict = outcomes{"shmctl": "ENOSYS", "personality": "ENOSYS"}
	neverRefused    = outcomes{"unix-socket": "ok", "inet-socket": "ok", "netlink-socket": "ok", "child": "ok"}
)

func TestPresets(t *testing.T) {
	all := maps.Clone(refusedByBasic)
	maps.Copy(all, refusedByStrict)
	maps.Copy(all, neverRefused)
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		installProbe(bed)
		probe(bed, all, "--seccomp", "strict").match(t, "strict", all)

		basic := probe(bed, all)
		basic.match(t, "default", refusedByBasic)
		basic.match(t, "default", neverRefused)
		basic.differ(t, "default", refusedByStrict)

		probe(bed, all, "--seccomp", "none").differ(t, "none", refusedByBasic)
	})
}

func TestFilterReachesDetachedDescendants(t *testing.T) {
	const script = `setsid --fork --wait sh -c 'env -i ./probe process_vm_readv'`
	testbed.Each(t, func(_ *testing.T, bed *testbed.Bed) {
		installProbe(bed)
		bed.Sandboxed(script).OK().Prints("process_vm_readv=EPERM\n")
		bed.Sandboxed(script, "--seccomp", "none").OK().Prints("process_vm_readv=ok\n")
	})
}

// Some of pid 1's threads have no filter, so whoever could write its memory would have none either.
func TestPid1CannotBeTakenOver(t *testing.T) {
	want := outcomes{"init-memory": "EACCES", "own-memory": "ok"}
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		installProbe(bed)
		probe(bed, want).match(t, "default", want)
	})
}

func TestUnknownPresetStopsTheRun(t *testing.T) {
	bed := testbed.New(t)
	bed.Sandboxed("echo ran", "--seccomp", "stirct").Exits(125).Prints("").Says("stirct", "strict")
}
