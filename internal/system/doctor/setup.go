package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"paddock/internal/launch/cgroup"
	"paddock/internal/launch/pid1"
	"paddock/internal/shim"
	"paddock/internal/system/hostinfo"
	"paddock/internal/ui"
	"paddock/profiles"
)

// Doctor runs Check, and also looks for anything in the user's set-up that makes runs fail or protect less.
func Doctor(ctx context.Context, machine Machine) Report {
	setup := Report{OK: true}
	setup.checkSystem(hostinfo.This())
	setup.checkVersions(machine)
	setup.checkConfiguration(cgroup.ThisManager())
	setup.checkDirectories(machine.Site.Dirs.Own())
	setup.checkRegistries(machine)
	setup.checkShims(machine.Site.Dirs.Shims())
	report := Check(ctx, machine)
	return Report{report.OK && setup.OK, append(report.Findings, setup.Findings...)}
}

func (r *Report) checkSystem(h hostinfo.Machine) {
	notes := map[hostinfo.Trait]string{
		hostinfo.Docker: "in Docker: the container's options decide what a sandbox may do",
		hostinfo.Podman: "in Podman: the container's options decide what a sandbox may do",
		hostinfo.WSL1:   "WSL 1, which has no namespaces",
		hostinfo.WSL2:   "WSL2: keep projects in the Linux file system, since a change made from Windows under /mnt goes unnoticed",
		hostinfo.NixOS:  "a sandbox sees /nix/store but not the Nix daemon: enter `nix develop` first, and run paddock in it",
		hostinfo.OSTree: "an image-based system: install tools with rpm-ostree, or under your home",
	}
	parts := []string{h.Distribution(), "Linux " + h.Kernel()}
	for _, trait := range h.Traits() {
		parts = append(parts, notes[trait])
	}
	r.add("system", OK, strings.Join(parts, "; "))
}

// checkVersions names what an older bwrap or kernel leaves open.
func (r *Report) checkVersions(machine Machine) {
	bwrap, err := machine.System.Bwrap()
	if err == nil && !bwrap.BindFD {
		r.add("bwrap version", Warn, bwrap.Version+" mounts by path, so another run in the same project could swap a path as a sandbox starts",
			"update to bubblewrap 0.12 or later")
	}
	if err == nil && !bwrap.Overlay {
		r.add("bwrap version", Warn, bwrap.Version+" has no overlays, which --review needs", "update to bubblewrap 0.11 or later")
	}
	if pid1.CanBlockAbstractSockets() {
		r.add("landlock", OK, "this machine's abstract sockets stay closed under --net=full")
	} else {
		r.add("landlock", Warn, "--net=full opens this machine's abstract sockets, such as X11's",
			"name hosts with --domain instead, or use Linux 6.12 or later with Landlock")
	}
}

func (r *Report) checkConfiguration(machine cgroup.Manager) {
	policy, err := profiles.Resolve(profiles.Request{})
	if _, untrusted := errors.AsType[*profiles.UntrustedError](err); untrusted {
		r.addResult("configuration", ui.Hint(err, "review and accept it with `paddock trust`"), Warn, "")
		return
	}
	if err == nil {
		err = unusableLimits(policy, machine)
	}
	r.addResult("configuration", err, Fail, "no error in profiles.toml, or in this project's paddock.toml")
}

// unusableLimits returns an error if a file sets a limit that this machine cannot apply, since every run is then refused.
func unusableLimits(policy *profiles.Policy, machine cgroup.Manager) error {
	file := cmp.Or(policy.Limits.Memory.Origin, policy.Limits.CPU.Origin, policy.Limits.Pids.Origin)
	if err := machine.Usable(); file.IsSet() && err != nil {
		return ui.Hint(fmt.Errorf("no run starts here, since %s sets a limit and %w", file, err), "to run without it, remove mem, cpu and pids there")
	}
	return nil
}

func (r *Report) checkDirectories(own []string) {
	for _, dir := range own {
		err := unix.Access(dir, unix.W_OK)
		for errors.Is(err, fs.ErrNotExist) {
			dir = filepath.Dir(dir)
			err = unix.Access(dir, unix.W_OK)
		}
		if err != nil {
			r.add("directories", Warn, fmt.Sprintf("cannot keep caches, trust or logs in %s: %v", dir, err),
				"make it yours, or point XDG_CONFIG_HOME, XDG_DATA_HOME, XDG_STATE_HOME and XDG_CACHE_HOME elsewhere")
			return
		}
	}
	r.add("directories", OK, "paddock can write its own directories")
}

func (r *Report) checkRegistries(machine Machine) {
	for _, tool := range machine.registryTools() {
		if hosts, err := machine.registryHosts(tool); err != nil || len(hosts) > 0 {
			r.addResult(tool, err, Warn, "downloads from "+strings.Join(hosts, ", "))
		}
	}
}

// checkShims fails for a shim that the shell would not run, because the user believes that the command is sandboxed.
func (r *Report) checkShims(dir string) {
	list, err := shim.List(dir)
	if err != nil {
		r.addResult("shims", err, Fail, "")
	}
	line, file := shim.PathLine(dir)
	fix := fmt.Sprintf("make this the last line of %s, and open a new shell: %s", file, line)
	for _, wrapped := range list {
		switch name := "shim " + wrapped.Name; wrapped.State {
		case shim.Active:
			r.add(name, OK, "comes first on PATH")
		case shim.Shadowed:
			r.add(name, Fail, wrapped.Program+" comes earlier on PATH, and runs with no sandbox", fix)
		case shim.NotOnPath:
			r.add(name, Fail, dir+" is not on PATH, so "+wrapped.Name+" runs with no sandbox", fix)
		case shim.Broken:
			again := []string{"paddock", "wrap", wrapped.Name}
			if len(wrapped.Flags) > 0 {
				again = append(append(again, "--"), wrapped.Flags...)
			}
			r.add(name, Fail, "paddock is no longer where this shim looks for it", "run: "+ui.Quote(again...))
		}
	}
}
