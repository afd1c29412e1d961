package sandbox

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"
)

// Kind is what a Mount puts at its path.
type Kind string

// The kinds of mount.
const (
	ReadOnly  Kind = "ro"        // the host's Source
	Writable  Kind = "rw"        // the host's Source
	Device    Kind = "device"    // the host's Source, with its device nodes usable
	Staged    Kind = "staged"    // the host's Source, with every write kept aside in an overlay
	Hidden    Kind = "hidden"    // empty and read-only
	Scratch   Kind = "scratch"   // empty, writable, and gone afterwards
	Link      Kind = "link"      // a symbolic link to Source
	Generated Kind = "generated" // a file that paddock wrote
	Proc      Kind = "proc"
	Dev       Kind = "dev"
)

// Mount is one thing that a run sees.
type Mount struct {
	Kind   Kind   `json:"kind"`
	Path   string `json:"path"`
	Source string `json:"source,omitempty"`
	Layer  string `json:"layer"`

	dir         bool
	ownerOnly   bool   // a Scratch directory of mode 0700
	upper, work string // the directories of a Staged mount's overlay
	content     string // of a Generated file
	copied      bool   // a small file in one of the sandbox's own directories, where a copy is cheaper than a mount
	system      bool   // from paddock's built-in lists, where no sandbox can swap the source
	private     bool   // made at launch: Source is one of paddock's own directories, or the link lies in one
	guard       bool   // it takes away access that the mount above it gives
	named       bool   // the user named this very path
	overrides   bool   // a default would have protected it otherwise
}

// ShowsHost reports whether the host's own files appear under the mount, at their own paths.
func (m Mount) ShowsHost() bool {
	return (m.Kind == ReadOnly || m.Kind == Writable || m.Kind == Device || m.Kind == Staged) && m.Source == m.Path
}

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

// ordered puts each mount after those above it, so that none covers, and so undoes, a more exact one.
func (ms mounts) ordered() []Mount {
	return slices.SortedFunc(maps.Values(ms), func(a, b Mount) int { return strings.Compare(a.Path, b.Path) })
}
