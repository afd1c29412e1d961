package sandbox

import (
	"os"
	"path/filepath"
	"slices"

	"paddock/profiles"
)

// operation is one option of bwrap.
type operation struct {
	option string
	input  *input // if set, a descriptor is the first argument
	args   []string
}

// input is what bwrap gets by descriptor.
type input struct {
	path    string // a file to bind or to copy, or else
	content string
	copied  bool
}

func op(option string, args ...string) operation { return operation{option: option, args: args} }

// operations is the plan in bwrap's terms, up to the command.
func (p *Plan) operations(byDescriptor bool) []operation {
	ops := []operation{op("--unshare-all"), op("--unshare-user"), op("--die-with-parent"), op("--cap-drop", "ALL")}
	if p.Policy.Network.Mode.Value == profiles.NetFull {
		ops = append(ops, op("--share-net"))
	}
	pins := p.pins()
	var sealed []operation
	for _, m := range p.Mounts {
		made := m.operations(byDescriptor)
		ops = append(ops, made...)
		if dirs := pins[m.Path]; len(dirs) > 0 {
			for _, dir := range dirs {
				ops = append(ops, op("--tmpfs", dir))
			}
			ops = append(ops, made...)
		}
		// Root needs no capability to write the kernel's settings.
		if m.Kind == Hidden && m.dir || m.Kind == Proc && os.Getuid() == 0 && !p.modules.userNamespaces {
			sealed = append(sealed, op("--remount-ro", m.Path))
		} else if m.Kind == Proc && os.Getuid() == 0 {
			// A nested user namespace has to write its own uid_map.
			sealed = append(sealed, op("--ro-bind", "/proc/sys", "/proc/sys"))
		}
	}
	// With no home of its own, a run needs the root to write in.
	if _, granted := p.mounts["/"]; !granted && p.Policy.Dirs.Home != "/" {
		sealed = append(sealed, op("--remount-ro", "/"))
	}
	return append(append(ops, sealed...), op("--chdir", p.Workdir))
}

func (m Mount) operations(byDescriptor bool) []operation {
	fed := func(option string, in input) []operation {
		return []operation{op("--perms", "0644"), {option, &in, []string{m.Path}}}
	}
	bind := map[Kind]string{ReadOnly: "--ro-bind", Writable: "--bind", Device: "--dev-bind"}[m.Kind]
	switch {
	case m.copied && m.Kind == ReadOnly:
		return fed("--file", input{path: m.Source, copied: true})
	case m.copied:
		return fed("--file", input{content: m.content})
	case bind != "" && byDescriptor && !m.system && m.Kind != Device:
		return []operation{{bind + "-fd", &input{path: m.Source}, []string{m.Path}}}
	case bind != "":
		return []operation{op(bind, m.Source, m.Path)}
	case m.Kind == Generated || m.Kind == Hidden && !m.dir:
		return fed("--ro-bind-data", input{content: m.content})
	case m.Kind == Link && m.private:
		return nil // made at launch
	case m.Kind == Link:
		return []operation{op("--symlink", m.Source, m.Path)}
	case m.Kind == Staged:
		return []operation{op("--overlay-src", m.Source), op("--overlay", m.upper, m.work, m.Path)}
	case m.ownerOnly:
		return []operation{op("--perms", "0700"), op("--tmpfs", m.Path)}
	case m.Kind == Proc:
		return []operation{op("--proc", m.Path)}
	case m.Kind == Dev:
		return []operation{op("--dev", m.Path)}
	}
	return []operation{op("--tmpfs", m.Path)}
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
		if above.Kind != Writable || !above.ShowsHost() {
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
