package rootuser

import (
	"bytes"
	"errors"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"paddock/seccomp"
)

// ChmodDirectory answers a call of the chmod family that sets the setuid or setgid bit. It carries the call out if
// the target is a directory, as for `git init --shared`, and refuses it otherwise.
//
// The supervisor has to make the change itself, on a handle. If it only checked the path and let the call continue,
// another thread of the command could put a file in the directory's place in between.
func ChmodDirectory(call seccomp.Call) seccomp.Response {
	err := WithoutCapabilities(func() error { return chmodDirectory(call) })
	if err == nil {
		return seccomp.Response{}
	}
	for _, errno := range []unix.Errno{unix.ENOENT, unix.EACCES, unix.EROFS} {
		if errors.Is(err, errno) {
			return seccomp.Response{Errno: errno}
		}
	}
	return seccomp.Response{Errno: unix.EPERM}
}

func chmodDirectory(call seccomp.Call) error {
	fd, err := unix.Open("/proc/"+strconv.Itoa(call.PID), unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	// If the caller has died, its process id may already belong to a process outside the sandbox.
	if !call.Waiting() {
		return unix.ESRCH
	}
	target, mode, err := caller(fd).openTarget(call)
	if err != nil {
		return err
	}
	defer unix.Close(target)
	return unix.Chmod("/proc/self/fd/"+strconv.Itoa(target), uint32(mode))
}

// caller is a handle to the /proc directory of the thread that made a call.
type caller int

const directoryHandle = unix.O_PATH | unix.O_DIRECTORY | unix.O_CLOEXEC

// openTarget returns a handle to the directory that call names, and the mode to give it.
func (c caller) openTarget(call seccomp.Call) (target int, mode uint64, err error) {
	args, path := call.Args, ""
	dir, flags := descriptorEntry(args[0]), uint64(0)
	switch call.Name {
	case "fchmod":
		target, err = c.open(dir)
		return target, args[1], err
	case "chmod":
		dir, mode = "cwd", args[1]
		path, err = c.readPath(args[0])
	case "fchmodat2":
		flags = args[3]
		fallthrough
	case "fchmodat":
		mode = args[2]
		path, err = c.readPath(args[1])
	default:
		err = unix.EPERM
	}
	// The C library changes the mode of an O_PATH handle through this path.
	number, isDescriptor := strings.CutPrefix(path, "/proc/self/fd/")
	switch {
	case err != nil:
	case isDescriptor && strings.Trim(number, "0123456789") == "" && number != "":
		target, err = c.open("fd/" + number)
	case path == "" && flags&unix.AT_EMPTY_PATH != 0:
		target, err = c.open(dir)
	case path == "":
		err = unix.ENOENT
	default:
		target, err = c.resolve(dir, path, flags&unix.AT_SYMLINK_NOFOLLOW == 0)
	}
	return target, mode, err
}

// descriptorEntry names the entry of the caller's /proc directory for a file descriptor argument.
func descriptorEntry(argument uint64) string {
	if int32(argument) == unix.AT_FDCWD {
		return "cwd"
	}
	return "fd/" + strconv.Itoa(int(int32(argument)))
}

func (c caller) open(entry string) (int, error) {
	return unix.Openat(int(c), entry, directoryHandle, 0)
}

// resolve opens path, which may be relative to the /proc entry dir. The lookup is confined to the caller's root, so
// neither a symlink nor ".." can lead the supervisor to a directory outside the sandbox.
func (c caller) resolve(dir, path string, follow bool) (int, error) {
	if !strings.HasPrefix(path, "/") {
		base := make([]byte, unix.PathMax)
		n, err := unix.Readlinkat(int(c), dir, base)
		if err != nil {
			return -1, err
		}
		path = string(base[:n]) + "/" + path
	}
	root, err := c.open("root")
	if err != nil {
		return -1, err
	}
	defer unix.Close(root)
	how := unix.OpenHow{Flags: directoryHandle, Resolve: unix.RESOLVE_IN_ROOT | unix.RESOLVE_NO_MAGICLINKS}
	if !follow {
		how.Flags |= unix.O_NOFOLLOW
	}
	// The kernel gives up on a ".." with EAGAIN if anything on the machine was renamed meanwhile.
	for retries := 100; ; retries-- {
		if target, err := unix.Openat2(root, path, &how); !errors.Is(err, unix.EAGAIN) || retries == 0 {
			return target, err
		}
	}
}

// readPath reads a NUL-terminated string from the caller's memory.
func (c caller) readPath(address uint64) (string, error) {
	fd, err := unix.Openat(int(c), "mem", unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return "", err
	}
	memory := os.NewFile(uintptr(fd), "mem")
	defer memory.Close()
	buffer := make([]byte, unix.PathMax)
	n, _ := memory.ReadAt(buffer, int64(address)) // the read is short where the caller's mapping ends
	path, _, terminated := bytes.Cut(buffer[:n], []byte{0})
	if !terminated {
		return "", unix.EFAULT
	}
	return string(path), nil
}
