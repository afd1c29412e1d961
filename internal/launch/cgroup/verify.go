package cgroup

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"paddock/internal/ui"
)

const cgroupRoot = "/sys/fs/cgroup"

// Scope is a started scope's cgroup.
type Scope struct {
	dir          string
	earlierKills int64 // the parent slice's count of out-of-memory kills when the scope started
}

// verifyScope reads each limit back from the cgroup, because systemd silently ignores a limit whose controller it lacks.
func (m Manager) verifyScope(dir string, pid int, limits Limits) (*Scope, error) {
	s := &Scope{dir: dir}
	if !slices.Contains(s.fields("cgroup.procs"), strconv.Itoa(pid)) {
		return nil, errors.New("systemd did not move the sandbox into its scope")
	}
	switch {
	case limits.Memory > 0 && !s.atMost("memory.max", float64(limits.Memory)):
		return nil, m.notInForce("memory")
	case limits.Memory > 0 && !s.atMost("memory.swap.max", 0) && m.hasSwap():
		return nil, ui.Hint(errors.New("the kernel does not limit swap"), "boot with the kernel option swapaccount=1")
	case limits.Cores > 0 && !s.atMost("cpu.max", limits.Cores+0.001): // systemd rounds
		return nil, m.notInForce("cpu")
	case limits.Tasks > 0 && !s.atMost("pids.max", float64(limits.Tasks)):
		return nil, m.notInForce("pids")
	}
	if limits.Memory > 0 {
		// An out-of-memory kill must end the whole sandbox, whichever process the kernel picks.
		// Before systemd 253 a scope has no property for this.
		if err := s.write("memory.oom.group", "1"); err != nil {
			return nil, fmt.Errorf("cannot make the memory limit end all of the command's processes: %w", err)
		}
		s.earlierKills = s.sliceKills()
	}
	return s, nil
}

// hasSwap looks for a line under the table's heading.
func (m Manager) hasSwap() bool { return strings.Contains(m.Read("/proc/swaps"), "\n") }

func (s *Scope) fields(file string) []string {
	text, _ := os.ReadFile(filepath.Join(s.dir, file))
	return strings.Fields(string(text))
}

func (s *Scope) write(file, value string) error {
	return os.WriteFile(filepath.Join(s.dir, file), []byte(value), 0o644)
}

// atMost checks a limit written as "AMOUNT" or "AMOUNT PERIOD". No limit is written "max".
func (s *Scope) atMost(file string, most float64) bool {
	var amount, period float64 = 0, 1
	count, _ := fmt.Sscan(strings.Join(s.fields(file), " "), &amount, &period)
	return count > 0 && amount/period <= most
}

func (s *Scope) counter(file, name string) (count int64, readable bool) {
	fields := s.fields(file)
	if at := slices.Index(fields, name); at >= 0 && at+1 < len(fields) {
		count, err := strconv.ParseInt(fields[at+1], 10, 64)
		return count, err == nil
	}
	return 0, false
}

func (s *Scope) sliceKills() int64 {
	kills, _ := s.counter("../memory.events", "oom_kill")
	return kills
}

// KilledForMemory reports whether the kernel killed the scope's processes for want of memory.
func (s *Scope) KilledForMemory() bool {
	if kills, readable := s.counter("memory.events", "oom_kill"); readable {
		return kills > 0
	}
	// The kill empties the scope, so systemd may have removed it already. The slice's count includes it, and stays.
	return s.sliceKills() > s.earlierKills
}

// RefusedTasks counts the processes and threads that could not be started.
func (s *Scope) RefusedTasks() int64 {
	refused, _ := s.counter("pids.events", "max")
	return refused
}

// Kill ends every process, and lifts the processor quota, which would also slow their exit.
// It only speeds up what the end of pid 1 does anyway, so there is no error.
func (s *Scope) Kill() {
	_ = s.write("cgroup.kill", "1")
	_ = s.write("cpu.max", "max")
}
