package fspath

import (
	"time"

	"golang.org/x/sys/unix"
)

// ClockTick is the most by which a file's times lag behind the clock.
const ClockTick = 10 * time.Millisecond

// ChangedSince reports whether the file at path may have been created, renamed, changed or deleted since t.
func ChangedSince(path string, t time.Time) bool {
	var info unix.Stat_t
	return unix.Lstat(path, &info) != nil || time.Unix(info.Ctim.Unix()).After(t.Add(-ClockTick))
}
