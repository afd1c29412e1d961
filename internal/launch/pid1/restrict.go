package pid1

import (
	"errors"
	"syscall"
	"unsafe"
)

// restrict applies Landlock and seccomp on the calling thread, and so for every process
// that it forks. bwrap has already set no_new_privs.
func restrict(command Command) error {
	if command.BlockAbstractSockets && CanBlockAbstractSockets() {
		if err := blockAbstractSockets(); err != nil {
			return err
		}
	}
	if len(command.Filter) == 0 {
		return nil
	}
	err := loadFilter(command.Filter, command.Listener != NoListener)
	if errors.Is(err, syscall.EBUSY) && command.Listener == OptionalListener {
		return loadFilter(command.Filter[command.WatchLength:], false)
	}
	return err
}

func loadFilter(filter []Instruction, listen bool) error {
	// Before Linux 5.16 a filter also turns on a Spectre mitigation that slows the command and protects only the command.
	var flags uintptr = seccompSpecAllow
	if listen {
		// The second flag keeps a signal from interrupting a call that the listener has taken up.
		flags |= seccompNewListener | seccompWaitKillable
	}
	program := syscall.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	listener, _, errno := syscall.Syscall(sysSeccomp, seccompSetFilter, flags, uintptr(unsafe.Pointer(&program)))
	if errno == syscall.EINVAL && listen { // Linux before 5.19
		flags &^= seccompWaitKillable
		listener, _, errno = syscall.Syscall(sysSeccomp, seccompSetFilter, flags, uintptr(unsafe.Pointer(&program)))
	}
	if errno != 0 {
		return errno
	}
	if !listen {
		return nil
	}
	defer syscall.Close(int(listener))
	return send(ConnFD, message{kind: tellListener, fds: []int{int(listener)}})
}

// CanBlockAbstractSockets reports whether Landlock can block abstract Unix sockets, as it can from Linux 6.12.
func CanBlockAbstractSockets() bool {
	const firstScopedABI = 6
	abi, _, errno := syscall.Syscall(sysLandlockCreateRuleset, 0, 0, landlockVersion)
	return errno == 0 && abi >= firstScopedABI
}

func blockAbstractSockets() error {
	rules := landlockRuleset{scoped: landlockScopeAbstract}
	ruleset, _, errno := syscall.Syscall(sysLandlockCreateRuleset, uintptr(unsafe.Pointer(&rules)), unsafe.Sizeof(rules), 0)
	if errno != 0 {
		return errno
	}
	defer syscall.Close(int(ruleset))
	if _, _, errno := syscall.Syscall(sysLandlockRestrictSelf, ruleset, 0, 0); errno != 0 {
		return errno
	}
	return nil
}
