package stage

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

// guard restricts the calling thread, and so all that it forks. bwrap has already set no_new_privs.
func guard(command Command) error {
	if command.CloseAbstract && CanCloseAbstract() {
		if err := closeAbstractSockets(); err != nil {
			return err
		}
	}
	for i, filter := range command.Filters {
		listen := command.Listen && i == len(command.Filters)-1
		if err := loadFilter(filter, listen); err != nil {
			return err
		}
	}
	return nil
}

func loadFilter(filter []unix.SockFilter, listen bool) error {
	// Before Linux 5.16 a filter also turns on a Spectre mitigation that slows the command and guards only itself.
	var flags uintptr = unix.SECCOMP_FILTER_FLAG_SPEC_ALLOW
	if listen {
		// The second flag keeps a signal from interrupting a call that the listener has taken up.
		flags |= unix.SECCOMP_FILTER_FLAG_NEW_LISTENER | unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV
	}
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	listener, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags, uintptr(unsafe.Pointer(&program)))
	if errno == unix.EINVAL && listen { // Linux before 5.19
		flags &^= unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV
		listener, _, errno = unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags, uintptr(unsafe.Pointer(&program)))
	}
	if errno != 0 {
		return errno
	}
	if !listen {
		return nil
	}
	defer unix.Close(int(listener))
	return send(LineFD, message{kind: tellListener, fds: []int{int(listener)}})
}

// CanCloseAbstract reports whether Landlock can scope abstract Unix sockets, as it can from Linux 6.12.
func CanCloseAbstract() bool {
	const firstScopedABI = 6
	abi, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, unix.LANDLOCK_CREATE_RULESET_VERSION)
	return errno == 0 && abi >= firstScopedABI
}

func closeAbstractSockets() error {
	rules := unix.LandlockRulesetAttr{Scoped: unix.LANDLOCK_SCOPE_ABSTRACT_UNIX_SOCKET}
	ruleset, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, uintptr(unsafe.Pointer(&rules)), unsafe.Sizeof(rules), 0)
	if errno != 0 {
		return errno
	}
	defer unix.Close(int(ruleset))
	if _, _, errno := unix.Syscall(unix.SYS_LANDLOCK_RESTRICT_SELF, ruleset, 0, 0); errno != 0 {
		return errno
	}
	return nil
}
