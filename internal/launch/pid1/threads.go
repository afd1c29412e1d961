package pid1

import (
	"runtime"
	"slices"
	"strconv"
	"sync"
	"syscall"
)

// ExpectLimits prepares pid 1 to share a cgroup with the command, and returns how many threads pid 1 has. After the
// command has ended, pid 1 then lives until the connection closes, so that the cgroup's counters stay readable.
func (c *Conn) ExpectLimits() (threads int, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := send(c.fd, message{kind: askLimits}); err != nil {
		return 0, errGone
	}
	reply, ok := <-c.replies
	if !ok {
		return 0, errGone
	}
	return int(reply.a), nil
}

// inCgroup is set once the supervisor has announced limits.
var inCgroup bool

// reserveThreads makes the Go runtime start every thread that it may need later. The runtime keeps idle threads, but
// crashes if it needs a new one after the command has used up the cgroup's limit on tasks.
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
	inCgroup = true
	// A thread that has not gone idle yet can still start another, so wait for the same count twice with all others asleep.
	count := 0
	for range 1000 {
		threads, awake := countThreads()
		if threads == count && awake <= 1 {
			break
		}
		count = threads
		_ = syscall.Nanosleep(&syscall.Timespec{Nsec: 100_000}, nil)
	}
	_ = send(ConnFD, message{kind: tellThreads, a: int32(count)})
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
