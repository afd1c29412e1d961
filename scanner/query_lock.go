package scanner

import (
	"errors"
	"os"
	"time"

	"paddock/internal/safefile"
)

// lockQueries keeps runs that start together with an empty cache from all starting the same slow tool. It returns when
// this run holds the lock, which Save releases, or when another run has saved facts for which answered is true.
//
// The lock is taken on the home directory, so that no file has to be created for it. It only saves work, so after a
// timeout the run goes on without it.
func (s *System) lockQueries(answered func(onDisk facts) bool) {
	const timeout, pause = 20 * time.Second, 50 * time.Millisecond
	if s.queryLock != nil {
		return
	}
	home, err := os.Open(s.dirs.Home)
	if err != nil {
		return
	}
	for deadline, waited := time.Now().Add(timeout), false; time.Now().Before(deadline); waited = true {
		busy := errors.Is(safefile.TryLock(home), safefile.ErrLocked)
		if waited && answered(Load(s.dirs, s.env, s.search).known) {
			home.Close()
			return
		}
		if !busy {
			break
		}
		time.Sleep(pause)
	}
	s.queryLock = home
}

func (s *System) unlockQueries() {
	if s.queryLock != nil {
		s.queryLock.Close()
		s.queryLock = nil
	}
}
