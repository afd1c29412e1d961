package scanner

import (
	"errors"
	"os"
	"time"

	"paddock/internal/safefile"
)

// awaitTurn lets one of many runs that start cold ask a slow tool, and gives the others its answer: it returns when
// settled is true of the file on disk, or it is this run's turn to ask. The turn lasts until Save.
//
// The lock is on home, which exists and stays unchanged. It only saves work, so waiting for it is bounded.
func (s *System) awaitTurn(settled func(onDisk facts) bool) {
	const patience, pause = 20 * time.Second, 50 * time.Millisecond
	if s.turn != nil {
		return
	}
	home, err := os.Open(s.dirs.Home)
	if err != nil {
		return
	}
	for deadline, waited := time.Now().Add(patience), false; time.Now().Before(deadline); waited = true {
		busy := errors.Is(safefile.TryLock(home), safefile.ErrLocked)
		if waited && settled(Load(s.dirs, s.env, s.search).known) {
			home.Close()
			return
		}
		if !busy {
			break
		}
		time.Sleep(pause)
	}
	s.turn = home
}

func (s *System) endTurn() {
	if s.turn != nil {
		s.turn.Close()
		s.turn = nil
	}
}
