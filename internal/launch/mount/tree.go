package mount

import (
	"errors"
	"fmt"
	"os"
	"path"
	"strconv"

	"golang.org/x/sys/unix"
)

const (
	noSuidNoDev = unix.MOUNT_ATTR_NOSUID | unix.MOUNT_ATTR_NODEV
	fileMode    = 0o644
	filesName   = "files"
)

// treeBuilder makes mounts with the kernel's mount API of file descriptors. It follows no symlink and works on handles,
// so another sandbox cannot redirect a mount by renaming a directory or planting a symlink meanwhile.
type treeBuilder struct {
	base  int // a tmpfs that holds the tree in rootName, and the files of BindContent in filesName
	files int // how many such files there are
}

// buildTree carries out ops, and leaves the result under treeLocation.
func buildTree(ops []Op) error {
	base, err := newTmpfs("0755")
	if err != nil {
		return err
	}
	defer unix.Close(base)
	// A mount must be attached before anything can be mounted on it. On top of / it hides no source, because path
	// lookups start from the old root below it. Being unbindable keeps it out of a recursive bind of /.
	if err := unix.MoveMount(base, "", unix.AT_FDCWD, "/", unix.MOVE_MOUNT_F_EMPTY_PATH); err != nil {
		return err
	}
	if err := unix.MountSetattr(base, "", unix.AT_EMPTY_PATH, &unix.MountAttr{Propagation: unix.MS_UNBINDABLE}); err != nil {
		return err
	}
	b := treeBuilder{base: base}
	for _, name := range []string{rootName, filesName} {
		if err := b.mount(Op{Kind: Tmpfs}, name); err != nil {
			return err
		}
	}
	for _, op := range ops {
		if err := b.apply(op); err != nil {
			return fmt.Errorf("cannot mount %s: %w", op.Path, err)
		}
	}
	return unix.MoveMount(base, "", unix.AT_FDCWD, treeLocation, unix.MOVE_MOUNT_F_EMPTY_PATH)
}

func (b *treeBuilder) apply(op Op) error {
	name := path.Join(rootName, op.Path)
	switch op.Kind {
	case Symlink:
		return b.inParent(name, func(dir int, last string) error { return unix.Symlinkat(op.Source, dir, last) })
	case WriteFile:
		return b.write(name, []byte(op.Content))
	case CopyFile:
		content, err := os.ReadFile(op.Source)
		if err != nil {
			return err
		}
		return b.write(name, content)
	case Dev:
		return b.dev(op.Path)
	case mkdir:
		handle, err := b.openOrCreate(name, true)
		if err != nil {
			return err
		}
		return unix.Close(handle)
	case RemountReadOnly:
		mount, err := openPath(b.base, name)
		if err != nil {
			return err
		}
		defer unix.Close(mount)
		return unix.MountSetattr(mount, "", unix.AT_EMPTY_PATH, &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY})
	}
	return b.mount(op, name)
}

// newMount returns the mount that op needs, not yet attached anywhere.
func (b *treeBuilder) newMount(op Op) (int, error) {
	switch op.Kind {
	case BindReadOnly:
		return cloneTree(unix.AT_FDCWD, op.Source, noSuidNoDev|unix.MOUNT_ATTR_RDONLY)
	case BindWritable:
		return cloneTree(unix.AT_FDCWD, op.Source, noSuidNoDev)
	case BindDevice:
		return cloneTree(unix.AT_FDCWD, op.Source, unix.MOUNT_ATTR_NOSUID)
	case BindContent, BindProgram:
		b.files++
		name := path.Join(filesName, strconv.Itoa(b.files))
		if err := b.write(name, []byte(op.Content)); err != nil {
			return -1, err
		}
		if op.Kind == BindContent {
			return cloneTree(b.base, name, noSuidNoDev|unix.MOUNT_ATTR_RDONLY)
		}
		if err := unix.Fchmodat(b.base, name, 0o755, 0); err != nil {
			return -1, err
		}
		return cloneTree(b.base, name, noSuidNoDev)
	case Overlay:
		return newOverlay(op)
	case Tmpfs:
		return newTmpfs("0755")
	case PrivateTmpfs:
		return newTmpfs("0700")
	case devpts:
		return newFileSystem("devpts", map[string]string{"ptmxmode": "0666", "mode": "0620"}, unix.MOUNT_ATTR_NOSUID|unix.MOUNT_ATTR_NOEXEC)
	}
	return -1, errors.ErrUnsupported
}

func (b *treeBuilder) mount(op Op, name string) error {
	mount, err := b.newMount(op)
	if err != nil {
		return err
	}
	defer unix.Close(mount)
	var info unix.Stat_t
	if err := unix.Fstat(mount, &info); err != nil {
		return err
	}
	point, err := b.openOrCreate(name, info.Mode&unix.S_IFMT == unix.S_IFDIR)
	if err != nil {
		return err
	}
	defer unix.Close(point)
	return unix.MoveMount(mount, "", point, "", unix.MOVE_MOUNT_F_EMPTY_PATH|unix.MOVE_MOUNT_T_EMPTY_PATH)
}

// openOrCreate returns a handle to name. If name is missing, it is created, with its parents.
func (b *treeBuilder) openOrCreate(name string, isDir bool) (int, error) {
	if handle, err := openPath(b.base, name); !errors.Is(err, unix.ENOENT) {
		return handle, err
	}
	err := b.inParent(name, func(dir int, last string) error {
		if isDir {
			return unix.Mkdirat(dir, last, 0o755)
		}
		return unix.Mknodat(dir, last, unix.S_IFREG|0o444, 0)
	})
	if err != nil {
		return -1, err
	}
	return openPath(b.base, name)
}

func (b *treeBuilder) inParent(name string, create func(dir int, last string) error) error {
	dir, err := b.openOrCreate(path.Dir(name), true)
	if err != nil {
		return err
	}
	defer unix.Close(dir)
	return create(dir, path.Base(name))
}

func (b *treeBuilder) write(name string, content []byte) error {
	return b.inParent(name, func(dir int, last string) error {
		fd, err := unix.Openat(dir, last, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL|unix.O_CLOEXEC, fileMode)
		if err != nil {
			return err
		}
		file := os.NewFile(uintptr(fd), name)
		_, err = file.Write(content)
		return errors.Join(err, file.Close())
	})
}
