package safefile

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// LockFile shows which processes are alive. Each holds an open file description (OFD) lock on one byte of the file, its
// slot, which the kernel drops when the process exits. A stored process id could not do this job, because the kernel
// may give it to an unrelated process.
//
// Two LockFiles on one path see each other's locks, even within one process.
type LockFile struct{ file *os.File }

// OpenLockFile opens the file at path, and creates it and its directory if they are missing.
func OpenLockFile(path string) (*LockFile, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	return &LockFile{file}, nil
}

// Hold takes a shared lock on a slot, until Release or Close. Others may hold the same slot.
func (l *LockFile) Hold(slot int64) error {
	return l.control(unix.F_OFD_SETLK, &unix.Flock_t{Type: unix.F_RDLCK, Start: slot, Len: 1})
}

// Release gives up a slot.
func (l *LockFile) Release(slot int64) error {
	return l.control(unix.F_OFD_SETLK, &unix.Flock_t{Type: unix.F_UNLCK, Start: slot, Len: 1})
}

// HeldByOther reports whether another LockFile holds a slot.
func (l *LockFile) HeldByOther(slot int64) (bool, error) {
	lock := unix.Flock_t{Type: unix.F_WRLCK, Start: slot, Len: 1}
	err := l.control(unix.F_OFD_GETLK, &lock)
	return lock.Type != unix.F_UNLCK, err
}

// Close releases every slot.
func (l *LockFile) Close() error { return l.file.Close() }

func (l *LockFile) control(command int, lock *unix.Flock_t) error {
	raw, err := l.file.SyscallConn()
	if err == nil {
		var lockErr error
		err = raw.Control(func(fd uintptr) { lockErr = unix.FcntlFlock(fd, command, lock) })
		err = errors.Join(err, lockErr)
	}
	if err != nil {
		return fmt.Errorf("lock %s: %w", l.file.Name(), err)
	}
	return nil
}
