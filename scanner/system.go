// Package scanner learns what this system has, and keeps what is slow to learn in system.toml.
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

// surveyMark begins the part of the file that no run needs, and so none parses.
const surveyMark = "\n# The survey of `paddock scan`.\n"

// System answers questions about this machine. Each answer is kept with a stamp of what it was learned from, and is
// learned again when the stamp no longer holds.
type System struct {
	dirs    xdg.Dirs
	env     environ.Map
	search  fspath.Search
	known   facts
	survey  string
	changed bool
	turn    *os.File // held from asking a tool until Save
}

type facts struct {
	Version    int                      `toml:"version"`
	Bwrap      bwrapFacts               `toml:"bwrap"`
	Registries map[string]registryFacts `toml:"registries"`
}

// Load reads system.toml. It is a cache, so one that is missing or damaged counts as empty.
func Load(dirs xdg.Dirs, env environ.Map, search fspath.Search) *System {
	s := &System{dirs: dirs, env: env, search: search}
	text, _ := safefile.ReadText(s.path())
	text, s.survey, _ = strings.Cut(text, surveyMark)
	if _, err := toml.Decode(text, &s.known); err != nil || s.known.Version != formatVersion {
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

// SetSurvey gives the TOML tables that Save writes after the answers. A newer paddock's file takes none.
func (s *System) SetSurvey(tables string) error {
	if s.known.Version > formatVersion {
		return ui.Hint(fmt.Errorf("%s was written by a newer paddock", s.path()), "update paddock, or delete that file")
	}
	s.survey, s.changed = tables, s.changed || tables != s.survey
	return nil
}

// Save keeps what was learned since Load. It leaves a newer paddock's file alone.
func (s *System) Save() error {
	defer s.endTurn()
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
	if s.survey != "" {
		text.WriteString(surveyMark + s.survey)
	}
	s.changed = false
	return safefile.Write(s.path(), []byte(text.String()), 0o600)
}

// stamp changes when one of the files or of the settings does.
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
