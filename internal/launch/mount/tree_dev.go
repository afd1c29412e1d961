package mount

import (
	"os"
	"path"

	"golang.org/x/sys/unix"
	"golang.org/x/term"
)

// devNodes are the machine's own device nodes that a Dev operation binds. On a terminal it also binds that as console.
var devNodes = []string{"null", "zero", "full", "random", "urandom", "tty"}

// Devices lists the paths at which ops can bind one of the machine's device nodes.
func Devices(ops []Op) (paths []string) {
	for _, op := range ops {
		switch op.Kind {
		case BindDevice:
			paths = append(paths, op.Path)
		case Dev:
			for _, name := range devNodes {
				paths = append(paths, path.Join(op.Path, name))
			}
			paths = append(paths, path.Join(op.Path, "console"))
		}
	}
	return paths
}

// dev builds what bwrap's --dev does. If that were left to bwrap, each of its six binds would read the whole mount table.
func (b *treeBuilder) dev(dir string) error {
	ops := []Op{{Kind: Tmpfs}}
	for _, name := range devNodes {
		ops = append(ops, Op{Kind: BindDevice, Path: name, Source: "/dev/" + name})
	}
	for name, target := range map[string]string{
		"stdin": "/proc/self/fd/0", "stdout": "/proc/self/fd/1", "stderr": "/proc/self/fd/2", "fd": "/proc/self/fd",
		"core": "/proc/kcore", "ptmx": "pts/ptmx",
	} {
		ops = append(ops, Op{Kind: Symlink, Path: name, Source: target})
	}
	ops = append(ops, Op{Kind: mkdir, Path: "shm"}, Op{Kind: devpts, Path: "pts"})
	if term.IsTerminal(unix.Stdout) {
		terminal, err := os.Readlink("/proc/self/fd/1")
		if err != nil {
			return err
		}
		ops = append(ops, Op{Kind: BindDevice, Path: "console", Source: terminal})
	}
	for _, op := range ops {
		op.Path = path.Join(dir, op.Path)
		if err := b.apply(op); err != nil {
			return err
		}
	}
	return nil
}
