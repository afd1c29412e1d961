// Package mount builds a sandbox's file system when it has too many mounts for bwrap, which reads its whole mount
// table after each bind and so takes time in the square of their number.
//
// This binary starts again in a user and a mount namespace of its own, makes the mounts in one tree, and then becomes
// bwrap, which binds that tree as its root. bwrap still makes /proc and every namespace of the sandbox.
package mount

// Action is what a Step puts at its path.
type Action int

// The actions. No mount allows setuid, and only BindDevice allows device nodes.
const (
	BindReadOnly Action = iota + 1 // Source, with the mounts under it
	BindWritable
	BindDevice
	BindContent  // a read-only file that holds Content
	CopyFile     // a plain file that holds what Source does
	WriteFile    // a plain file that holds Content
	Link         // a symbolic link to Source
	Overlay      // Source, with its changes in Upper
	Tmpfs        // an empty directory
	PrivateTmpfs // the same, for its owner alone
	Seal         // the mount that is there becomes read-only
	Proc
	Dev

	directory // an empty one that is no mount
	terminals // a new instance of devpts
)

// Step is one change to the sandbox's file system. Path has no link in it, and its missing directories are made.
type Step struct {
	Action      Action
	Path        string
	Source      string
	Content     string
	Upper, Work string // the directories of an Overlay
	Swappable   bool   // sandboxed code may be able to put a link in Source's place
}

// TableReads counts the steps after which bwrap would read its mount table.
func TableReads(steps []Step) (count int) {
	for _, step := range steps {
		switch step.Action {
		case BindReadOnly, BindWritable, BindDevice, BindContent, Seal:
			count++
		}
	}
	return count
}
