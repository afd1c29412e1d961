package mount

import (
	"golang.org/x/sys/unix"

	"paddock/internal/launch/nsenter"
)

// script is a list of system calls that a child makes with the capabilities of a running sandbox's owner.
type script struct {
	nsenter.Script
	sandbox, owner int // file descriptors of the sandbox's mount namespace, and of the user namespace that owns it
}

func number(n int) nsenter.Arg  { return nsenter.Number(n) }
func text(s string) nsenter.Arg { return nsenter.String(s) }

func newScript(pid int) (s *script, err error) {
	s = &script{}
	if s.sandbox, s.owner, err = nsenter.Open(pid, "mnt"); err != nil {
		return nil, err
	}
	s.Call(unix.SYS_SETNS, number(s.owner), number(unix.CLONE_NEWUSER))
	return s, nil
}

func (s *script) close() {
	unix.Close(s.sandbox)
	unix.Close(s.owner)
}

func (s *script) enter(namespace nsenter.Arg) {
	s.Call(unix.SYS_SETNS, namespace, number(unix.CLONE_NEWNS))
}

// open gives an O_PATH handle. It fails if there is a symlink in the path.
func (s *script) open(path string) nsenter.Arg {
	how := unix.OpenHow{Flags: unix.O_PATH, Resolve: unix.RESOLVE_NO_SYMLINKS}
	return s.Call(unix.SYS_OPENAT2, number(unix.AT_FDCWD), text(path), nsenter.Pointer(&how), number(unix.SizeofOpenHow))
}

// cloneTree gives a detached copy of the mounts at and under a path, each with attributes added.
func (s *script) cloneTree(path string, attributes uint64) nsenter.Arg {
	const wholeTree = unix.AT_EMPTY_PATH | unix.AT_RECURSIVE
	source := s.open(path)
	tree := s.Call(unix.SYS_OPEN_TREE, source, text(""), number(unix.OPEN_TREE_CLONE|wholeTree))
	s.Call(unix.SYS_CLOSE, source)
	s.Call(unix.SYS_MOUNT_SETATTR, tree, text(""), number(wholeTree), nsenter.Pointer(&unix.MountAttr{Attr_set: attributes}), number(unix.MOUNT_ATTR_SIZE_VER0))
	return tree
}

func (s *script) create(path, content string) {
	file := s.Call(unix.SYS_OPENAT, number(unix.AT_FDCWD), text(path), number(unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL), number(fileMode))
	if content != "" {
		s.Call(unix.SYS_WRITE, file, text(content), number(len(content)))
	}
	s.Call(unix.SYS_CLOSE, file)
}
