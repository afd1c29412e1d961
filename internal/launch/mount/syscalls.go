package mount

import (
	"strconv"

	"golang.org/x/sys/unix"
)

// openPath returns an O_PATH handle. It fails if there is a symlink in the path.
func openPath(dir int, name string) (int, error) {
	return unix.Openat2(dir, name, &unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS})
}

// cloneTree returns a detached copy of the mounts at and under a path, each with attributes added.
func cloneTree(dir int, name string, attributes uint64) (int, error) {
	source, err := openPath(dir, name)
	if err != nil {
		return -1, err
	}
	defer unix.Close(source)
	mount, err := unix.OpenTree(source, "", unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC|unix.AT_EMPTY_PATH|unix.AT_RECURSIVE)
	if err != nil {
		return -1, err
	}
	return mount, unix.MountSetattr(mount, "", unix.AT_EMPTY_PATH|unix.AT_RECURSIVE, &unix.MountAttr{Attr_set: attributes})
}

func newTmpfs(mode string) (int, error) {
	return newFileSystem("tmpfs", map[string]string{"mode": mode}, noSuidNoDev)
}

func newOverlay(op Op) (int, error) {
	options := map[string]string{"userxattr": ""}
	for key, dir := range map[string]string{"lowerdir": op.Source, "upperdir": op.Upper, "workdir": op.Work} {
		handle, err := openPath(unix.AT_FDCWD, dir)
		if err != nil {
			return -1, err
		}
		defer unix.Close(handle)
		options[key] = "/proc/self/fd/" + strconv.Itoa(handle)
	}
	return newFileSystem("overlay", options, noSuidNoDev)
}

// newFileSystem returns a detached mount. An option with no value is a flag.
func newFileSystem(kind string, options map[string]string, attributes int) (int, error) {
	settings, err := unix.Fsopen(kind, unix.FSOPEN_CLOEXEC)
	if err != nil {
		return -1, err
	}
	defer unix.Close(settings)
	options["source"] = kind
	for key, value := range options {
		if value == "" {
			err = unix.FsconfigSetFlag(settings, key)
		} else {
			err = unix.FsconfigSetString(settings, key, value)
		}
		if err != nil {
			return -1, err
		}
	}
	if err := unix.FsconfigCreate(settings); err != nil {
		return -1, err
	}
	return unix.Fsmount(settings, unix.FSMOUNT_CLOEXEC, attributes)
}
