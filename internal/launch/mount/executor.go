package mount

import "paddock/internal/launch/bwrap"

// Executor is a way to carry out a list of operations. Its value is the name that messages use.
type Executor string

// The executors.
const (
	Bwrap       Executor = "bwrap"
	TreeBuilder Executor = "paddock's tree builder"
)

// Limit is how many paths a run may mount. With their anchors, they stay below the kernel's default of 100,000 mounts
// in a namespace.
const Limit = 30000

// bwrapLimit is how many of them can be left to bwrap, which needs seconds for this many.
const bwrapLimit = 1000

// FitsBwrap reports whether bwrap alone can carry out ops.
func FitsBwrap(ops []Op) bool {
	words := 100 // for all but the mounts
	for _, option := range BwrapOptions(ops, false) {
		if words += 1 + len(option.Args); option.Input != nil {
			words++
		}
	}
	const mostWords = 9000 // bwrap refuses a longer command line
	return words <= mostWords && tableReads(ops) <= bwrapLimit
}

// tableReads counts the operations after which bwrap reads its mount table.
func tableReads(ops []Op) (count int) {
	for _, op := range ops {
		switch op.Kind {
		case BindReadOnly, BindWritable, BindDevice, BindContent, BindProgram, RemountReadOnly:
			count++
		}
	}
	return count
}

// Fastest returns the executor that takes less time for ops. The tree builder costs one more start of paddock's
// binary, so it pays only when bwrap would read its mount table many times.
func Fastest(ops []Op) Executor {
	const breakEven = 40
	if tableReads(ops) > breakEven || !FitsBwrap(ops) {
		return TreeBuilder
	}
	return Bwrap
}

// Command returns the command that creates the sandbox, with the file system that ops describe.
func (e Executor) Command(sandbox bwrap.Sandbox, ops []Op) (bwrap.Command, error) {
	if e == TreeBuilder {
		return treeCommand(sandbox, ops)
	}
	return sandbox.Command(BwrapOptions(ops, sandbox.BindFD)), nil
}

// ProbeTreeBuilder reports whether the tree builder works here, by starting a small sandbox with it. It needs Linux
// 5.12, and a security module or a container's seccomp filter can allow to bwrap what it refuses to paddock.
// self is the path of paddock's binary.
func ProbeTreeBuilder(bwrapPath, self string) bool {
	sandbox := bwrap.Sandbox{Bwrap: bwrapPath, Workdir: "/", Pid1: "/tmp/paddock-probe"}
	command, err := treeCommand(sandbox, []Op{
		{Kind: BindReadOnly, Path: "/", Source: "/"},
		{Kind: Dev, Path: "/dev"},
		{Kind: Proc, Path: "/proc"},
		{Kind: Tmpfs, Path: "/tmp"},
		{Kind: BindContent, Path: "/tmp/empty"},
		{Kind: BindReadOnly, Path: sandbox.Pid1, Source: self},
		{Kind: RemountReadOnly, Path: "/tmp"},
	})
	if err != nil {
		return false
	}
	process, err := bwrap.Start(command, nil)
	if err != nil {
		return false
	}
	defer process.Close()
	return process.Pid1.Ready()
}
