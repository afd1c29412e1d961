package mount

import (
	"path"

	"golang.org/x/sys/unix"

	"paddock/internal/launch/nsenter"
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
func (a Attachment) Attach(pid int) error {
	mounts, owner, err := nsenter.Open(pid, "mnt")
	if err != nil {
		return err
	}
	defer unix.Close(mounts)
	defer unix.Close(owner)
	attributes := unix.MountAttr{Attr_set: noSuidNoDev}
	if !a.Writable {
		attributes.Attr_set |= unix.MOUNT_ATTR_RDONLY
	}
	var script nsenter.Script
	number, empty, name := nsenter.Number, nsenter.String(""), nsenter.String(path.Base(a.Path))
	enterSandbox := func() { script.Call(unix.SYS_SETNS, number(mounts), number(unix.CLONE_NEWNS)) }
	open := func(file string) nsenter.Arg {
		how := unix.OpenHow{Flags: unix.O_PATH, Resolve: unix.RESOLVE_NO_SYMLINKS}
		return script.Call(unix.SYS_OPENAT2, number(unix.AT_FDCWD), nsenter.String(file), nsenter.Pointer(&how), number(unix.SizeofOpenHow))
	}

	script.Call(unix.SYS_SETNS, number(owner), number(unix.CLONE_NEWUSER))
	if a.Inside {
		enterSandbox()
	} else {
		// The child has no power over this machine's mounts, but it has over a copy of them.
		script.Call(unix.SYS_UNSHARE, number(unix.CLONE_NEWNS))
	}
	const wholeTree = unix.AT_EMPTY_PATH | unix.AT_RECURSIVE
	tree := script.Call(unix.SYS_OPEN_TREE, open(a.Source), empty, number(unix.OPEN_TREE_CLONE|wholeTree))
	script.Call(unix.SYS_MOUNT_SETATTR, tree, empty, number(wholeTree), nsenter.Pointer(&attributes), number(unix.MOUNT_ATTR_SIZE_VER0))
	enterSandbox()
	dir := open(path.Dir(a.Path))
	if a.Replace {
		// The kernel refuses to unmount what the tree builder mounted. The new mount then goes on top.
		script.Call(unix.SYS_FCHDIR, dir)
		script.Try(unix.SYS_UMOUNT2, name, number(unix.MNT_DETACH|unix.UMOUNT_NOFOLLOW))
	}
	script.Call(unix.SYS_MOVE_MOUNT, tree, empty, dir, name, number(unix.MOVE_MOUNT_F_EMPTY_PATH))
	return script.Run()
}
