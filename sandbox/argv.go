package sandbox

import (
	"paddock/internal/launch"
	"paddock/internal/mounttree"
	"paddock/profiles"
)

// operation is one option of bwrap.
type operation struct {
	option string
	input  *launch.Input // if set, a descriptor is the first argument
	args   []string
}

func op(option string, args ...string) operation { return operation{option: option, args: args} }

// operations is a sandbox with that file system in bwrap's terms, up to the command.
func (p *Plan) operations(steps []mounttree.Step, byDescriptor bool) []operation {
	ops := []operation{op("--unshare-all"), op("--unshare-user"), op("--die-with-parent"), op("--cap-drop", "ALL")}
	if p.Policy.Network.Mode.Value == profiles.NetFull {
		ops = append(ops, op("--share-net"))
	}
	for _, step := range steps {
		ops = append(ops, operationsOf(step, byDescriptor)...)
	}
	return append(ops, op("--chdir", p.Workdir))
}

func operationsOf(s mounttree.Step, byDescriptor bool) []operation {
	fed := func(option string, in launch.Input) []operation {
		in.For = s.Path
		return []operation{op("--perms", "0644"), {option, &in, []string{s.Path}}}
	}
	bind := func(option string) []operation {
		if byDescriptor && s.Swappable {
			return []operation{{option + "-fd", &launch.Input{For: s.Path, Path: s.Source}, []string{s.Path}}}
		}
		return []operation{op(option, s.Source, s.Path)}
	}
	switch s.Action {
	case mounttree.BindReadOnly:
		return bind("--ro-bind")
	case mounttree.BindWritable:
		return bind("--bind")
	case mounttree.BindDevice:
		return bind("--dev-bind")
	case mounttree.BindContent:
		return fed("--ro-bind-data", launch.Input{Content: s.Content})
	case mounttree.CopyFile:
		return fed("--file", launch.Input{Path: s.Source, Copied: true})
	case mounttree.WriteFile:
		return fed("--file", launch.Input{Content: s.Content})
	case mounttree.Link:
		return []operation{op("--symlink", s.Source, s.Path)}
	case mounttree.Overlay:
		return []operation{op("--overlay-src", s.Source), op("--overlay", s.Upper, s.Work, s.Path)}
	case mounttree.PrivateTmpfs:
		return []operation{op("--perms", "0700"), op("--tmpfs", s.Path)}
	case mounttree.Seal:
		return []operation{op("--remount-ro", s.Path)}
	case mounttree.Proc:
		return []operation{op("--proc", s.Path)}
	case mounttree.Dev:
		return []operation{op("--dev", s.Path)}
	}
	return []operation{op("--tmpfs", s.Path)}
}
