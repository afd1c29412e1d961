package netproxy

import (
	"fmt"

	"golang.org/x/sys/unix"

	"paddock/internal/launch/nsenter"
)

// openRawSockets returns non-blocking sockets that receive a copy of each TCP segment in the network namespace of a
// process. The first is for IPv4. The second is for IPv6, and is missing on a kernel without that.
//
// That takes CAP_NET_RAW in the user namespace that owns the network namespace. pid 1 cannot be given it, because
// bwrap puts an ordinary user's pid 1 in a nested user namespace.
func openRawSockets(pid int) (sockets []int, err error) {
	return openInside(pid, socketKind{unix.AF_INET, unix.SOCK_RAW, unix.IPPROTO_TCP}, socketKind{unix.AF_INET6, unix.SOCK_RAW, unix.IPPROTO_TCP})
}

type socketKind struct{ family, kind, protocol int }

// openInside returns those of the non-blocking sockets that can be made in the network namespace of a process.
func openInside(pid int, kinds ...socketKind) (sockets []int, err error) {
	network, owner, err := nsenter.Open(pid, "net")
	if err != nil {
		return nil, err
	}
	defer unix.Close(network)
	defer unix.Close(owner)
	number := nsenter.Number
	script := nsenter.Script{ShareFiles: true}
	script.Try(unix.SYS_SETNS, number(owner), number(unix.CLONE_NEWUSER)) // it may be our own user namespace already
	script.Call(unix.SYS_SETNS, number(network), number(unix.CLONE_NEWNET))
	var opened []nsenter.Arg
	for _, k := range kinds {
		opened = append(opened, script.Call(unix.SYS_SOCKET, number(k.family), number(k.kind|unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC), number(k.protocol)))
	}
	err = script.Run()
	for _, socket := range opened {
		if fd, ok := socket.Result(); ok {
			sockets = append(sockets, fd)
		}
	}
	if len(sockets) == 0 {
		return nil, fmt.Errorf("cannot open a socket in the sandbox: %w", err)
	}
	return sockets, nil
}
