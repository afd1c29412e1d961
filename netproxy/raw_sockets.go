package netproxy

import (
	"errors"

	"golang.org/x/sys/unix"

	"paddock/internal/launch/nsenter"
)

// openRawSockets returns non-blocking sockets that receive a copy of each TCP segment in the network namespace of a
// process. The first is for IPv4. The second is for IPv6, and is missing on a kernel without that.
//
// That takes CAP_NET_RAW in the user namespace that owns the network namespace. pid 1 cannot be given it, because
// bwrap puts an ordinary user's pid 1 in a nested user namespace.
func openRawSockets(pid int) (sockets []int, err error) {
	network, owner, err := nsenter.Open(pid, "net")
	if err != nil {
		return nil, err
	}
	number := nsenter.Number
	script := nsenter.Script{ShareFiles: true}
	script.Try(unix.SYS_SETNS, number(owner), number(unix.CLONE_NEWUSER)) // it may be our own user namespace already
	script.Call(unix.SYS_SETNS, number(network), number(unix.CLONE_NEWNET))
	// The child cannot tell us the number of a new socket, so it puts each in the place of a descriptor that we know.
	fds := []int{network, owner}
	for i, family := range []int{unix.AF_INET, unix.AF_INET6} {
		socket := script.Call(unix.SYS_SOCKET, number(family), number(unix.SOCK_RAW|unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC), number(unix.IPPROTO_TCP))
		script.Try(unix.SYS_DUP3, socket, number(fds[i]), number(unix.O_CLOEXEC))
		script.Try(unix.SYS_CLOSE, socket)
	}
	err = script.Run()
	for _, fd := range fds {
		if _, notSocket := unix.GetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_TYPE); notSocket == nil {
			sockets = append(sockets, fd)
		} else {
			unix.Close(fd)
		}
	}
	if len(sockets) == 0 {
		return nil, errors.Join(errors.New("cannot open a raw socket in the sandbox"), err)
	}
	return sockets, nil
}
