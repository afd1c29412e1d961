package watch

import (
	"errors"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"paddock/internal/fspath"

	"golang.org/x/sys/unix"
)

// activity tells when the sandbox's processes last ran and wrote, from the kernel's counters that proc(5) describes.
// A process inherits the counts of each child that it reaps, so one that has ended is not missed.
type activity struct {
	proc   string // the sandbox's own /proc
	totals counters
	// The time of the last sample in which each counter had moved.
	lastRan, lastCalledWrite, lastStored time.Time
}

type counters struct {
	work       uint64 // page faults, CPU time and read calls
	writeCalls uint64 // to anything, pipes and terminals included
	stored     uint64 // bytes for a disk
}

func (a *activity) ranSince(t time.Time) bool { return a.lastRan.After(t) }

// wroteSince reports whether the sandbox may have written to a file in dir.
func (a *activity) wroteSince(t time.Time, dir string) bool {
	var system unix.Statfs_t
	_ = unix.Statfs(dir, &system)
	switch system.Type {
	case unix.EXT4_SUPER_MAGIC, unix.XFS_SUPER_MAGIC, unix.BTRFS_SUPER_MAGIC, unix.F2FS_SUPER_MAGIC:
		return a.lastStored.After(t)
	}
	return a.lastCalledWrite.After(t)
}

// sample reads the counters, and reports whether the sandbox has written to a disk since the last sample.
func (a *activity) sample() (stored bool) {
	var totals counters
	processes := a.processes()
	for _, process := range processes {
		totals.add(process)
	}
	// Of a sandbox that has ended nothing is known.
	now, unknown := time.Now(), len(processes) == 0
	if unknown || totals != a.totals {
		a.lastRan = now
	}
	if unknown || totals.writeCalls != a.totals.writeCalls {
		a.lastCalledWrite = now
	}
	if stored = unknown || totals.stored != a.totals.stored; stored {
		a.lastStored = now
	}
	a.totals = totals
	return stored
}

// processes returns the directory of each process but pid 1. Children come before their parents, so that one that is
// reaped meanwhile is found in its parent's counts.
func (a *activity) processes() (dirs []string) {
	entries, _ := os.ReadDir(a.proc)
	var pids []int
	for _, entry := range entries {
		if pid, _ := strconv.Atoi(entry.Name()); pid > 1 {
			pids = append(pids, pid)
		}
	}
	slices.Sort(pids)
	for _, pid := range slices.Backward(pids) {
		dirs = append(dirs, a.proc+"/"+strconv.Itoa(pid))
	}
	return dirs
}

func (c *counters) add(process string) {
	const firstFaults, lastTime = 7, 14 // counted from the field after the program's name
	stat, _ := os.ReadFile(process + "/stat")
	if fields := strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')')+1:])); len(fields) > lastTime {
		for _, field := range fields[firstFaults : lastTime+1] {
			c.work += number(field)
		}
	}
	// Only root can read the counts of a process that has ended, until its parent reaps it.
	io, err := os.ReadFile(process + "/io")
	for try := 0; errors.Is(err, unix.EACCES) && try < 20 && hasEnded(process) && isFresh(process); try++ {
		time.Sleep(time.Millisecond << (try / 5))
		io, err = os.ReadFile(process + "/io")
	}
	for line := range strings.Lines(string(io)) {
		switch name, value, _ := strings.Cut(strings.TrimSpace(line), ": "); name {
		case "syscr":
			c.work += number(value)
		case "syscw":
			c.writeCalls += number(value)
		case "write_bytes":
			c.stored += number(value)
		}
	}
}

func number(text string) uint64 {
	n, _ := strconv.ParseUint(text, 10, 64)
	return n
}

func hasEnded(process string) bool {
	_, err := os.Readlink(process + "/exe")
	return errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ESRCH)
}

// isFresh is false for a process that was first looked at long ago. Its parent is in no hurry to reap it.
func isFresh(process string) bool { return fspath.ChangedSince(process, time.Now().Add(-time.Second)) }

// handle is an open file, or a working directory, of a process in the sandbox.
type handle struct {
	link string // in /proc
	path string
}

// handles lists them all. The list is not complete if a process keeps its own from being seen.
func (a *activity) handles() (found []handle, complete bool) {
	complete = true
	for _, process := range a.processes() {
		entries, err := os.ReadDir(process + "/fd")
		if errors.Is(err, unix.EACCES) && !hasEnded(process) {
			complete = false
		}
		links := []string{process + "/cwd"}
		for _, entry := range entries {
			links = append(links, process+"/fd/"+entry.Name())
		}
		for _, link := range links {
			if path, _ := os.Readlink(link); strings.HasPrefix(path, "/") {
				found = append(found, handle{link, path})
			}
		}
	}
	return found, complete
}
