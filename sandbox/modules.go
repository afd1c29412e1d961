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

// modules is what the optional modules change beyond mounts and variables.
type modules struct {
	userNamespaces bool
	waitForAll     bool // the run lasts until its last process has ended
	display        optional.Display
	bus            *optional.BusProxy
}

func (p *planner) addModules() error {
	names := valuesOf(p.Policy.Modules)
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
	origin := profiles.Origin{Layer: "module " + module.Name, Builtin: true}
	grant := module.Find(p.Policy.Dirs.Home)
	if grant.Lacks != "" {
		// The run is only tighter without it.
		p.Notices = append(p.Notices, fmt.Sprintf("%s needs %s, and there is none", module.Flag(), grant.Lacks))
	}
	p.modules.userNamespaces = p.modules.userNamespaces || module.UserNamespaces
	p.modules.waitForAll = p.modules.waitForAll || module.WaitForAll
	p.showAll(ReadOnly, grant.ReadOnly, origin)
	p.showAll(Device, grant.Devices, origin)
	for inside, host := range grant.Sockets {
		if err := p.addSocket(inside, host, origin); err != nil {
			return err
		}
	}
	if grant.Display != (optional.Display{}) {
		p.addDisplay(grant.Display, origin)
	}
	if grant.Bus != "" {
		if p.modules.bus, err = optional.NewBusProxy(p.Policy.Search(), grant.Bus, module.Bus); err != nil {
			return err
		}
		p.add(Mount{Kind: Generated, Path: optional.BusPath, Layer: origin.Layer})
	}
	if len(grant.Sockets) > 0 || grant.Bus != "" || module.X11 {
		p.add(Mount{Kind: Scratch, Path: optional.RuntimeDir, Layer: origin.Layer, dir: true, ownerOnly: true})
		grant.Env["XDG_RUNTIME_DIR"] = optional.RuntimeDir
	}
	for name, value := range grant.Env {
		if known, isSet := p.Env[name]; !isSet || known.Builtin {
			p.Env[name] = profiles.Entry[string]{Value: value, Origin: origin}
		}
	}
	return nil
}

// showAll mounts those of a module's paths that no sandbox can have aimed elsewhere.
func (p *planner) showAll(kind Kind, paths []string, origin profiles.Origin) {
	for _, path := range paths {
		target, err := p.resolver.Resolve(path)
		switch {
		case err != nil || target.Touches(p.hostile) || p.Policy.TooBroad(target.Path):
		case kind == ReadOnly && p.At(target.Path).ShowsHost():
			p.addLinks(target.Links, origin.Layer)
		default:
			p.show(kind, target, origin)
		}
	}
}

func (p *planner) addSocket(inside, host string, origin profiles.Origin) error {
	target, err := p.resolver.Resolve(host)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(target.Links, func(link fspath.Link) bool { return fspath.WithinAny(link.Path, p.hostile) }) {
		return ui.Hint(fmt.Errorf("%s leads through a link in a place that sandboxed code can write", host),
			"if you mean %s, put that path in the variable", ui.Quote(target.Path))
	}
	if !p.At(inside).ShowsHost() {
		p.add(Mount{Kind: ReadOnly, Path: inside, Source: target.Path, Layer: origin.Layer})
	}
	return nil
}

func (p *planner) addDisplay(display optional.Display, origin profiles.Origin) {
	p.modules.display = display
	p.add(Mount{Kind: Generated, Path: optional.CookiePath, Layer: origin.Layer})
	network := p.Policy.Network
	if display.Port != 0 && network.Mode.Value != profiles.NetFull && !slices.Contains(valuesOf(network.Forward), display.Port) {
		p.Notices = append(p.Notices, fmt.Sprintf("the X display is on a TCP port; allow it with --forward %d", display.Port))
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
			p.showAll(ReadOnly, []string{dir}, profiles.Origin{Layer: "command", Builtin: true})
		}
	}
}

// startModules is called before bwrap starts. The cookie and the bus are empty files in the plan until then, so that
// no report can show the one, and no two plans differ by the other.
func (p *Plan) startModules() (stop func(), err error) {
	stop = func() {}
	for i := range p.Mounts {
		switch m := &p.Mounts[i]; m.Path {
		case optional.CookiePath:
			m.content = p.modules.display.Cookie(p.Policy.Dirs.Home)
		case optional.BusPath:
			m.Kind = ReadOnly
			if m.Source, stop, err = p.modules.bus.Start(fspath.Real(filepath.Join(p.Policy.Dirs.State, "buses"))); err != nil {
				return nil, fmt.Errorf("--optional dbus_session: %w", err)
			}
		}
	}
	return stop, nil
}
