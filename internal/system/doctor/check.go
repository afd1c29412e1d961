package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"slices"

	"paddock/internal/launch/cgroup"
	"paddock/internal/system/hostinfo"
	"paddock/internal/system/optional"
	"paddock/internal/ui"
)

// Check starts real sandboxes, and tries each protection from inside.
func Check(ctx context.Context, machine Machine) Report {
	report := Report{OK: true}
	bwrap, err := machine.System.Bwrap()
	if report.addResult("bwrap", err, Fail, bwrap.Version+" at "+bwrap.Path); err != nil {
		report.skipUntried(probeNamespaces, "apparmor", probeFiles, probeSeccomp, probeProxy, "limits", "modules")
		return report
	}
	p, err := newScratchProject(machine)
	if err != nil {
		report.add("scratch", Fail, err.Error(), "point TMPDIR at a directory that you can write")
		return report
	}
	defer p.remove()
	if !p.checkIsolation(ctx, &report) {
		report.skipUntried(probeFiles, probeSeccomp, probeProxy, "limits", "modules")
		return report
	}
	report.addResult(probeSeccomp, p.runOne(ctx, probeSeccomp, probeRequest{}), Fail, "a forbidden system call is refused")
	report.addResult(probeProxy, p.checkProxy(ctx), Fail, "an allowed host is reached, another is refused, and the proxy cannot be bypassed")
	p.checkLimits(ctx, &report)
	for _, module := range optional.All() {
		p.checkModule(ctx, &report, module)
	}
	return report
}

func (r *Report) skipUntried(names ...string) {
	for _, name := range names {
		r.add(name, Skip, "not tried, since no sandbox starts")
	}
}

// checkIsolation probes the namespaces and the mounts, and reports whether a sandbox started at all. It turns seccomp
// off, so that a kernel without seccomp fails only the seccomp check.
func (p *scratchProject) checkIsolation(ctx context.Context, report *Report) (started bool) {
	request := probeRequest{Probes: []string{probeNamespaces, probeFiles}, Namespaces: ownNamespaces(), Outside: p.outsideFile()}
	failures, err := p.run(ctx, request, flag("seccomp", "none"))
	restricts := hostinfo.This().AppArmorRestricts()
	if errors.Is(err, hostinfo.ErrAppArmor) {
		report.add(probeNamespaces, Fail, "AppArmor forbids user namespaces")
		report.addResult("apparmor", err, Fail, "")
		return false
	}
	report.addResult(probeNamespaces, cmp.Or(err, failures[probeNamespaces]), Fail, "its own user, mount, pid, network, IPC and UTS; no capabilities")
	switch {
	case !restricts:
		report.add("apparmor", OK, "does not restrict user namespaces")
	case err == nil:
		report.add("apparmor", OK, "restricts user namespaces, and allows this bwrap")
	default:
		report.skipUntried("apparmor")
	}
	if err == nil {
		report.addResult(probeFiles, failures[probeFiles], Fail, "the project is writable, src is not; .env, other files and variables are out of sight")
	}
	return err == nil
}

// checkProxy listens on two loopback ports, and allows the sandbox to reach only the first.
func (p *scratchProject) checkProxy(ctx context.Context) error {
	var addresses [2]string
	for i := range addresses {
		server, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return err
		}
		defer server.Close()
		addresses[i] = server.Addr().String()
	}
	request := probeRequest{Allowed: addresses[0], Other: addresses[1]}
	return p.runOne(ctx, probeProxy, request, flag("domain", request.Allowed), flag("domain", dnsTestHost))
}

// checkLimits needs no probe: a run reads each limit back from the kernel, and fails if it is not in force.
func (p *scratchProject) checkLimits(ctx context.Context, report *Report) {
	if err := cgroup.ThisManager().Usable(); err != nil {
		report.add("limits", Warn, "--mem, --cpu and --pids do not work: "+err.Error(), ui.Hints(err)...)
		return
	}
	var failed bool
	for _, limit := range [][2]string{{"mem", "256M"}, {"cpu", "1"}, {"pids", "256"}} {
		if _, err := p.run(ctx, probeRequest{}, flag(limit[0], limit[1])); err != nil {
			failed = true
			report.addResult("limits", err, Warn, "")
		}
	}
	if !failed {
		report.add("limits", OK, "--mem, --cpu and --pids take effect in a systemd scope")
	}
}

func (p *scratchProject) checkModule(ctx context.Context, report *Report, module optional.Module) {
	grant := module.Find(p.Site.Dirs.Home, p.Site.Environ)
	if grant.Lacks != "" {
		report.add(module.Name, Skip, "needs "+grant.Lacks)
		return
	}
	// Try the sockets outside first. A dead server is not the sandbox's fault, and the user knows only the outside path.
	if err := (probeRequest{Sockets: slices.Collect(maps.Values(grant.Sockets))}).module(); err != nil {
		report.add(module.Name, Warn, "its server does not answer, even outside a sandbox: "+err.Error(), "it needs "+module.Needs)
		return
	}
	request := probeRequest{Sockets: slices.Collect(maps.Keys(grant.Sockets)), Files: grant.Devices, UserNamespaces: module.UserNamespaces}
	if port := grant.Display.Port; port != 0 && len(request.Sockets) == 0 {
		report.add(module.Name, Skip, fmt.Sprintf("the X display is on a TCP port, and needs --forward %d", port))
		return
	}
	if module.Needs == "" { // the module has no socket or device, so check its files
		request.Files = grant.ReadOnly
	}
	if grant.Bus != "" {
		request.Bus = "unix:path=" + optional.BusPath
	}
	asked := flag("optional", module.Name)
	if module.Name == optional.GUI {
		asked = flag("gui", "true")
	}
	report.addResult(module.Name, p.runOne(ctx, probeModule, request, asked), Warn, "works with "+module.Flag())
}
