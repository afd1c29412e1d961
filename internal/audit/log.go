package audit

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"paddock/internal/safefile"
	"paddock/internal/ui"
)

const (
	maxFileSize = 64 << 20
	olderFiles  = 7
	lockTimeout = 10 * time.Second
)

// Log appends to audit.jsonl. Any number of goroutines and processes may do so at once.
type Log struct {
	path    string
	maxSize int64
	prefix  string
	calls   atomic.Uint64

	mu    sync.Mutex
	file  *os.File // nil until the next write opens it
	inode uint64
	end   int64 // the file's size after this Log's last write
	line  []byte
}

// Path is the log in dir.
func Path(dir string) string { return filepath.Join(dir, "audit.jsonl") }

// olderPath names the file that was rotated age times.
func olderPath(path string, age int) string {
	if age == 0 {
		return path
	}
	return path + "." + strconv.Itoa(age)
}

// Open opens the log in dir, and makes both if need be.
func Open(dir string) (*Log, error) {
	log := &Log{path: Path(dir), maxSize: maxFileSize, prefix: strings.ToLower(rand.Text()[:8])}
	if err := log.open(); err != nil {
		return nil, log.explain(err)
	}
	return log, nil
}

// NewCallID returns a name for one call, which no other process will use.
func (l *Log) NewCallID() string { return l.prefix + strconv.FormatUint(l.calls.Add(1), 36) }

// Write appends all the records or none: masked, and with the present time unless they have one.
// They outlive this process once Write returns.
func (l *Log) Write(records ...Record) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.line = l.line[:0]
	for _, record := range records {
		if record.Time.IsZero() {
			record.Time = time.Now()
		}
		l.line = record.appendLine(l.line)
	}
	for {
		written, err := l.tryAppend()
		if written {
			return nil
		}
		l.closeFile()
		if err != nil {
			return l.explain(err)
		}
	}
}

// Close releases the file.
func (l *Log) Close() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.closeFile()
	return nil
}

func (l *Log) closeFile() {
	if l.file != nil {
		l.file.Close()
		l.file = nil
	}
}

func (l *Log) explain(err error) error {
	return ui.Hint(fmt.Errorf("the audit cannot be written: %w", err),
		"free some space or fix the permissions of %s, or set PADDOCK_DATA_DIR", filepath.Dir(l.path))
}

func (l *Log) open() error {
	if err := os.MkdirAll(filepath.Dir(l.path), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(l.path, os.O_RDWR|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	var stat unix.Stat_t
	err = unix.Fstat(int(file.Fd()), &stat)
	switch {
	case err != nil:
	case stat.Mode&unix.S_IFMT != unix.S_IFREG:
		err = fmt.Errorf("%s is not a regular file", l.path)
	case stat.Mode&0o077 != 0:
		err = file.Chmod(0o600)
	}
	if err != nil {
		file.Close()
		return err
	}
	l.file, l.inode, l.end = file, stat.Ino, 0
	return nil
}

// tryAppend writes l.line under the file lock. It writes nothing if the open file is full or is no longer audit.jsonl,
// because some process has rotated, moved or deleted it. The caller then opens the log again.
func (l *Log) tryAppend() (written bool, err error) {
	if l.file == nil {
		if err := l.open(); err != nil {
			return false, err
		}
	}
	if err := safefile.LockWithin(l.file, lockTimeout); err != nil {
		return false, err
	}
	defer safefile.Unlock(l.file)
	var stat unix.Stat_t
	switch err := unix.Stat(l.path, &stat); {
	case errors.Is(err, unix.ENOENT), err == nil && stat.Ino != l.inode:
		return false, nil
	case err != nil:
		return false, err
	case stat.Size >= l.maxSize:
		return false, l.rotate()
	}
	line := l.line
	if stat.Size != l.end && l.endsMidLine(stat.Size) {
		line = append([]byte{'\n'}, line...)
	}
	if _, err := l.file.Write(line); err != nil {
		_ = l.file.Truncate(stat.Size)
		return false, err
	}
	l.end = stat.Size + int64(len(line))
	return true, nil
}

// endsMidLine reports whether a writer was killed in the middle of a line. The next record then needs a newline before
// it, or it would be lost with that line.
func (l *Log) endsMidLine(size int64) bool {
	var last [1]byte
	_, err := l.file.ReadAt(last[:], size-1)
	return err == nil && last[0] != '\n'
}

func (l *Log) rotate() error {
	for age := olderFiles; age > 0; age-- {
		if err := os.Rename(olderPath(l.path, age-1), olderPath(l.path, age)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}
