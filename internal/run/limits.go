package run

import (
	"fmt"
	"strings"

	"golang.org/x/sys/unix"

	"paddock/internal/launch/cgroup"
	"paddock/internal/ui"
	"paddock/profiles"
)

// applyLimits moves pid 1 into a systemd scope before the command starts, so that the command is born under its limits.
func (s *supervisor) applyLimits() error {
	asked := s.Plan.Policy.Limits
	wanted := cgroup.Limits{Memory: asked.Memory.Value, Cores: asked.CPU.Value, Tasks: asked.Pids.Value}
	if wanted == (cgroup.Limits{}) {
		return nil
	}
	var err error
	if s.scope, err = s.startScope(wanted); err != nil {
		return ui.Hint(fmt.Errorf("cannot apply %s: %w", s.limitNames(), err), "--mem none, --cpu none and --pids none lift a limit for one run; --timeout works everywhere")
	}
	return nil
}

func (s *supervisor) startScope(wanted cgroup.Limits) (*cgroup.Scope, error) {
	manager := cgroup.ThisManager()
	if err := manager.Usable(); err != nil {
		return nil, err
	}
	threads, err := s.sandbox.Pid1().ExpectLimits()
	if err != nil {
		return nil, err
	}
	if wanted.Tasks > 0 {
		wanted.Tasks += int64(threads) // pid 1's own threads must not use up the command's share
	}
	return manager.Start(s.sandbox.Pid1().PID(), wanted)
}

// limitNames names the limits as the user wrote them.
func (s *supervisor) limitNames() string {
	var names []string
	asked := s.Plan.Policy.Limits
	for _, limit := range []struct {
		name   string
		origin profiles.Origin
	}{{"mem", asked.Memory.Origin}, {"cpu", asked.CPU.Origin}, {"pids", asked.Pids.Origin}} {
		if limit.origin.Kind == profiles.FlagsLayer {
			names = append(names, "--"+limit.name)
		} else if limit.origin.IsSet() {
			names = append(names, fmt.Sprintf("limits.%s (%s)", limit.name, limit.origin))
		}
	}
	return strings.Join(names, ", ")
}

// reportLimits says whether a limit ended the command. pid 1 must still be alive, or the scope's counters would be gone.
func (s *supervisor) reportLimits() {
	scope, asked := s.scope, s.Plan.Policy.Limits
	if scope == nil {
		return
	}
	defer scope.Kill()
	if asked.Memory.Value > 0 && s.outcome.Code != 0 && s.outcome.Code != exitTimeout && scope.KilledForMemory() {
		const mebibyte = 1 << 20
		s.outcome.Code = exitSignalBase + int(unix.SIGKILL)
		s.outcome.Reason = ui.Hint(fmt.Errorf("killed for memory: the limit is %.6gM", float64(asked.Memory.Value)/mebibyte),
			"allow more with --mem; files in /tmp and in the home directory count as memory")
	}
	if refused := scope.RefusedTasks(); refused > 0 && asked.Pids.Value > 0 {
		s.end(s.outcome.Code, ui.Hint(fmt.Errorf("the limit of %d processes and threads was reached", asked.Pids.Value),
			"allow more with --pids"))
	}
}
