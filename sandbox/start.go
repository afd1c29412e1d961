package sandbox

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"

	"paddock/internal/launch/bwrap"
	"paddock/internal/launch/mount"
	"paddock/internal/launch/pid1"
	"paddock/internal/launch/stdio"
	"paddock/internal/ui"
	"paddock/profiles"
	"paddock/scanner"
)

// StartOptions says how a sandbox is started.
type StartOptions struct {
	Bwrap scanner.Bwrap
	// Files become the command's file descriptors, from 0 up. A nil one stays closed.
	Files []*os.File
	// NewSession detaches the sandbox from paddock's terminal.
	NewSession bool
	// Verbose prints which executor makes the mounts.
	Verbose bool
}

// Sandbox is a started plan. Its pid 1 waits to be given the command.
type Sandbox struct {
	plan           *Plan
	options        StartOptions
	executor       mount.Executor
	files          *stdio.Files
	ops            []mount.Op
	postponed      []mount.Op // those of ops that Ready carries out
	cannotPostpone error      // why this machine cannot add mounts to a finished sandbox
	retries        int
	process        *bwrap.Process
	stopModules    func()
	releaseHome    func()
	checkouts      []checkout
}

// Start creates what the plan needs in paddock's own directories, and starts bwrap. It does not wait for bwrap to
// build the sandbox, so that the caller can do other work meanwhile.
func (p *Plan) Start(options StartOptions) (*Sandbox, error) {
	releaseHome, err := p.claimPrivateHome()
	if err != nil {
		return nil, err
	}
	s, err := p.start(options)
	if err != nil {
		releaseHome()
		p.removeUnused()
		return nil, err
	}
	s.releaseHome = releaseHome
	return s, nil
}

func (p *Plan) start(options StartOptions) (*Sandbox, error) {
	if err := cmp.Or(p.createPrivateDirs(), p.createOnDemand(), p.git.createMountPoints()); err != nil {
		return nil, err
	}
	mounts, stopModules, err := p.startModules()
	if err != nil {
		return nil, err
	}
	s := &Sandbox{plan: p, options: options, stopModules: stopModules}
	ops := p.mountOps(mounts)
	if s.files, err = stdio.Prepare(options.Files, mount.Devices(ops)); err != nil {
		stopModules()
		return nil, err
	}
	s.ops = append(ops, s.files.Mounts...)
	if err := s.start(); err != nil {
		stopModules()
		return nil, errors.Join(err, s.files.Close())
	}
	return s, nil
}

func (s *Sandbox) start() error {
	if err := s.chooseExecutor(); err != nil {
		return err
	}
	return s.startBwrap()
}

// divideOps returns the operations for the executor, and those that wait until it has finished.
func (s *Sandbox) divideOps() (now, later []mount.Op) {
	if s.cannotPostpone != nil {
		return mount.ExpandAnchors(s.ops), nil
	}
	return mount.Postpone(s.ops)
}

func (s *Sandbox) startBwrap() error {
	config := s.plan.bwrapSandbox(s.options.Bwrap)
	config.NewSession = s.options.NewSession
	var ops []mount.Op
	ops, s.postponed = s.divideOps()
	command, err := s.executor.Command(config, ops)
	if err != nil {
		return err
	}
	process, err := bwrap.Start(command, s.files.Terminal())
	if err != nil && s.prepareRetry() {
		return s.startBwrap()
	} else if err != nil {
		return s.explainFailure(err)
	}
	if s.process != nil {
		s.process.Close()
	}
	s.process = process
	return nil
}

func (p *Plan) bwrapSandbox(installed scanner.Bwrap) bwrap.Sandbox {
	return bwrap.Sandbox{
		Bwrap: installed.Path, BindFD: installed.BindFD, Pid1: SelfPath, Workdir: p.Workdir,
		ShareNetwork: p.Policy.Network.Mode.Value == profiles.NetFull,
	}
}

