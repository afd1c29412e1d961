// Package sandbox turns a resolved policy into a Plan: the ordered mounts, the environment and the working directory
// of a run. Nothing changes a Plan after NewPlan has returned it. Plan.Start hands it to bubblewrap.
//
// The planner first adds what opens the sandbox (grants.go, modules.go, programs.go), and then the guards, which are
// mounts that take access away again (project_guards.go, guards.go).
package sandbox

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"paddock/internal/fspath"
	"paddock/internal/kept"
	"paddock/internal/launch/mount"
	"paddock/internal/project"
	"paddock/internal/system/optional"
	"paddock/internal/ui"
	"paddock/netproxy"
	"paddock/profiles"
)

// SelfPath is paddock's own binary inside every sandbox.
const SelfPath = "/run/paddock/paddock"

// Plan is all that a run will see. Making one changes nothing on the machine.
type Plan struct {
	Policy  *profiles.Policy
	Mounts  []Mount // in the order in which they are made
	Env     map[string]profiles.Entry[string]
	Workdir string
	Notices []string // what the user should hear before the run

	// Baselines has one entry for each tree that the command can write, for the sweep after the run.
	Baselines []project.Baseline
	// StagedLater is what runs later in a project whose writes are staged. That project has no baseline.
	StagedLater project.Later
	// NamedPackages are the packages outside the project that the command line tells a package manager to install.
	NamedPackages []string
	// WorkPlaces is where a command's work would vanish with the sandbox. HomePlaces is where a private home keeps it.
	WorkPlaces, HomePlaces kept.Places
	// PrivateFiles are the project's files of which the command has its own copy.
	PrivateFiles []PrivateFile
	// GitObstacles are the reasons why git cannot do all that the policy lets it.
	GitObstacles []GitObstacle
	// UserNamespaces lets the command create user namespaces, as a browser's own sandbox does.
	UserNamespaces bool
	// WaitForAll makes the run last until its last process has ended, and not only the command.
	WaitForAll bool

	git     gitChores
	mounts  mounts
	ca      *netproxy.CA // nil if no host is inspected
	display optional.Display
	bus     *optional.BusProxy
	missing []string // paddock's own directories that Start must create, so that they can be hidden

	caFiles   []string // Java's trust store, if the run may use it
	withoutCA []Mount

	planned  time.Time      // when planning began
	searched []searchedTree // the project and the granted directories
}

// Options holds the inputs of planning that are not policy.
type Options struct {
	// StageIn, if set, keeps every write to the project in an overlay. It is asked for the overlay's directories for
	// each writable path of the project, outer ones first, and they must exist when the run starts. For a writable
	// file in a read-only directory, upper must be a copy of the file.
	StageIn func(path string) (upper, work string)
	// KeepRelativePaths starts a command that has no project in the policy's working directory, if its command line
	// names a granted file relative to that directory. Such a command otherwise starts in its home.
	KeepRelativePaths bool
	// Installed is what the run gets of the global installs.
	Installed Installed
}

// planner holds what is needed only while a Plan is being made.
type planner struct {
	*Plan
	options        Options
	resolver       fspath.Resolver
	home           string   // the real path of the user's home
	restricts      mounts   // an untrusted file's read-only rules, which may only take write access away
	hides          mounts   // the user's own hide rules, which are applied last
	scriptPackages []string // directories that are shown for an interpreter's script, and may be other projects
	absentGrants   []string // writable paths that the user named, that lift a default, and that do not exist yet
	hostile        []string // directories in which an earlier sandbox can have planted a symlink
}

// NewPlan decides what a run under policy sees.
func NewPlan(policy *profiles.Policy, options Options) (*Plan, error) {
	p := planner{options: options, hides: mounts{}, restricts: mounts{}, Plan: &Plan{
		Policy: policy, Env: maps.Clone(policy.Env), Notices: slices.Clone(policy.Notices), mounts: mounts{}, planned: time.Now(),
	}}
	// What opens comes first and what closes last, so that nothing reopens what was closed.
	for _, step := range []func() error{
		p.addBase, p.addGrants, p.addModules, p.addPrograms, p.addAgentPrograms, p.addInstalled, p.addNamedPackages, p.addCaches, p.addNodeHeaders, p.addWorkdir,
		p.guardProjects, p.addPrivateFiles, p.openEggInfo, p.addFiles, p.makeRunCA, p.guardSecrets, p.guardPaddock, p.addRestrictions, p.addHides, p.reconcileGit,
		p.copyPackageBins, p.splitAgentSymlinks,
	} {
		if err := step(); err != nil {
			return nil, err
		}
	}
	p.prune()
	if options.StageIn != nil {
		if err := p.stageProject(); err != nil {
			return nil, err
		}
	}
	if len(p.mounts) > mount.Limit {
		return nil, ui.Hint(fmt.Errorf("this run needs %d mounts, and the limit is %d", len(p.mounts), mount.Limit),
			"run in one repository or package, or grant a directory in place of the paths in it")
	}
	p.Mounts = p.mounts.ordered()
	p.addCAMounts()
	p.noteExposure()
	p.chooseWorkdir()
	p.noteWorkPlaces()
	p.finishEnv()
	p.noteSurprises()
	return p.Plan, nil
}

// At returns the mount that decides what a run finds at a real path. Its Kind is "" where nothing is mounted.
func (p *Plan) At(path string) Mount { return p.mounts.covering(path) }

func (p *planner) add(m Mount) { p.mounts[m.Path] = m }

func (p *planner) notice(format string, args ...any) {
	p.Notices = append(p.Notices, fmt.Sprintf(format, args...))
}

