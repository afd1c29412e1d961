// Package nsenter makes system calls in the namespaces of a sandbox that is running.
//
// The owner of a user namespace has every capability once they enter it, but the kernel lets only a process with one
// thread enter, and a Go program has several. So a child process makes the calls. That child cannot execute a
// program, which would cost it those capabilities, and it has no Go runtime. It can only go through a list of calls
// that was made beforehand: a Script.
//
// The child comes from vfork, as those of os/exec do: it borrows the caller's memory, and the calling thread waits. A
// fork would copy paddock's page tables, which BenchmarkStart shows as about 1 ms on every run.
package nsenter

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Open returns file descriptors of a process's namespace, such as "mnt" or "net", and of the user namespace that owns it.
func Open(pid int, kind string) (namespace, owner int, err error) {
	if namespace, err = unix.Open(fmt.Sprintf("/proc/%d/ns/%s", pid, kind), unix.O_RDONLY|unix.O_CLOEXEC, 0); err != nil {
		return -1, -1, err
	}
	if owner, err = unix.IoctlRetInt(namespace, unix.NS_GET_USERNS); err != nil {
		unix.Close(namespace)
		return -1, -1, err
	}
	return namespace, owner, nil
}

// Arg is an argument of a system call.
type Arg struct {
	number  uintptr
	pointer unsafe.Pointer
	result  *uintptr
}

// Number is an argument that is a file descriptor, a size or flags.
func Number(n int) Arg { return Arg{number: uintptr(n)} }

// Pointer is an argument that points to a structure.
func Pointer[T any](structure *T) Arg { return Arg{pointer: unsafe.Pointer(structure)} }

// String is an argument that points to a C string.
func String(text string) Arg { return Pointer(&append([]byte(text), 0)[0]) }

// Result returns what the call that gave this argument returned. ok is false if it failed, or was never made.
func (a Arg) Result() (result int, ok bool) { return int(*a.result), int(*a.result) >= 0 }

// Script is a list of system calls. The zero value is an empty one.
type Script struct {
	// ShareFiles makes the file descriptors that the child opens the caller's own. Otherwise they close when it ends.
	ShareFiles bool

	calls []*call
}

type call struct {
	number   uintptr
	args     [5]Arg
	optional bool
	result   uintptr
}

// Call adds a system call whose failure ends the script. A later call can take its result as an argument.
func (s *Script) Call(number uintptr, args ...Arg) (result Arg) {
	c := &call{number: number, result: ^uintptr(0)}
	copy(c.args[:], args)
	s.calls = append(s.calls, c)
	return Arg{result: &c.result}
}

// Try adds a system call that may fail.
func (s *Script) Try(number uintptr, args ...Arg) {
	s.Call(number, args...)
	s.calls[len(s.calls)-1].optional = true
}

// Run makes the calls in a child process, and returns the error of the first that fails.
func (s *Script) Run() error {
	child, err := s.start()
	if err != nil {
		return os.NewSyscallError("clone", err)
	}
	var status unix.WaitStatus
	for err = unix.EINTR; errors.Is(err, unix.EINTR); {
		_, err = unix.Wait4(child, &status, unix.WALL, nil)
	}
	switch {
	case err != nil:
		return os.NewSyscallError("wait4", err)
	case status.Signaled():
		return fmt.Errorf("the process that entered the sandbox was ended by %v", status.Signal())
	case status.ExitStatus() != 0:
		return unix.Errno(status.ExitStatus())
	}
	return nil
}

func (s *Script) start() (pid int, err error) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	// The child inherits this mask. Without it, a signal would run Go's handler in a process that has no Go runtime.
	var all, before unix.Sigset_t
	all.Val[0] = ^all.Val[0]
	if err := unix.PthreadSigmask(unix.SIG_SETMASK, &all, &before); err != nil {
		return 0, err
	}
	pid = s.fork()
	_ = unix.PthreadSigmask(unix.SIG_SETMASK, &before, nil)
	if pid < 0 {
		return 0, unix.Errno(-pid)
	}
	return pid, nil
}

// vfork calls clone(2) with no new stack, and returns its result, which is a negative errno on failure.
func vfork(flags uintptr) (result int)

// fork returns only in the parent. The child must neither allocate memory nor grow its stack. Its exit code is an errno.
// It overwrites this function's variables, so the parent must return without reading them.
//
//go:noinline
//go:nosplit
//go:norace
//go:nocheckptr
func (s *Script) fork() (pidOrErrno int) {
	var flags uintptr = unix.CLONE_VFORK | unix.CLONE_VM
	if s.ShareFiles {
		flags |= unix.CLONE_FILES
	}
	if result := vfork(flags); result != 0 {
		return result
	}
	var errno syscall.Errno
	for _, c := range s.calls {
		var args [5]uintptr
		for i := range c.args {
			if args[i] = c.args[i].number | uintptr(c.args[i].pointer); c.args[i].result != nil {
				args[i] = *c.args[i].result
			}
		}
		if c.result, _, errno = syscall.RawSyscall6(c.number, args[0], args[1], args[2], args[3], args[4], 0); c.optional {
			errno = 0
		} else if errno != 0 {
			break
		}
	}
	for {
		_, _, _ = syscall.RawSyscall6(unix.SYS_EXIT_GROUP, uintptr(errno), 0, 0, 0, 0, 0)
	}
}
