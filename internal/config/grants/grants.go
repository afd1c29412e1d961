// Package grants stores what one person has allowed on one machine, with `paddock allow` or by answering a question.
// The files are in paddock's data directory, which no sandbox can read or write.
package grants

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"paddock/internal/config"
	"paddock/internal/fspath"
	"paddock/internal/project"
	"paddock/internal/safefile"
	"paddock/internal/ui"
	"paddock/internal/xdg"
)

const formatVersion = 1

// Place is where one set of grants is kept: that of a repository, or that for every project.
type Place struct {
	Path string
	// Base is the directory that a relative path is under: the top of the worktree that the user is in. It is "" for
	// the global grants, whose relative paths are under each project's root.
	Base string

	checkout project.Checkout
}

// Global returns the place of the grants for every project.
func Global(dirs xdg.Dirs) Place {
	return Place{Path: filepath.Join(dirs.Data, "grants", "global.json")}
}

// ForProject returns the place of the grants for the repository of the project at a real path, with all its worktrees.
func ForProject(dirs xdg.Dirs, root string) Place {
	checkout := project.Identify(root, fspath.Real(dirs.Home))
	return Place{filepath.Join(dirs.Data, "grants", project.Key(checkout.MainTop)+".json"), checkout.Top, checkout}
}

// IsGlobal reports whether the grants are for every project.
func (p Place) IsGlobal() bool { return p.Base == "" }

// Store is the grants of one place. Those for all commands come first, and a longer command after a shorter one, so
// that the more exact grant wins.
type Store struct {
	Place
	Settings []config.Setting
}

// file is the stored form.
type file struct {
	Version  int              `json:"version"`
	Project  string           `json:"project,omitempty"`
	Identity project.Identity `json:"identity,omitzero"`
	Settings []config.Setting `json:"settings"`
}

// Load reads the grants. Those that were stored for another repository at the same path do not count.
func (p Place) Load() (*Store, error) {
	store := &Store{Place: p}
	stored, err := safefile.Format[file]{
		Version: formatVersion, MaxSize: safefile.MaxConfigSize,
		IsWhole: func(stored file) bool { return p.IsGlobal() || stored.Identity != project.Identity{} },
		Repair:  "mend the file, or delete it and allow again: rm " + ui.Quote(p.Path),
	}.Read(p.Path)
	if errors.Is(err, fs.ErrNotExist) {
		return store, nil
	} else if err != nil {
		return nil, err
	}
	if p.IsGlobal() || p.checkout.Continues(stored.Identity, time.Time{}) {
		store.Settings = stored.Settings
	}
	return store, nil
}

// Change applies change to the grants, and stores the result. It waits for other changes, and never overwrites a
// file that it cannot read.
func (p Place) Change(change func(*Store)) error {
	unlock, err := safefile.LockDir(filepath.Dir(p.Path))
	if err != nil {
		return err
	}
	defer unlock()
	store, err := p.Load()
	if err != nil {
		return err
	}
	if change(store); len(store.Settings) == 0 {
		if err := os.Remove(p.Path); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return nil
	}
	slices.SortStableFunc(store.Settings, func(a, b config.Setting) int { return cmp.Compare(len(a.Command), len(b.Command)) })
	data, err := json.MarshalIndent(file{formatVersion, p.checkout.MainTop, p.checkout.Identity, store.Settings}, "", "  ")
	if err != nil {
		return err
	}
	if len(data) >= safefile.MaxConfigSize {
		return ui.Hint(fmt.Errorf("%s would be over the limit of %d MiB", p.Path, safefile.MaxConfigSize>>20), "name directories, not each file")
	}
	return safefile.Write(p.Path, append(data, '\n'), 0o600)
}

// Add adds a grant. It replaces the value of a key that has one at a time, a rule for the same path, and a value for
// the same variable.
func (s *Store) Add(grant config.Setting, shape config.Shape) {
	name := func(pair string) string { name, _, _ := strings.Cut(pair, "="); return name }
	isVariable := func(s config.Setting) bool { return s.Key == config.KeyEnvPass || s.Key == config.KeyEnvSet }
	s.Remove(func(old config.Setting) bool {
		switch {
		case old.Command != grant.Command:
			return false
		case old.IsPath() && grant.IsPath():
			return old.Value == grant.Value
		case isVariable(old) && isVariable(grant):
			return name(old.Value) == name(grant.Value)
		}
		return old.Key == grant.Key && (!shape.IsList() || old.Value == grant.Value)
	})
	s.Settings = append(s.Settings, grant)
}

// Remove takes out the grants that match, and returns them.
func (s *Store) Remove(matches func(config.Setting) bool) (removed []config.Setting) {
	s.Settings = slices.DeleteFunc(s.Settings, func(grant config.Setting) bool {
		if matches(grant) {
			removed = append(removed, grant)
		}
		return matches(grant)
	})
	return removed
}