func (p *planner) addSymlinks(links []fspath.Symlink, origin profiles.Origin) {
	for _, link := range links {
		p.add(Mount{Kind: Symlink, Path: link.Path, Source: link.Target, Origin: origin})
	}
}

// show mounts a resolved path at its real place, and recreates the symlinks that lead there.
func (p *planner) show(kind Kind, target fspath.Resolved, origin profiles.Origin) {
	p.addSymlinks(target.Symlinks, origin)
	if existing, taken := p.mounts[target.Path]; taken && origin.Builtin() && existing.Kind != Symlink {
		return
	}
	const largestCopy = 256 << 10
	mode := target.Info.Mode()
	inEtc := origin.Builtin() && kind == ReadOnly && strings.HasPrefix(target.Path, "/etc/")
	p.add(Mount{
		Kind: kind, Path: target.Path, Source: target.Path, Origin: origin,
		dir: mode.IsDir(), named: !origin.Builtin(), system: origin.Builtin() && !fspath.WithinAny(target.Path, p.hostile),
		copied: inEtc && mode.IsRegular() && mode&0o004 != 0 && target.Info.Size() <= largestCopy,
	})
}

// addBase makes the fresh directories, the home and the project.
func (p *planner) addBase() error {
	core := profiles.Core
	p.add(Mount{Kind: Proc, Path: "/proc", Origin: core, dir: true})
	p.add(Mount{Kind: Dev, Path: "/dev", Origin: core, dir: true})
	for _, dir := range []string{"/tmp", "/var/tmp", "/run"} {
		p.add(Mount{Kind: Scratch, Path: dir, Origin: core, dir: true})
	}
	self, err := os.Executable()
	if err != nil {
		return fmt.Errorf("cannot find paddock's own binary: %w", err)
	}
	if err := p.checkRootCanReach(self); err != nil {
		return ui.Hint(err, "paddock's binary is in that directory: run it as that user, or install it for all with --prefix /usr/local")
	}
	p.add(Mount{Kind: ReadOnly, Path: SelfPath, Source: self, Origin: core, system: true})

	home, _ := p.resolver.Resolve(p.Policy.Dirs.Home)
	p.home = home.Path
	p.addSymlinks(home.Symlinks, core)
	switch name := p.Policy.Home; {
	case name.Value != "" && p.home == "/":
		return ui.Hint(fmt.Errorf("--home needs a home directory, and HOME is /"), "set HOME to a directory of its own")
	case name.Value != "":
		source := PrivateHomeDir(p.Policy.Dirs.Data, name.Value)
		p.add(Mount{Kind: Writable, Path: p.home, Source: source, Origin: name.Origin, dir: true, private: true})
	case p.home != "/":
		p.add(Mount{Kind: Scratch, Path: p.home, Origin: core, dir: true})
	}

	if root := p.Policy.Project; root != "" {
		p.add(Mount{Kind: Writable, Path: root, Source: root, Origin: core, dir: true})
		p.hostile = append(p.hostile, root)
		// $PWD keeps the symlinks by which the user came. Paths from their shell and their editor still use them.
		if here, err := p.resolver.Resolve(p.Policy.Environ["PWD"]); err == nil && here.Path == p.Policy.Workdir {
			p.addSymlinks(here.Symlinks, core)
		}
	}
	return nil
}

// canMountAt reports whether a mount at path would go there, and leave no empty mount point among the user's files.
func (p *planner) canMountAt(path string, want fs.FileMode) bool {
	if above := p.mounts.above(path); !above.ShowsRealFiles() {
		return above.Kind != Symlink
	}
	found, err := p.resolver.Resolve(path)
	return err == nil && found.Path == path && found.Info.Mode().Type() == want
}

// prune drops what the mount above already gives. Each mount costs time at every start.
func (p *planner) prune() {
	for _, m := range p.mounts.ordered() {
		above := p.mounts.above(m.Path)
		switch {
		case m.Kind == Symlink && above.ShowsRealFiles(),
			m.ShowsRealFiles() && above.ShowsRealFiles() && above.Kind == m.Kind && !m.named,
			m.Kind == Hidden && above.Kind == Hidden:
			delete(p.mounts, m.Path)
		case m.copied && above.Kind != "" && above.Kind != Scratch:
			m.copied = false
			p.add(m)
		case m.Kind == Symlink && above.private:
			m.private = true
			p.add(m)
		}
	}
}

// noteSurprises tells the user what the command line seems to ask for, and will not get.
func (p *planner) noteSurprises() {
	network := p.Policy.Network
	if network.Mode.Value == profiles.NetFull && slices.ContainsFunc(network.Allow, func(rule profiles.Entry[netproxy.Rule]) bool {
		return rule.Origin == network.Mode.Origin
	}) {
		p.notice("the network mode is full, so every host is allowed, and not only those listed")
	}
}

// chooseWorkdir starts the command where the user is, or in its home if the sandbox cannot see that place.
func (p *planner) chooseWorkdir() {
	p.Workdir = p.Policy.Workdir
	at := p.At(p.Workdir)
	keptForPaths := p.options.KeepRelativePaths && slices.ContainsFunc(p.Policy.Command, p.isGrantedRelativePath)
	if !at.ShowsRealFiles() && at.Path != p.Workdir && !keptForPaths {
		p.Workdir = p.home
	}
}

// isGrantedRelativePath reports whether a word such as server/index.js, or --config=app.json, names a granted file.
func (p *planner) isGrantedRelativePath(word string) bool {
	if _, value, assigned := strings.Cut(word, "="); assigned {
		word = value
	}
	at := p.At(filepath.Join(p.Policy.Workdir, word))
	return filepath.IsLocal(word) && at.ShowsRealFiles() && fspath.Within(at.Path, p.Policy.Workdir)
}
