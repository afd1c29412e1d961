package pid1

import (
	"errors"
	"syscall"
)

// Environ is the stage's whole environment.
func Environ() []string { return []string{"GOMAXPROCS=1", marker + "=1"} }

const marker = "PADDOCK_STAGE"

// init runs on the main thread and stays there, which matters: the filter binds the thread that forks the command.
func init() {
	if _, marked := syscall.Getenv(marker); marked && syscall.Getpid() == 1 {
		live()
	}
}

// live is the life of pid 1. When it exits, the kernel kills whatever is left in the sandbox.
func live() {
	// The supervisor opens the proxy while this process seals itself.
	if announce() != nil || seal() != nil {
		syscall.Exit(1)
	}
	request := serve(nil)
	child, failure := start(request.fds)
	if child == nil {
		_ = send(LineFD, failure)
		syscall.Exit(1)
	}
	go serve(child)
	ended := message{kind: tellEnded, a: int32(child.wait())}
	if _, err := syscall.Wait4(-1, nil, syscall.WNOHANG|syscall.WALL, nil); errors.Is(err, syscall.ECHILD) {
		ended.b = 1
	}
	_ = send(LineFD, ended)
	if limited {
		select {} // until the line closes
	}
	syscall.Exit(0)
}

// announce tells the supervisor that the sandbox is built, and saves it asking for the sockets that most runs need.
func announce() error {
	ready := message{kind: tellReady}
	for _, socketType := range offered {
		fd, err := syscall.Socket(syscall.AF_INET, socketType|syscall.SOCK_CLOEXEC, 0)
		if err != nil {
			break
		}
		defer syscall.Close(fd)
		ready.fds = append(ready.fds, fd)
	}
	return send(LineFD, ready)
}

// seal keeps the command from taking over this process, which has unfiltered threads and the line to the outside.
func seal() error {
	if _, _, errno := syscall.RawSyscall(syscall.SYS_PRCTL, syscall.PR_SET_DUMPABLE, 0, 0); errno != 0 {
		return errno
	}
	// The kernel spares pid 1 any signal that it has no handler for, but the Go runtime installs handlers.
	for _, signal := range []syscall.Signal{syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM, syscall.SIGABRT} {
		if !Ignored(signal) {
			SetDefault(signal)
		}
	}
	// bwrap passes on every descriptor that paddock inherited.
	open, err := numbersIn("/proc/self/fd")
	for _, fd := range open {
		if fd >= LineFD {
			syscall.CloseOnExec(fd)
		}
	}
	return err
}

// serve answers the supervisor, and returns when asked to start. A closed line ends the sandbox.
func serve(child *child) message {
	for {
		request, err := receive(LineFD)
		if err != nil {
			syscall.Exit(1)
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
	fd, err := syscall.Socket(domain, socketType|syscall.SOCK_CLOEXEC, 0)
	if err != nil {
		_ = send(LineFD, failed(tellSocket, err))
		return
	}
	defer syscall.Close(fd)
	_ = send(LineFD, message{kind: tellSocket, fds: []int{fd}})
}

func start(fds []int) (*child, message) {
	defer func() {
		for _, fd := range fds {
			syscall.Close(fd)
		}
	}()
	data, err := readAll(fds[0])
	if err != nil {
		return nil, failed(tellNoGuard, err)
	}
	command := decodeCommand(data)
	child := newChild(command)
	if err := guard(command); err != nil {
		return nil, failed(tellNoGuard, err)
	}
	if err := child.exec(fds[1:]); err != nil {
		return nil, failed(tellNoExec, err)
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