// chooseExecutor picks the fastest executor that works on this machine. A run with few mounts needs no probe.
func (s *Sandbox) chooseExecutor() error {
	ops, postponed := s.divideOps()
	note := ""
	s.executor = mount.Fastest(ops)
	if s.executor == mount.TreeBuilder && !s.plan.Policy.System.TreeBuilderWorks(s.options.Bwrap, mount.ProbeTreeBuilder) {
		s.executor, note = mount.Bwrap, fmt.Sprintf(", because %s does not work on this machine", mount.TreeBuilder)
	}
	if s.cannotPostpone != nil {
		note += fmt.Sprintf(" (adding the guards to a finished sandbox failed: %v)", s.cannotPostpone)
	}
	if s.executor == mount.Bwrap && !mount.FitsBwrap(ops) {
		return ui.Hint(fmt.Errorf("this run needs %d mounts, which is too many for bwrap%s", len(ops), note),
			"run in one repository or package, or grant a directory in place of the paths in it")
	}
	if s.options.Verbose {
		ui.Say("the mounts are made by %s%s", s.executor, note)
		if len(postponed) > 0 {
			ui.Say("paddock adds the guards to the finished sandbox")
		}
	}
	return nil
}

// Ready waits until the sandbox is built. If that fails, the error names the likely cause and its fix.
func (s *Sandbox) Ready() error {
	for {
		var err error
		built := s.Pid1().Ready()
		if built {
			if err = mount.AttachAll(s.Pid1().PID(), s.postponed); err == nil {
				return nil
			}
		}
		switch {
		case s.prepareRetry():
		case built:
			// The executor makes the same mounts, only more slowly. If the fault lies with a path, it fails there too.
			s.cannotPostpone = err
			if err := s.chooseExecutor(); err != nil {
				return err
			}
		default:
			return s.explainFailure(scanner.Diagnose(s.options.Bwrap, strings.TrimSpace(s.process.Errors())))
		}
		if err := s.startBwrap(); err != nil {
			return err
		}
	}
}

// explainFailure adds to an error of the tree builder how to get past it. The machine may have changed in a way that
// the cached probe does not notice, so the next run probes again.
func (s *Sandbox) explainFailure(err error) error {
	if s.executor != mount.TreeBuilder {
		return err
	}
	s.plan.Policy.System.ForgetTreeBuilder()
	return ui.Hint(err, "%s made this run's mounts; run the command again, and bwrap makes them if the builder no longer works here",
		mount.TreeBuilder)
}

// Pid1 returns the connection to the sandbox's pid 1.
func (s *Sandbox) Pid1() *pid1.Conn { return s.process.Pid1 }

// HasTerminal reports whether one of the command's files is a terminal.
func (s *Sandbox) HasTerminal() bool { return s.files.Terminal() != nil }

// Exec has pid 1 start the command. The sandbox must be ready.
func (s *Sandbox) Exec(command pid1.Command) error {
	if os.Getuid() == 0 {
		if err := mount.ProtectDevices(s.Pid1().PID(), mount.Devices(s.ops)); err != nil {
			return ui.Hint(fmt.Errorf("cannot protect this machine's devices from root in the sandbox: %w", err), "run paddock as an ordinary user")
		}
	}
	descriptors, err := s.files.Open(s.Pid1().PID())
	if err != nil {
		return err
	}
	s.plan.git.enter(s.Pid1().PID())
	s.checkouts = s.plan.git.noteCheckouts()
	if err := s.Pid1().Start(command, descriptors); err != nil {
		return fmt.Errorf("cannot start the command: %w", err)
	}
	return nil
}

// Kill ends every process in the sandbox, and returns when none of the command's is left.
func (s *Sandbox) Kill() { s.process.Kill() }

// Close is Kill, and then frees all that the sandbox held. It fails if some of the command's output was lost, or if
// git left a checkout unfinished.
func (s *Sandbox) Close() error {
	s.process.Close()
	s.plan.git.leave()
	var unfinished error
	for _, c := range s.checkouts {
		unfinished = cmp.Or(unfinished, c.verify(s.plan))
	}
	s.stopModules()
	s.releaseHome()
	s.plan.removeUnused()
	return cmp.Or(s.files.Close(), unfinished)
}
