package mount

import (
	"os"
	"path"

	"golang.org/x/sys/unix"
	"golang.org/x/term"
)

// dev makes what bwrap's --dev does. Left to bwrap, its six binds would each read the whole table.
func (b *builder) dev(dir string) error {
	steps := []Step{{Action: Tmpfs}}
	for _, name := range []string{"null", "zero", "full", "random", "urandom", "tty"} {
		steps = append(steps, Step{Action: BindDevice, Path: name, Source: "/dev/" + name})
	}
	for name, target := range map[string]string{
		"stdin": "/proc/self/fd/0", "stdout": "/proc/self/fd/1", "stderr": "/proc/self/fd/2", "fd": "/proc/self/fd",
		"core": "/proc/kcore", "ptmx": "pts/ptmx",
	} {
		steps = append(steps, Step{Action: Link, Path: name, Source: target})
	}
	steps = append(steps, Step{Action: directory, Path: "shm"}, Step{Action: terminals, Path: "pts"})
	if term.IsTerminal(unix.Stdout) {
		terminal, err := os.Readlink("/proc/self/fd/1")
		if err != nil {
			return err
		}
		steps = append(steps, Step{Action: BindDevice, Path: "console", Source: terminal})
	}
	for _, step := range steps {
		step.Path = path.Join(dir, step.Path)
		if err := b.take(step); err != nil {
			return err
		}
	}
	return nil
}
