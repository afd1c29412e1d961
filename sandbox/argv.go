package sandbox

import (
	"paddock/internal/launch/bwrap"
	"paddock/internal/launch/mount"
	"paddock/profiles"
)

// operation is one option of bwrap.
type operation struct {
	option string
	input  *bwrap.Input // if set, a descriptor is the first argument
	args   []string
}

func op(option string, args ...string) operation { return operation{option: option, args: args} }

// operations is a sandbox with that file system in bwrap's terms, up to the command.
func (p *Plan) operations(steps []mount.Step, byDescriptor bool) []operation {
	ops := []operation{op("--unshare-all"), op("--unshare-user"), op("--die-with-parent"), op("--cap-drop", "ALL")}
	if p.Policy.Network.Mode.Value == profiles.NetFull {
		ops = append(ops, op("--share-net"))
	}
	for _, step := range steps {
		ops = append(ops, operationsOf(step, byDescriptor)...)
	}
	return append(ops, op("--chdir", p.Workdir))
}

func operationsOf(s mount.Step, byDescriptor bool) []operation {
	fed := func(option string, in bwrap.Input) []operation {
		in.For = s.Path
		return []operation{op("--perms", "0644"), {option, &in, []string{s.Path}}}
	}
	bind := func(option string) []operation {
		if byDescriptor && s.Swappable {
			return []operation{{option + "-fd", &bwrap.Input{For: s.Path, Path: s.Source}, []string{s.Path}}}
		}
		return []operation{op(option, s.Source, s.Path)}
	}
	switch s.Action {
	case mount.BindReadOnly:
		return bind("--ro-bind")
	case mount.BindWritable:
		return bind("--bind")
	case mount.BindDevice:
		return bind("--dev-bind")
	case mount.BindContent:
		return fed("--ro-bind-data", bwrap.Input{Content: s.Content})
	case mount.CopyFile:
		return fed("--file", bwrap.Input{Path: s.Source, Copied: true})
	case mount.WriteFile:
		return fed("--file", bwrap.Input{Content: s.Content})
	case mount.Link:
		return []operation{op("--symlink", s.Source, s.Path)}
	case mount.Overlay:
		return []operation{op("--overlay-src", s.Source), op("--overlay", s.Upper, s.Work, s.Path)}
	case mount.PrivateTmpfs:
		return []operation{op("--perms", "0700"), op("--tmpfs", s.Path)}
	case mount.Seal:
		return []operation{op("--remount-ro", s.Path)}
	case mount.Proc:
		return []operation{op("--proc", s.Path)}
	case mount.Dev:
		return []operation{op("--dev", s.Path)}
	}
	return []operation{op("--tmpfs", s.Path)}
}
