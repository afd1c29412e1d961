package mount

import (
	"fmt"
	"strconv"

	"golang.org/x/sys/unix"

	"paddock/internal/launch/nsenter"
)

// Postpone takes the Postponable operations and the anchors out of a long list, for AttachAll to make once the sandbox is
// built. bwrap then never reads them in its mount table, so their cost is linear, whichever executor makes the others.
func Postpone(ops []Op) (now, later []Op) {
	if all := ExpandAnchors(ops); Fastest(all) == Bwrap {
		return all, nil
	}
	for _, op := range ops {
		if op.Postponable || len(op.Anchors) > 0 {
			later = append(later, op)
		}
		if op.Anchors = nil; !op.Postponable {
			now = append(now, op)
		}
	}
	return now, later
}

// postponedScript takes each source from its own copy of this machine's mounts, and then changes to the sandbox's mount
// namespace to attach it. The kernel looks at every mount below a source when it copies that, so taking the sources
// from the sandbox would cost more with each mount.
type postponedScript struct {
	*script
	outside nsenter.Arg // that copy
}

// What the script creates needs a file system that the command cannot reach. It covers /proc, where no source lies.
const (
	ownFiles = "/proc/"
	emptyDir = ownFiles + "empty"
)

// AttachAll makes what Postpone left for later, in the sandbox whose pid 1 is pid. Its command must not have started.
// It needs Linux 5.12.
func AttachAll(pid int, ops []Op) (err error) {
	if len(ops) == 0 {
		return nil
	}
	var s postponedScript
	if s.script, err = newScript(pid); err != nil {
		return err
	}
	defer s.close()
	s.Call(unix.SYS_UNSHARE, number(unix.CLONE_NEWNS))
	s.outside = s.Call(unix.SYS_OPENAT, number(unix.AT_FDCWD), text("/proc/self/ns/mnt"), number(unix.O_RDONLY))
	s.Call(unix.SYS_MOUNT, text("tmpfs"), text(ownFiles), text("tmpfs"))
	s.Call(unix.SYS_UMASK, number(0))
	s.Call(unix.SYS_MKDIRAT, number(unix.AT_FDCWD), text(emptyDir), number(0o755))

	moves := make([]nsenter.Arg, len(ops))
	for i, op := range ops {
		switch op.Kind {
		case BindWritable:
			moves[i] = s.attachAnchors(op)
		case BindContent:
			source := ownFiles + strconv.Itoa(i)
			s.enter(s.outside)
			s.create(source, op.Content)
			moves[i] = s.bind(source, op.Path)
		default:
			moves[i] = s.bind(op.Source, op.Path)
		}
	}
	err = s.Run()
	for i, move := range moves {
		if _, made := move.Result(); !made {
			return fmt.Errorf("cannot protect %s: %w", ops[i].Path, err)
		}
	}
	return err
}

// bind mounts source read-only at a path in the sandbox, and gives the call that does so.
func (s *postponedScript) bind(source, path string) nsenter.Arg {
	s.enter(s.outside)
	tree := s.cloneTree(source, noSuidNoDev|unix.MOUNT_ATTR_RDONLY)
	s.enter(number(s.sandbox))
	point := s.open(path)
	move := s.Call(unix.SYS_MOVE_MOUNT, tree, text(""), point, text(""), number(unix.MOVE_MOUNT_F_EMPTY_PATH|unix.MOVE_MOUNT_T_EMPTY_PATH))
	s.Call(unix.SYS_CLOSE, tree)
	s.Call(unix.SYS_CLOSE, point)
	return move
}
