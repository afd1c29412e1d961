package run

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"paddock/internal/fspath"
	"paddock/internal/installs"
	"paddock/internal/shim"
	"paddock/internal/ui"
	"paddock/profiles"
	"paddock/scanner/secrets"
)

// Foreground runs a command that the user typed, or with DryRun describes it. A global install such as
// `npm install -g` takes one run for each package, and goes to a private place (package installs).
func Foreground(ctx context.Context, request Request) (Outcome, error) {
	command, isGlobal := installs.Parse(request.Policy.Command)
	if !isGlobal {
		_, outcome, err := runOnce(ctx, request)
		return outcome, err
	}
	// This policy is only looked at. Each run resolves its own, and asks about trust if it uses the project.
	look := request.Policy
	look.NoGrants = look.NoGrants || request.Locked
	if look.Untrusted == profiles.Refuse {
		look.Untrusted = profiles.LeaveOut
	}
	policy, err := profiles.Resolve(look)
	if err != nil {
		return Outcome{}, err
	}
	if err := checkOwnPlace(command, policy); err != nil {
		return Outcome{}, err
	}
	if passed := passOwnPlace(command.Installer, policy); len(passed) > 0 || !needsPrivatePlace(command, policy) {
		request.Policy.Flags = slices.Concat(request.Policy.Flags, passed)
		_, outcome, err := runOnce(ctx, request)
		return outcome, err
	}
	g := global{request, command, policy, installs.Open(policy.Dirs)}
	switch command.Action {
	case installs.Link:
		return g.link(ctx)
	case installs.List, installs.Outdated, installs.Locate:
		return g.list(ctx)
	}
	if !request.DryRun {
		unlock, err := g.store.Lock()
		if err != nil {
			return Outcome{}, err
		}
		defer unlock()
	}
	switch command.Action {
	case installs.Upgrade:
		return g.upgrade(ctx)
	case installs.Remove:
		return g.remove(ctx)
	}
	return g.add(ctx)
}

func runOnce(ctx context.Context, request Request) (*Run, Outcome, error) {
	r, err := Prepare(request)
	if err != nil {
		return nil, Outcome{}, err
	}
	if request.DryRun {
		r.Describe(os.Stdout)
		return r, Outcome{}, nil
	}
	outcome, err := r.Execute(ctx, Streams{})
	return r, outcome, err
}

// global carries out a command that concerns the global installs.
type global struct {
	request Request
	command installs.Command
	policy  *profiles.Policy // of the command as it was typed
	store   installs.Store
}

func (g global) add(ctx context.Context) (Outcome, error) {
	for _, job := range g.command.Jobs(g.policy.Workdir) {
		if outcome, err := g.install(ctx, job, g.policy.Workdir); err != nil || outcome.Code != 0 {
			return outcome, err
		}
	}
	return Outcome{}, nil
}

func (g global) upgrade(ctx context.Context) (Outcome, error) {
	named, err := g.named()
	if err != nil {
		return Outcome{}, err
	}
	for _, install := range named {
		job, err := install.UpgradeJob()
		if err != nil {
			return Outcome{}, err
		}
		g.say("upgrading %s with: %s", install, ui.Quote(secrets.MaskCommand(job.Words)...))
		if outcome, err := g.install(ctx, job, install.Dir); err != nil || outcome.Code != 0 {
			return outcome, err
		}
	}
	return Outcome{}, nil
}

// remove deletes each private place. That runs nothing, and so needs no sandbox, unless other packages stay in the place.
func (g global) remove(ctx context.Context) (Outcome, error) {
	named, err := g.named()
	if err != nil {
		return Outcome{}, err
	}
	typed := g.command.Names(g.policy.Workdir)
	isKept := func(name string) bool { return !slices.Contains(typed, name) }
	for _, install := range named {
		switch names := install.Names(); {
		case len(names) > 1 && slices.ContainsFunc(names, isKept):
			if !slices.ContainsFunc(names, func(name string) bool { return !isKept(name) && !filepath.IsAbs(name) }) {
				return Outcome{}, ui.Hint(fmt.Errorf("%s were installed together", install), "to remove them all: %s uninstall %s", install.Installer, ui.Quote(names...))
			}
			if _, _, outcome, err := g.fillPlace(ctx, g.store.PlanRemoval(install, g.command, typed), ""); err != nil || outcome.Code != 0 {
				return outcome, err
			}
		case g.request.DryRun:
			ui.Say("would remove %s", install)
		default:
			if err := g.store.Remove(install); err != nil {
				return Outcome{}, err
			}
			g.say("removed %s", install)
		}
	}
	return Outcome{}, nil
}

