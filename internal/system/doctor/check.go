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
	if report.judge("bwrap", err, Fail, bwrap.Version+" at "+bwrap.Path); err != nil {
		report.untried(probeNamespaces, "apparmor", probeFiles, probeSeccomp, probeProxy, "limits", "modules")
		return report
	}
	t, err := newTrial(machine)
	if err != nil {
		report.add("scratch", Fail, err.Error(), "point TMPDIR at a directory that you can write")
		return report
	}
	defer t.remove()
	if !t.isolation(ctx, &report) {
		report.untried(probeFiles, probeSeccomp, probeProxy, "limits", "modules")
		return report
	}
	report.judge(probeSeccomp, t.try(ctx, probeSeccomp, order{}), Fail, "a forbidden system call is refused")
	report.judge(probeProxy, t.proxy(ctx), Fail, "an allowed host is reached, another is refused, and there is no way round")
	t.limits(ctx, &report)
	for _, module := range optional.All() {
		t.module(ctx, &report, module)
	}
	return report
}

func (r *Report) untried(names ...string) {
	for _, name := range names {
		r.add(name, Skip, "not tried, since no sandbox starts")
	}
}

// isolation reports whether a sandbox started. It has no filter, which can fail for a reason of its own.
func (t *trial) isolation(ctx context.Context, report *Report) (started bool) {
	o := order{Probes: []string{probeNamespaces, probeFiles}, Namespaces: ownNamespaces(), Outside: t.outsideFile()}
	failures, err := t.run(ctx, o, flag("seccomp", "none"))
	restricts := hostinfo.This().AppArmorRestricts()
	if errors.Is(err, hostinfo.ErrAppArmor) {
		report.add(probeNamespaces, Fail, "AppArmor forbids them")
		report.judge("apparmor", err, Fail, "")
		return false
	}
	report.judge(probeNamespaces, cmp.Or(err, failures[probeNamespaces]), Fail, "its own user, mount, pid, network, IPC and UTS; no capabilities")
	switch {
	case !restricts:
		report.add("apparmor", OK, "does not restrict user namespaces")
	case err == nil:
		report.add("apparmor", OK, "restricts user namespaces, and allows this bwrap")
	default:
		report.untried("apparmor")
	}
	if err == nil {
		report.judge(probeFiles, failures[probeFiles], Fail, "the project is writable, src is not; .env, other files and variables are out of sight")
	}
	return err == nil
}

func (t *trial) proxy(ctx context.Context) error {
	var addresses [2]string
	for i := range addresses {
		server, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return err
		}
		defer server.Close()
		addresses[i] = server.Addr().String()
	}
	o := order{Allowed: addresses[0], Other: addresses[1]}
	return t.try(ctx, probeProxy, o, flag("domain", o.Allowed), flag("domain", stubName))
}

// limits relies on the launcher, which reads each limit back from the kernel.
func (t *trial) limits(ctx context.Context, report *Report) {
	if err := cgroup.ThisManager().Usable(); err != nil {
		report.add("limits", Warn, "--mem, --cpu and --pids do not work: "+err.Error(), ui.Hints(err)...)
		return
	}
	var failed bool
	for _, limit := range [][2]string{{"mem", "256M"}, {"cpu", "1"}, {"pids", "256"}} {
		if _, err := t.run(ctx, order{}, flag(limit[0], limit[1])); err != nil {
			failed = true
			report.judge("limits", err, Warn, "")
		}
	}
	if !failed {
		report.add("limits", OK, "--mem, --cpu and --pids take effect in a systemd scope")
	}
}

func (t *trial) module(ctx context.Context, report *Report, module optional.Module) {
	grant := module.Find(t.Site.Dirs.Home, t.Site.Environ)
	if grant.Lacks != "" {
		report.add(module.Name, Skip, "needs "+grant.Lacks)
		return
	}
	// A socket that is dead outside is no fault of the sandbox, and its path inside would mean nothing to the user.
	if err := (order{Sockets: slices.Collect(maps.Values(grant.Sockets))}).module(); err != nil {
		report.add(module.Name, Warn, "its server does not answer, even outside a sandbox: "+err.Error(), "it needs "+module.Needs)
		return
	}
	o := order{Sockets: slices.Collect(maps.Keys(grant.Sockets)), Files: grant.Devices, UserNamespaces: module.UserNamespaces}
	if port := grant.Display.Port; port != 0 && len(o.Sockets) == 0 {
		report.add(module.Name, Skip, fmt.Sprintf("the X display is on a TCP port, and needs --forward %d", port))
		return
	}
	if module.Needs == "" { // it is nothing but its files
		o.Files = grant.ReadOnly
	}
	if grant.Bus != "" {
		o.Bus = "unix:path=" + optional.BusPath
	}
	asked := flag("optional", module.Name)
	if module.Name == optional.GUI {
		asked = flag("gui", "true")
	}
	report.judge(module.Name, t.try(ctx, probeModule, o, asked), Warn, "works with "+module.Flag())
}
