package pid1

import (
	"errors"
	"sync"
	"sync/atomic"
	"syscall"
)

// Event is a report from pid 1 about the command. Exactly one field is set.
type Event struct {
	Listener   *int                // the file descriptor of the seccomp listener, sent before the command starts
	Stopped    syscall.Signal      // the command was stopped by this signal
	Detached   bool                // the command has ended, and the run waits for the processes that it started
	Ended      *syscall.WaitStatus // the run is over
	ExecError  error               // the command could not be executed
	SetupError error               // a protection could not be put in place, so the command never started
}

// Conn is the supervisor's connection to pid 1. When it closes, pid 1 exits and the sandbox ends.
type Conn struct {
	fd     int
	pid    int
	events chan Event
	alone  atomic.Bool

	mu      sync.Mutex // allows one request at a time to wait for its reply
	replies chan message
}

var errGone = errors.New("the sandbox has ended")

// NewConn returns a connection and the file descriptor of its other end, which pid 1 must get as ConnFD.
func NewConn() (conn *Conn, otherEnd int, err error) {
	ends, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_SEQPACKET|syscall.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, 0, err
	}
	// With this option the kernel tells the supervisor pid 1's process id outside the sandbox.
	if err := syscall.SetsockoptInt(ends[0], syscall.SOL_SOCKET, syscall.SO_PASSCRED, 1); err != nil {
		return nil, 0, errors.Join(err, syscall.Close(ends[0]), syscall.Close(ends[1]))
	}
	return &Conn{fd: ends[0]}, ends[1], nil
}

// Ready waits until pid 1 runs. It returns false if bwrap failed before that.
func (c *Conn) Ready() bool {
	hello, err := receive(c.fd)
	if err != nil || hello.kind != tellReady {
		return false
	}
	c.pid, c.events, c.replies = hello.pid, make(chan Event, 1), make(chan message, 1)
	go c.listen()
	return true
}

func (c *Conn) listen() {
	defer close(c.events)
	defer close(c.replies)
	for {
		m, err := receive(c.fd)
		if err != nil {
			return
		}
		switch m.kind {
		case tellSocket, tellThreads:
			c.replies <- m
		case tellListener:
			c.events <- Event{Listener: &m.fds[0]}
		case tellStopped:
			c.events <- Event{Stopped: syscall.Signal(m.a)}
		case tellDetached:
			c.events <- Event{Detached: true}
		case tellEnded:
			c.alone.Store(m.b == 1)
			c.events <- Event{Ended: new(syscall.WaitStatus(m.a))}
		case tellExecFailed:
			c.events <- Event{ExecError: syscall.Errno(m.a)}
		case tellSetupFailed:
			c.events <- Event{SetupError: syscall.Errno(m.a)}
		}
	}
}

// Events is closed when pid 1 has exited.
func (c *Conn) Events() <-chan Event { return c.events }

// Alone reports whether the command has ended and left no process behind.
func (c *Conn) Alone() bool { return c.alone.Load() }

// PID returns pid 1's process id outside the sandbox.
func (c *Conn) PID() int { return c.pid }

// Socket creates an unbound socket in the sandbox's network namespace.
func (c *Conn) Socket(domain, socketType int) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := send(c.fd, message{kind: askSocket, a: int32(domain), b: int32(socketType)}); err != nil {
		return -1, errGone
	}
	reply, ok := <-c.replies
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

// Start runs the command with files, whose keys are the numbers that the command has them under.
func (c *Conn) Start(command Command, files map[int]int) error {
	if len(files) >= mostFDs {
		return errors.New("its arguments name too many file descriptors")
	}
	var fds []int
	for number, fd := range files {
		command.numbers, fds = append(command.numbers, int32(number)), append(fds, fd)
	}
	encoded, err := command.encode()
	if err != nil {
		return err
	}
	fd, err := MemoryFile(encoded)
	if err != nil {
		return err
	}
	defer syscall.Close(fd)
	return send(c.fd, message{kind: askStart, fds: append([]int{fd}, fds...)})
}

// Signal sends a signal in the sandbox. It returns no error, because a sandbox that has ended needs no signal.
func (c *Conn) Signal(signal syscall.Signal, target Target) {
	_ = send(c.fd, message{kind: askSignal, a: int32(signal), b: int32(target)})
}

// Foreground gives the terminal to the command's process group.
func (c *Conn) Foreground() { _ = send(c.fd, message{kind: askForeground}) }

// HangUp makes pid 1 exit, which kills every process in the sandbox.
func (c *Conn) HangUp() { _ = syscall.Shutdown(c.fd, syscall.SHUT_RDWR) }

// Close hangs up and frees the connection.
func (c *Conn) Close() {
	c.HangUp()
	if c.events != nil {
		for range c.events {
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	syscall.Close(c.fd)
	c.fd = -1
}
