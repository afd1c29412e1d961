package seccomp

import (
	"errors"
	"os"
	"runtime"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Call is a system call that a filter has passed to its listener. The caller is blocked until it gets a Response.
type Call struct {
	PID                  int    // the calling thread, in the listener's pid namespace
	Name                 string // empty for a call of a foreign architecture
	Architecture, Number uint32
	Args                 [6]uint64

	listener int
	id       uint64
}

// Response is the listener's answer. The zero value makes the call return 0 without running it.
type Response struct {
	Errno    unix.Errno // the call fails
	Continue bool       // the kernel runs the call
}

// kernelCall and kernelResponse are the kernel's struct seccomp_notif and struct seccomp_notif_resp.
type kernelCall struct {
	id                   uint64
	pid, _               uint32
	number, architecture uint32
	_                    uint64
	args                 [6]uint64
}

type kernelResponse struct {
	id    uint64
	_     int64
	errno int32
	flags uint32
}

// Serve answers the calls that arrive at listener, until done is readable or no process is left under the filter.
func Serve(listener, done *os.File, answer func(Call) Response) error {
	machine, err := findMachine(runtime.GOARCH, None)
	if err != nil {
		return err
	}
	fd := int(listener.Fd())
	// From Linux 6.6 this flag keeps the caller and the listener on one CPU, which makes each call several times cheaper.
	_ = unix.IoctlSetInt(fd, unix.SECCOMP_IOCTL_NOTIF_SET_FLAGS, unix.SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP)
	events := []unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}, {Fd: int32(done.Fd()), Events: unix.POLLIN}}
	for {
		if _, err := unix.Poll(events, -1); errors.Is(err, unix.EINTR) {
			continue
		} else if err != nil || events[0].Revents&unix.POLLIN == 0 || events[1].Revents != 0 {
			return err
		}
		var raw kernelCall
		errno := ioctl(fd, unix.SECCOMP_IOCTL_NOTIF_RECV, unsafe.Pointer(&raw))
		if errno == 0 {
			call := Call{PID: int(raw.pid), Architecture: raw.architecture, Number: raw.number, Args: raw.args, listener: fd, id: raw.id}
			if raw.architecture == uint32(machine.native.ID) {
				call.Name = machine.native.SyscallNumbers[int(raw.number)]
			}
			errno = call.respond(answer(call))
		}
		if errno != 0 && errno != unix.ENOENT { // ENOENT: a signal interrupted the caller's system call
			return errno
		}
	}
}

func (c Call) respond(response Response) unix.Errno {
	raw := kernelResponse{id: c.id, errno: -int32(response.Errno)}
	if response.Continue {
		raw.flags = unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE
	}
	return ioctl(c.listener, unix.SECCOMP_IOCTL_NOTIF_SEND, unsafe.Pointer(&raw))
}

// Waiting reports whether the caller is still blocked in the call.
func (c Call) Waiting() bool {
	return ioctl(c.listener, unix.SECCOMP_IOCTL_NOTIF_ID_VALID, unsafe.Pointer(&c.id)) == 0
}

func ioctl(fd int, request uintptr, argument unsafe.Pointer) unix.Errno {
	for {
		if _, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(fd), request, uintptr(argument)); errno != unix.EINTR {
			return errno
		}
	}
}
