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

// The digests of paths that have no content to hash. A symlink's digest is "link " and its target.
const (
	digestMissing    = "missing"
	digestUnreadable = "unreadable"
	digestSpecial    = "special"
)

// maxDepth bounds the directories that are open at once.
const maxDepth = 200

// hashedFile is one path that is not a directory.
type hashedFile struct{ Path, Digest string }

// fileTree is a clean absolute path and everything under it. A hostile project may rename files while they are hashed,
// so each one is opened relative to its directory's file descriptor. No symlink is followed, and no pipe or device is read.
type fileTree struct {
	Path string
	Skip func(path string) bool // leaves out paths below Path; may be nil
}

// count returns how many files hash will return.
func (t fileTree) count() int {
	count := 0
	_ = t.walk(func(int, string, string, fs.FileMode, error) { count++ })
	return count
}

// hash returns the SHA-256 of each file, sorted by path. It uses all cores (see BenchmarkLockHashing). It calls done,
// if not nil, after each file and from several goroutines.
func (t fileTree) hash(done func()) ([]hashedFile, error) {
	type job struct {
		fd   int
		file *hashedFile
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
	var found []*hashedFile
	err := t.walk(func(dir int, name, path string, kind fs.FileMode, err error) {
		file := &hashedFile{Path: path}
		found = append(found, file)
		if err == nil && kind.IsRegular() {
			var fd int
			if fd, err = open(dir, name, unix.O_RDONLY|unix.O_NONBLOCK|unix.O_NOCTTY); err == nil {
				jobs <- job{fd, file}
				return
			}
		}
		file.Digest = digestWithoutContent(dir, name, kind, err)
		done()
	})
	close(jobs)
	workers.Wait()
	files := make([]hashedFile, len(found))
	for i, file := range found {
		files[i] = *file
	}
	slices.SortFunc(files, func(a, b hashedFile) int { return strings.Compare(a.Path, b.Path) })
	return files, err
}

// sum returns one digest that covers the files' content and their names within the tree.
func (t fileTree) sum(files []hashedFile) string {
	hash := sha256.New()
	for _, file := range files {
		fmt.Fprintf(hash, "%s\x00%s\x00", strings.TrimPrefix(file.Path, t.Path), file.Digest)
	}
	return hex.EncodeToString(hash.Sum(nil))
}

func digest(fd int, buffer []byte) string {
	var stat unix.Stat_t
	if unix.Fstat(fd, &stat) != nil || stat.Mode&unix.S_IFMT != unix.S_IFREG {
		return digestSpecial
	}
	hash := sha256.New()
	for {
		n, err := unix.Read(fd, buffer)
		switch {
		case errors.Is(err, unix.EINTR):
		case err != nil:
			return digestUnreadable
		case n == 0:
			return hex.EncodeToString(hash.Sum(buffer[:0]))
		default:
			hash.Write(buffer[:n])
		}
	}
}

func digestWithoutContent(dir int, name string, kind fs.FileMode, err error) string {
	if err == nil && kind == fs.ModeSymlink {
		target := make([]byte, unix.PathMax)
		var n int
		if n, err = unix.Readlinkat(dir, name, target); err == nil {
			return "link " + string(target[:n])
		}
	}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return digestMissing
	case err != nil:
		return digestUnreadable
	}
	return digestSpecial
}

func open(dir int, name string, flags int) (fd int, err error) {
	for err = unix.EINTR; errors.Is(err, unix.EINTR); {
		fd, err = unix.Openat(dir, name, flags|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	}
	return fd, err
}

// visitor is called for each file, with its name in the open directory dir. err says why the path cannot be read.
type visitor func(dir int, name, path string, kind fs.FileMode, err error)

// walk visits each file of the tree. It opens the tree's path one component at a time, and if it meets a symlink on
// the way, it visits that symlink in place of the tree.
func (t fileTree) walk(visit visitor) error {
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
			return t.descend(dir, "./"+name, t.Path, maxDepth, visit)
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

func (t fileTree) descend(parent int, name, path string, levels int, visit visitor) error {
	if levels == 0 {
		return fmt.Errorf("%s is nested deeper than the limit of %d directories", t.Path, maxDepth)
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
