// Package xdg names the directories where paddock keeps its own files. It creates none of them.
package xdg

import (
	"errors"
	"os"
	"path/filepath"

	"paddock/internal/environ"
	"paddock/internal/fspath"
	"paddock/internal/ui"
)

// Dirs holds absolute paths. All but Home are paddock's own.
type Dirs struct {
	Home   string
	Config string // system.toml, profiles.toml, policies
	Data   string // trust, shims, private homes, audit
	State  string // logs, staged reviews
	Cache  string // each project's private caches

	usualData string // set under PADDOCK_DATA_DIR: the default Data, which the user's other runs still use
}

// Find returns the directories of this process.
func Find() (Dirs, error) {
	workdir, _ := os.Getwd()
	return FindFor(environ.Parse(os.Environ()), workdir)
}

// FindFor returns the directories of a process with that environment and working directory.
func FindFor(env environ.Map, workdir string) (Dirs, error) {
	home := filepath.Clean(env["HOME"])
	if !filepath.IsAbs(home) {
		return Dirs{}, ui.Hint(errors.New("HOME is not set to an absolute path"), "set HOME to your home directory")
	}
	under := func(variable, fallback string) string {
		// The XDG specification says to ignore a relative path.
		if base := env[variable]; filepath.IsAbs(base) {
			return filepath.Join(base, "paddock")
		}
		return filepath.Join(home, fallback, "paddock")
	}
	dirs := Dirs{
		Home:   home,
		Config: under("XDG_CONFIG_HOME", ".config"),
		Data:   under("XDG_DATA_HOME", ".local/share"),
		State:  under("XDG_STATE_HOME", ".local/state"),
		Cache:  under("XDG_CACHE_HOME", ".cache"),
	}
	data := env["PADDOCK_DATA_DIR"]
	if data == "" {
		return dirs, nil
	}
	// Abs expands "~", because no shell does that for a variable in an MCP client's configuration.
	dirs.usualData, dirs.Data = dirs.Data, fspath.Abs(data, workdir, home)
	if !filepath.IsAbs(dirs.Data) {
		return Dirs{}, ui.Hint(errors.New("PADDOCK_DATA_DIR is relative, and the current directory is gone"), "give it as an absolute path")
	}
	return dirs, nil
}

// Own lists paddock's own directories.
func (d Dirs) Own() []string {
	own := []string{d.Config, d.Data, d.State, d.Cache}
	if d.usualData != "" {
		own = append(own, d.usualData)
	}
	return own
}

// Shims is where `paddock wrap` puts its shims.
func (d Dirs) Shims() string { return filepath.Join(d.Data, "shims") }