// named returns the installs that a command to remove or upgrade names. It fails if paddock did not make one of them.
func (g global) named() (named []installs.Install, err error) {
	own, err := g.store.Of(g.command.Installer)
	if err != nil {
		return nil, err
	}
	names := g.command.Names(g.policy.Workdir)
	switch {
	case len(names) > 0:
	case !g.command.NamesAll():
		names = []string{g.policy.Workdir} // as in `npm unlink -g`
	case len(own) == 0:
		return nil, g.notOurs("nothing was installed in a sandbox with " + g.command.Installer.Name)
	default:
		return own, nil
	}
	for _, name := range names {
		install, found := installs.Named(own, name)
		if !found {
			return nil, g.notOurs(name + " was not installed in a sandbox with " + g.command.Installer.Name)
		}
		if !slices.ContainsFunc(named, func(other installs.Install) bool { return other.ID == install.ID }) {
			named = append(named, install)
		}
	}
	return named, nil
}

func (g global) notOurs(why string) error {
	err := ui.Hint(errors.New(why), "`paddock wrap --list` shows what was installed in a sandbox")
	return g.withBypassHint(err, "if it was installed with no sandbox, run this command with no sandbox too")
}

// withBypassHint ends a hint with the command line that runs this command with no sandbox.
func (g global) withBypassHint(err error, hint string) error {
	line := ui.Quote(secrets.MaskCommand(g.command.Words)...)
	if shim.Exists(g.policy.Dirs.Shims(), g.command.Words[0]) {
		line = "PADDOCK_BYPASS=1 " + line
	}
	return ui.Hint(err, "%s: %s", hint, line)
}

// list runs the installer's own listing, which cannot know of the private places, and then adds those.
func (g global) list(ctx context.Context) (outcome Outcome, err error) {
	own, err := g.store.Of(g.command.Installer)
	if err != nil {
		return Outcome{}, err
	}
	names := g.command.Names(g.policy.Workdir)
	if len(names) > 0 {
		all := own
		own = nil
		for _, name := range names {
			if install, found := installs.Named(all, name); found {
				own = append(own, install)
			}
		}
	}
	// The installer would fail if it were asked only for packages that it cannot see.
	if len(names) == 0 || len(own) < len(names) || g.command.WantsData() {
		if outcome, err = g.ask(ctx, nil); err != nil {
			return outcome, err
		}
	}
	for _, install := range own {
		switch {
		case g.command.Action == installs.Locate:
			g.say("%s is not in that directory: paddock installed it in a private place, under %s", install, g.store.Installed())
		case g.command.WantsData():
			g.say("this list lacks %s, which was installed in a sandbox; see `paddock wrap --list --json`", install)
		case g.command.Action == installs.Outdated:
			more, err := g.ask(ctx, g.store.Env(install))
			if err != nil || more.Interrupt != nil {
				return more, err
			}
			outcome.Code = max(outcome.Code, more.Code)
		default:
			ui.Line(os.Stdout, "installed in a sandbox: %s", install)
		}
	}
	return outcome, nil
}

// ask runs a command that changes no install, with no project. env can point it at a private place.
func (g global) ask(ctx context.Context, env map[string]string) (Outcome, error) {
	request := g.request
	request.Policy.NoProject, request.Policy.GlobalGrants = true, true
	request.Policy.Flags = slices.Clone(request.Policy.Flags)
	for name, value := range env {
		request.Policy.Flags = append(request.Policy.Flags, profiles.FlagValue{Name: "env", Value: name + "=" + value})
	}
	_, outcome, err := runOnce(ctx, request)
	return outcome, err
}

func (g global) say(format string, args ...any) {
	if !g.request.Quiet {
		ui.Say(format, args...)
	}
}

// withReadOnly adds a --ro flag for each path that is outside the project. A path in it needs none, and must get none:
// naming a path lifts its guard.
func withReadOnly(flags []profiles.FlagValue, paths []string, project string) []profiles.FlagValue {
	flags = slices.Clone(flags)
	for _, path := range paths {
		if !fspath.Within(path, project) {
			flags = append(flags, profiles.FlagValue{Name: "ro", Value: path})
		}
	}
	return flags
}
