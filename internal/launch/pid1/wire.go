// Package pid1 is pid 1 of every sandbox, and the supervisor's line to it.
//
// bwrap starts this binary again as its only command. The stage makes sockets in the sandbox's network namespace,
// starts the real command under the seccomp filter, signals it, and reports when it stops or ends. The command's
// arguments and environment come over the line, so that they are in neither bwrap's argv nor its environment.
//
// The stage runs from this package's init. Go initialises a package once its imports are, so by importing nothing
// above syscall it comes before all the rest of the program, and saves each run that time.
package pid1

import (
	"errors"
	"syscall"
	"unsafe"
)

const (
	// Argument tells the stage from other paddock processes in a listing.
	Argument = "__stage"
	// LineFD is the stage's end of the line.
	LineFD = 3
)

type kind int32

const (
	askSocket     kind = iota + 1 // a: domain, b: type
	askStart                      // descriptors: the Command, then the command's own from 0 up
	askSignal                     // a: signal, b: Target
	askForeground                 // give the command the terminal
	askLimits                     // the stage is about to join a cgroup

	tellReady    // the sandbox is built; descriptors: the offered sockets
	tellSocket   // a: errno, or 0 and one descriptor
	tellThreads  // a: how many the stage has
	tellListener // one descriptor: the seccomp listener
	tellStopped  // a: signal
	tellDetached // the command has ended, and the run waits for what it started
	tellEnded    // a: wait status, b: 1 if no other process is left
	tellNoExec   // a: errno
	tellNoGuard  // a: errno
)

// offered are the types of the IPv4 sockets that come with tellReady.
var offered = [...]int{syscall.SOCK_DGRAM, syscall.SOCK_STREAM}

type message struct {
	kind kind
	a, b int32
	fds  []int
	pid  int // the sender, in the receiver's pid namespace; only with SO_PASSCRED
}

const (
	messageSize = 12
	mostFDs     = 32
)

func send(line int, m message) error {
	data := bytesOf([]int32{int32(m.kind), m.a, m.b})
	var rights []byte
	if len(m.fds) > 0 {
		rights = syscall.UnixRights(m.fds...)
	}
	for {
		if err := syscall.Sendmsg(line, data, rights, nil, syscall.MSG_NOSIGNAL); !errors.Is(err, syscall.EINTR) {
			return err
		}
	}
}

func receive(line int) (message, error) {
	fields := make([]int32, messageSize/4)
	control := make([]byte, syscall.CmsgSpace(4*mostFDs)+syscall.CmsgSpace(syscall.SizeofUcred))
	n, controlSize, _, _, err := syscall.Recvmsg(line, bytesOf(fields), control, syscall.MSG_CMSG_CLOEXEC)
	switch {
	case errors.Is(err, syscall.EINTR):
		return receive(line)
	case err != nil:
		return message{}, err
	case n != messageSize:
		return message{}, errGone
	}
	m := message{kind: kind(fields[0]), a: fields[1], b: fields[2]}
	headers, err := syscall.ParseSocketControlMessage(control[:controlSize])
	for _, header := range headers {
		if fds, err := syscall.ParseUnixRights(&header); err == nil {
			m.fds = fds
		} else if sender, err := syscall.ParseUnixCredentials(&header); err == nil {
			m.pid = int(sender.Pid)
		}
	}
	return m, err
}

// Target says who gets a signal.
type Target int32

// The targets of a signal.
const (
	Process  Target = iota // the command alone
	Group                  // its process group, as from a terminal
	Everyone               // every process in the sandbox
)

// plain types hold no pointers.
type plain interface {
	int32 | commandHeader | Instruction
}

// bytesOf is the memory of values. Both ends of the line are the same binary.
func bytesOf[T plain](values []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(values))), len(values)*int(unsafe.Sizeof(values[0])))
}
