// Package pid1 is the init process of every sandbox, and the supervisor's connection to it.
//
// bwrap starts paddock's own binary as its only command. That process creates sockets in the sandbox's network
// namespace for the proxy, starts the user's command under the seccomp filter, forwards signals to it, and reports
// when it stops or ends. bubblewrap's own init would not report stops or fatal signals, which job control needs.
// The command's arguments and environment arrive over the connection, so no secret is in bwrap's argv or environment.
//
// pid 1 takes over the process from this package's init function. Go initialises a package as soon as its imports are
// initialised, so by importing nothing above syscall, pid 1 starts before the rest of the program has cost any time.
package pid1

import (
	"errors"
	"syscall"
)

const (
	// Argument identifies pid 1 in a process listing.
	Argument = "__pid1"
	// ConnFD is the file descriptor on which pid 1 finds its connection to the supervisor.
	ConnFD = 3

	markerVariable = "PADDOCK_PID1"
)

// Environ returns pid 1's whole environment.
func Environ() []string { return []string{"GOMAXPROCS=1", markerVariable + "=1"} }

// Go runs init functions on the main thread. pid 1 relies on that: a seccomp filter applies to one thread, which must
// be the thread that forks the command.
func init() {
	if _, marked := syscall.Getenv(markerVariable); marked && syscall.Getpid() == 1 {
		run()
	}
}

// run is pid 1's main function. When it exits, the kernel kills every process that is left in the sandbox.
func run() {
	if send(ConnFD, message{kind: tellReady}) != nil || protectSelf() != nil {
		syscall.Exit(1)
	}
	request := serve(nil)
	child, failure := start(request.fds)
	if child == nil {
		_ = send(ConnFD, failure)
		syscall.Exit(1)
	}
	go serve(child)
	ended := message{kind: tellEnded, a: int32(child.wait())}
	if isAlone() {
		ended.b = 1
	}
	_ = send(ConnFD, ended)
	if inCgroup {
		select {} // serve exits when the supervisor has read the cgroup's counters and hung up
	}
	syscall.Exit(0)
}

// protectSelf keeps the command from taking over pid 1, which has threads with no seccomp filter and a connection to
// the outside.
func protectSelf() error {
	// Other processes cannot reach the memory or the file descriptors of a process that is not dumpable.
	if _, _, errno := syscall.RawSyscall(syscall.SYS_PRCTL, syscall.PR_SET_DUMPABLE, 0, 0); errno != 0 {
		return errno
	}
	// The kernel drops a signal from inside the sandbox if pid 1 has no handler for it, but the Go runtime installs handlers.
	for _, signal := range []syscall.Signal{syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM, syscall.SIGABRT} {
		if !Ignored(signal) {
			SetDefault(signal)
		}
	}
	// bwrap passes on every file descriptor that paddock inherited. The command must not get them.
	open, err := numbersIn("/proc/self/fd")
	for _, fd := range open {
		if fd >= ConnFD {
			syscall.CloseOnExec(fd)
		}
	}
	return err
}

// serve answers the supervisor's requests. With no child yet, it returns the request to start one.
// When the connection closes, as it does if the supervisor is killed, pid 1 exits.
func serve(child *child) message {
	for {
		request, err := receive(ConnFD)
		if err != nil {
			syscall.Exit(1)
		}
		switch {
		case request.kind == askSocket:
			sendSocket(int(request.a), int(request.b))
		case child == nil && request.kind == askLimits:
			reserveThreads()
		case child == nil && request.kind == askStart:
			return request
		case child != nil && request.kind == askSignal:
			child.signal(syscall.Signal(request.a), Target(request.b))
		case child != nil && request.kind == askForeground:
			child.foreground()
		}
	}
}

func sendSocket(domain, socketType int) {
	fd, err := syscall.Socket(domain, socketType|syscall.SOCK_CLOEXEC, 0)
	if err != nil {
		_ = send(ConnFD, failed(tellSocket, err))
		return
	}
	defer syscall.Close(fd)
	_ = send(ConnFD, message{kind: tellSocket, fds: []int{fd}})
}

// start reads the Command from fds[0], and starts it with the other file descriptors. It returns a child or a failure.
func start(fds []int) (*child, message) {
	defer func() {
		for _, fd := range fds {
			syscall.Close(fd)
		}
	}()
	data, err := readAll(fds[0])
	if err != nil {
		return nil, failed(tellSetupFailed, err)
	}
	command := decodeCommand(data)
	child := newChild(command)
	if err := restrict(command); err != nil {
		return nil, failed(tellSetupFailed, err)
	}
	if err := child.exec(fds[1:]); err != nil {
		return nil, failed(tellExecFailed, err)
	}
	return child, message{}
}

func failed(what kind, err error) message {
	errno, ok := errors.AsType[syscall.Errno](err)
	if !ok {
		errno = syscall.EINVAL
	}
	return message{kind: what, a: int32(errno)}
}
