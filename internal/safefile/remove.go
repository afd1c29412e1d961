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

// RemoveTrees removes each of dirs that exists. With dryRun it only measures them. Sandboxed code has filled these
// directories, so no symlink in them is followed.
func RemoveTrees(dirs []string, dryRun bool) ([]Removed, error) {
	removed := []Removed{}
	for _, dir := range dirs {
		bytes, err := removeTree(dir, dryRun)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return removed, fmt.Errorf("cannot remove %s: %w", dir, err)
		}
		removed = append(removed, Removed{dir, bytes})
	}
	return removed, nil
}

func removeTree(dir string, dryRun bool) (bytes int64, err error) {
	parent, err := os.OpenRoot(filepath.Dir(dir))
	if err != nil {
		return 0, err
	}
	defer parent.Close()
	name := filepath.Base(dir)
	if _, err := parent.Lstat(name); err != nil {
		return 0, err
	}
	if bytes = diskUsage(parent, name, !dryRun); dryRun {
		return bytes, nil
	}
	return bytes, parent.RemoveAll(name)
}

// diskUsage returns the space that name and everything under it take. With makeWritable it also makes each directory
// writable, so that it can be emptied: those in Go's module cache are read-only.
func diskUsage(parent *os.Root, name string, makeWritable bool) (bytes int64) {
	info, err := parent.Lstat(name)
	if err != nil {
		return 0
	}
	const blockSize = 512
	bytes = info.Sys().(*syscall.Stat_t).Blocks * blockSize
	if !info.IsDir() {
		return bytes
	}
	if makeWritable && info.Mode().Perm()&0o700 != 0o700 {
		_ = parent.Chmod(name, 0o700)
	}
	dir, err := parent.OpenRoot(name)
	if err != nil {
		return bytes
	}
	defer dir.Close()
	entries, _ := fs.ReadDir(dir.FS(), ".")
	for _, entry := range entries {
		bytes += diskUsage(dir, entry.Name(), makeWritable)
	}
	return bytes
}
