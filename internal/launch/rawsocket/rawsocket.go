// Package rawsocket opens raw sockets in a sandbox's network namespace.
//
// That takes CAP_NET_RAW in the user namespace that owns the network namespace. pid 1 cannot be given it, because
// bwrap puts an ordinary user's pid 1 in a nested user namespace. The supervisor would gain it by joining the owning
// namespace, which the kernel allows only to a process with one thread. So a forked child joins, creates the sockets in
// the file descriptor table that it shares with the supervisor, and exits.
package rawsocket

import (
	"errors"
	"fmt"
	"runtime"
	"syscall"

	"golang.org/x/sys/unix"
)

// OpenTCP returns non-blocking sockets that receive a copy of each TCP segment in the network namespace of a process.
// The first is for IPv4. The second is for IPv6, and is missing on a kernel without that.
func OpenTCP(pid int) (sockets []int, err error) {
	network, err := unix.Open(fmt.Sprintf("/proc/%d/ns/net", pid), unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	owner, err := unix.IoctlRetInt(network, unix.NS_GET_USERNS)
	if err != nil {
		unix.Close(network)
		return nil, err
	}
	fds := []int{network, owner}
	opened, err := replaceWithSockets(network, owner)
	for _, fd := range fds[opened:] {
		unix.Close(fd)
	}
	if opened == 0 {
		return nil, errors.Join(errors.New("cannot open a raw socket in the sandbox"), err)
	}
	return fds[:opened], nil
}

// replaceWithSockets runs the child, and returns how many of the two file descriptors are now sockets.
func replaceWithSockets(network, owner int) (int, error) {
	runtime.LockOSThread()
	// The child inherits this mask. Without it, a signal would run Go's handler in a process that has no Go runtime.
	var all, before unix.Sigset_t
	all.Val[0] = ^all.Val[0]
	_ = unix.PthreadSigmask(unix.SIG_SETMASK, &all, &before)
	child, errno := fork(uintptr(network), uintptr(owner))
	_ = unix.PthreadSigmask(unix.SIG_SETMASK, &before, nil)
	runtime.UnlockOSThread()
	if errno != 0 {
		return 0, errno
	}
	var status unix.WaitStatus
	for {
		if _, err := unix.Wait4(int(child), &status, unix.WALL, nil); !errors.Is(err, unix.EINTR) {
			return max(status.ExitStatus(), 0), err
		}
	}
}

// fork returns only in the parent. The child has none of the runtime's threads, so it may neither allocate nor grow its
// stack. It shares no memory either, so it puts each socket at a file descriptor that the parent knows, and exits with
// their number.
//
//go:nosplit
//go:norace
func fork(network, owner uintptr) (child uintptr, errno syscall.Errno) {
	if child, _, errno = syscall.RawSyscall(unix.SYS_CLONE, unix.CLONE_FILES, 0, 0); child != 0 || errno != 0 {
		return child, errno
	}
	var opened uintptr
	// The first call fails if that is our own user namespace already. Any other failure also fails the second.
	_, _, _ = syscall.RawSyscall(unix.SYS_SETNS, owner, unix.CLONE_NEWUSER, 0)
	if _, _, errno = syscall.RawSyscall(unix.SYS_SETNS, network, unix.CLONE_NEWNET, 0); errno == 0 && openAt(network, unix.AF_INET) {
		if opened++; openAt(owner, unix.AF_INET6) {
			opened++
		}
	}
	for {
		_, _, _ = syscall.RawSyscall(unix.SYS_EXIT, opened, 0, 0)
	}
}

//go:nosplit
//go:norace
func openAt(fd, family uintptr) bool {
	socket, _, errno := syscall.RawSyscall(unix.SYS_SOCKET, family, unix.SOCK_RAW|unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC, unix.IPPROTO_TCP)
	if errno != 0 {
		return false
	}
	_, _, errno = syscall.RawSyscall(unix.SYS_DUP3, socket, fd, unix.O_CLOEXEC)
	_, _, _ = syscall.RawSyscall(unix.SYS_CLOSE, socket, 0, 0)
	return errno == 0
}
