// This file takes the SHA-256 of each file under a path, on all cores. It follows no link, and reads no pipe
// or device, whatever is renamed while it runs.

package lock

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sys/unix"
)

// What stands in place of a hash for a path with no content of its own. A link has "link " and its target.
const (
	Missing    = "missing"
	Unreadable = "unreadable"
	Special    = "special"
)

// mostLevels bounds the directories that are open at once.
const mostLevels = 200

// File is one path that is not a directory.
type File struct{ Path, Digest string }

// Tree is a clean absolute path, and all under it.
type Tree struct {
	Path string
	Skip func(path string) bool // for what lies under Path; may be nil
}

// Count returns how many files Hash will return.
func (t Tree) Count() int {
	count := 0
	_ = t.walk(func(int, string, string, fs.FileMode, error) { count++ })
	return count
}

// Hash returns the files, sorted. It calls done, if not nil, after each, and from several goroutines.
func (t Tree) Hash(done func()) ([]File, error) {
	type job struct {
		fd   int
		file *File
	}
	if done == nil {
		done = func() {}
	}
	const lookAhead, bufferSize = 64, 128 << 10
	jobs := make(chan job, lookAhead)
	var workers sync.WaitGroup
	for range runtime.GOMAXPROCS(0) {
		workers.Go(func() {
			buffer := make([]byte, bufferSize)
			for job := range jobs {
				job.file.Digest = digest(job.fd, buffer)
				unix.Close(job.fd)
				done()
			}
		})
	}
	var found []*File
	err := t.walk(func(dir int, name, path string, kind fs.FileMode, err error) {
		file := &File{Path: path}
		found = append(found, file)
		if err == nil && kind.IsRegular() {
			var fd int
			if fd, err = open(dir, name, unix.O_RDONLY|unix.O_NONBLOCK|unix.O_NOCTTY); err == nil {
				jobs <- job{fd, file}
				return
			}
		}
		file.Digest = describeFile(dir, name, kind, err)
		done()
	})
	close(jobs)
	workers.Wait()
	files := make([]File, len(found))
	for i, file := range found {
		files[i] = *file
	}
	slices.SortFunc(files, func(a, b File) int { return strings.Compare(a.Path, b.Path) })
	return files, err
}

// Sum is one hash for the files of a tree, and for their names within it.
func (t Tree) Sum(files []File) string {
	hash := sha256.New()
	for _, file := range files {
		fmt.Fprintf(hash, "%s\x00%s\x00", strings.TrimPrefix(file.Path, t.Path), file.Digest)
	}
	return hex.EncodeToString(hash.Sum(nil))
}

func digest(fd int, buffer []byte) string {
	var stat unix.Stat_t
	if unix.Fstat(fd, &stat) != nil || stat.Mode&unix.S_IFMT != unix.S_IFREG {
		return Special
	}
	hash := sha256.New()
	for {
		n, err := unix.Read(fd, buffer)
		switch {
		case errors.Is(err, unix.EINTR):
		case err != nil:
			return Unreadable
		case n == 0:
			return hex.EncodeToString(hash.Sum(buffer[:0]))
		default:
			hash.Write(buffer[:n])
		}
	}
}

func describeFile(dir int, name string, kind fs.FileMode, err error) string {
	if err == nil && kind == fs.ModeSymlink {
		target := make([]byte, unix.PathMax)
		var n int
		if n, err = unix.Readlinkat(dir, name, target); err == nil {
			return "link " + string(target[:n])
		}
	}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return Missing
	case err != nil:
		return Unreadable
	}
	return Special
}

func open(dir int, name string, flags int) (fd int, err error) {
	for err = unix.EINTR; errors.Is(err, unix.EINTR); {
		fd, err = unix.Openat(dir, name, flags|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	}
	return fd, err
}

// visitor hears of a file by its name in an open directory, or of why a path cannot be read.
type visitor func(dir int, name, path string, kind fs.FileMode, err error)

// walk goes down to the tree one directory at a time. A link on the way stands for the whole tree.
func (t Tree) walk(visit visitor) error {
	dir, err := open(unix.AT_FDCWD, "/", unix.O_PATH|unix.O_DIRECTORY)
	if err != nil {
		return err
	}
	defer func() { unix.Close(dir) }()
	for rest := strings.TrimPrefix(t.Path, "/"); ; {
		name, deeper, more := strings.Cut(rest, "/")
		var stat unix.Stat_t
		err := unix.Fstatat(dir, name, &stat, unix.AT_SYMLINK_NOFOLLOW|unix.AT_EMPTY_PATH)
		kind := kindOf(stat)
		if err == nil && more && kind == fs.ModeDir {
			var next int
			if next, err = open(dir, name, unix.O_PATH|unix.O_DIRECTORY); err == nil {
				unix.Close(dir)
				dir, rest = next, deeper
				continue
			}
		}
		if err == nil && more && kind != fs.ModeSymlink {
			err = fs.ErrNotExist
		}
		if err == nil && kind == fs.ModeDir {
			return t.descend(dir, "./"+name, t.Path, mostLevels, visit)
		}
		visit(dir, name, t.Path, kind, err)
		return nil
	}
}

func kindOf(stat unix.Stat_t) fs.FileMode {
	switch stat.Mode & unix.S_IFMT {
	case unix.S_IFREG:
		return 0
	case unix.S_IFDIR:
		return fs.ModeDir
	case unix.S_IFLNK:
		return fs.ModeSymlink
	}
	return fs.ModeIrregular
}

func (t Tree) descend(parent int, name, path string, levels int, visit visitor) error {
	if levels == 0 {
		return fmt.Errorf("%s is nested deeper than the limit of %d directories", t.Path, mostLevels)
	}
	var entries []fs.DirEntry
	fd, err := open(parent, name, unix.O_RDONLY|unix.O_DIRECTORY)
	if err == nil {
		dir := os.NewFile(uintptr(fd), path)
		defer dir.Close()
		entries, err = dir.ReadDir(-1)
	}
	if err != nil {
		visit(parent, name, path, fs.ModeDir, err)
		return nil
	}
	for _, entry := range entries {
		switch inner := filepath.Join(path, entry.Name()); {
		case t.Skip != nil && t.Skip(inner):
		case !entry.IsDir():
			visit(fd, entry.Name(), inner, entry.Type(), nil)
		default:
			if err := t.descend(fd, entry.Name(), inner, levels-1, visit); err != nil {
				return err
			}
		}
	}
	return nil
}
