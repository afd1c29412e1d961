package sandbox

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"paddock/profiles"
)

// Kind is what a Mount puts at its path. The values appear in `paddock list`, the run log and paddock.lock.
type Kind string

// The kinds of mount. Source is a path outside the sandbox, except for a Symlink.
const (
	ReadOnly  Kind = "ro"        // Source
	Writable  Kind = "rw"        // Source
	Device    Kind = "device"    // Source, with its device nodes usable
	Staged    Kind = "staged"    // Source, with every write kept aside in an overlay
	Hidden    Kind = "hidden"    // an empty, read-only file or directory
	Scratch   Kind = "scratch"   // an empty, writable directory that is gone after the run
	Symlink   Kind = "link"      // a symlink whose target is Source
	Generated Kind = "generated" // a file whose content paddock wrote
	Proc      Kind = "proc"
	Dev       Kind = "dev"
)

// Mount is one thing that a run sees.
type Mount struct {
	Kind   Kind
	Path   string // inside the sandbox; it has no symlink in it
	Source string
	Origin profiles.Origin
	// ProjectDefault marks a guard that the search of a project or a granted directory called for. Such mounts come
	// and go with the directory's content.
	ProjectDefault bool

	dir         bool
	ownerOnly   bool   // a Scratch directory of mode 0700
	upper, work string // the directories of a Staged mount's overlay
	content     string // of a Generated file
	program     bool   // a Generated file that is executable and writable
	copied      bool   // a small file in one of the sandbox's own directories, where a copy is cheaper than a mount
	system      bool   // it comes from paddock's built-in lists, and no sandbox can put a symlink in Source's place
	private     bool   // Source is a private home or cache, or the Symlink lies in one; Start creates it
	onDemand    bool   // Start creates this directory, and Close removes it if it is empty
	guard       bool   // it takes away access that the mount above it gives
	lacksTokens bool   // a Generated copy of one of the project's settings files
	named       bool   // the user named this very path
	overrides   bool   // a default would have protected it, if the user had not named it
}

// ShowsRealFiles reports whether the files under the mount are the ones that have the same paths outside.
func (m Mount) ShowsRealFiles() bool {
	return (m.Kind == ReadOnly || m.Kind == Writable || m.Kind == Device || m.Kind == Staged) && m.Source == m.Path
}

// replacesProjectDir reports whether the mount is an agent's private directory in the place of one such as .claude.
func (m Mount) replacesProjectDir() bool { return m.private && m.guard }

// mounts holds at most one mount for each real path.
type mounts map[string]Mount

// covering returns the mount that decides what is at path. With none, that is the sandbox's own empty root.
func (ms mounts) covering(path string) Mount {
	for ; ; path = filepath.Dir(path) {
		if m, found := ms[path]; found || path == "/" {
			return m
		}
	}
}

// above returns the mount that covers path's directory.
func (ms mounts) above(path string) Mount {
	if path == "/" {
		return Mount{}
	}
	return ms.covering(filepath.Dir(path))
}

// ordered puts each mount after those above it. In any other order, a parent would cover a more exact mount.
func (ms mounts) ordered() []Mount {
	return slices.SortedFunc(maps.Values(ms), func(a, b Mount) int { return strings.Compare(a.Path, b.Path) })
}
