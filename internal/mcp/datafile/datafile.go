// Package datafile shares one file of the user's with a sandbox, without sharing the file's directory.
//
// A bind mount cannot do that for a file such as ~/memory.jsonl: a mounted file cannot be replaced by rename, which is
// how careful programs save, and a file that does not exist yet cannot be mounted. So the file gets a second name, a
// hard link, in the private home. Writes and locks are then shared at once. When either name is replaced, created or
// removed, the supervisor does the same to the other.
//
// A third hard link, in paddock's data directory, records the version that both sides last had. It tells which side
// has changed, also after paddock was killed.
package datafile

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"

	"paddock/internal/safefile"
	"paddock/internal/ui"
)

// File is one shared file.
type File struct {
	Path    string // outside, with no symlink in it
	Home    string // the directory that holds the private home
	InHome  string // the file's path relative to Home
	Records string // a directory that no sandbox sees
}

// Suffixes gives the names that are shared for one file. SQLite and DuckDB keep recent changes beside the database.
var Suffixes = []string{"", "-wal", "-shm", ".wal", "-journal"}

// moment is when the two sides are compared.
type moment int

const (
	atStart moment = iota
	whileRunning
	atEnd
)

// Share gives the private home the file as it is now, and keeps the two in step until stop is called.
func (f File) Share() (stop func() error, err error) {
	fd, err := unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK)
	if err != nil {
		return nil, fmt.Errorf("cannot watch %s: %w", f.Path, err)
	}
	events := os.NewFile(uintptr(fd), "inotify")
	if err := f.sync(fd, atStart); err != nil {
		events.Close()
		return nil, err
	}
	done := make(chan struct{})
	go func() {
		defer close(done)
		for buffer, failed := make([]byte, 16<<10), false; ; {
			if _, err := events.Read(buffer); err != nil {
				return
			}
			if err := f.sync(fd, whileRunning); err != nil && !failed {
				failed = true
				ui.PrintError(err)
			}
		}
	}()
	return func() error {
		defer events.Close()
		_ = events.SetReadDeadline(time.Now())
		<-done
		return f.sync(fd, atEnd)
	}, nil
}

func (f File) sync(inotify int, when moment) error {
	err := f.syncWithJournals(inotify, when)
	if errors.Is(err, unix.EXDEV) {
		return ui.Hint(fmt.Errorf("cannot share %s, which is on another file system than %s", f.Path, f.Home),
			"give the file a directory of its own, and grant that with --rw")
	} else if err != nil {
		return fmt.Errorf("cannot keep %s in step with the server's version in %s: %w", f.Path, f.Home, err)
	}
	return nil
}

func (f File) syncWithJournals(inotify int, when moment) error {
	recordDir := filepath.Join(f.Records, fmt.Sprintf("v1-%.12x", sha256.Sum256([]byte(f.Home+"\x00"+f.Path))))
	unlock, err := safefile.LockDir(recordDir) // a client may start the same server twice
	if err != nil {
		return err
	}
	defer unlock()
	outsideDir, err := os.Open(filepath.Dir(f.Path))
	if err != nil {
		return err
	}
	defer outsideDir.Close()
	insideDir, err := f.openInsideDir()
	if err != nil {
		return err
	}
	defer insideDir.Close()
	records, err := os.Open(recordDir)
	if err != nil {
		return err
	}
	defer records.Close()
	for _, dir := range []*os.File{outsideDir, insideDir} {
		if _, err := unix.InotifyAddWatch(inotify, procPath(dir), unix.IN_CREATE|unix.IN_DELETE|unix.IN_MOVE); err != nil {
			return err
		}
		if when == atStart {
			err = cmp.Or(err, checkHardLinks(records, dir))
		}
	}
	for _, suffix := range Suffixes {
		if suffix == "-journal" && when == whileRunning {
			continue // if it outlived its transaction for a moment, a reader outside would roll that transaction back
		}
		base := filepath.Base(f.Path) + suffix
		err = cmp.Or(err, reconcile(name{outsideDir, base}, name{insideDir, base}, name{records, base}, when))
	}
	return err
}

// openInsideDir uses os.Root, because the server can have put symlinks in its home.
func (f File) openInsideDir() (*os.File, error) {
	if err := os.MkdirAll(f.Home, 0o700); err != nil {
		return nil, err
	}
	home, err := os.OpenRoot(f.Home)
	if err != nil {
		return nil, err
	}
	defer home.Close()
	dir := filepath.Dir(f.InHome)
	if info, err := home.Lstat(dir); err == nil && info.Mode() == fs.ModeDir {
		_ = home.Remove(dir) // the mount point of an earlier run
	}
	if err := home.MkdirAll(dir, 0o755); err != nil {
		return nil, err
	}
	return home.OpenFile(dir, unix.O_DIRECTORY, 0)
}

// checkHardLinks fails before the server starts if its first save could not be passed on.
func checkHardLinks(from, to *os.File) error {
	probe := ".paddock-" + rand.Text()
	if err := os.WriteFile(filepath.Join(from.Name(), probe), nil, 0o600); err != nil {
		return err
	}
	err := unix.Linkat(int(from.Fd()), probe, int(to.Fd()), probe, 0)
	return cmp.Or(err, name{to, probe}.set(version{}), name{from, probe}.set(version{}))
}
