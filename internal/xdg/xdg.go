// Package xdg names the directories where paddock keeps its own files. It creates none of them.
package xdg

import (
	"errors"
	"os"
	"path/filepath"

	"paddock/internal/ui"
)

// Dirs holds absolute paths. All but Home are paddock's own.
type Dirs struct {
	Home   string
	Config string // system.toml, profiles.toml, policies
	Data   string // trust, shims, private homes, audit
	State  string // logs, staged reviews
	Cache  string // each project's private caches
}

// Find reads the directories from the environment.
func Find() (Dirs, error) {
	home := filepath.Clean(os.Getenv("HOME"))
	if !filepath.IsAbs(home) {
		return Dirs{}, ui.Hint(errors.New("HOME is not set to an absolute path"), "set HOME to your home directory")
	}
	under := func(variable, fallback string) string {
		// The XDG specification says to ignore a relative path.
		if base := os.Getenv(variable); filepath.IsAbs(base) {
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
	var err error
	if data := os.Getenv("PADDOCK_DATA_DIR"); data != "" {
		dirs.Data, err = filepath.Abs(data)
	}
	return dirs, err
}

// Own lists paddock's own directories.
func (d Dirs) Own() []string { return []string{d.Config, d.Data, d.State, d.Cache} }

// Shims is where `paddock wrap` puts its shims.
func (d Dirs) Shims() string { return filepath.Join(d.Data, "shims") }
