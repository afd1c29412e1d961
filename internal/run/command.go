package run

import (
	"maps"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"paddock/internal/launch/bwrap"
	"paddock/internal/launch/pid1"
	"paddock/profiles"
	"paddock/seccomp"
)

// command describes to pid 1 what it is to start, and under which seccomp filters.
func (s *supervisor) command() (pid1.Command, error) {
	plan := s.Plan
	command := pid1.Command{Args: plan.Policy.Command}
	command.WaitForAll = plan.WaitForAll
	command.BlockAbstractSockets = plan.Policy.Network.Mode.Value == profiles.NetFull
	command.Listen = s.tracer != nil
	for _, name := range slices.Sorted(maps.Keys(plan.Env)) {
		command.Env = append(command.Env, name+"="+plan.Env[name].Value)
	}
	for _, dir := range filepath.SplitList(plan.Env["PATH"].Value) {
		command.Search = append(command.Search, filepath.Join(dir, command.Args[0]))
	}
	filters, err := s.filters()
	for _, filter := range filters {
		program := make([]pid1.Instruction, len(filter))
		for i, instruction := range filter {
			program[i] = pid1.Instruction(instruction)
		}
		command.Filters = append(command.Filters, program)
	}
	return command, err
}

func (s *supervisor) filters() ([][]unix.SockFilter, error) {
	_, givenTerminal := bwrap.Terminal(s.descriptors)
	options := seccomp.Options{
		Preset:         s.Plan.Policy.Seccomp.Value,
		UserNamespaces: s.Plan.UserNamespaces,
		Terminal:       s.job != nil && s.job.HasTerminal() || givenTerminal,
	}
	if s.tracer == nil {
		return seccomp.Compile(options)
	}
	filter, err := s.tracer.Filter(options)
	return [][]unix.SockFilter{filter}, err
}
