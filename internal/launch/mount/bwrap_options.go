package mount

import "paddock/internal/launch/bwrap"

// BwrapOptions translates ops into options of bwrap. bindFD says that this bwrap has --bind-fd and --ro-bind-fd.
func BwrapOptions(ops []Op, bindFD bool) (options []bwrap.Option) {
	add := func(name string, args ...string) { options = append(options, bwrap.Option{Name: name, Args: args}) }
	addWithInput := func(name string, input bwrap.Input, path string) {
		options = append(options, bwrap.Option{Name: name, Input: &input, Args: []string{path}})
	}
	bind := func(name string, op Op) {
		if bindFD && op.Swappable {
			addWithInput(name+"-fd", bwrap.Input{Path: op.Source, PathOnly: true}, op.Path)
		} else {
			add(name, op.Source, op.Path)
		}
	}
	for _, op := range ops {
		switch op.Kind {
		case BindReadOnly:
			bind("--ro-bind", op)
		case BindWritable:
			bind("--bind", op)
		case BindDevice:
			add("--dev-bind", op.Source, op.Path)
		case BindContent:
			add("--perms", "0644")
			addWithInput("--ro-bind-data", bwrap.Input{Content: op.Content}, op.Path)
		case BindProgram:
			add("--perms", "0755")
			addWithInput("--bind-data", bwrap.Input{Content: op.Content}, op.Path)
		case CopyFile:
			add("--perms", "0644")
			addWithInput("--file", bwrap.Input{Path: op.Source}, op.Path)
		case WriteFile:
			add("--perms", "0644")
			addWithInput("--file", bwrap.Input{Content: op.Content}, op.Path)
		case Symlink:
			add("--symlink", op.Source, op.Path)
		case Overlay:
			add("--overlay-src", op.Source)
			add("--overlay", op.Upper, op.Work, op.Path)
		case Tmpfs:
			add("--tmpfs", op.Path)
		case PrivateTmpfs:
			add("--perms", "0700")
			add("--tmpfs", op.Path)
		case RemountReadOnly:
			add("--remount-ro", op.Path)
		case Proc:
			add("--proc", op.Path)
		case Dev:
			add("--dev", op.Path)
		default:
			panic("no bwrap option for the mount at " + op.Path)
		}
	}
	return options
}
