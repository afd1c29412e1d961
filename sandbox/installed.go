package sandbox

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"paddock/internal/safefile"
	"paddock/internal/ui"
	"paddock/profiles"
)

// Installed is what a run gets of the global installs that paddock keeps. All paths are real.
type Installed struct {
	Dir    string // holds every install, and is shown read-only; "" shows none
	Bin    string // goes at the end of PATH, where it cannot replace another program
	Source string // the project that the command's code is in, after `npm link` and the like
	// For the run of an installer, Staging is mounted writable at Place, which is in Dir.
	Place, Staging string
	Env            map[string]string
}

// addInstalled shows the programs that the user installed globally, inside a sandbox or with Go outside one.
func (p *planner) addInstalled() error {
	installed, origin := p.options.Installed, profiles.Origin{Kind: profiles.CommandLayer}
	if slices.Contains(p.Policy.Profiles, "go") {
		p.addGoPrograms()
	}
	if installed.Dir != "" {
		p.add(Mount{Kind: ReadOnly, Path: installed.Dir, Source: installed.Dir, Origin: origin, dir: true, system: true})
		p.appendToPath(installed.Bin)
	}
	if installed.Place != "" {
		p.add(Mount{Kind: Writable, Path: installed.Place, Source: installed.Staging, Origin: origin, dir: true, private: true})
		p.appendToPath(filepath.Join(installed.Place, "bin")) // pnpm requires this, and the others warn without it
	}
	for name, value := range installed.Env {
		p.Env[name] = profiles.Entry[string]{Value: value, Origin: origin}
	}
	if installed.Source == "" {
		return nil
	}
	// A symlink that has since taken the project's place must not pick what is mounted.
	if source, err := p.resolver.Resolve(installed.Source); err != nil || source.Path != installed.Source {
		return ui.Hint(fmt.Errorf("%s was installed from %s, which has moved", p.Policy.Command[0], installed.Source), "install it again")
	} else if !p.At(source.Path).ShowsRealFiles() {
		p.show(ReadOnly, source, origin)
		p.scriptPackages = append(p.scriptPackages, source.Path)
	}
	return nil
}

func (p *planner) appendToPath(dir string) {
	path := p.Env["PATH"]
	if !slices.Contains(filepath.SplitList(path.Value), dir) {
		path.Value = cmp.Or(path.Value, "/usr/local/bin:/usr/bin:/bin") + ":" + dir
		path.Origin = cmp.Or(path.Origin, profiles.Core)
		p.Env["PATH"] = path
	}
}

// addGoPrograms shows the directory that `go install` uses outside the sandbox, where `go generate` expects its tools.
func (p *planner) addGoPrograms() {
	dir := goBin(p.Policy)
	target, err := p.resolver.Resolve(dir)
	if !filepath.IsAbs(dir) || err != nil || !target.Info.IsDir() || target.Touches(p.hostile) || p.isPrivate(target.Path) {
		return
	}
	// GOBIN may be ~/.local/bin, which is shared but holds only programs. It must not open a place such as home.
	if p.Policy.TooBroad(target.Path) && filepath.Base(target.Path) != "bin" {
		return
	}
	if !p.At(target.Path).ShowsRealFiles() {
		p.show(ReadOnly, target, profiles.Origin{Kind: profiles.SystemLayer})
	}
	p.appendToPath(dir)
}

// goBin finds that directory as go does: the environment comes before the file that `go env -w` writes.
func goBin(policy *profiles.Policy) string {
	env := policy.Environ
	var saved string
	if file := cmp.Or(env["GOENV"], cmp.Or(env["XDG_CONFIG_HOME"], policy.Dirs.Home+"/.config")+"/go/env"); filepath.IsAbs(file) {
		saved, _ = safefile.ReadText(file)
	}
	setting := func(name string) string {
		_, rest, _ := strings.Cut("\n"+saved, "\n"+name+"=")
		value, _, _ := strings.Cut(rest, "\n")
		return cmp.Or(env[name], value)
	}
	gopath, _, _ := strings.Cut(setting("GOPATH"), ":")
	return filepath.Clean(cmp.Or(setting("GOBIN"), cmp.Or(gopath, policy.Dirs.Home+"/go")+"/bin"))
}
