package safefile

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
	"golang.org/x/sys/unix"
)

// Write replaces a file atomically and keeps its mode; a new file gets perm. A symlink at path is replaced and not
// followed, so it cannot redirect the write.
func Write(path string, data []byte, perm os.FileMode) error {
	dir := filepath.Dir(path)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	// An O_TMPFILE file has no name, so a writer that is killed leaves nothing behind. Some file systems lack it.
	file, err := os.OpenFile(dir, os.O_WRONLY|unix.O_TMPFILE, perm)
	if err != nil {
		return renameio.WriteFile(path, data, perm, renameio.WithTempDir(dir))
	}
	defer file.Close()
	if old, statErr := os.Lstat(path); statErr == nil && old.Mode().IsRegular() {
		err = file.Chmod(old.Mode().Perm())
	}
	if err == nil {
		_, err = file.Write(data)
	}
	if err = cmp.Or(err, file.Sync()); err == nil {
		err = nameTempFile(file, path)
	}
	if cause, ok := errors.AsType[unix.Errno](err); ok {
		return &fs.PathError{Op: "write", Path: path, Err: cause}
	}
	return err
}

// nameTempFile puts an O_TMPFILE file at path. linkat(2) cannot replace an existing file, so in that case the file gets
// a temporary name first and is then renamed.
func nameTempFile(file *os.File, path string) error {
	linkAs := func(name string) error {
		return unix.Linkat(unix.AT_FDCWD, fmt.Sprintf("/proc/self/fd/%d", file.Fd()), unix.AT_FDCWD, name, unix.AT_SYMLINK_FOLLOW)
	}
	if err := linkAs(path); !errors.Is(err, unix.EEXIST) {
		return err
	}
	tempName := filepath.Join(filepath.Dir(path), ".paddock-"+rand.Text())
	if err := linkAs(tempName); err != nil {
		return err
	}
	err := unix.Rename(tempName, path)
	if err != nil {
		_ = os.Remove(tempName)
	}
	return err
}
