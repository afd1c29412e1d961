package stage

import (
	"runtime"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// sigaction is the kernel's struct on x86_64 and aarch64. os/signal cannot give a signal its default action back.
type sigaction struct{ handler, flags, restorer, mask uint64 }

const ignoreHandler = 1 // SIG_IGN

func swapAction(signal syscall.Signal, action *sigaction) (old sigaction) {
	_, _, _ = unix.RawSyscall6(unix.SYS_RT_SIGACTION, uintptr(signal),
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

// SetForeground gives the terminal to a process group, also from the background, which takes blocking SIGTTOU.
func SetForeground(tty, group int) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var blocked, old unix.Sigset_t
	blocked.Val[0] = 1 << (unix.SIGTTOU - 1)
	if err := unix.PthreadSigmask(unix.SIG_BLOCK, &blocked, &old); err != nil {
		return err
	}
	defer func() { _ = unix.PthreadSigmask(unix.SIG_SETMASK, &old, nil) }()
	return unix.IoctlSetPointerInt(tty, unix.TIOCSPGRP, group)
}
