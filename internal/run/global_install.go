package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"paddock/internal/fspath"
	"paddock/internal/installs"
	"paddock/internal/shim"
	"paddock/internal/ui"
	"paddock/profiles"
)

// install runs one job that was typed in dir, and offers the new programs.
func (g global) install(ctx context.Context, job installs.Job, dir string) (Outcome, error) {
	pending, err := g.store.Plan(job, dir)
	if err != nil {
		return Outcome{}, err
	}
	r, install, outcome, err := g.fillPlace(ctx, pending, dir)
	if errors.Is(err, installs.ErrEmpty) {
		return outcome, nil // as when pip finds that the system has the package already
	}
	if err != nil || outcome.Code != 0 || g.request.DryRun {
		return outcome, err
	}
	return outcome, g.offer(r, install, job.Installer)
}

// fillPlace runs the installer. Unless that succeeds, the version that was installed before stays as it is.
func (g global) fillPlace(ctx context.Context, pending *installs.Pending, dir string) (r *Run, install installs.Install, outcome Outcome, err error) {
	request, err := g.requestFor(pending, dir)
	if err == nil && !request.DryRun {
		defer pending.Close()
		err = pending.Begin()
	}
	if err == nil {
		r, outcome, err = runOnce(ctx, request)
	}
	if err != nil || outcome.Code != 0 || request.DryRun {
		return nil, install, outcome, err
	}
	install, leftOut, err := pending.Commit(r.Plan.Policy.Project)
	if leftOut > 0 {
		ui.Say("left out %d of the programs of %s: a program needs a plain name, and must be a file of its own package", leftOut, install)
	}
	return r, install, outcome, err
}

// requestFor returns the run of an installer. A package from a registry has no business in the current project, and
// gets none. One that is built from a directory gets that directory's project, as any install there does.
func (g global) requestFor(pending *installs.Pending, dir string) (Request, error) {
	request := g.request
	request.pending = pending
	policy := &request.Policy
	policy.Command, policy.AsInstall, policy.GlobalGrants = pending.Words, true, true
	if len(pending.Paths) == 0 && pending.SourceDir == "" {
		policy.NoProject = true
		return request, nil
	}
	policy.Dir = dir
	site, err := policy.Locate()
	// A path in the project may be a symlink that a sandbox planted, so it is left for the sandbox to follow.
	if err == nil && pending.SourceDir != "" && !fspath.Within(pending.SourceDir, site.Project) {
		policy.Dir = pending.SourceDir
		if site, err = policy.Locate(); err == nil {
			err = site.RequireProject()
		}
	}
	if err != nil {
		return request, fmt.Errorf("cannot install from there: %w", err)
	}
	policy.NoProject = site.Project == ""
	policy.Flags = withReadOnly(withAbsolutePaths(policy.Flags, g.policy), slices.DeleteFunc(slices.Clone(pending.Paths),
		func(path string) bool { return path == policy.Dir || fspath.Within(path, g.policy.Project) }), site.Project)
	return request, nil
}

// withAbsolutePaths keeps the meaning of flags such as --ro for a run that starts in another directory.
func withAbsolutePaths(flags []profiles.FlagValue, typed *profiles.Policy) []profiles.FlagValue {
	flags = slices.Clone(flags)
	for i, flag := range flags {
		if flag.Name == "ro" || flag.Name == "rw" || flag.Name == "hide" {
			flags[i].Value = fspath.Abs(flag.Value, typed.Workdir, typed.Dirs.Home)
		}
	}
	return flags
}

// offer says what became of each program of an install, and asks whether to wrap those whose names are free.
func (g global) offer(r *Run, install installs.Install, installer installs.Installer) error {
	all, err := g.store.All()
	if err != nil {
		return err
	}
	var wrapped, free, taken []string
	for _, program := range g.store.Programs(install, all) {
		switch {
		case program.Wrapped:
			wrapped = append(wrapped, program.Name)
		case program.Taken == "" && shim.Exists(g.policy.Dirs.Shims(), program.Name):
			// The user wrapped this name beforehand, and has now installed the package of that very name.
			if err := g.store.WrapProgram(install, program.Name); err != nil {
				return err
			}
			wrapped = append(wrapped, program.Name)
		case program.Taken == "":
			free = append(free, program.Name)
		default:
			taken = append(taken, program.Name)
			ui.Say("the program %s of %s cannot be wrapped, because that name is already %s", program.Name, install, program.Taken)
		}
	}
	switch {
	case len(wrapped) > 0:
		g.say("installed %s, which runs in a sandbox as: %s", install, strings.Join(wrapped, ", "))
	case len(free) > 0:
		g.say("installed %s in a private place", install)
	case installer.Libraries:
		g.say("installed %s in a private place, for a sandboxed python outside any project", install)
	case len(taken) > 0:
		// Exit code 0 would let a script go on with the other program of that name.
		refusal := g.withBypassHint(fmt.Errorf("%s was not kept, because the name of each of its programs is taken", install),
			"to replace a program that was installed with no sandbox, remove it first, or run this command with no sandbox")
		return cmp.Or(g.store.Remove(install), refusal)
	default:
		g.say("installed %s in a private place; it has no programs, and other packages cannot see it", install)
	}
	if len(free) == 0 {
		return nil
	}
	if !r.canAsk() || !confirmWrap(free) {
		ui.Say("to use it, always in a sandbox: paddock wrap %s", ui.Quote(free...))
		return nil
	}
	for _, name := range free {
		if err := g.store.WrapProgram(install, name); err != nil {
			return err
		}
	}
	if shims := g.policy.Dirs.Shims(); !shim.IsOnPath(shims) {
		setup := shim.SetupFor(shims)
		ui.Say("the shims are not on PATH yet; run this line, and add it at the end of %s: %s", setup.File, setup.Line)
	}
	return nil
}

func confirmWrap(names []string) bool {
	ui.DiscardTypeahead() // the package shared the terminal, and may have made it send a "y"
	return ui.Confirm("add " + strings.Join(names, ", ") + " to your commands, to run in a sandbox every time?")
}
