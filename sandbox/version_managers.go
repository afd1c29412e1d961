package sandbox

import (
	"os"
	"path/filepath"
	"strings"

	"paddock/internal/fspath"
	"paddock/internal/project"
	"paddock/profiles"
)

// addVersionManagers completes the toolchains on PATH: the symlink by which fnm selects a version, and the program behind
// a shims directory, which for mise and asdf lives elsewhere.
func (p *planner) addVersionManagers() error {
	origin := profiles.Core
	for _, dir := range filepath.SplitList(p.Env["PATH"].Value) {
		target, err := p.resolver.Resolve(dir)
		if !filepath.IsAbs(dir) || err != nil || target.Touches(p.hostile) || p.At(target.Path).Kind != ReadOnly {
			continue
		}
		p.addSymlinks(target.Symlinks, origin)
		if filepath.Base(dir) != "shims" || p.isPrivate(target.Path) {
			continue
		}
		manager := strings.TrimPrefix(filepath.Base(filepath.Dir(filepath.Clean(dir))), ".")
		p.addTool(manager, origin)
		if manager == "mise" {
			if err := p.addMise(target.Path, origin); err != nil {
				return err
			}
		}
	}
	return nil
}

// addMise gives mise's shims the program that they link to, and the user's choice of versions.
func (p *planner) addMise(shims string, origin profiles.Origin) error {
	if entries, _ := os.ReadDir(shims); len(entries) > 0 {
		p.addProgram(filepath.Join(shims, entries[len(entries)-1].Name()), origin, 0)
	}
	settings, err := p.Policy.System.Registry("mise", func(string) bool { return false })
	for path, content := range settings.Files {
		p.addSettingsFile(path, profiles.Entry[string]{Value: content, Origin: origin})
	}
	// Its record of trusted projects stays outside, and in here the project runs its code anyway.
	if _, isSet := p.Env["MISE_TRUSTED_CONFIG_PATHS"]; !isSet && p.Policy.Project != "" {
		p.Env["MISE_TRUSTED_CONFIG_PATHS"] = profiles.Entry[string]{Value: p.Policy.Project, Origin: origin}
	}
	return err
}

// hideInstallSecrets hides the settings files that toolchains keep among their programs.
func (p *planner) hideInstallSecrets() {
	replaced := map[string]bool{} // by a copy without the credentials
	for path := range p.Policy.Files {
		replaced[fspath.Real(path)] = true
	}
	system := []string{"/usr", "/etc", "/nix", "/run", "/bin", "/sbin", "/lib", "/lib64"}
	for _, m := range p.mounts.ordered() {
		if m.Kind != ReadOnly || !m.dir || m.named || fspath.WithinAny(m.Path, system) {
			continue
		}
		tree, err := project.Open(m.Path)
		if err != nil {
			continue
		}
		for _, pattern := range p.Policy.InstallSecrets {
			for _, name := range tree.Match(".", []string{pattern}) {
				// Match stops at a symlink, such as a version's alias, and the rest of the pattern lies behind it.
				rest := strings.Split(pattern, "/")[strings.Count(name, "/")+1:]
				if path := filepath.Join(m.Path, name, filepath.Join(rest...)); !replaced[fspath.Real(path)] {
					p.guard(Hidden, path)
				}
			}
		}
		tree.Close()
	}
}
