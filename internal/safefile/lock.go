package safefile

import (
	"errors"
	"fmt"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// ErrLocked is the error of TryLock and LockWithin when someone else holds the lock.
var ErrLocked = errors.New("another process keeps it locked")

// LockDir creates dir if it is missing, and waits for an exclusive lock on it. The lock is on the directory itself, so it
// leaves no lock file behind.
func LockDir(dir string) (unlock func(), err error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	handle, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	if err := flock(handle, unix.LOCK_EX); err != nil {
		handle.Close()
		return nil, fmt.Errorf("lock %s: %w", dir, err)
	}
	return func() { handle.Close() }, nil
}

// TryLock takes an exclusive lock on an open file or directory, or returns ErrLocked without waiting. The lock lasts
// until Unlock is called or the file is closed.
func TryLock(file *os.File) error {
	err := flock(file, unix.LOCK_EX|unix.LOCK_NB)
	if errors.Is(err, unix.EWOULDBLOCK) {
		return ErrLocked
	}
	return err
}

// LockShared waits for a shared lock on an open file. It replaces an exclusive lock that the caller holds.
func LockShared(file *os.File) error { return flock(file, unix.LOCK_SH) }

// LockWithin is TryLock, repeated until timeout has passed. Use it where a holder that was suspended, as by Ctrl-Z,
// must not block the caller forever. It polls because flock(2) has no timeout.
func LockWithin(file *os.File, timeout time.Duration) error {
	deadline := time.Now().Add(timeout)
	for pause := 10 * time.Microsecond; ; pause = min(2*pause, time.Millisecond) {
		if err := TryLock(file); !errors.Is(err, ErrLocked) || time.Now().After(deadline) {
			return err
		}
		time.Sleep(pause)
	}
}

// Unlock releases the lock that TryLock or LockWithin took, and leaves the file open.
func Unlock(file *os.File) { _ = flock(file, unix.LOCK_UN) }

func flock(file *os.File, operation int) error {
	for {
		if err := unix.Flock(int(file.Fd()), operation); !errors.Is(err, unix.EINTR) {
			return err
		}
	}
}
