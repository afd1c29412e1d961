package sandbox

import (
	"fmt"
	"path/filepath"
	"slices"

	"paddock/internal/fspath"
	"paddock/internal/system/optional"
	"paddock/internal/ui"
	"paddock/profiles"
)

// addModules adds what --gui and --optional ask for.
func (p *planner) addModules() error {
	names := profiles.Values(p.Policy.Modules)
	if p.Policy.GUI.Value {
		names = append(names, optional.GUI)
		p.addBrowserDir()
	}
	if len(names) == 0 {
		return nil
	}
	for _, module := range optional.Select(names) {
		if err := p.addModule(module); err != nil {
			return fmt.Errorf("%s: %w", module.Flag(), err)
		}
	}
	return nil
}

func (p *planner) addModule(module optional.Module) (err error) {
	origin := profiles.Origin{Kind: profiles.ModuleLayer, Name: module.Name}
	grant := module.Find(p.Policy.Dirs.Home, p.Policy.Environ)
	if grant.Lacks != "" {
		// The run is only tighter without it.
		p.notice("%s needs %s, and there is none", module.Flag(), grant.Lacks)
	}
	p.UserNamespaces = p.UserNamespaces || module.UserNamespaces
	p.WaitForAll = p.WaitForAll || module.WaitForAll
	p.showAll(ReadOnly, grant.ReadOnly, origin)
	p.showAll(Device, grant.Devices, origin)
	for inside, outside := range grant.Sockets {
		if err := p.addSocket(inside, outside, origin); err != nil {
			return err
		}
	}
	if grant.Display != (optional.Display{}) {
		p.addDisplay(grant.Display, origin)
	}
	if grant.Bus != "" {
		if p.bus, err = optional.NewBusProxy(p.Policy.Search(), grant.Bus, module.Bus); err != nil {
			return err
		}
		p.add(Mount{Kind: Generated, Path: optional.BusPath, Origin: origin})
	}
	if len(grant.Sockets) > 0 || grant.Bus != "" || module.X11 {
		p.add(Mount{Kind: Scratch, Path: optional.RuntimeDir, Origin: origin, dir: true, ownerOnly: true})
		grant.Env["XDG_RUNTIME_DIR"] = optional.RuntimeDir
	}
	for name, value := range grant.Env {
		if known, isSet := p.Env[name]; !isSet || known.Origin.Builtin() {
			p.Env[name] = profiles.Entry[string]{Value: value, Origin: origin}
		}
	}
	return nil
}

// showAll mounts those of a module's paths that no earlier sandbox can have redirected with a symlink.
func (p *planner) showAll(kind Kind, paths []string, origin profiles.Origin) {
	for _, path := range paths {
		target, err := p.resolver.Resolve(path)
		switch {
		case err != nil || target.Touches(p.hostile) || p.Policy.TooBroad(target.Path):
		case kind == ReadOnly && p.At(target.Path).ShowsRealFiles():
			p.addSymlinks(target.Symlinks, origin)
		default:
			p.show(kind, target, origin)
		}
	}
}

func (p *planner) addSocket(inside, outside string, origin profiles.Origin) error {
	target, err := p.resolver.Resolve(outside)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(target.Symlinks, func(link fspath.Symlink) bool { return fspath.WithinAny(link.Path, p.hostile) }) {
		return ui.Hint(fmt.Errorf("%s leads through a symlink in a place that sandboxed code can write", outside),
			"if you mean %s, put that path in the variable", ui.Quote(target.Path))
	}
	if !p.At(inside).ShowsRealFiles() {
		p.add(Mount{Kind: ReadOnly, Path: inside, Source: target.Path, Origin: origin})
	}
	return nil
}

func (p *planner) addDisplay(display optional.Display, origin profiles.Origin) {
	p.display = display
	p.add(Mount{Kind: Generated, Path: optional.CookiePath, Origin: origin})
	network := p.Policy.Network
	if display.Port != 0 && network.Mode.Value != profiles.NetFull && !slices.Contains(profiles.Values(network.Forward), display.Port) {
		p.notice("the X display is on a TCP port; allow it with --forward %d", display.Port)
	}
}

// addBrowserDir shows the whole of an unpacked Electron program, whose launcher is in bin/ and whose binary is not.
func (p *planner) addBrowserDir() {
	if len(p.Policy.Command) == 0 {
		return
	}
	path, found := p.locate(p.Policy.Command[0])
	if program, err := p.resolver.Resolve(path); found && err == nil && !program.Touches(p.hostile) {
		if dir := filepath.Dir(filepath.Dir(program.Path)); isFile(filepath.Join(dir, "resources.pak")) {
			p.showAll(ReadOnly, []string{dir}, profiles.Origin{Kind: profiles.CommandLayer})
		}
	}
}

// startModules starts the D-Bus proxy, and returns the plan's mounts with its socket and the X11 cookie filled in.
// The plan itself has empty files for both: no report may show the cookie, and the socket's path differs in each run.
func (p *Plan) startModules() (filled []Mount, stop func(), err error) {
	filled, stop = slices.Clone(p.Mounts), func() {}
	for i := range filled {
		switch m := &filled[i]; m.Path {
		case optional.CookiePath:
			m.content = p.display.Cookie(p.Policy.Dirs.Home, p.Policy.Environ)
		case optional.BusPath:
			m.Kind = ReadOnly
			if m.Source, stop, err = p.bus.Start(fspath.Real(filepath.Join(p.Policy.Dirs.State, "buses"))); err != nil {
				return nil, nil, fmt.Errorf("--optional dbus_session: %w", err)
			}
		}
	}
	return filled, stop, nil
}
