// This file lets processes see which of them are alive. Each holds a lock on a numbered seat, which the
// kernel frees however the process ends. Unlike a process id, a seat is never reused by a stranger.

package safefile

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// Room is a lock file, one byte a seat. Two Rooms on one path see each other, even in one process.
type Room struct{ file *os.File }

// OpenLockFile makes the lock file if need be.
func OpenLockFile(path string) (*Room, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	return &Room{file}, nil
}

// Take occupies a seat, which others may share, until Leave or Close.
func (r *Room) Take(seat int64) error {
	return r.control(unix.F_OFD_SETLK, &unix.Flock_t{Type: unix.F_RDLCK, Start: seat, Len: 1})
}

// Leave gives up a seat.
func (r *Room) Leave(seat int64) error {
	return r.control(unix.F_OFD_SETLK, &unix.Flock_t{Type: unix.F_UNLCK, Start: seat, Len: 1})
}

// Taken reports whether another Room occupies a seat.
func (r *Room) Taken(seat int64) (bool, error) {
	lock := unix.Flock_t{Type: unix.F_WRLCK, Start: seat, Len: 1}
	err := r.control(unix.F_OFD_GETLK, &lock)
	return lock.Type != unix.F_UNLCK, err
}

// Close gives up every seat.
func (r *Room) Close() error { return r.file.Close() }

func (r *Room) control(command int, lock *unix.Flock_t) error {
	raw, err := r.file.SyscallConn()
	if err == nil {
		var lockErr error
		err = raw.Control(func(fd uintptr) { lockErr = unix.FcntlFlock(fd, command, lock) })
		err = errors.Join(err, lockErr)
	}
	if err != nil {
		return fmt.Errorf("lock %s: %w", r.file.Name(), err)
	}
	return nil
}
