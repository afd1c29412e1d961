package review

import "golang.org/x/sys/unix"

const permissions = 0o7777

// stamp is a file's identity and times, which tell whether it changed. The zero stamp means that the file does not
// exist.
type stamp struct {
	Mode       uint32 `json:"mode"`
	Inode      uint64 `json:"inode"`
	Size       int64  `json:"size"`
	Modified   int64  `json:"mtime"`
	Changed    int64  `json:"ctime"`
	HardLinked bool   `json:"linked,omitempty"` // the file has more than one hard link
}

func (s stamp) exists() bool    { return s.Mode != 0 }
func (s stamp) kind() uint32    { return s.Mode & unix.S_IFMT }
func (s stamp) perm() uint32    { return s.Mode & permissions }
func (s stamp) isDir() bool     { return s.kind() == unix.S_IFDIR }
func (s stamp) isFile() bool    { return s.kind() == unix.S_IFREG }
func (s stamp) isSymlink() bool { return s.kind() == unix.S_IFLNK }

// unchanged reports whether the file that had stamp s, and has stamp now, was left alone in between.
func (s stamp) unchanged(now stamp) bool {
	if s.HardLinked { // removing one hard link changes the ctime that they all share
		now.Changed, now.HardLinked = s.Changed, true
	}
	return s == now
}
