package sandbox

import (
	"path/filepath"
	"slices"
	"strings"

	"paddock/internal/fspath"
	"paddock/internal/project"
	"paddock/profiles"
)

// addScript shows the script that the user tells an interpreter to run, and the package that it belongs to. With node
// wrapped, every program whose first line is `#!/usr/bin/env node` starts this way.
func (p *planner) addScript() {
	if p.Policy.Script == "" {
		return
	}
	script, err := p.resolver.Resolve(p.Policy.Script)
	if err != nil {
		script, err = p.resolver.Resolve(p.Policy.Script + ".js")
	}
	// A symlink in the project must not pick what is mounted.
	if err != nil || script.Touches(p.hostile) || p.isPrivate(script.Path) || fspath.Within(script.Path, "/proc") || fspath.Within(script.Path, "/dev") {
		return
	}
	origin := profiles.Origin{Kind: profiles.CommandLayer}
	p.addSymlinks(script.Symlinks, origin)
	for _, path := range append(p.packageOf(script.Path), script.Path) {
		target, err := p.resolver.Resolve(path)
		if err != nil || target.Touches(p.hostile) || p.At(target.Path).ShowsRealFiles() || target.Info.IsDir() && p.Policy.TooBroad(target.Path) {
			continue
		}
		p.show(ReadOnly, target, origin)
		if target.Info.IsDir() {
			p.scriptPackages = append(p.scriptPackages, target.Path)
		}
	}
}

// packageOf returns the directories that hold what a script imports. It returns none for a script that lies loose in
// a place such as home or ~/Downloads, except for the node_modules directories in which node would look.
func (p *planner) packageOf(script string) (dirs []string) {
	if before, _, found := strings.Cut(script, "/node_modules/"); found {
		return []string{before + "/node_modules"}
	}
	root := ""
	for dir := script; dir != "/"; dir = filepath.Dir(dir) {
		isRoot := func(manifest string) bool { return isFile(filepath.Join(dir, manifest)) }
		personal := filepath.Dir(dir) == p.home && p.isPersonal(filepath.Base(dir))
		if root == "" && !p.Policy.TooBroad(dir) && !personal && slices.ContainsFunc(p.Policy.Defaults.Manifests, isRoot) {
			root = dir
		}
		if exists(dir + "/node_modules") {
			dirs = append(dirs, dir+"/node_modules")
		}
	}
	if dir := filepath.Dir(script); root == "" && !project.HoldsRepository(dir) {
		return append(p.installDirs(script), dirs...)
	} else if root == "" {
		return dirs
	}
	return append([]string{root}, dirs...)
}
