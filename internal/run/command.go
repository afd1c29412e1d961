package run

import (
	"maps"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"paddock/internal/launch/pid1"
	"paddock/profiles"
	"paddock/seccomp"
)

// command describes to pid 1 what it is to start, and under which seccomp filter.
func (s *supervisor) command() (pid1.Command, error) {
	plan := s.Plan
	command := pid1.Command{Args: plan.Policy.Command}
	command.WaitForAll = plan.WaitForAll
	command.BlockAbstractSockets = plan.Policy.Network.Mode.Value == profiles.NetFull
	for _, name := range slices.Sorted(maps.Keys(plan.Env)) {
		command.Env = append(command.Env, name+"="+plan.Env[name].Value)
	}
	for _, dir := range filepath.SplitList(plan.Env["PATH"].Value) {
		command.Search = append(command.Search, filepath.Join(dir, command.Args[0]))
	}
	filter, listener, err := s.filter()
	if calls := s.watchedCalls(); err == nil && len(calls) > 0 {
		var watch []unix.SockFilter
		watch, filter, err = seccomp.Watch(filter, calls)
		filter, listener, command.WatchLength = slices.Concat(watch, filter), pid1.OptionalListener, len(watch)
	}
	for _, instruction := range filter {
		command.Filter = append(command.Filter, pid1.Instruction(instruction))
	}
	command.Listener = listener
	return command, err
}

func (s *supervisor) filter() (filter []unix.SockFilter, listener pid1.Listener, err error) {
	options := seccomp.Options{
		Preset:         s.Plan.Policy.Seccomp.Value,
		UserNamespaces: s.Plan.UserNamespaces,
		Terminal:       s.job != nil && s.job.HasTerminal() || s.sandbox.HasTerminal(),
		Root:           os.Getuid() == 0,
	}
	if s.tracer != nil {
		filter, err = s.tracer.Filter(options)
		return filter, pid1.RequiredListener, err
	}
	if options.UsesListener() {
		listener = pid1.OptionalListener
	}
	filter, err = seccomp.Compile(options)
	return filter, listener, err
}
