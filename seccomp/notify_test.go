package seccomp

import (
	"runtime"
	"testing"

	elastic "github.com/elastic/go-seccomp-bpf"
	"github.com/elastic/go-seccomp-bpf/arch"
	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"
)

// TestNotifierRefusesWhatThePresetDoes plays the kernel and the listener together against the plain filter.
func TestNotifierRefusesWhatThePresetDoes(t *testing.T) {
	eachFilter(t, func(t *testing.T, plain filter) {
		notifier, err := newNotifier(plain.machine, plain.Options)
		if err != nil {
			t.Fatal(err)
		}
		stopping, err := StopAt(notifier.Filter, []string{"openat", "ioctl", "no-such-call"})
		if err != nil {
			t.Fatal(err)
		}
		var program []bpf.Instruction
		for _, raw := range stopping {
			program = append(program, bpf.RawInstruction{Op: raw.Code, Jt: raw.Jt, Jf: raw.Jf, K: raw.K}.Disassemble())
		}
		notifying := plain
		if notifying.vm, err = bpf.NewVM(program); err != nil {
			t.Fatal(err)
		}
		check := func(id arch.AuditArch, number uint32, args [6]uint64) {
			got := notifying.run(id, number, args)
			switch got {
			case unix.SECCOMP_RET_TRACE:
				got = elastic.ActionAllow
			case unix.SECCOMP_RET_USER_NOTIF:
				got = elastic.ActionAllow
				if decision := notifier.Decide(uint32(id), number, args); decision.UnlessDirectory {
					got = unix.SECCOMP_RET_USER_NOTIF
				} else if decision.Errno != 0 {
					got = returnErrno(decision.Errno)
				}
			}
			if want := plain.run(id, number, args); got != want {
				t.Errorf("call %d of %v with %v: got %#x, want %#x", number, id, args, got, want)
			}
		}
		for _, abi := range []*arch.Info{plain.native, plain.compat, arch.S390X} {
			for number := range uint32(callLimit + 2) {
				check(abi.ID, number, [6]uint64{})
			}
			check(abi.ID, x32Bit, [6]uint64{})
			for _, name := range []string{"ioctl", "clone", "unshare", "socket", "personality", "fchmodat", "openat"} {
				for _, args := range tellingArguments() {
					check(abi.ID, uint32(abi.SyscallNames[name]), args)
				}
			}
		}
		here, _ := findMachine(runtime.GOARCH, None)
		if got := notifying.run(plain.native.ID, uint32(plain.native.SyscallNames["openat"]), [6]uint64{}); plain.native == here.native && got != unix.SECCOMP_RET_TRACE {
			t.Errorf("a watched call gets %#x", got)
		}
	})
}
