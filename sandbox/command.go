package sandbox

import (
	"errors"
	"maps"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"paddock/internal/launch/bwrap"
	"paddock/internal/launch/pid1"
	"paddock/profiles"
	"paddock/seccomp"
)

// command is what the stage is to start.
func (r *run) command() (pid1.Command, error) {
	command := pid1.Command{Args: r.Policy.Command}
	if len(command.Args) == 0 {
		return command, errors.New("no command to run")
	}
	command.WaitForAll = r.modules.waitForAll
	command.CloseAbstract = r.Policy.Network.Mode.Value == profiles.NetFull
	command.Listen = r.options.Listener != nil
	for _, name := range slices.Sorted(maps.Keys(r.Env)) {
		command.Env = append(command.Env, name+"="+r.Env[name].Value)
	}
	for _, dir := range filepath.SplitList(r.Env["PATH"].Value) {
		command.Search = append(command.Search, filepath.Join(dir, command.Args[0]))
	}
	filters, err := r.filters()
	for _, filter := range filters {
		program := make([]pid1.Instruction, len(filter))
		for i, instruction := range filter {
			program[i] = pid1.Instruction(instruction)
		}
		command.Filters = append(command.Filters, program)
	}
	return command, err
}

func (r *run) filters() ([][]unix.SockFilter, error) {
	_, givenTerminal := bwrap.Terminal(r.options.descriptors())
	options := seccomp.Options{
		Preset:         r.Policy.Seccomp.Value,
		UserNamespaces: r.modules.userNamespaces,
		Terminal:       r.job != nil && r.job.HasTerminal() || givenTerminal,
	}
	if r.options.Listener == nil {
		return seccomp.Compile(options)
	}
	filter, err := r.options.Listener.Filter(options)
	return [][]unix.SockFilter{filter}, err
}
