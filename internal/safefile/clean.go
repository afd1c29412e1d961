// This file removes directories that sandboxed code has filled, and so follows no link in them.

package safefile

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// Removed is a directory and the disk space that it took.
type Removed struct {
	Path  string `json:"path"`
	Bytes int64  `json:"bytes"`
}

// RemoveTrees removes each of dirs that exists. With dryRun it only measures them.
func RemoveTrees(dirs []string, dryRun bool) ([]Removed, error) {
	removed := []Removed{}
	for _, dir := range dirs {
		bytes, err := remove(dir, dryRun)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return removed, fmt.Errorf("cannot remove %s: %w", dir, err)
		}
		removed = append(removed, Removed{dir, bytes})
	}
	return removed, nil
}

func remove(dir string, dryRun bool) (bytes int64, err error) {
	parent, err := os.OpenRoot(filepath.Dir(dir))
	if err != nil {
		return 0, err
	}
	defer parent.Close()
	name := filepath.Base(dir)
	if _, err := parent.Lstat(name); err != nil {
		return 0, err
	}
	if bytes = measure(parent, name, !dryRun); dryRun {
		return bytes, nil
	}
	return bytes, parent.RemoveAll(name)
}

// measure returns the space under name. With unlock it makes directories writable: Go's module cache has none that is.
func measure(parent *os.Root, name string, unlock bool) (bytes int64) {
	info, err := parent.Lstat(name)
	if err != nil {
		return 0
	}
	const blockSize = 512
	bytes = info.Sys().(*syscall.Stat_t).Blocks * blockSize
	if !info.IsDir() {
		return bytes
	}
	if unlock && info.Mode().Perm()&0o700 != 0o700 {
		_ = parent.Chmod(name, 0o700)
	}
	dir, err := parent.OpenRoot(name)
	if err != nil {
		return bytes
	}
	defer dir.Close()
	entries, _ := fs.ReadDir(dir.FS(), ".")
	for _, entry := range entries {
		bytes += measure(dir, entry.Name(), unlock)
	}
	return bytes
}
