package sandbox

import (
	"os"
	"path/filepath"
	"slices"

	"paddock/internal/launch/mount"
)

// mountOps turns the plan's mounts into the operations that build the sandbox's file system.
func (p *Plan) mountOps(mounts []Mount) []mount.Op {
	anchors := p.anchors()
	// pid 1 enters the working directory before a postponed mount is made, and would stay underneath that.
	needed := map[string]bool{p.At(p.Workdir).Path: true}
	for _, m := range mounts {
		needed[p.mounts.above(m.Path).Path] = true
	}
	// A directory can become read-only only when every mount point in it exists, so those operations come last.
	var ops, last []mount.Op
	for _, m := range mounts {
		if m.Kind == Symlink && m.private {
			continue // createPrivateDirs has made it
		}
		op := m.op()
		op.Postponable = (op.Kind == mount.BindReadOnly || op.Kind == mount.BindContent) && m.guard && !needed[m.Path] &&
			p.mounts.above(m.Path).ShowsRealFiles()
		op.Anchors = anchors[m.Path]
		ops = append(ops, op)
		// Root can write the kernel's settings in /proc even without capabilities.
		rootsProc := m.Kind == Proc && os.Getuid() == 0
		switch {
		case rootsProc && p.UserNamespaces: // a nested user namespace has to write its own /proc/self/uid_map
			last = append(last, mount.Op{Kind: mount.BindReadOnly, Path: "/proc/sys", Source: "/proc/sys"})
		case rootsProc, m.Kind == Hidden && m.dir:
			last = append(last, mount.Op{Kind: mount.RemountReadOnly, Path: m.Path})
		}
	}
	// If HOME is /, the sandbox's root directory is the command's home, and stays writable.
	if _, granted := p.mounts["/"]; !granted && p.Policy.Dirs.Home != "/" {
		last = append(last, mount.Op{Kind: mount.RemountReadOnly, Path: "/"})
	}
	return append(ops, last...)
}

func (m Mount) op() mount.Op {
	return mount.Op{
		Kind: m.opKind(), Path: m.Path, Source: m.Source, Content: m.content, Upper: m.upper, Work: m.work, Swappable: !m.system,
	}
}

func (m Mount) opKind() mount.Kind {
	switch {
	case m.copied && m.Kind == ReadOnly:
		return mount.CopyFile
	case m.copied:
		return mount.WriteFile
	case m.Kind == Hidden && !m.dir:
		return mount.BindContent
	case m.program:
		return mount.BindProgram
	case m.ownerOnly:
		return mount.PrivateTmpfs
	}
	return map[Kind]mount.Kind{
		ReadOnly: mount.BindReadOnly, Writable: mount.BindWritable, Device: mount.BindDevice,
		Staged: mount.Overlay, Hidden: mount.Tmpfs, Scratch: mount.Tmpfs, Symlink: mount.Symlink,
		Generated: mount.BindContent, Proc: mount.Proc, Dev: mount.Dev,
	}[m.Kind]
}

// anchors lists, for each writable mount, the directories in it that lead to another mount, deepest first.
func (p *Plan) anchors() map[string][]string {
	anchors := map[string][]string{}
	for _, m := range p.Mounts {
		above := p.mounts.above(m.Path)
		if above.Kind != Writable || !above.ShowsRealFiles() {
			continue
		}
		for dir := filepath.Dir(m.Path); dir != above.Path; dir = filepath.Dir(dir) {
			anchors[above.Path] = append(anchors[above.Path], dir)
		}
	}
	for path, dirs := range anchors {
		slices.Sort(dirs)
		slices.Reverse(dirs)
		anchors[path] = slices.Compact(dirs)
	}
	return anchors
}
