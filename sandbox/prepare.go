package sandbox

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"paddock/internal/ui"
)

// prepare makes what the plan needs on the host, all of it in paddock's own directories.
func (p *Plan) prepare() error {
	for _, dir := range p.missing {
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return err
		}
	}
	for _, m := range p.Mounts {
		if m.private && m.Kind == Writable {
			if err := os.MkdirAll(m.Source, 0o700); err != nil {
				return ui.Hint(fmt.Errorf("cannot keep %s: %w", m.Path, err),
					"point XDG_CACHE_HOME and XDG_DATA_HOME at a place that you can write")
			}
		}
		if above := p.mounts.above(m.Path); above.private && above.Kind == Writable {
			if err := makeMountPoint(above.Source, strings.TrimPrefix(m.Path, above.Path+"/"), m); err != nil {
				return ui.Hint(fmt.Errorf("cannot mount %s: %w", m.Path, err), "remove what is in its way under %s", above.Source)
			}
		}
	}
	return nil
}

// makeMountPoint readies a path in a private home or cache. An earlier run can have left links there, and bwrap
// before 0.12 would follow them out of the sandbox.
func makeMountPoint(dir, name string, m Mount) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	path := ""
	for part := range strings.SplitSeq(name, "/") {
		path = filepath.Join(path, part)
		last := path == name
		if target, err := root.Readlink(path); err == nil && (!last || m.Kind != Link || target != m.Source) {
			if err := root.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
				return err
			}
		}
		switch {
		case !last || m.dir:
			err = root.Mkdir(path, 0o700)
		case m.Kind == Link:
			err = root.Symlink(m.Source, path)
		}
		if err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
	return nil
}
