package scanner

import (
	"errors"
	"strings"

	"paddock/internal/system/hostinfo"
	"paddock/internal/ui"
)

// Bwrap is the installed bubblewrap.
type Bwrap struct {
	Path    string `toml:"path" json:"path"`
	Version string `toml:"version" json:"version"`
	BindFD  bool   `toml:"bind_fd" json:"bind_fd"`
	Overlay bool   `toml:"overlay" json:"overlay"`
}

type bwrapFacts struct {
	Bwrap
	Stamp string `toml:"stamp"`
}

// Bwrap finds bubblewrap on PATH, but never in a place that a sandbox can write.
func (s *System) Bwrap() (Bwrap, error) {
	path, found := s.search.Find("bwrap")
	if !found {
		return Bwrap{}, ui.Hint(errors.New("bubblewrap (bwrap) is not installed, or not on PATH"), "%s", hostinfo.This().InstallHint("bubblewrap"))
	}
	if err := hostinfo.This().CheckSetuid(path); err != nil {
		return Bwrap{}, err
	}
	if current := stamp([]string{path}); s.known.Bwrap.Stamp != current {
		version, err := s.runOutside(path, []string{"--version"})
		if err != nil {
			return Bwrap{}, err
		}
		// Distributions backport options, so the version does not tell.
		help, err := s.runOutside(path, []string{"--help"})
		if err != nil {
			return Bwrap{}, err
		}
		if !strings.Contains(string(help), "--perms") {
			return Bwrap{}, hostinfo.This().TooOld(path)
		}
		s.known.Bwrap, s.changed = bwrapFacts{Stamp: current, Bwrap: Bwrap{
			Version: strings.TrimSpace(strings.TrimPrefix(string(version), "bubblewrap")),
			BindFD:  strings.Contains(string(help), "--ro-bind-fd"),
			Overlay: strings.Contains(string(help), "--overlay-src"),
		}}, true
	}
	s.known.Bwrap.Path = path
	return s.known.Bwrap.Bwrap, nil
}
