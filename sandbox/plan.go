// Package sandbox turns a resolved policy into an ordered plan, and runs a command in it under bubblewrap.
package sandbox

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"paddock/internal/fspath"
	"paddock/internal/project"
	"paddock/internal/ui"
	"paddock/netproxy"
	"paddock/profiles"
	"paddock/scanner"
)

// SelfPath is paddock's own binary inside every sandbox.
const SelfPath = "/run/paddock/paddock"

// mostMounts keeps bwrap's argv under its limit of 9,000 words where it has to make every mount, which for that
// many takes it seconds.
const mostMounts = 1000

// Plan is all that a run will see. Making one changes nothing.
type Plan struct {
	Policy  *profiles.Policy
	Mounts  []Mount // in the order in which they are made
	Env     map[string]profiles.Entry[string]
	Workdir string
	Notices []string // what the user should hear before the run

	bwrap     scanner.Bwrap
	mounts    mounts
	modules   modules
	missing   []string            // paddock's own directories that must exist so that the sandbox cannot make them
	baselines []*project.Baseline // of the project, and of a writable repository outside it
}

type planner struct {
	*Plan
	resolver  fspath.Resolver
	home      string   // its real path
	restricts mounts   // an untrusted file's read-only rules, which may only take write access away
	hides     mounts   // the user's own, applied last
	hostile   []string // where a sandbox can have planted a link
}

// NewPlan decides what a run under policy sees.
func NewPlan(policy *profiles.Policy) (*Plan, error) {
	bwrap, err := policy.System.Bwrap()
	if err != nil {
		if path, lookErr := exec.LookPath("bwrap"); lookErr == nil && fspath.WithinAny(fspath.Real(path), policy.Search().Avoid) {
			err = ui.Hint(err, "%s does not count: this run could write there", path)
		}
		return nil, err
	}
	p := planner{hides: mounts{}, restricts: mounts{}, Plan: &Plan{
		Policy: policy, Env: maps.Clone(policy.Env), Notices: slices.Clone(policy.Notices), bwrap: bwrap, mounts: mounts{},
	}}
	// What opens comes first and what closes last, so that nothing reopens what was closed.
	for _, step := range []func() error{
		p.addBase, p.addGrants, p.addModules, p.addPrograms, p.addCaches,
		p.guardProject, p.addFiles, p.guardSecrets, p.guardPaddock, p.addRestrictions, p.addHides,
	} {
		if err := step(); err != nil {
			return nil, err
		}
	}
	p.prune()
	if len(p.mounts) > mostMounts {
		return nil, ui.Hint(fmt.Errorf("this run needs %d mounts, and the limit is %d", len(p.mounts), mostMounts),
			"run in one repository or package, or grant a directory in place of the paths in it")
	}
	p.Mounts = p.mounts.ordered()
	p.chooseWorkdir()
	p.finishEnv()
	p.noteSurprises()
	return p.Plan, nil
}

// At returns the mount that decides what a run finds at a real path. Its Kind is "" where nothing is mounted.
func (p *Plan) At(path string) Mount { return p.mounts.covering(path) }

func (p *planner) add(m Mount) { p.mounts[m.Path] = m }

func (p *planner) addLinks(links []fspath.Link, layer string) {
	for _, link := range links {
		p.add(Mount{Kind: Link, Path: link.Path, Source: link.Target, Layer: layer})
	}
}

// show mounts a resolved path at its real place, and recreates the links that lead there.
func (p *planner) show(kind Kind, target fspath.Resolved, origin profiles.Origin) {
	p.addLinks(target.Links, origin.Layer)
	if existing, taken := p.mounts[target.Path]; taken && origin.Builtin && existing.Kind != Link {
		return
	}
	const largestCopy = 256 << 10
	mode := target.Info.Mode()
	inEtc := origin.Builtin && kind == ReadOnly && strings.HasPrefix(target.Path, "/etc/")
	p.add(Mount{
		Kind: kind, Path: target.Path, Source: target.Path, Layer: origin.Layer,
		dir: mode.IsDir(), named: !origin.Builtin, system: origin.Builtin && !fspath.WithinAny(target.Path, p.hostile),
		copied: inEtc && mode.IsRegular() && mode&0o004 != 0 && target.Info.Size() <= largestCopy,
	})
}

