package project

import (
	"path/filepath"
	"slices"
	"strings"

	"paddock/internal/fspath"
	"paddock/internal/gitfile"
	"paddock/internal/safefile"
)

// FollowGit returns where a .git leads git, be it a directory, a symlink or a file. A hostile project can make that
// any place, so the result is no reason to show it.
func FollowGit(dotGit string) GitDirs {
	follow := func(file, prefix, otherwise string) string {
		text, _ := safefile.ReadText(file)
		if pointer, found := strings.CutPrefix(strings.TrimSpace(text), prefix); found && pointer != "" {
			otherwise = fspath.Abs(pointer, filepath.Dir(file), "")
		}
		return fspath.Real(otherwise)
	}
	own := follow(dotGit, "gitdir: ", dotGit)
	return GitDirs{Own: own, Common: follow(own+"/commondir", "", own)}
}

// WorkTreeOf returns the top of the working tree that holds the file at a real path.
func WorkTreeOf(file, home string) (top string, found bool) { return findTop(filepath.Dir(file), home) }

// Exists reports whether there is a repository.
func (d GitDirs) Exists() bool { return isDir(fspath.Real(d.Common + "/objects")) }

// Config returns the repository's own settings. git itself reports a file that cannot be read.
func (d GitDirs) Config() []gitfile.Setting {
	text, _ := safefile.ReadText(d.Common + "/config")
	settings, _ := gitfile.ParseConfig(text)
	return settings
}

// ObjectFormat returns "sha256", or "" for SHA-1.
func (d GitDirs) ObjectFormat() (format string) {
	for _, s := range d.Config() {
		if s.Key() == "extensions.objectformat" {
			format = s.Value
		}
	}
	return format
}

// ObjectStores returns the directories in which git looks for objects: the repository's own, and its alternates.
func (d GitDirs) ObjectStores() []string {
	const most = 32
	stores := []string{d.Common + "/objects"}
	for i := 0; i < len(stores); i++ {
		text, _ := safefile.ReadText(stores[i] + "/info/alternates")
		for line := range strings.Lines(text) {
			store := fspath.Abs(strings.TrimSpace(line), fspath.Real(stores[i]), "")
			if len(stores) < most && !slices.Contains(stores, store) && isDir(fspath.Real(store+"/pack")) {
				stores = append(stores, store)
			}
		}
	}
	return stores
}

// NamedFiles returns the files that the repository's settings name, and whose absence git passes over in silence.
func (d GitDirs) NamedFiles(top, home string) []string {
	files := []string{d.Common + "/hooks"}
	for _, s := range d.Config() {
		switch key := s.Key(); {
		case s.IsInclude():
			files = append(files, fspath.Abs(s.Value, d.Common, home))
		case key == "core.hookspath", key == "core.excludesfile", key == "core.attributesfile":
			files = append(files, fspath.Abs(s.Value, top, home))
		}
	}
	return files
}
