package pid1

import (
	"errors"
	"sync"
	"syscall"
)

// Event is news of the command. Exactly one field is set, but for Alone.
type Event struct {
	Listener  *int                // the descriptor of the seccomp listener, before the command starts
	Stopped   syscall.Signal      // it was stopped by this signal
	Detached  bool                // it is over, but what it started may not be
	Ended     *syscall.WaitStatus // it is over
	Alone     bool                // with Ended: it left no process behind
	ExecError error               // it could not be executed
	Failure   error               // a protection could not be put in place, and it never started
}

// Line is the supervisor's end of the line. The stage ends, and the sandbox with it, when the line closes.
type Line struct {
	fd     int
	pid    int
	events chan Event

	mu      sync.Mutex // one request for a socket at a time
	sockets chan message
	spare   map[int]int // offered sockets by type, until they are taken
}

var errGone = errors.New("the sandbox has ended")

// NewLine also returns the other end, which must become LineFD of the stage.
func NewLine() (line *Line, stageEnd int, err error) {
	ends, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_SEQPACKET|syscall.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, 0, err
	}
	if err := syscall.SetsockoptInt(ends[0], syscall.SOL_SOCKET, syscall.SO_PASSCRED, 1); err != nil {
		return nil, 0, errors.Join(err, syscall.Close(ends[0]), syscall.Close(ends[1]))
	}
	return &Line{fd: ends[0]}, ends[1], nil
}

// Ready waits for the stage. It is false when bwrap gave up first.
func (l *Line) Ready() bool {
	hello, err := receive(l.fd)
	if err != nil || hello.kind != tellReady {
		return false
	}
	l.pid, l.events, l.sockets = hello.pid, make(chan Event, 1), make(chan message, 1)
	l.spare = map[int]int{}
	for i, fd := range hello.fds {
		l.spare[offered[i]] = fd
	}
	go l.listen()
	return true
}

func (l *Line) listen() {
	defer close(l.events)
	defer close(l.sockets)
	for {
		m, err := receive(l.fd)
		if err != nil {
			return
		}
		switch m.kind {
		case tellSocket, tellThreads:
			l.sockets <- m
		case tellListener:
			l.events <- Event{Listener: &m.fds[0]}
		case tellStopped:
			l.events <- Event{Stopped: syscall.Signal(m.a)}
		case tellDetached:
			l.events <- Event{Detached: true}
		case tellEnded:
			l.events <- Event{Ended: new(syscall.WaitStatus(m.a)), Alone: m.b == 1}
		case tellNoExec:
			l.events <- Event{ExecError: syscall.Errno(m.a)}
		case tellNoGuard:
			l.events <- Event{Failure: syscall.Errno(m.a)}
		}
	}
}

// Events is closed when the stage has gone.
func (l *Line) Events() <-chan Event { return l.events }

// PID is the stage's process id outside the sandbox.
func (l *Line) PID() int { return l.pid }

// Socket makes an unbound socket in the sandbox's network namespace.
func (l *Line) Socket(domain, socketType int) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if fd, found := l.spare[socketType]; found && domain == syscall.AF_INET {
		delete(l.spare, socketType)
		return fd, nil
	}
	if err := send(l.fd, message{kind: askSocket, a: int32(domain), b: int32(socketType)}); err != nil {
		return -1, errGone
	}
	reply, ok := <-l.sockets
	switch {
	case !ok:
		return -1, errGone
	case reply.a != 0:
		return -1, syscall.Errno(reply.a)
	case len(reply.fds) == 0: // the kernel drops a descriptor for which we have no room
		return -1, syscall.EMFILE
	}
	return reply.fds[0], nil
}

// Start runs the command with files as its descriptors 0, 1, 2 and so on.
func (l *Line) Start(command Command, files []int) error {
	encoded, err := command.encode()
	if err != nil {
		return err
	}
	fd, err := MemoryFile(encoded)
	if err != nil {
		return err
	}
	defer syscall.Close(fd)
	return send(l.fd, message{kind: askStart, fds: append([]int{fd}, files...)})
}

// Signal sends a signal inside. A stage that has gone needs none, so there is no error.
func (l *Line) Signal(signal syscall.Signal, target Target) {
	_ = send(l.fd, message{kind: askSignal, a: int32(signal), b: int32(target)})
}

// Foreground gives the terminal to the command's process group.
func (l *Line) Foreground() { _ = send(l.fd, message{kind: askForeground}) }

// HangUp ends the stage, and with it every process in the sandbox.
func (l *Line) HangUp() { _ = syscall.Shutdown(l.fd, syscall.SHUT_RDWR) }

// Close hangs up and frees the line.
func (l *Line) Close() {
	l.HangUp()
	if l.events != nil {
		for range l.events {
		}
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	syscall.Close(l.fd)
	for _, fd := range l.spare {
		syscall.Close(fd)
	}
	l.fd, l.spare = -1, nil
}
