package sandbox

import (
	"os"
	"strconv"
	"strings"
	"syscall"

	"paddock/internal/launch/bwrap"
	"paddock/internal/launch/mount"
	"paddock/internal/launch/pid1"
	"paddock/scanner"
)

// StartOptions says how a sandbox is started.
type StartOptions struct {
	Bwrap scanner.Bwrap
	// Files become the command's file descriptors, from 0 up.
	Files []*os.File
	// NewSession detaches the sandbox from paddock's terminal.
	NewSession bool
}

// Sandbox is a started plan. Its pid 1 waits to be given the command.
type Sandbox struct {
	plan        *Plan
	options     StartOptions
	process     *bwrap.Process
	stopModules func()
}

// fewTableReads is where building the tree beforehand, which takes one more start of this binary, begins to pay.
const fewTableReads = 40

// Start creates what the plan needs in paddock's own directories, and starts bwrap. It does not wait for bwrap to
// build the sandbox, so that the caller can do other work meanwhile.
func (p *Plan) Start(options StartOptions) (*Sandbox, error) {
	if err := p.createPrivateDirs(); err != nil {
		return nil, err
	}
	mounts, stopModules, err := p.startModules()
	if err != nil {
		return nil, err
	}
	s := &Sandbox{plan: p, options: options, stopModules: stopModules}
	steps := p.steps(mounts)
	if mount.TableReads(steps) > fewTableReads {
		s.process, err = s.startOnTree(steps)
	} else {
		s.process, err = bwrap.Start(s.spec(steps), s.Descriptors(), s.attributes())
	}
	if err != nil {
		stopModules()
		return nil, err
	}
	return s, nil
}

// Ready waits until the sandbox is built. If bwrap gives up, the error names the likely cause and its fix.
func (s *Sandbox) Ready() error {
	if s.process.Pid1.Ready() {
		return nil
	}
	return scanner.Diagnose(s.options.Bwrap, strings.TrimSpace(s.process.Errors()))
}

// Pid1 returns the connection to the sandbox's pid 1.
func (s *Sandbox) Pid1() *pid1.Conn { return s.process.Pid1 }

// Descriptors returns the numbers of the command's files in this process.
func (s *Sandbox) Descriptors() (fds []int) {
	for _, file := range s.options.Files {
		fds = append(fds, int(file.Fd()))
	}
	return fds
}

// Kill ends every process in the sandbox, and returns when none is left.
func (s *Sandbox) Kill() { s.process.End() }

// Close is Kill, and then frees all that the sandbox held.
func (s *Sandbox) Close() {
	s.process.Close()
	s.stopModules()
}

func (s *Sandbox) startOnTree(steps []mount.Step) (*bwrap.Process, error) {
	tree, rest := mount.Split(steps)
	attributes := s.attributes()
	spec, err := mount.Before(s.spec(rest), tree, attributes)
	if err != nil {
		return nil, err
	}
	return bwrap.Start(spec, s.Descriptors(), attributes)
}

func (s *Sandbox) spec(steps []mount.Step) bwrap.Spec {
	spec := bwrap.Spec{Argv: []string{s.options.Bwrap.Path, "--as-pid-1"}}
	for _, o := range s.plan.operations(steps, s.options.Bwrap.BindFD) {
		spec.Argv = append(spec.Argv, o.option)
		if o.input != nil {
			spec.Argv = append(spec.Argv, strconv.Itoa(bwrap.FirstInput+len(spec.Inputs)))
			spec.Inputs = append(spec.Inputs, *o.input)
		}
		spec.Argv = append(spec.Argv, o.args...)
	}
	spec.Argv = append(spec.Argv, "--", SelfPath, pid1.Argument)
	return spec
}

func (s *Sandbox) attributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: !s.options.NewSession, Setsid: s.options.NewSession}
}
