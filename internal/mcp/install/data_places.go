package install

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"paddock/internal/fspath"
)

// A place is a file or directory in which one program keeps its things, as a path relative to the home directory:
// ".acme", ".config/acme" or "acme.db".

func hasWord(words []string, list string) bool {
	return slices.ContainsFunc(strings.Fields(list), func(word string) bool { return slices.Contains(words, word) })
}

// databaseOf returns the database that a journal belongs to. It returns any other path as it is.
func databaseOf(path string) string {
	for _, suffix := range []string{"-wal", "-shm", "-journal", ".wal"} {
		if database, found := strings.CutSuffix(path, suffix); found && isDatabase(database) {
			return database
		}
	}
	return path
}

func isDatabase(path string) bool {
	return slices.Contains([]string{".db", ".sqlite", ".sqlite3", ".duckdb", ".jsonl"}, strings.ToLower(filepath.Ext(path)))
}

func isDocument(path string) bool {
	return slices.Contains([]string{".json", ".yaml", ".yml", ".csv", ".md", ".txt"}, strings.ToLower(filepath.Ext(path)))
}

// isSettings reports whether the name of a file, a variable or a flag is that of something a server only reads.
func isSettings(name string) bool {
	return hasWord(wordsOf(name), "package lock tsconfig jsconfig config settings schema manifest server credentials secret secrets key keys")
}

// suggestsData reports whether the name of a file, a variable or a flag is that of something a server writes.
func suggestsData(name string) bool {
	return !isSettings(name) && hasWord(wordsOf(name), "data db database store storage state memory memories graph notes tasks todo todos history")
}

func isContainer(path string) bool {
	return slices.Contains([]string{".config", ".local", ".local/share", ".local/state"}, path)
}

// placeOf returns the place that holds a path, which is relative to home. It returns "" if there is none.
func placeOf(path string) (place string) {
	for part := range strings.SplitSeq(path, "/") {
		if place = filepath.Join(place, part); !isContainer(place) && filepath.IsLocal(place) && place != "." {
			return place
		}
	}
	return ""
}

// placesIn lists the places in a home directory, or in its directory dir.
func placesIn(home, dir string) (places []string) {
	entries, _ := os.ReadDir(filepath.Join(home, dir))
	for _, entry := range entries {
		if place := filepath.Join(dir, entry.Name()); !isContainer(place) {
			places = append(places, place)
		} else if entry.IsDir() {
			places = append(places, placesIn(home, place)...)
		}
	}
	return places
}

// isCache reports whether a place holds only what a package manager can download again.
func isCache(place string) bool {
	return slices.Contains(strings.Fields(".cache .npm .bun .yarn .node-gyp .pki .cargo .m2 .gradle .gem go .config/go "+
		".local/share/uv .local/share/pnpm .local/state/pnpm .local/pipx .local/share/pipx .local/state/pipx"), place)
}

// mayHoldData reports whether a place can be a server's. It cannot if it holds credentials, or belongs to another
// program, which might run what the server puts there.
func (e *entry) mayHoldData(place string) bool {
	path, name := fspath.Real(filepath.Join(e.home, place)), strings.TrimPrefix(filepath.Base(place), ".")
	if place == "" || isCache(place) || e.isTooBroad(path) || place[0] != '.' && !isDatabase(place) && !isDocument(place) {
		return false
	}
	for _, closed := range slices.Concat(e.base.Secrets, e.base.Dirs.Own()) {
		if closed = fspath.Real(closed); fspath.Within(path, closed) || fspath.Within(closed, path) {
			return false
		}
	}
	const others = "autostart applications systemd environment profile login logout bashrc bash zshrc zshenv zprofile zlogin zsh fish " +
		"xinitrc xprofile xsession xsessionrc pam git gitconfig vim vimrc nvim emacs tmux lib bin env " +
		"cursor vscode code codeium windsurf zed copilot opencode kiro continue cline nvm pyenv volta asdf mise rustup"
	if first, _, _ := strings.Cut(strings.NewReplacer("_", ".").Replace(strings.ToLower(name)), "."); hasWord([]string{first}, others) {
		return false
	}
	_, isProgram := e.base.Search().Find(name)
	return !isProgram || slices.Contains(programsIn(e.command), name)
}

// isNamedAfterServer reports whether a place shares a telling word with the server's package or with its entry.
func (e *entry) isNamedAfterServer(place string) bool {
	own := slices.Concat(wordsOf(e.Name), e.nameWords(), wordsOf(strings.Join(programsIn(e.command)[1:], " ")))
	return slices.ContainsFunc(wordsOf(filepath.Base(place)), func(word string) bool {
		return slices.Contains(own, word) && !hasWord([]string{word}, "mcp server json db data auth")
	})
}
