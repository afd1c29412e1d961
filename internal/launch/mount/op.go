// Package mount builds a sandbox's file system from an ordered list of operations. It can also add a mount
// to a sandbox that is running (attach.go).
//
// One of two executors carries out the list, with the same result. Usually each operation becomes an option of bwrap
// (bwrap_options.go). But bwrap reads its whole mount table after each bind mount, so its time grows with the square
// of their number. For a long list, paddock's own tree builder makes the mounts first (tree.go), and bwrap binds the
// finished tree as its root. bwrap always creates /proc and the sandbox's namespaces.
//
// The guards of a large project go to neither executor. They are added to the finished sandbox (postponed.go).
package mount

// Kind is what an Op does at its path.
type Kind int

// The kinds of operation. No mount honours setuid bits, and only BindDevice and Dev allow device nodes.
const (
	BindReadOnly    Kind = iota + 1 // bind Source, with the mounts under it
	BindWritable                    // the same, writable
	BindDevice                      // the same, with usable device nodes
	BindContent                     // mount a read-only file that holds Content
	BindProgram                     // mount a writable, executable file that holds Content
	CopyFile                        // create a plain file with the content of Source
	WriteFile                       // create a plain file that holds Content
	Symlink                         // create a symlink whose target is Source
	Overlay                         // mount Source, with every change kept in Upper
	Tmpfs                           // mount an empty directory
	PrivateTmpfs                    // the same, with mode 0700
	RemountReadOnly                 // make the mount at Path read-only, but not the mounts under it
	Proc                            // mount a new /proc
	Dev                             // mount a minimal /dev

	// Only the tree builder uses these.
	mkdir  // create a directory
	devpts // mount a new instance of devpts
)

// Op is one change to the sandbox's file system. Path has no symlink in it. Its missing parents are created.
type Op struct {
	Kind        Kind
	Path        string
	Source      string
	Content     string
	Upper, Work string // the directories of an Overlay
	// Swappable says that another sandbox may be able to replace Source with a symlink, to get a secret mounted.
	// Such a source is opened first, and bound by file descriptor.
	Swappable bool
	// Postponable marks a BindReadOnly or a BindContent whose mount point exists, and on which nothing else depends.
	Postponable bool
	// Anchors are directories under a BindWritable that must not be renamed, deepest first. See anchors.go.
	Anchors []string
}
