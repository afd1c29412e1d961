package stage

import (
	"errors"
	"io"
	"os"
	"runtime"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

// Main is the life of pid 1. When it exits, the kernel kills whatever is left in the sandbox.
func Main() {
	// The filter binds one thread, the one that forks the command.
	runtime.LockOSThread()
	if seal() != nil || send(LineFD, message{kind: tellReady}) != nil {
		os.Exit(1)
	}
	request := serve(nil)
	child, failure := start(request.fds)
	if child == nil {
		_ = send(LineFD, failure)
		os.Exit(1)
	}
	go serve(child)
	_ = send(LineFD, message{kind: tellEnded, a: int32(child.wait())})
	if limited {
		select {} // until the line closes
	}
	os.Exit(0)
}

// seal keeps the command from taking over this process, which has unfiltered threads and the line to the outside.
func seal() error {
	if err := unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0); err != nil {
		return err
	}
	// The kernel spares pid 1 any signal that it has no handler for, but the Go runtime installs handlers.
	for _, signal := range []syscall.Signal{unix.SIGHUP, unix.SIGINT, unix.SIGQUIT, unix.SIGTERM, unix.SIGABRT} {
		if !Ignored(signal) {
			SetDefault(signal)
		}
	}
	// bwrap passes on every descriptor that paddock inherited.
	open, err := os.ReadDir("/proc/self/fd")
	for _, entry := range open {
		if fd, _ := strconv.Atoi(entry.Name()); fd >= LineFD {
			unix.CloseOnExec(fd)
		}
	}
	return err
}

// serve answers the supervisor, and returns when asked to start. A closed line ends the sandbox.
func serve(child *child) message {
	for {
		request, err := receive(LineFD)
		if err != nil {
			os.Exit(1)
		}
		switch {
		case request.kind == askSocket:
			lendSocket(int(request.a), int(request.b))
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

func lendSocket(domain, socketType int) {
	fd, err := unix.Socket(domain, socketType|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		_ = send(LineFD, failed(tellSocket, err))
		return
	}
	defer unix.Close(fd)
	_ = send(LineFD, message{kind: tellSocket, fds: []int{fd}})
}

func start(fds []int) (*child, message) {
	source := os.NewFile(uintptr(fds[0]), "command")
	defer source.Close()
	files := fds[1:]
	defer func() {
		for _, fd := range files {
			unix.Close(fd)
		}
	}()
	data, err := io.ReadAll(source)
	if err != nil {
		return nil, failed(tellNoGuard, err)
	}
	command, err := decodeCommand(data)
	if err != nil {
		return nil, failed(tellNoGuard, err)
	}
	child := newChild(command)
	if err := guard(command); err != nil {
		return nil, failed(tellNoGuard, err)
	}
	if err := child.exec(files); err != nil {
		return nil, failed(tellNoExec, err)
	}
	return child, message{}
}

func failed(what kind, err error) message {
	errno, ok := errors.AsType[syscall.Errno](err)
	if !ok {
		errno = unix.EINVAL
	}
	return message{kind: what, a: int32(errno)}
}
