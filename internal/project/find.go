// Package project reads a project directory: it finds the root, searches for the files that paddock protects, and
// sweeps for what a run left that would run later. The directory is hostile, so nothing here follows a symlink out of it.
package project

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
)

// ConfigName is a project's configuration file.
const ConfigName = "paddock.toml"

// Find returns the project for a real directory: the nearest one up with paddock.toml, else the git top level, else
// dir itself. The search stops below the first directory that is unfit; the result is "" if that is dir.
func Find(dir string, unfit func(dir string) bool) string {
	if unfit(dir) {
		return ""
	}
	for _, marker := range []string{ConfigName, ".git"} {
		for up := dir; up != "/" && !unfit(up); up = filepath.Dir(up) {
			if _, err := os.Lstat(filepath.Join(up, marker)); err == nil {
				return up
			}
		}
	}
	return dir
}

// Key names what paddock stores for the project at a real path: readable, and different for every project.
func Key(root string) string {
	return fmt.Sprintf("%.40s-%.12x", filepath.Base(root), sha256.Sum256([]byte(root)))
}

// HoldsRepository reports whether a directory is a git repository, or has one directly below it.
func HoldsRepository(dir string) bool {
	tree, err := Open(dir)
	if err != nil {
		return false
	}
	defer tree.Close()
	return tree.has(".", ".git") || len(tree.Repositories()) > 0
}
