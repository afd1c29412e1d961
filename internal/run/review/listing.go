package review

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// listProject records which paths the project has before the run. A file that is then only in the upper layer is
// either new, or one that the user has deleted meanwhile, and nothing else tells which.
func (s *Stage) listProject() error {
	var listing bytes.Buffer
	// A directory that cannot be read is left out. The command cannot read it either.
	_ = filepath.WalkDir(s.root, func(path string, _ fs.DirEntry, _ error) error {
		listing.WriteString(strings.TrimPrefix(path[len(s.root):], "/"))
		return listing.WriteByte(0)
	})
	return os.WriteFile(s.path(listingFile), listing.Bytes(), 0o600)
}

// readListing returns the paths that listProject found. A stage of paddock 0.1.0 has none.
func (s *Stage) readListing() (map[string]bool, error) {
	listing, err := os.ReadFile(s.path(listingFile))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	paths := map[string]bool{}
	for path := range strings.SplitSeq(string(listing), "\x00") {
		paths[path] = true
	}
	return paths, err
}
