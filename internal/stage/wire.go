// Package stage is pid 1 of every sandbox, and the supervisor's line to it.
//
// bwrap starts this binary again as its only command. The stage makes sockets in the sandbox's network namespace,
// starts the real command under the seccomp filter, signals it, and reports when it stops or ends. The command's
// arguments and environment come over the line, so that they are in neither bwrap's argv nor its environment.
package stage

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"strings"

	"golang.org/x/sys/unix"
)

const (
	// Argument makes paddock's binary act as the stage.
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

	tellReady    // the sandbox is built
	tellSocket   // a: errno, or 0 and one descriptor
	tellThreads  // a: how many the stage has
	tellListener // one descriptor: the seccomp listener
	tellStopped  // a: signal
	tellDetached // the command has ended, and the run waits for what it started
	tellEnded    // a: wait status
	tellNoExec   // a: errno
	tellNoGuard  // a: errno
)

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
	data := make([]byte, 0, messageSize)
	for _, field := range []int32{int32(m.kind), m.a, m.b} {
		data = binary.NativeEndian.AppendUint32(data, uint32(field))
	}
	var rights []byte
	if len(m.fds) > 0 {
		rights = unix.UnixRights(m.fds...)
	}
	for {
		if err := unix.Sendmsg(line, data, rights, nil, unix.MSG_NOSIGNAL); !errors.Is(err, unix.EINTR) {
			return err
		}
	}
}

func receive(line int) (message, error) {
	data := make([]byte, messageSize)
	control := make([]byte, unix.CmsgSpace(4*mostFDs)+unix.CmsgSpace(unix.SizeofUcred))
	n, controlSize, _, _, err := unix.Recvmsg(line, data, control, unix.MSG_CMSG_CLOEXEC)
	switch {
	case errors.Is(err, unix.EINTR):
		return receive(line)
	case err != nil:
		return message{}, err
	case n != messageSize:
		return message{}, io.EOF
	}
	field := func(i int) int32 { return int32(binary.NativeEndian.Uint32(data[4*i:])) }
	m := message{kind: kind(field(0)), a: field(1), b: field(2)}
	headers, err := unix.ParseSocketControlMessage(control[:controlSize])
	for _, header := range headers {
		if fds, err := unix.ParseUnixRights(&header); err == nil {
			m.fds = fds
		} else if sender, err := unix.ParseUnixCredentials(&header); err == nil {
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

// Mode is how the stage starts the command.
type Mode struct {
	Foreground    bool // the command gets the terminal at once
	CloseAbstract bool // the host's abstract Unix sockets are out of reach, where the kernel can
	WaitForAll    bool // the run lasts until its last process has ended
	Listen        bool // the last filter notifies the supervisor
}

// Command is what the stage starts.
type Command struct {
	Mode
	Args    []string
	Env     []string
	Filters [][]unix.SockFilter
}

type commandHeader struct {
	Mode
	Args, Filters uint32
}

// encode keeps arguments byte for byte, which JSON would not.
func (c Command) encode() ([]byte, error) {
	data, err := binary.Append(nil, binary.NativeEndian, commandHeader{c.Mode, uint32(len(c.Args)), uint32(len(c.Filters))})
	for _, filter := range c.Filters {
		if err == nil {
			data = binary.NativeEndian.AppendUint32(data, uint32(len(filter)))
			data, err = binary.Append(data, binary.NativeEndian, filter)
		}
	}
	for _, list := range [][]string{c.Args, c.Env} {
		for _, text := range list {
			if strings.Contains(text, "\x00") {
				return nil, errors.New("an argument or a variable holds a NUL byte")
			}
			data = append(append(data, text...), 0)
		}
	}
	return data, err
}

func decodeCommand(data []byte) (Command, error) {
	reader := bytes.NewBuffer(data)
	var header commandHeader
	if err := binary.Read(reader, binary.NativeEndian, &header); err != nil {
		return Command{}, err
	}
	command := Command{Mode: header.Mode}
	for range header.Filters {
		filter := make([]unix.SockFilter, binary.NativeEndian.Uint32(reader.Next(4)))
		if err := binary.Read(reader, binary.NativeEndian, filter); err != nil {
			return Command{}, err
		}
		command.Filters = append(command.Filters, filter)
	}
	texts := strings.Split(reader.String(), "\x00")
	command.Args, command.Env = texts[:header.Args], texts[header.Args:len(texts)-1]
	return command, nil
}

// MemoryFile returns a descriptor from which content can be read, and which no directory lists.
func MemoryFile(content []byte) (int, error) {
	fd, err := unix.MemfdCreate("paddock", unix.MFD_CLOEXEC)
	for done := 0; err == nil && done < len(content); {
		var n int
		if n, err = unix.Pwrite(fd, content[done:], int64(done)); err != nil {
			unix.Close(fd)
		}
		done += n
	}
	return fd, err
}
