package runlog

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"paddock/internal/safefile"
	"paddock/internal/ui"
	"paddock/internal/xdg"
)

const (
	currentName = "runs.jsonl"
	olderName   = "runs.old.jsonl"
	fullSize    = 1 << 20  // at this size the current file replaces the older one
	largestFile = 64 << 20 // the most that Last reads, far more than a full file
)

// Write adds a run to the log. A log that cannot be written must not fail the run, so there is no error.
func Write(run Run) {
	if dirs, err := xdg.FindFor(run.Environ, run.Workdir); err == nil {
		_ = appendRecord(dirs.State, run.record())
	}
}

// appendRecord makes one write in append mode, which the kernel does not mix with another run's.
func appendRecord(dir string, record Record) error {
	line, err := json.Marshal(record)
	if err != nil {
		return err
	}
	path := filepath.Join(dir, currentName)
	if isFull(path) {
		if err := rotate(dir); err != nil {
			return err
		}
	}
	const flags = unix.O_WRONLY | unix.O_APPEND | unix.O_CREAT | unix.O_CLOEXEC | unix.O_NOFOLLOW | unix.O_NONBLOCK
	fd, err := unix.Open(path, flags, 0o600)
	if errors.Is(err, unix.ENOENT) && os.MkdirAll(dir, 0o700) == nil {
		fd, err = unix.Open(path, flags, 0o600)
	}
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	// The leading newline keeps this record readable if a full disk cut the previous one short.
	_, err = unix.Write(fd, slices.Concat([]byte("\n"), line, []byte("\n")))
	return err
}

func isFull(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.Size() >= fullSize
}

// rotate makes the current file the older one. It does not wait for the lock: a run that holds it is already rotating.
func rotate(dir string) error {
	handle, err := os.Open(dir)
	if err != nil {
		return err
	}
	defer handle.Close()
	current := filepath.Join(dir, currentName)
	if errors.Is(safefile.TryLock(handle), safefile.ErrLocked) || !isFull(current) {
		return nil
	}
	return os.Rename(current, filepath.Join(dir, olderName))
}

// Last returns the count runs that ended last, oldest first. It skips lines that were cut short.
func Last(dirs xdg.Dirs, count int) ([]Record, error) {
	records := []Record{}
	for _, name := range []string{currentName, olderName} {
		path := filepath.Join(dirs.State, name)
		data, err := safefile.Read(path, largestFile)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		lines := bytes.Split(data, []byte("\n"))
		for i := len(lines) - 1; i >= 0 && len(records) < count; i-- {
			var record Record
			err := json.Unmarshal(lines[i], &record)
			if record.Version > formatVersion {
				return nil, ui.Hint(fmt.Errorf("%s was written by a newer paddock", path), "update paddock, or delete that file")
			}
			if err == nil && record.Version > 0 {
				records = append(records, record)
			}
		}
	}
	slices.Reverse(records)
	return records, nil
}
