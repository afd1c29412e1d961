package sandbox

import "errors"

// limits is what holds a run to its memory, processor and process limits.
type limits struct{}

// applyLimits is called once pid 1 is ready, and before the command starts.
func (r *run) applyLimits() error {
	r.limits = limits{}
	if asked := r.Policy.Limits; asked.Memory.Value > 0 || asked.CPU.Value > 0 || asked.Pids.Value > 0 {
		return errors.New("this build has no resource limits")
	}
	return nil
}

// releaseLimits is called when every process has ended, also if applyLimits was not.
func (r *run) releaseLimits() {}

// reportLimits is called when the command has ended, before the line to pid 1 is closed.
func (r *run) reportLimits() {}
