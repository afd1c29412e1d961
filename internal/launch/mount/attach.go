package mount

import (
	"errors"
	"fmt"
	"os"
	"path"
	"runtime"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Attachment is a bind mount to be made in a sandbox that is already running. That needs Linux 5.12.
type Attachment struct {
	Path     string // inside the sandbox
	Source   string
	Inside   bool // Source is a path in the sandbox, and not outside
	Writable bool
	Replace  bool // first unmount what is at Path
}

// Attach makes the mount in the sandbox whose pid 1 is pid. It follows no symlink.
//
// The owner of a user namespace has every capability once they enter it, but only a process with one thread may enter.
// So a fork of this thread does the work. It cannot execute a program, which would cost it those capabilities.
func (a Attachment) Attach(pid int) error {
	mounts, err := unix.Open(fmt.Sprintf("/proc/%d/ns/mnt", pid), unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(mounts)
	owner, err := unix.IoctlRetInt(mounts, unix.NS_GET_USERNS)
	if err != nil {
		return err
	}
	defer unix.Close(owner)
	job := &attachJob{
		Attachment: a, mounts: uintptr(mounts), owner: uintptr(owner),
		source: cString(a.Source), dir: cString(path.Dir(a.Path)), name: cString(path.Base(a.Path)), empty: cString(""),
		how:        unix.OpenHow{Flags: unix.O_PATH, Resolve: unix.RESOLVE_NO_SYMLINKS},
		attributes: unix.MountAttr{Attr_set: noSuidNoDev},
	}
	if !a.Writable {
		job.attributes.Attr_set |= unix.MOUNT_ATTR_RDONLY
	}
	child, err := job.start()
	if err != nil {
		return err
	}
	var status unix.WaitStatus
	for err = unix.EINTR; errors.Is(err, unix.EINTR); {
		_, err = unix.Wait4(child, &status, unix.WALL, nil)
	}
	switch {
	case err != nil:
		return os.NewSyscallError("wait4", err)
	case status.Signaled():
		return fmt.Errorf("the process that mounts it was ended by %v", status.Signal())
	case status.ExitStatus() != 0:
		return unix.Errno(status.ExitStatus())
	}
	return nil
}

func cString(text string) *byte { return &append([]byte(text), 0)[0] }

// attachJob holds all that the forked child needs. The child has no Go runtime, so it must not allocate memory, grow
// its stack or handle a signal.
type attachJob struct {
	Attachment
	mounts, owner            uintptr // the sandbox's mount namespace, and the user namespace that owns it
	source, dir, name, empty *byte
	how                      unix.OpenHow
	attributes               unix.MountAttr
}

func (j *attachJob) start() (pid int, err error) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var all, old unix.Sigset_t
	all.Val[0] = ^all.Val[0]
	if err := unix.PthreadSigmask(unix.SIG_SETMASK, &all, &old); err != nil {
		return 0, err
	}
	child, errno := j.fork()
	_ = unix.PthreadSigmask(unix.SIG_SETMASK, &old, nil)
	if errno != 0 {
		return 0, errno
	}
	return int(child), nil
}

// fork returns only in the parent. The child's exit code is an errno.
//
//go:nosplit
//go:norace
//go:nocheckptr
func (j *attachJob) fork() (pid uintptr, errno syscall.Errno) {
	if pid, _, errno = syscall.RawSyscall6(unix.SYS_CLONE, 0, 0, 0, 0, 0, 0); pid != 0 {
		return pid, errno
	}
	const here = ^uintptr(-unix.AT_FDCWD - 1)
	how, empty, name := uintptr(unsafe.Pointer(&j.how)), uintptr(unsafe.Pointer(j.empty)), uintptr(unsafe.Pointer(j.name))
	mustCall(unix.SYS_SETNS, j.owner, unix.CLONE_NEWUSER, 0, 0, 0)
	if j.Inside {
		mustCall(unix.SYS_SETNS, j.mounts, unix.CLONE_NEWNS, 0, 0, 0)
	} else {
		// The child has no power over this machine's mounts, but it has over a copy of them.
		mustCall(unix.SYS_UNSHARE, unix.CLONE_NEWNS, 0, 0, 0, 0)
	}
	source := mustCall(unix.SYS_OPENAT2, here, uintptr(unsafe.Pointer(j.source)), how, unix.SizeofOpenHow, 0)
	tree := mustCall(unix.SYS_OPEN_TREE, source, empty, unix.OPEN_TREE_CLONE|unix.AT_EMPTY_PATH|unix.AT_RECURSIVE, 0, 0)
	mustCall(unix.SYS_MOUNT_SETATTR, tree, empty, unix.AT_EMPTY_PATH|unix.AT_RECURSIVE, uintptr(unsafe.Pointer(&j.attributes)), unix.MOUNT_ATTR_SIZE_VER0)
	mustCall(unix.SYS_SETNS, j.mounts, unix.CLONE_NEWNS, 0, 0, 0)
	dir := mustCall(unix.SYS_OPENAT2, here, uintptr(unsafe.Pointer(j.dir)), how, unix.SizeofOpenHow, 0)
	if j.Replace {
		// The kernel refuses to unmount what the tree builder mounted. The new mount then goes on top.
		mustCall(unix.SYS_FCHDIR, dir, 0, 0, 0, 0)
		_, _, _ = syscall.RawSyscall6(unix.SYS_UMOUNT2, name, unix.MNT_DETACH|unix.UMOUNT_NOFOLLOW, 0, 0, 0, 0)
	}
	mustCall(unix.SYS_MOVE_MOUNT, tree, empty, dir, name, unix.MOVE_MOUNT_F_EMPTY_PATH)
	return mustCall(unix.SYS_EXIT_GROUP, 0, 0, 0, 0, 0), 0
}

// mustCall makes a system call, and exits with its errno if it fails.
//
//go:nosplit
//go:norace
func mustCall(number, a, b, c, d, e uintptr) uintptr {
	result, _, errno := syscall.RawSyscall6(number, a, b, c, d, e, 0)
	if errno != 0 {
		_, _, _ = syscall.RawSyscall6(unix.SYS_EXIT_GROUP, uintptr(errno), 0, 0, 0, 0, 0)
	}
	return result
}
