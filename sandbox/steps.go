package sandbox

import (
	"os"
	"path/filepath"
	"slices"

	"paddock/internal/launch/mount"
)

// steps builds the plan's file system.
func (p *Plan) steps(mounts []Mount) []mount.Step {
	pins := p.pins()
	var steps, seals []mount.Step
	for _, m := range mounts {
		if m.Kind == Symlink && m.private {
			continue // made at launch
		}
		steps = append(steps, m.step())
		if dirs := pins[m.Path]; len(dirs) > 0 {
			for _, dir := range dirs {
				steps = append(steps, mount.Step{Action: mount.Tmpfs, Path: dir})
			}
			steps = append(steps, m.step())
		}
		// Root needs no capability to write the kernel's settings.
		if m.Kind == Hidden && m.dir || m.Kind == Proc && os.Getuid() == 0 && !p.UserNamespaces {
			seals = append(seals, mount.Step{Action: mount.Seal, Path: m.Path})
		} else if m.Kind == Proc && os.Getuid() == 0 {
			// A nested user namespace has to write its own uid_map.
			seals = append(seals, mount.Step{Action: mount.BindReadOnly, Path: "/proc/sys", Source: "/proc/sys"})
		}
	}
	// With no home of its own, a run needs the root to write in.
	if _, granted := p.mounts["/"]; !granted && p.Policy.Dirs.Home != "/" {
		seals = append(seals, mount.Step{Action: mount.Seal, Path: "/"})
	}
	return append(steps, seals...)
}

func (m Mount) step() mount.Step {
	return mount.Step{
		Action: m.action(), Path: m.Path, Source: m.Source, Content: m.content, Upper: m.upper, Work: m.work,
		Swappable: !m.system && m.Kind != Device,
	}
}

func (m Mount) action() mount.Action {
	switch {
	case m.copied && m.Kind == ReadOnly:
		return mount.CopyFile
	case m.copied:
		return mount.WriteFile
	case m.Kind == Hidden && !m.dir:
		return mount.BindContent
	case m.ownerOnly:
		return mount.PrivateTmpfs
	}
	return map[Kind]mount.Action{
		ReadOnly: mount.BindReadOnly, Writable: mount.BindWritable, Device: mount.BindDevice,
		Staged: mount.Overlay, Hidden: mount.Tmpfs, Scratch: mount.Tmpfs, Symlink: mount.Link,
		Generated: mount.BindContent, Proc: mount.Proc, Dev: mount.Dev,
	}[m.Kind]
}

// pins lists, for each writable mount, the directories in it that lead to another mount, deepest first.
//
// Renaming such a directory would carry the inner mount away and free its path. The kernel refuses to rename a mount
// point, even one that a later mount covers. So each gets an empty mount, and then the writable one is made again on
// top: nothing shows, and renames and hard links across these directories still work.
func (p *Plan) pins() map[string][]string {
	pins := map[string][]string{}
	for _, m := range p.Mounts {
		above := p.mounts.above(m.Path)
		if above.Kind != Writable || !above.ShowsRealFiles() {
			continue
		}
		for dir := filepath.Dir(m.Path); dir != above.Path; dir = filepath.Dir(dir) {
			pins[above.Path] = append(pins[above.Path], dir)
		}
	}
	for path, dirs := range pins {
		slices.Sort(dirs)
		slices.Reverse(dirs)
		pins[path] = slices.Compact(dirs)
	}
	return pins
}
