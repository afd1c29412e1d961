// Package progress tells a slow reader from one that has stopped, so that paddock can wait for the first and give up
// on the second.
package progress

import (
	"fmt"
	"io"
	"slices"
	"sync/atomic"
	"time"
)

// StallLimit is how long a reader may take nothing of what a command has left for it.
const StallLimit = 30 * time.Second

// Writer notes how long its reader keeps it waiting. It takes one Write at a time.
type Writer struct {
	To    io.Writer
	since atomic.Pointer[time.Time] // when the write in progress began, or nil
}

// Write passes on data in pieces, because a blocked write shows nothing of how far it has come.
func (w *Writer) Write(data []byte) (written int, err error) {
	const pieceBytes = 64 << 10
	defer w.since.Store(nil)
	for piece := range slices.Chunk(data, pieceBytes) {
		w.since.Store(new(time.Now()))
		n, err := w.To.Write(piece)
		if written += n; err != nil {
			return written, err
		}
	}
	return written, nil
}

// Wait reports whether done was closed in time. Time that is spent waiting for the reader does not count against
// patience. Wait fails once the reader has taken nothing for stallLimit.
func (w *Writer) Wait(done <-chan struct{}, patience, stallLimit time.Duration) (inTime bool, err error) {
	const interval = 25 * time.Millisecond
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for began := time.Now(); patience > 0; {
		select {
		case <-done:
			return true, nil
		case <-ticker.C:
		}
		if since := w.since.Load(); since == nil {
			patience -= interval
		} else if min(time.Since(*since), time.Since(began)) > stallLimit {
			return false, fmt.Errorf("it read nothing for %v", stallLimit)
		}
	}
	return false, nil
}
