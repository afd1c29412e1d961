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
	inert     = unix.MOUNT_ATTR_NOSUID | unix.MOUNT_ATTR_NODEV
	fileMode  = 0o644
	filesName = "files"
)

// builder works in a tmpfs that holds the tree and, beside it, the files of BindContent. It follows no link, and
// holds a handle to all that it has looked up, so a rename by another run cannot redirect a mount.
type builder struct {
	base  int
	files int
}

func build(steps []Step) error {
	base, err := newTmpfs("0755")
	if err != nil {
		return err
	}
	defer unix.Close(base)
	// On top of the root it covers no source, since paths start below it. Unbindable, it is no part of one either.
	if err := unix.MoveMount(base, "", unix.AT_FDCWD, "/", unix.MOVE_MOUNT_F_EMPTY_PATH); err != nil {
		return err
	}
	if err := unix.MountSetattr(base, "", unix.AT_EMPTY_PATH, &unix.MountAttr{Propagation: unix.MS_UNBINDABLE}); err != nil {
		return err
	}
	b := builder{base: base}
	for _, name := range []string{rootName, filesName} {
		if err := b.mount(Step{Action: Tmpfs}, name); err != nil {
			return err
		}
	}
	for _, step := range steps {
		if err := b.take(step); err != nil {
			return fmt.Errorf("cannot mount %s: %w", step.Path, err)
		}
	}
	return unix.MoveMount(base, "", unix.AT_FDCWD, shelf, unix.MOVE_MOUNT_F_EMPTY_PATH)
}

func (b *builder) take(step Step) error {
	name := path.Join(rootName, step.Path)
	switch step.Action {
	case Link:
		return b.inParent(name, func(dir int, last string) error { return unix.Symlinkat(step.Source, dir, last) })
	case WriteFile:
		return b.write(name, []byte(step.Content))
	case CopyFile:
		content, err := os.ReadFile(step.Source)
		if err != nil {
			return err
		}
		return b.write(name, content)
	case Dev:
		return b.dev(step.Path)
	case directory:
		handle, err := b.reach(name, true)
		if err != nil {
			return err
		}
		return unix.Close(handle)
	case Seal:
		mount, err := lookUp(b.base, name)
		if err != nil {
			return err
		}
		defer unix.Close(mount)
		return unix.MountSetattr(mount, "", unix.AT_EMPTY_PATH, &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY})
	}
	return b.mount(step, name)
}

// detached makes the mount of a step.
func (b *builder) detached(step Step) (int, error) {
	switch step.Action {
	case BindReadOnly:
		return clone(unix.AT_FDCWD, step.Source, inert|unix.MOUNT_ATTR_RDONLY)
	case BindWritable:
		return clone(unix.AT_FDCWD, step.Source, inert)
	case BindDevice:
		return clone(unix.AT_FDCWD, step.Source, unix.MOUNT_ATTR_NOSUID)
	case BindContent:
		b.files++
		name := path.Join(filesName, strconv.Itoa(b.files))
		if err := b.write(name, []byte(step.Content)); err != nil {
			return -1, err
		}
		return clone(b.base, name, inert|unix.MOUNT_ATTR_RDONLY)
	case Overlay:
		return newOverlay(step)
	case Tmpfs:
		return newTmpfs("0755")
	case PrivateTmpfs:
		return newTmpfs("0700")
	case terminals:
		return newFileSystem("devpts", map[string]string{"ptmxmode": "0666", "mode": "0620"}, unix.MOUNT_ATTR_NOSUID|unix.MOUNT_ATTR_NOEXEC)
	}
	return -1, errors.ErrUnsupported
}

func (b *builder) mount(step Step, name string) error {
	mount, err := b.detached(step)
	if err != nil {
		return err
	}
	defer unix.Close(mount)
	var info unix.Stat_t
	if err := unix.Fstat(mount, &info); err != nil {
		return err
	}
	point, err := b.reach(name, info.Mode&unix.S_IFMT == unix.S_IFDIR)
	if err != nil {
		return err
	}
	defer unix.Close(point)
	return unix.MoveMount(mount, "", point, "", unix.MOVE_MOUNT_F_EMPTY_PATH|unix.MOVE_MOUNT_T_EMPTY_PATH)
}

// reach returns a handle to name, which is made if it is missing.
func (b *builder) reach(name string, isDir bool) (int, error) {
	if handle, err := lookUp(b.base, name); !errors.Is(err, unix.ENOENT) {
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
	return lookUp(b.base, name)
}

func (b *builder) inParent(name string, create func(dir int, last string) error) error {
	dir, err := b.reach(path.Dir(name), true)
	if err != nil {
		return err
	}
	defer unix.Close(dir)
	return create(dir, path.Base(name))
}

func (b *builder) write(name string, content []byte) error {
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
