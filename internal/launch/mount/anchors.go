package mount

import (
	"path"
	"strings"

	"golang.org/x/sys/unix"

	"paddock/internal/launch/nsenter"
)

// Renaming a directory would carry the mounts under it away, and free their paths. But the kernel refuses to rename a
// directory that is a mount point anywhere in the caller's namespace, even one that a later mount covers. So each such
// directory gets an empty mount that nobody sees, its anchor. Renames and hard links across it still work.

// ExpandAnchors turns the anchors into operations for an executor. The writable mount is made again on top of them.
func ExpandAnchors(ops []Op) (expanded []Op) {
	for _, op := range ops {
		anchors := op.Anchors
		op.Anchors = nil
		expanded = append(expanded, op)
		for _, dir := range anchors {
			expanded = append(expanded, Op{Kind: Tmpfs, Path: dir})
		}
		if len(anchors) > 0 {
			expanded = append(expanded, op)
		}
	}
	return expanded
}

// anchorPlace is where a finished sandbox gets its anchors, since its writable mounts are in use by then.
const anchorPlace = "/run/paddock/anchors"

// attachAnchors puts the anchors of op on a second mount of its source, and then covers that with the empty directory.
func (s *postponedScript) attachAnchors(op Op) (last nsenter.Arg) {
	s.enter(number(s.sandbox))
	s.Try(unix.SYS_MKDIRAT, number(unix.AT_FDCWD), text(anchorPlace), number(0o755))
	s.bind(op.Source, anchorPlace)
	for _, dir := range op.Anchors {
		s.bind(emptyDir, path.Join(anchorPlace, strings.TrimPrefix(dir, op.Path)))
	}
	return s.bind(emptyDir, anchorPlace)
}
