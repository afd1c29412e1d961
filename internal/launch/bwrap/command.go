// Package bwrap builds the command line of bubblewrap, and starts and reaps the process.
package bwrap

import (
	"slices"
	"strconv"
	"syscall"

	"paddock/internal/launch/pid1"
)

// Sandbox is what bwrap needs to know about a sandbox, apart from its mounts.
type Sandbox struct {
	Bwrap        string // the path of bwrap
	BindFD       bool   // this bwrap can bind a file descriptor
	Pid1         string // the path of paddock's binary in the sandbox
	Workdir      string
	ShareNetwork bool
	NewSession   bool // detach the sandbox from paddock's terminal
}

// Option is one option of bwrap.
type Option struct {
	Name  string
	Input *Input // if set, its file descriptor comes before Args
	Args  []string
}

// Command is a process to start: bwrap, or a program that ends by executing bwrap.
type Command struct {
	Argv       []string
	Attributes syscall.SysProcAttr

	inputs []Input
}

// Options returns the options that create the sandbox's namespaces and those mounts.
func (s Sandbox) Options(mounts []Option) []Option {
	// Started by root, bwrap keeps every capability unless it is told to drop them.
	options := []Option{
		{Name: "--unshare-all"}, {Name: "--unshare-user"}, {Name: "--die-with-parent"}, {Name: "--cap-drop", Args: []string{"ALL"}},
	}
	if s.ShareNetwork {
		options = append(options, Option{Name: "--share-net"})
	}
	return slices.Concat(options, mounts, []Option{{Name: "--chdir", Args: []string{s.Workdir}}})
}

// Command returns the command that creates the sandbox with those mounts, and runs paddock's pid 1 in it.
func (s Sandbox) Command(mounts []Option) Command {
	// bwrap gets a process group of its own, because Ctrl-C would kill it before the command could clean up.
	command := Command{
		Argv:       []string{s.Bwrap, "--as-pid-1"},
		Attributes: syscall.SysProcAttr{Setpgid: !s.NewSession, Setsid: s.NewSession},
	}
	for _, option := range s.Options(mounts) {
		command.Argv = append(command.Argv, option.Name)
		if option.Input != nil {
			command.Argv = append(command.Argv, command.AddInput(*option.Input))
		}
		command.Argv = append(command.Argv, option.Args...)
	}
	command.Argv = append(command.Argv, "--", s.Pid1, pid1.Argument)
	return command
}

// AddInput makes the process inherit input, and returns the number of its file descriptor there.
func (c *Command) AddInput(input Input) string {
	c.inputs = append(c.inputs, input)
	return strconv.Itoa(pid1.ConnFD + len(c.inputs))
}
