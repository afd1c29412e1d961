package seccomp

import (
	"runtime"
	"slices"

	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"
)

// Watch returns instructions that pass the named calls to the listener, and the program to follow them: filter, or one
// that allows all if filter is empty. The listener lets such a call continue, so name only calls that every preset allows.
func Watch(filter []unix.SockFilter, calls []string) (prefix, rest []unix.SockFilter, err error) {
	if len(filter) == 0 {
		filter = []unix.SockFilter{allow()}
	}
	prefix, err = matchCalls(calls, unix.SECCOMP_RET_USER_NOTIF)
	return prefix, filter, err
}

// StopAt returns filter, changed so that each named call that it allows first stops for Follow. The preset decides
// first, so a tracer is never offered a call that the preset refuses.
func StopAt(filter []unix.SockFilter, calls []string) ([]unix.SockFilter, error) {
	filter = slices.Clone(filter)
	for i, instruction := range filter {
		if instruction == allow() {
			filter[i] = unix.SockFilter{Code: unix.BPF_JMP | unix.BPF_JA, K: uint32(len(filter) - i - 1)}
		}
	}
	tail, err := matchCalls(calls, unix.SECCOMP_RET_TRACE)
	return append(append(filter, tail...), allow()), err
}

func allow() unix.SockFilter {
	return unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ALLOW}
}

// matchCalls returns instructions that give action to the named calls of this architecture, and go on for all others.
// A name that the architecture lacks is skipped.
func matchCalls(calls []string, action uint32) ([]unix.SockFilter, error) {
	machine, err := findMachine(runtime.GOARCH, None)
	if err != nil {
		return nil, err
	}
	var tests []bpf.Instruction
	for _, name := range calls {
		if number, exists := machine.native.SyscallNames[name]; exists {
			tests = append(tests, bpf.JumpIf{Cond: bpf.JumpEqual, Val: uint32(number), SkipFalse: 1}, bpf.RetConstant{Val: action})
		}
	}
	return encode(append([]bpf.Instruction{
		bpf.LoadAbsolute{Off: archOffset, Size: 4},
		bpf.JumpIf{Cond: bpf.JumpEqual, Val: uint32(machine.native.ID), SkipTrue: 1},
		bpf.Jump{Skip: uint32(len(tests) + 1)},
		bpf.LoadAbsolute{Off: numberOffset, Size: 4},
	}, tests...))
}
