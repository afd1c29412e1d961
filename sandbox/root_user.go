package sandbox

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"paddock/internal/ui"
)

// Root has no capabilities in the sandbox, so there the permission bits of other users' files apply to it.
const (
	mayEnter fs.FileMode = 0o1
	mayWrite fs.FileMode = 0o2
)

// checkOwner fails when root cannot enter a project that another user owns, and warns when root cannot write to it.
func (p *planner) checkOwner(root string) error {
	if err := p.checkRootCanReach(root); err != nil {
		return ui.Hint(err, "run paddock as that user")
	}
	if p.deniedToRoot(root, mayWrite) {
		p.notice("%s is another user's, and root in a sandbox cannot write there; "+
			"run paddock as the owner, or give the directory to root: chown -R root %s", root, ui.Quote(root))
	}
	return nil
}

// checkRootCanReach fails if a directory on the way to path is closed to root in the sandbox.
func (p *planner) checkRootCanReach(path string) error {
	for ; path != "/"; path = filepath.Dir(path) {
		if p.deniedToRoot(path, mayEnter) {
			return fmt.Errorf("%s is another user's, and root in a sandbox cannot enter it", path)
		}
	}
	return nil
}

func (p *planner) deniedToRoot(path string, permission fs.FileMode) bool {
	if os.Getuid() != 0 {
		return false
	}
	found, err := p.resolver.Resolve(path)
	if err != nil {
		return false
	}
	owner := found.Info.Sys().(*syscall.Stat_t)
	if inGroup(int(owner.Gid)) {
		permission <<= 3
	}
	return owner.Uid != 0 && found.Info.Mode()&permission == 0
}

func inGroup(gid int) bool {
	groups, _ := os.Getgroups()
	return gid == os.Getgid() || slices.Contains(groups, gid)
}
