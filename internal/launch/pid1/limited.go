package pid1

import (
	"runtime"
	"slices"
	"strconv"
	"sync"
	"syscall"
)

// ExpectLimits readies the stage to share a cgroup with the command, and returns how many threads it has and needs.
// The stage then outlives the command until the line closes, which keeps the cgroup's counters readable.
func (l *Line) ExpectLimits() (threads int, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if err := send(l.fd, message{kind: askLimits}); err != nil {
		return 0, errGone
	}
	reply, ok := <-l.sockets
	if !ok {
		return 0, errGone
	}
	return int(reply.a), nil
}

// limited is set once the supervisor has announced limits.
var limited bool

// reserveThreads makes the Go runtime start every thread that it can come to want. It keeps idle ones, and would
// crash if the command had used up the limit when it wanted another.
func reserveThreads() {
	const spare = 6 // twice what the two goroutines and the collector can occupy
	var held, freed sync.WaitGroup
	held.Add(spare)
	for range spare {
		freed.Go(func() {
			runtime.LockOSThread()
			defer runtime.UnlockOSThread()
			held.Done()
			held.Wait()
		})
	}
	freed.Wait()
	limited = true
	// A thread that has not gone idle yet can still start another, so the count must hold twice with all asleep.
	count := 0
	for range 1000 {
		threads, awake := countThreads()
		if threads == count && awake <= 1 {
			break
		}
		count = threads
		_ = syscall.Nanosleep(&syscall.Timespec{Nsec: 100_000}, nil)
	}
	_ = send(LineFD, message{kind: tellThreads, a: int32(count)})
}

func countThreads() (threads, awake int) {
	ids, _ := numbersIn("/proc/self/task")
	for _, id := range ids {
		// The state follows the thread's name, which is in brackets.
		stat, _ := readFile("/proc/self/task/" + strconv.Itoa(id) + "/stat")
		if end := slices.Index(stat, ')'); end < 0 || stat[end+2] != 'S' {
			awake++
		}
	}
	return len(ids), awake
}
