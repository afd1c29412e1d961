package project

import (
	"path"
	"path/filepath"
	"slices"
	"strings"

	"paddock/internal/fspath"
	"paddock/internal/store"
)

// GitDirs is where a worktree or submodule keeps its repository, outside the project.
type GitDirs struct {
	Own    string // HEAD and the index
	Common string // objects, refs, hooks and config; the same as Own for a submodule
}

// OutsideGit follows the root's .git file. The pointer is hostile, so it counts only if the other side points back.
func (t *Tree) OutsideGit() (dirs GitDirs, found bool) {
	root := t.root.Name()
	text, _ := t.read(".git")
	pointer, ok := strings.CutPrefix(strings.TrimSpace(text), "gitdir: ")
	if !ok {
		return GitDirs{}, false
	}
	follow := func(pointer, base string) string { return fspath.Real(fspath.Abs(pointer, base, base)) }
	own := follow(pointer, root)
	if fspath.Within(own, root) || fspath.Within(root, own) {
		return GitDirs{}, false
	}
	back, err := store.ReadText(filepath.Join(own, "gitdir"))
	if err == nil && filepath.Base(filepath.Dir(own)) == "worktrees" {
		pointsBack := follow(filepath.Dir(strings.TrimSpace(back)), own) == root
		return GitDirs{Own: own, Common: filepath.Dir(filepath.Dir(own))}, pointsBack
	}
	config, _ := store.ReadText(filepath.Join(own, "config"))
	worktree := gitSetting(config, "core.worktree")
	return GitDirs{Own: own, Common: own}, worktree != "" && follow(worktree, own) == root
}

// HooksPath returns the directory that core.hooksPath of the repository at dir names inside the project, or "".
func (t *Tree) HooksPath(dir string) string {
	config, _ := t.read(path.Join(dir, ".git/config"))
	hooks := gitSetting(config, "core.hookspath")
	if relative, err := filepath.Rel(t.root.Name(), hooks); err == nil {
		dir, hooks = ".", relative
	}
	if hooks = path.Join(dir, hooks); hooks == dir || !filepath.IsLocal(hooks) {
		return ""
	}
	return hooks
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
	case "commondir":
		pointer, _ := t.read(name)
		return pointer == "../..\n" && path.Base(path.Dir(path.Dir(name))) == "worktrees"
	}
	return false
}
