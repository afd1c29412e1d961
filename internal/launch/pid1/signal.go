package pid1

import (
	"runtime"
	"syscall"
	"unsafe"
)

// sigaction is the kernel's struct on x86_64 and aarch64. os/signal cannot give a signal its default action back.
type sigaction struct{ handler, flags, restorer, mask uint64 }

const ignoreHandler = 1 // SIG_IGN

func swapAction(signal syscall.Signal, action *sigaction) (old sigaction) {
	_, _, _ = syscall.RawSyscall6(syscall.SYS_RT_SIGACTION, uintptr(signal),
		uintptr(unsafe.Pointer(action)), uintptr(unsafe.Pointer(&old)), unsafe.Sizeof(old.mask), 0, 0)
	return old
}

// Ignored reports whether this process ignores signal, as it does SIGHUP under nohup. The command inherits that.
func Ignored(signal syscall.Signal) bool { return swapAction(signal, nil).handler == ignoreHandler }

// SetDefault gives signal its default action until restore is called.
func SetDefault(signal syscall.Signal) (restore func()) {
	old := swapAction(signal, &sigaction{})
	return func() { swapAction(signal, &old) }
}

// SetForeground gives the terminal to a process group, even if the caller is in the background.
// The kernel allows that only while SIGTTOU is blocked.
func SetForeground(tty, group int) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	blocked, old := uint64(1)<<(syscall.SIGTTOU-1), uint64(0)
	maskSignals(sigBlock, &blocked, &old)
	defer maskSignals(sigSetMask, &old, nil)
	id := int32(group)
	if _, _, errno := syscall.Syscall(syscall.SYS_IOCTL, uintptr(tty), syscall.TIOCSPGRP, uintptr(unsafe.Pointer(&id))); errno != 0 {
		return errno
	}
	return nil
}

func maskSignals(how uintptr, set, old *uint64) {
	_, _, _ = syscall.RawSyscall6(syscall.SYS_RT_SIGPROCMASK, how,
		uintptr(unsafe.Pointer(set)), uintptr(unsafe.Pointer(old)), unsafe.Sizeof(*set), 0, 0)
}
