package mount

import (
	"errors"
	"fmt"
	"strconv"

	"golang.org/x/sys/unix"

	"paddock/internal/launch/nsenter"
)

// Postpone takes the Postponable operations out of a long list, for AttachAll to make once the sandbox is built.
// bwrap then never reads them in its mount table, so their cost is linear, whichever executor makes the others.
func Postpone(ops []Op) (now, later []Op) {
	if Fastest(ops) == Bwrap || !kernelCanAttach() {
		return ops, nil
	}
	for _, op := range ops {
		if op.Postponable {
			later = append(later, op)
		} else {
			now = append(now, op)
		}
	}
	return now, later
}

// kernelCanAttach tries mount_setattr, which came last of the calls that we need, with flags that no kernel accepts.
func kernelCanAttach() bool {
	return errors.Is(unix.MountSetattr(-1, "", ^uint(0), &unix.MountAttr{}), unix.EINVAL)
}

// AttachAll carries out postponed operations in the sandbox whose pid 1 is pid, before its command starts.
//
// One child process makes them all. It takes each source from its own copy of this machine's mounts, and then changes
// to the sandbox's mount namespace to attach it. The kernel looks at every mount below a source when it copies that,
// so taking the sources from the sandbox would cost more with each mount.
func AttachAll(pid int, ops []Op) error {
	if len(ops) == 0 {
		return nil
	}
	script, err := newScript(pid)
	if err != nil {
		return err
	}
	defer script.close()
	script.Call(unix.SYS_UNSHARE, number(unix.CLONE_NEWNS))
	outside := script.Call(unix.SYS_OPENAT, number(unix.AT_FDCWD), text("/proc/self/ns/mnt"), number(unix.O_RDONLY))
	// The files of BindContent need a file system that the command cannot reach. No source lies in /proc.
	const files = "/proc/"
	script.Call(unix.SYS_MOUNT, text("tmpfs"), text(files), text("tmpfs"))
	script.Call(unix.SYS_UMASK, number(0))

	moves := make([]nsenter.Arg, len(ops))
	for i, op := range ops {
		script.enter(outside)
		if op.Kind == BindContent {
			op.Source = files + strconv.Itoa(i)
			script.create(op.Source, op.Content)
		}
		tree := script.cloneTree(op.Source, noSuidNoDev|unix.MOUNT_ATTR_RDONLY)
		script.enter(number(script.sandbox))
		point := script.open(op.Path)
		moves[i] = script.Call(unix.SYS_MOVE_MOUNT, tree, text(""), point, text(""), number(unix.MOVE_MOUNT_F_EMPTY_PATH|unix.MOVE_MOUNT_T_EMPTY_PATH))
		script.Call(unix.SYS_CLOSE, tree)
		script.Call(unix.SYS_CLOSE, point)
	}
	err = script.Run()
	for i, move := range moves {
		if _, made := move.Result(); !made {
			return fmt.Errorf("cannot mount %s: %w", ops[i].Path, err)
		}
	}
	return err
}