// addBase makes the fresh directories, the home and the project.
func (p *planner) addBase() error {
	const core = "core"
	p.add(Mount{Kind: Proc, Path: "/proc", Layer: core, dir: true})
	p.add(Mount{Kind: Dev, Path: "/dev", Layer: core, dir: true})
	for _, dir := range []string{"/tmp", "/var/tmp", "/run"} {
		p.add(Mount{Kind: Scratch, Path: dir, Layer: core, dir: true})
	}
	self, err := os.Executable()
	if err != nil {
		return fmt.Errorf("cannot find paddock's own binary: %w", err)
	}
	if err := p.checkReach(self); err != nil {
		return ui.Hint(err, "paddock itself is in there: run it as that user, or install it for all with --prefix /usr/local")
	}
	p.add(Mount{Kind: ReadOnly, Path: SelfPath, Source: self, Layer: core, system: true})

	home, _ := p.resolver.Resolve(p.Policy.Dirs.Home)
	p.home = home.Path
	p.addLinks(home.Links, core)
	switch name := p.Policy.Home; {
	case name.Value != "" && p.home == "/":
		return ui.Hint(fmt.Errorf("--home needs a home directory, and HOME is /"), "set HOME to a directory of its own")
	case name.Value != "":
		source := fspath.Real(filepath.Join(p.Policy.Dirs.Data, "homes", name.Value))
		p.add(Mount{Kind: Writable, Path: p.home, Source: source, Layer: name.Layer, dir: true, private: true})
	case p.home != "/":
		p.add(Mount{Kind: Scratch, Path: p.home, Layer: core, dir: true})
	}

	if root := p.Policy.Project; root != "" {
		p.add(Mount{Kind: Writable, Path: root, Source: root, Layer: core, dir: true})
		p.hostile = append(p.hostile, root)
		// The way by which the user came, which their shell and their editor still use.
		if here, err := p.resolver.Resolve(os.Getenv("PWD")); err == nil && here.Path == p.Policy.Workdir {
			p.addLinks(here.Links, core)
		}
	}
	return nil
}

// CacheDir is where the private caches of a policy's project are kept.
func CacheDir(policy *profiles.Policy) string {
	return filepath.Join(policy.Dirs.Cache, "projects", project.Key(policy.Project))
}

// addCaches gives each cache path a directory that belongs to this project alone.
func (p *planner) addCaches() error {
	if p.Policy.Project == "" {
		return nil
	}
	base := fspath.Real(CacheDir(p.Policy))
	for _, cache := range p.Policy.Caches {
		relative, err := filepath.Rel(p.Policy.Dirs.Home, cache.Value)
		if err != nil {
			return err
		}
		path := filepath.Join(p.home, relative)
		if _, taken := p.mounts[path]; !taken && p.canMountAt(path, fs.ModeDir) {
			if !canWrite(base) {
				p.Notices = append(p.Notices, fmt.Sprintf("%s cannot be written, so this run keeps no cache; set XDG_CACHE_HOME", p.Policy.Dirs.Cache))
				return nil
			}
			source := filepath.Join(base, strings.ReplaceAll(strings.TrimPrefix(relative, "."), "/", "-"))
			p.add(Mount{Kind: Writable, Path: path, Source: source, Layer: cache.Layer, dir: true, private: true})
		}
	}
	return nil
}

// canWrite reports whether a directory can be written in, or made.
func canWrite(dir string) bool {
	err := unix.Access(dir, unix.W_OK)
	return err == nil || errors.Is(err, unix.ENOENT) && canWrite(filepath.Dir(dir))
}

// canMountAt reports whether a mount at path would go there, and leave no mount point behind on the host.
func (p *planner) canMountAt(path string, want fs.FileMode) bool {
	if above := p.mounts.above(path); !above.ShowsHost() {
		return above.Kind != Link
	}
	found, err := p.resolver.Resolve(path)
	return err == nil && found.Path == path && found.Info.Mode().Type() == want
}

// prune drops what the mount above already gives. Each mount costs time at every start.
func (p *planner) prune() {
	for _, m := range p.mounts.ordered() {
		above := p.mounts.above(m.Path)
		switch {
		case m.Kind == Link && above.ShowsHost(),
			m.ShowsHost() && above.ShowsHost() && above.Kind == m.Kind && !m.named,
			m.Kind == Hidden && above.Kind == Hidden:
			delete(p.mounts, m.Path)
		case m.copied && above.Kind != "" && above.Kind != Scratch:
			m.copied = false
			p.add(m)
		case m.Kind == Link && above.private:
			m.private = true
			p.add(m)
		}
	}
}

// noteSurprises tells of what the command line seems to ask for, and will not get.
func (p *planner) noteSurprises() {
	network := p.Policy.Network
	if network.Mode.Value == profiles.NetFull && slices.ContainsFunc(network.Allow, func(rule profiles.Entry[netproxy.Rule]) bool {
		return rule.Layer == network.Mode.Layer
	}) {
		p.Notices = append(p.Notices, "the network mode is full, so every host is allowed, and not only those listed")
	}
	for _, argument := range p.Policy.Command {
		_, number, _ := strings.Cut(argument, "/dev/fd/")
		if fd, err := strconv.Atoi(number); err == nil && fd > unix.Stderr {
			p.Notices = append(p.Notices, fmt.Sprintf("/dev/fd/%d does not exist inside, where only stdin, stdout and stderr go; use a pipe or a file", fd))
		}
	}
}

func (p *planner) chooseWorkdir() {
	p.Workdir = p.Policy.Workdir
	if at := p.At(p.Workdir); !at.ShowsHost() && at.Path != p.Workdir {
		p.Workdir = p.home
	}
}
