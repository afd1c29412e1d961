package pid1

import (
	"errors"
	"syscall"
	"unsafe"
)

// kind is the type of a message. The supervisor sends the ask kinds, and pid 1 sends the tell kinds. The comments
// say what the message's fields a, b and fds hold.
type kind int32

const (
	askSocket     kind = iota + 1 // a: domain, b: type
	askStart                      // fds: the encoded Command, then the command's own
	askSignal                     // a: signal, b: Target
	askForeground                 // give the command the terminal
	askLimits                     // pid 1 is about to be moved into a cgroup

	tellReady       // the sandbox is built
	tellSocket      // a: errno, or 0 and fds: the socket
	tellThreads     // a: how many threads pid 1 has
	tellListener    // fds: the seccomp listener
	tellStopped     // a: signal
	tellDetached    // the command has ended, and the run waits for the processes that it started
	tellEnded       // a: wait status; b: 1 if no other process is left
	tellExecFailed  // a: errno
	tellSetupFailed // a: errno
)

type message struct {
	kind kind
	a, b int32
	fds  []int
	pid  int // the sender, in the receiver's pid namespace; only with SO_PASSCRED
}

const (
	messageSize = 12
	mostFDs     = 253 // the kernel's limit for one message
)

func send(conn int, m message) error {
	data := bytesOf([]int32{int32(m.kind), m.a, m.b})
	var rights []byte
	if len(m.fds) > 0 {
		rights = syscall.UnixRights(m.fds...)
	}
	for {
		if err := syscall.Sendmsg(conn, data, rights, nil, syscall.MSG_NOSIGNAL); !errors.Is(err, syscall.EINTR) {
			return err
		}
	}
}

func receive(conn int) (message, error) {
	fields := make([]int32, messageSize/4)
	control := make([]byte, syscall.CmsgSpace(4*mostFDs)+syscall.CmsgSpace(syscall.SizeofUcred))
	n, controlSize, _, _, err := syscall.Recvmsg(conn, bytesOf(fields), control, syscall.MSG_CMSG_CLOEXEC)
	switch {
	case errors.Is(err, syscall.EINTR):
		return receive(conn)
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

// pointerFree types hold no pointers.
type pointerFree interface {
	int32 | commandHeader | Instruction
}

// bytesOf returns the memory of values. That is a safe encoding here, because both ends are the same binary.
func bytesOf[T pointerFree](values []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(values))), len(values)*int(unsafe.Sizeof(values[0])))
}
