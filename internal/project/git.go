package project

import (
	"path"
	"path/filepath"
	"slices"
	"strings"

	"paddock/internal/fspath"
	"paddock/internal/safefile"
)

// GitDirs is where a worktree or submodule keeps its repository, outside the project.
type GitDirs struct {
	Own    string // HEAD and the index
	Common string // objects, refs, hooks and config; the same as Own for a submodule
}

// OutsideGit follows the .git file of the worktree or submodule at dir. A hostile project could point that file at
// any repository of the user's, so it counts only if that repository points back.
func (t *Tree) OutsideGit(dir string) (dirs GitDirs, found bool) {
	root := filepath.Join(t.root.Name(), dir)
	text, _ := t.read(path.Join(dir, ".git"))
	pointer, ok := strings.CutPrefix(strings.TrimSpace(text), "gitdir: ")
	if !ok {
		return GitDirs{}, false
	}
	follow := func(pointer, base string) string { return fspath.Real(fspath.Abs(pointer, base, base)) }
	own := follow(pointer, root)
	if fspath.Within(own, root) || fspath.Within(root, own) {
		return GitDirs{}, false
	}
	back, err := safefile.ReadText(filepath.Join(own, "gitdir"))
	if err == nil && filepath.Base(filepath.Dir(own)) == "worktrees" {
		pointsBack := follow(filepath.Dir(strings.TrimSpace(back)), own) == root
		return GitDirs{Own: own, Common: filepath.Dir(filepath.Dir(own))}, pointsBack
	}
	config, _ := safefile.ReadText(filepath.Join(own, "config"))
	worktree := gitSetting(config, "core.worktree")
	return GitDirs{Own: own, Common: own}, worktree != "" && follow(worktree, own) == root
}

// GitReferences returns the places in the project that the configuration of the repository at dir makes git run or
// obey: its hooks directory and the files that it includes. They need not exist.
func (t *Tree) GitReferences(dir string) []string {
	if !t.has(dir, ".git") {
		return nil
	}
	config, _ := t.read(path.Join(dir, ".git/config"))
	var names []string
	for _, entry := range gitEntries(config) {
		base, refers := map[string]string{"core.hookspath": ".", "include.path": ".git", "includeif.path": ".git"}[entry.key]
		if !refers || strings.HasPrefix(entry.value, "~") {
			continue
		}
		target := fspath.Abs(entry.value, filepath.Join(t.root.Name(), dir, base), "")
		if name, err := filepath.Rel(t.root.Name(), target); err == nil && name != dir && filepath.IsLocal(name) {
			names = append(names, name)
		}
	}
	return names
}

// submodules returns their directories, at any depth: `git status` at the root obeys the .git in each.
func (t *Tree) submodules() []string {
	if !t.has(".", ".gitmodules") {
		return nil
	}
	text, _ := t.read(".gitmodules")
	var dirs []string
	for _, entry := range gitEntries(text) {
		if entry.key == "submodule.path" && filepath.IsLocal(entry.value) {
			dirs = append(dirs, t.directories(".", path.Clean(entry.value), 0)...)
		}
	}
	return dirs
}

type gitEntry struct{ key, value string }

// gitEntries reads the plain form that git itself writes. Any other line gives a key that matches nothing.
// A key is "section.name", in lower case and without its subsection.
func gitEntries(config string) []gitEntry {
	var entries []gitEntry
	section := ""
	for line := range strings.Lines(config) {
		line = strings.TrimSpace(line)
		switch {
		case line == "" || line[0] == '#' || line[0] == ';':
		case line[0] == '[' && strings.IndexByte(line, ']') == len(line)-1:
			section, _, _ = strings.Cut(line[1:len(line)-1], " ")
		case strings.HasSuffix(line, `\`):
			entries = append(entries, gitEntry{})
		default:
			name, value, _ := strings.Cut(line, "=")
			key := strings.ToLower(section + "." + strings.TrimSpace(name))
			entries = append(entries, gitEntry{key, strings.Trim(value, " \t\"")})
		}
	}
	return entries
}

func gitSetting(config, key string) (value string) {
	for _, entry := range gitEntries(config) {
		if entry.key == key {
			value = entry.value
		}
	}
	return value
}

// inertGitKeys are what `git init` and `git clone` write. None of them names a program or another file.
var inertGitKeys = []string{
	"core.repositoryformatversion", "core.filemode", "core.bare", "core.logallrefupdates", "core.ignorecase",
	"core.symlinks", "core.precomposeunicode", "core.autocrlf", "extensions.objectformat", "extensions.refstorage",
	"remote.url", "remote.fetch", "remote.tagopt", "branch.remote", "branch.merge", "user.name", "user.email",
}

// inert reports whether a file that would run later is known to do nothing.
func (t *Tree) inert(name string) bool {
	if path.Base(path.Dir(name)) == "hooks" && strings.HasSuffix(name, ".sample") {
		return true
	}
	switch path.Base(name) {
	case "config":
		config, whole := t.read(name)
		return whole && !slices.ContainsFunc(gitEntries(config), func(entry gitEntry) bool {
			return !slices.Contains(inertGitKeys, entry.key) || strings.Contains(entry.value, "::") // a remote helper
		})
	case "HEAD":
		return !t.isGitDirectory(path.Dir(name))
	case "commondir":
		pointer, _ := t.read(name)
		return pointer == "../..\n" && path.Base(path.Dir(path.Dir(name))) == "worktrees"
	}
	return false
}

// isGitDirectory reports whether git would take a directory that has a HEAD file for a repository, and obey its config.
func (t *Tree) isGitDirectory(dir string) bool {
	return t.has(dir, "objects") || t.has(dir, "commondir")
}
