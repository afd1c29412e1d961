package profiles

import (
	"path/filepath"
	"slices"
	"strings"

	"paddock/internal/cmdline"
	"paddock/internal/fspath"
)

// Installer is what a package manager's command line says about packages on this machine.
type Installer struct {
	// Links is set for a command that installs the project's dependencies, which may be local packages.
	Links bool
	// Paths are the absolute paths that such a command names, as `npm install ../lib` does. They need not exist.
	Paths []string
	// BuildsPython is set for a command that may have setuptools build a package in place.
	BuildsPython bool
}

// recogniseInstaller compares the command with the patterns in tasks.links and tasks.builds. It needs the profiles.
func (m *merger) recogniseInstaller() {
	if len(m.words) == 0 || m.Project == "" {
		return
	}
	profile := m.builtin(m.taskProfile)
	if profile == nil { // such as `make install`, for which the user has chosen the profiles
		m.Installer.BuildsPython = slices.Contains(m.Profiles, "python")
		return
	}
	matcher := m.newMatcher(profile, cmdline.Program(m.words[0]))
	_, m.Installer.BuildsPython = matcher.matchAny("tasks.builds")
	arguments, links := matcher.matchAny("tasks.links")
	m.Installer.Links = links
	for at := 0; at < len(arguments); at++ {
		if name, _, hasValue := strings.Cut(arguments[at], "="); isOneOf(name, matcher.valueOptions) {
			if !hasValue {
				at++
			}
		} else if path := pathIn(arguments[at]); path != "" {
			m.Installer.Paths = append(m.Installer.Paths, fspath.Abs(path, m.Workdir, m.Dirs.Home))
		}
	}
}

// matchAny returns the words that follow the first of a key's patterns that the command matches.
func (t matcher) matchAny(key string) (rest []string, matches bool) {
	for _, pattern := range t.profile.values(key, nil) {
		if parts := strings.Fields(pattern); isOneOf(cmdline.Program(t.words[0]), parts[0]) {
			if found := t.match(parts[1:], t.words); found.isTask {
				return t.words[found.end:], true
			}
		}
	}
	return nil, false
}

// pathIn returns the path in a word such as ../lib, lib@file:../lib, ../lib[test] or example.com/lib=../lib, or "".
func pathIn(word string) string {
	// There can be two equals signs, as in -replace=example.com/lib=../lib.
	for _, prefix := range []string{"=", "=", "file://", "file:", "link:", "portal:", "@"} {
		if _, rest, found := strings.Cut(word, prefix); found && !isPath(word) {
			word = rest
		}
	}
	if before, _, _ := strings.Cut(word, "["); isPath(word) && strings.HasSuffix(word, "]") {
		return before
	} else if isPath(word) {
		return word
	}
	return ""
}

func isPath(word string) bool {
	first, _, _ := strings.Cut(word, "/")
	return filepath.IsAbs(word) || first == "." || first == ".." || first == "~"
}
