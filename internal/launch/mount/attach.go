package mount

import (
	"path"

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
func (a Attachment) Attach(pid int) error {
	script, err := newScript(pid)
	if err != nil {
		return err
	}
	defer script.close()
	var attributes uint64 = noSuidNoDev
	if !a.Writable {
		attributes |= unix.MOUNT_ATTR_RDONLY
	}
	if a.Inside {
		script.enter(number(script.sandbox))
	} else {
		// The child has no power over this machine's mounts, but it has over a copy of them.
		script.Call(unix.SYS_UNSHARE, number(unix.CLONE_NEWNS))
	}
	tree := script.cloneTree(a.Source, attributes)
	script.enter(number(script.sandbox))
	dir, name := script.open(path.Dir(a.Path)), text(path.Base(a.Path))
	if a.Replace {
		// The kernel refuses to unmount what the tree builder mounted. The new mount then goes on top.
		script.Call(unix.SYS_FCHDIR, dir)
		script.Try(unix.SYS_UMOUNT2, name, number(unix.MNT_DETACH|unix.UMOUNT_NOFOLLOW))
	}
	script.Call(unix.SYS_MOVE_MOUNT, tree, text(""), dir, name, number(unix.MOVE_MOUNT_F_EMPTY_PATH))
	return script.Run()
}
