package sandbox

import (
	"fmt"
	"strings"

	"golang.org/x/sys/unix"

	"paddock/internal/launch/cgroup"
	"paddock/internal/ui"
)

// limits is what holds a run to its memory, processor and process limits.
type limits struct{ scope *cgroup.Scope }

// applyLimits is called once pid 1 is ready, and before the command starts.
func (r *run) applyLimits() error {
	asked := r.Policy.Limits
	wanted := cgroup.Limits{Memory: asked.Memory.Value, Cores: asked.CPU.Value, Tasks: asked.Pids.Value}
	if wanted == (cgroup.Limits{}) {
		return nil
	}
	var err error
	if r.limits.scope, err = r.startScope(wanted); err != nil {
		return ui.Hint(fmt.Errorf("cannot apply %s: %w", r.limitNames(), err), "--mem none, --cpu none and --pids none lift a limit for one run; --timeout works everywhere")
	}
	return nil
}

func (r *run) startScope(wanted cgroup.Limits) (*cgroup.Scope, error) {
	host := cgroup.ThisHost()
	if err := host.Usable(); err != nil {
		return nil, err
	}
	threads, err := r.bwrap.Line.ExpectLimits()
	if err != nil {
		return nil, err
	}
	if wanted.Tasks > 0 {
		wanted.Tasks += int64(threads) // the count is the command's alone
	}
	return host.Start(r.bwrap.Line.PID(), wanted)
}

// limitNames names the limits as the user wrote them.
func (r *run) limitNames() string {
	var names []string
	for _, limit := range []struct{ name, layer string }{
		{"mem", r.Policy.Limits.Memory.Layer}, {"cpu", r.Policy.Limits.CPU.Layer}, {"pids", r.Policy.Limits.Pids.Layer},
	} {
		if limit.layer == "flags" {
			names = append(names, "--"+limit.name)
		} else if limit.layer != "" {
			names = append(names, fmt.Sprintf("limits.%s (%s)", limit.name, limit.layer))
		}
	}
	return strings.Join(names, ", ")
}

// reportLimits is called when the command has ended, before the line to pid 1 is closed.
func (r *run) reportLimits() {
	held, asked := r.limits.scope, r.Policy.Limits
	if held == nil {
		return
	}
	defer held.Kill()
	if asked.Memory.Value > 0 && r.outcome.Code != 0 && r.outcome.Code != exitTimeout && held.KilledForMemory() {
		const mebibyte = 1 << 20
		r.outcome.Code = exitSignalBase + int(unix.SIGKILL)
		r.outcome.Reason = ui.Hint(fmt.Errorf("killed for memory: the limit is %.6gM", float64(asked.Memory.Value)/mebibyte),
			"allow more with --mem; files in /tmp and in the home directory count as memory")
	}
	if refused := held.RefusedTasks(); refused > 0 && asked.Pids.Value > 0 {
		r.end(r.outcome.Code, ui.Hint(fmt.Errorf("the limit of %d processes and threads was reached", asked.Pids.Value),
			"allow more with --pids"))
	}
}
