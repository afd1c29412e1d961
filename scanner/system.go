// Package scanner finds out what a run needs to know about this machine: which bubblewrap is installed, where each
// package manager downloads from, and which of its settings are safe to show to a sandbox. Answers that take running
// a program are cached in system.toml.
package scanner

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/BurntSushi/toml"

	"paddock/internal/environ"
	"paddock/internal/fspath"
	"paddock/internal/safefile"
	"paddock/internal/ui"
	"paddock/internal/xdg"
)

// FileName is the cache's name in the config directory.
const FileName = "system.toml"

const formatVersion = 1

// System answers questions about this machine. It caches each answer with a stamp of the files that the answer came
// from, and asks again when the stamp changes.
type System struct {
	dirs      xdg.Dirs
	env       environ.Map
	search    fspath.Search
	known     facts
	onDisk    string // the text of system.toml
	changed   bool
	queryLock *os.File // see lockQueries
}

// facts is the content of system.toml.
type facts struct {
	Version     int                      `toml:"version"`
	Bwrap       bwrapFacts               `toml:"bwrap"`
	TreeBuilder treeBuilderFacts         `toml:"tree_builder,omitempty"`
	Registries  map[string]registryFacts `toml:"registries"`
	Description any                      `toml:"survey,omitempty"` // see SetDescription
}

// Load reads system.toml. It is a cache, so one that is missing or damaged counts as empty.
func Load(dirs xdg.Dirs, env environ.Map, search fspath.Search) *System {
	s := &System{dirs: dirs, env: env, search: search}
	s.onDisk, _ = safefile.ReadText(s.path())
	if _, err := toml.Decode(s.onDisk, &s.known); err != nil || s.known.Version != formatVersion {
		s.known = facts{Version: max(s.known.Version, formatVersion)}
	}
	if s.known.Registries == nil {
		s.known.Registries = map[string]registryFacts{}
	}
	return s
}

func (s *System) path() string { return filepath.Join(s.dirs.Config, FileName) }

// Forget drops every answer, so that each is learned again.
func (s *System) Forget() {
	s.known, s.changed = facts{Version: s.known.Version, Registries: map[string]registryFacts{}}, true
}

// SetDescription sets the struct that Save writes as the [survey] table: what `paddock scan` found. The table is for
// people to read, and this package only carries it along. It fails if a newer paddock wrote the file.
func (s *System) SetDescription(description any) error {
	if s.known.Version > formatVersion {
		return ui.Hint(fmt.Errorf("%s was written by a newer paddock", s.path()), "update paddock, or delete that file")
	}
	s.known.Description, s.changed = description, true
	return nil
}

// Save writes system.toml, if something was learned since Load. It leaves a newer paddock's file alone.
func (s *System) Save() error {
	defer s.unlockQueries()
	if !s.changed || s.known.Version > formatVersion {
		return nil
	}
	var text strings.Builder
	text.WriteString("# What paddock has learned about this machine. It is a cache: edits are lost, and deleting it is safe.\n")
	encoder := toml.NewEncoder(&text)
	encoder.Indent = ""
	if err := encoder.Encode(s.known); err != nil {
		return err
	}
	s.changed = false
	if text.String() == s.onDisk {
		return nil
	}
	s.onDisk = text.String()
	return safefile.Write(s.path(), []byte(text.String()), 0o600)
}

// stamp hashes the size and modification time of each file, and the settings, so it changes when any of them does.
func stamp(files []string, settings ...string) string {
	hash := sha256.New()
	for _, file := range files {
		if info, err := os.Stat(file); err == nil {
			fmt.Fprintln(hash, file, info.Size(), info.ModTime().UnixNano())
		}
	}
	fmt.Fprintln(hash, settings)
	return fmt.Sprintf("%.8x", hash.Sum(nil))
}
