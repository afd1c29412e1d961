package sandbox

import (
	"path/filepath"
	"slices"

	"paddock/internal/fspath"
	"paddock/profiles"
)

// addNamedPackages shows the packages and archives that the user tells a package manager to install, as in
// `npm install ../lib`. A package is writable, because npm and pip build it in place. It gets the guards of a project.
func (p *planner) addNamedPackages() error {
	origin := profiles.Origin{Kind: profiles.CommandLayer}
	for _, path := range p.Policy.Installer.Paths {
		target, err := p.resolver.Resolve(path)
		// A symlink in the project must not pick what is mounted.
		if err != nil || target.Touches(p.hostile) || p.isPrivate(target.Path) || p.hides.covering(target.Path).Kind != "" {
			continue
		}
		// A read-only grant is usually the one that an earlier install of this package left. Any other rule stands.
		if at := p.At(target.Path); fspath.Within(target.Path, p.Policy.Project) ||
			at.ShowsRealFiles() && (at.Kind != ReadOnly || at.Origin.Kind != profiles.GrantsLayer) {
			continue
		}
		if target.Info.Mode().IsRegular() && slices.Contains([]string{".tgz", ".gz", ".whl", ".zip"}, filepath.Ext(target.Path)) {
			p.show(ReadOnly, target, origin)
		} else if p.IsPackage(target.Path) {
			kind := Writable
			if p.options.StageIn != nil { // only the project's writes can be staged
				kind = ReadOnly
			}
			p.addSymlinks(target.Symlinks, origin)
			p.add(Mount{Kind: kind, Path: target.Path, Source: target.Path, Origin: origin, dir: true, named: true})
			p.NamedPackages = append(p.NamedPackages, target.Path)
		}
	}
	p.hostile = append(p.hostile, p.NamedPackages...)
	return nil
}

// IsPackage reports whether a real directory has a manifest, and is no place such as home or ~/.ssh.
func (p *Plan) IsPackage(dir string) bool {
	return !p.Policy.TooBroad(dir) && !fspath.WithinAny(dir, p.Policy.Secrets) &&
		slices.ContainsFunc(p.Policy.Defaults.Manifests, func(name string) bool { return isFile(filepath.Join(dir, name)) })
}
