package sandbox

import (
	"encoding/json"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"paddock/internal/fspath"
	"paddock/internal/project"
	"paddock/internal/safefile"
	"paddock/internal/ui"
	"paddock/profiles"
)

// A hostile manifest chooses what is copied, so the copies of one run are bounded.
const (
	mostBinCopies = 200
	mostBinBytes  = 32 << 20
)

// copyPackageBins lets a Node install link a local package whose program is read-only, as one in src is. npm and pnpm
// run chmod on each program, even if its mode is right, and fail if they cannot. The install gets a writable copy
// that is gone after the run, so the real file stays out of its reach.
func (p *planner) copyPackageBins() error {
	isGlobal := p.options.Installed.Place != ""
	name := strings.Join(p.Policy.CommandName, " ") + " "
	executes := !p.Policy.Task && (strings.HasPrefix(name, "npx ") || name == "npm exec " || name == "npm x ")
	if p.Policy.Project == "" || !p.Policy.Installer.Links && !isGlobal && !executes || !slices.Contains(p.Policy.Profiles, "node") {
		return nil
	}
	copies, budget := 0, int64(mostBinBytes)
	for _, dir := range p.linkablePackages(isGlobal || executes) {
		for _, name := range binsOf(dir) {
			bin, err := p.resolver.Resolve(filepath.Join(dir, name))
			at := p.At(bin.Path)
			if err != nil || !fspath.Within(bin.Path, dir) || at.Kind != ReadOnly || !at.dir || !at.ShowsRealFiles() ||
				!bin.Info.Mode().IsRegular() || bin.Info.Size() > budget || copies == mostBinCopies {
				continue
			}
			content, err := readExactly(bin.Path, bin.Info.Size())
			if err != nil {
				continue
			}
			copies, budget = copies+1, budget-bin.Info.Size()
			p.add(Mount{Kind: Generated, Path: bin.Path, Origin: profiles.Core, content: string(content), program: true})
			if bin.Info.Mode()&0o100 == 0 && !executes {
				p.notice("a package's program is read-only for this install, which cannot make it executable; to do that: chmod +x %s", ui.Quote(bin.Path))
			}
		}
	}
	return nil
}

// linkablePackages returns the project's workspaces and the directories that are shown beside it. Only `npm link`,
// `npx .` and their like link the programs of the project's root.
func (p *planner) linkablePackages(withRoot bool) (dirs []string) {
	if tree, err := project.Open(p.Policy.Project); err == nil {
		defer tree.Close()
		for _, dir := range tree.Declared() {
			if dir != "." || withRoot {
				dirs = append(dirs, filepath.Join(p.Policy.Project, dir))
			}
		}
	}
	if withRoot {
		dirs = append(dirs, p.Policy.Workdir)
	}
	for _, m := range p.mounts.ordered() {
		if m.named && m.dir && m.ShowsRealFiles() && m.Path != p.Policy.Project {
			dirs = append(dirs, m.Path)
		}
	}
	return dirs
}

// binsOf returns the files that a package.json names in "bin", which is one path or a table of them.
func binsOf(dir string) []string {
	text, _ := safefile.ReadText(filepath.Join(dir, "package.json"))
	var one struct{ Bin string }
	if json.Unmarshal([]byte(text), &one) == nil {
		return []string{one.Bin}
	}
	var table struct{ Bin map[string]string }
	_ = json.Unmarshal([]byte(text), &table) // the installer reports a broken file
	return slices.Sorted(maps.Values(table.Bin))
}

// readExactly reads a file of a known size. It follows no symlink, since another sandbox could plant one to a hidden file.
func readExactly(path string, size int64) ([]byte, error) {
	how := unix.OpenHow{Flags: unix.O_RDONLY | unix.O_NONBLOCK | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS}
	fd, err := unix.Openat2(unix.AT_FDCWD, path, &how)
	if err != nil {
		return nil, err
	}
	file := os.NewFile(uintptr(fd), path)
	defer file.Close()
	content := make([]byte, size)
	_, err = io.ReadFull(file, content)
	return content, err
}
