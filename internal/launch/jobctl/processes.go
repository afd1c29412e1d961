package jobctl

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// process is a directory in the sandbox's own /proc.
type process string

// processes lists all in the sandbox but pid 1, in the order of their ids, which puts parents before their children.
func (j *Job) processes() (found []process) {
	proc := fmt.Sprintf("/proc/%d/root/proc", j.Pid1.PID())
	entries, _ := os.ReadDir(proc)
	var pids []int
	for _, entry := range entries {
		if pid, _ := strconv.Atoi(entry.Name()); pid > 1 {
			pids = append(pids, pid)
		}
	}
	slices.Sort(pids)
	for _, pid := range pids {
		found = append(found, process(filepath.Join(proc, strconv.Itoa(pid))))
	}
	return found
}

// signal needs Linux 5.1, from which a process's directory serves as a handle to it.
func (p process) signal(signal unix.Signal) error {
	fd, err := unix.Open(string(p), unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	return unix.PidfdSendSignal(fd, signal, nil, 0)
}

// threads reports whether all of a process's threads are stopped or dead, and how often they have left a CPU. That
// count changes if a thread runs, however briefly.
func (p process) threads() (stopped bool, switches int) {
	stopped = true
	paths, _ := filepath.Glob(string(p) + "/task/*/status")
	for _, path := range paths {
		status, _ := os.ReadFile(path)
		for line := range strings.Lines(string(status)) {
			switch name, value, _ := strings.Cut(strings.TrimSpace(line), ":\t"); name {
			case "State":
				stopped = stopped && strings.ContainsAny(value[:1], "TtZX")
			case "voluntary_ctxt_switches", "nonvoluntary_ctxt_switches":
				count, _ := strconv.Atoi(value)
				switches += count
			}
		}
	}
	return stopped, switches
}

func (p process) isStopped() bool {
	stopped, _ := p.threads()
	return stopped
}

// awaitStop gives up at the deadline, because a process cannot stop while it waits in vfork or for a disk.
func (p process) awaitStop(deadline time.Time) {
	for !p.isStopped() && time.Now().Before(deadline) {
		time.Sleep(time.Millisecond)
	}
}

// activity returns a text that stays the same for as long as nothing in the sandbox runs.
func (j *Job) activity() string {
	var text strings.Builder
	for _, p := range j.processes() {
		stopped, switches := p.threads()
		fmt.Fprintln(&text, p, stopped, switches)
	}
	return text.String()
}
