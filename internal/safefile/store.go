// Package safefile reads and writes the small files that paddock and its users keep: bounded, atomic and locked.
package safefile

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
	"golang.org/x/sys/unix"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"paddock/internal/ui"
)

// MaxConfigSize bounds a configuration or policy file.
const MaxConfigSize = 1 << 20

// Read returns the bytes of a regular file of at most limit bytes. A pipe in its place cannot stall it.
func Read(path string, limit int64) ([]byte, error) {
	file, err := os.OpenFile(path, os.O_RDONLY|unix.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, ui.Hint(fmt.Errorf("%s is not a regular file", path), "put a plain file there")
	}
	return readAll(file, path, limit)
}

func readAll(source io.Reader, name string, limit int64) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(source, limit+1))
	if int64(len(data)) > limit {
		return nil, ui.Hint(fmt.Errorf("%s is over the limit of %d MiB", name, limit>>20), "make the file smaller")
	}
	return data, err
}

// ReadText returns a configuration file as UTF-8, whichever byte order mark it was saved with.
func ReadText(path string) (string, error) {
	return asText(Read(path, MaxConfigSize))
}

// ReadTextFrom is ReadText for a stream, which errors call by name.
func ReadTextFrom(source io.Reader, name string) (string, error) {
	return asText(readAll(source, name, MaxConfigSize))
}

func asText(data []byte, err error) (string, error) {
	if err != nil {
		return "", err
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	return string(text), err
}

// Write replaces a file atomically and keeps its mode; a new one gets perm. A link at path is replaced, not followed.
func Write(path string, data []byte, perm os.FileMode) error {
	dir := filepath.Dir(path)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	// A file with no name vanishes with a writer that is killed. Not every file system has them.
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
		err = publish(file, path)
	}
	if cause, ok := errors.AsType[unix.Errno](err); ok {
		return &fs.PathError{Op: "write", Path: path, Err: cause}
	}
	return err
}

// publish names an unnamed file. The kernel cannot link over another, so that takes a second name for an instant.
func publish(file *os.File, path string) error {
	link := func(name string) error {
		return unix.Linkat(unix.AT_FDCWD, fmt.Sprintf("/proc/self/fd/%d", file.Fd()), unix.AT_FDCWD, name, unix.AT_SYMLINK_FOLLOW)
	}
	if err := link(path); !errors.Is(err, unix.EEXIST) {
		return err
	}
	brief := filepath.Join(filepath.Dir(path), ".paddock-"+rand.Text())
	if err := link(brief); err != nil {
		return err
	}
	err := unix.Rename(brief, path)
	if err != nil {
		_ = os.Remove(brief)
	}
	return err
}

// Lock excludes other paddock processes from dir until unlock is called or this process ends. It leaves no lock file.
func Lock(dir string) (unlock func(), err error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	handle, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	for err = unix.EINTR; errors.Is(err, unix.EINTR); {
		err = unix.Flock(int(handle.Fd()), unix.LOCK_EX)
	}
	if err != nil {
		handle.Close()
		return nil, fmt.Errorf("lock %s: %w", dir, err)
	}
	return func() { handle.Close() }, nil
}
