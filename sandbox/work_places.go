package sandbox

import (
	"path/filepath"
	"slices"
	"strings"

	"paddock/internal/fspath"
	"paddock/internal/kept"
	"paddock/profiles"
)

// addWorkdir gives a command that has no project an empty directory where the user stands, such as /opt, so that what
// it makes is kept under the right path. From a directory of settings or of the system, it starts in its home.
func (p *planner) addWorkdir() error {
	dir := p.Policy.Workdir
	at := p.At(dir)
	isSystem := dir == "/" || fspath.WithinAny(dir, []string{"/etc", "/sys", "/run", "/boot", "/usr"})
	isMadeUp := at.Kind == "" || at.Kind == Scratch && at.Path != dir
	if p.Policy.OutsideProject && isMadeUp && !isSystem && !p.isDotFile(dir) && slices.Contains(p.Policy.Shared, dir) {
		p.add(Mount{Kind: Scratch, Path: dir, Origin: profiles.Core, dir: true})
	}
	return nil
}

// isDotFile reports whether a real path is one of the dot-files in home, or lies under one.
func (p *planner) isDotFile(path string) bool {
	return strings.HasPrefix(path, strings.TrimSuffix(p.home, "/")+"/.")
}

// noteWorkPlaces finds the directories that the sandbox made up and the command can write. What it leaves there would
// vanish with the sandbox, unless the supervisor keeps it.
func (p *planner) noteWorkPlaces() {
	work := []string{p.home}
	places := kept.Places{NoDotFiles: []string{p.home}}
	if p.Policy.OutsideProject && p.Workdir != p.home {
		work, places.NoDotFiles = append(work, p.Workdir), append(places.NoDotFiles, p.Workdir)
		if _, isSet := p.Env["TMPDIR"]; !isSet && p.Workdir == "/tmp" { // or temporary files would pass for work
			p.Env["TMPDIR"] = profiles.Entry[string]{Value: "/var/tmp", Origin: profiles.Core}
		}
	}
	for _, cache := range p.Policy.KnownCaches {
		if path := filepath.Join(p.home, strings.TrimPrefix(cache, "~")); !p.isDotFile(path) {
			places.Skip = append(places.Skip, path)
		}
	}
	for _, m := range p.Mounts {
		above := p.mounts.above(m.Path)
		if above.ShowsRealFiles() {
			continue
		}
		places.Skip = append(places.Skip, m.Path)
		if above.Kind == Scratch && (m.named || m.Path == p.home || fspath.Within(p.Policy.Project, m.Path)) {
			work = append(work, p.madeUpParents(m, above)...)
		}
	}
	for _, path := range p.Policy.Creates {
		work = append(work, fspath.Real(path))
	}
	slices.Sort(work)
	for _, path := range slices.Compact(work) {
		switch at := p.At(path); {
		case at.Kind == Scratch, at.Kind == "" && p.home == "/":
			places.Work = append(places.Work, path)
			if mount := filepath.Join("/", at.Path); !slices.Contains(places.Mounts, mount) {
				places.Mounts = append(places.Mounts, mount)
			}
		case at.private && path == p.home:
			p.HomePlaces = kept.Places{Mounts: []string{path}, Work: []string{path}, NoDotFiles: []string{path}, Skip: places.Skip}
		}
	}
	p.WorkPlaces = places
}

// madeUpParents returns the directories of a scratch mount that lead to m. Those that everything shares, such as /tmp,
// stay scratch. So do those among home's dot-files, but for the one that holds the project.
func (p *planner) madeUpParents(m, scratch Mount) (dirs []string) {
	for dir := filepath.Dir(m.Path); dir != scratch.Path; dir = filepath.Dir(dir) {
		holdsProject := dir == filepath.Dir(p.Policy.Project)
		if !slices.Contains(p.Policy.Shared, dir) && (holdsProject || !p.isDotFile(dir)) {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}
