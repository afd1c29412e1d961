// Package trust keeps, outside each project, what its user has let the project's file widen.
package trust

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"paddock/internal/config"
	"paddock/internal/fspath"
	"paddock/internal/project"
	"paddock/internal/safefile"
	"paddock/internal/xdg"
)

const (
	formatVersion   = 1
	largestRecord   = 64 << 20
	wholeProjectKey = "project"
)

// Grant is one way in which a project's file widens the sandbox. A path is spelled as the real path that it leads
// to, so that pointing a symlink elsewhere makes a new grant.
type Grant struct {
	config.Setting
	// Dropped marks a restriction that narrowed a trusted grant, and that the file no longer has.
	Dropped bool   `json:"dropped,omitempty"`
	Meaning string `json:"meaning"`
}

// WholeProject is the grant that a file makes by where it lies: above the repository or the directory that the user is in.
func WholeProject(root string) config.Setting {
	return config.Setting{Key: wholeProjectKey, Value: root}
}

// Assessment is what a project's file widens and restricts.
type Assessment struct {
	Grants       []Grant
	Pending      []Grant          // those that are not trusted, and what was dropped
	Restrictions []config.Setting // hidden and read-only paths, denied hosts, and the network turned off
}

// Record is what has been trusted for one project, in all the worktrees of its repository.
type Record struct {
	Version      int              `json:"version"`
	Project      string           `json:"project"`
	Identity     project.Identity `json:"identity"`
	Grants       []config.Setting `json:"grants"`
	Restrictions []config.Setting `json:"restrictions"` // those that stood beside the grants

	// Stored is true if the user has trusted this project's file before, even if it granted nothing then.
	Stored   bool `json:"-"`
	checkout project.Checkout
}

func dir(dirs xdg.Dirs) string { return filepath.Join(dirs.Data, "trust") }

func path(dirs xdg.Dirs, root string) string {
	return filepath.Join(dir(dirs), project.Key(root)+".json")
}

// Load returns the record of the project at a real path; an empty one if nothing is trusted. A record that was stored
// for another repository at that path does not count.
func Load(dirs xdg.Dirs, root string) (*Record, error) {
	record := &Record{checkout: project.Identify(root, fspath.Real(dirs.Home))}
	// A worktree shares the record of the main one. paddock 0.1.0 gave it one of its own, which Save then takes over.
	for _, filedUnder := range slices.Compact([]string{record.checkout.MainRoot, root}) {
		stored, storedAt, err := read(path(dirs, filedUnder))
		if errors.Is(err, fs.ErrNotExist) || err == nil && !record.checkout.Continues(stored.Identity, storedAt) {
			continue
		} else if err != nil {
			return nil, err
		}
		record.Grants = append(record.Grants, Without(swapRoots(stored.Grants, root, filedUnder), record.Grants)...)
		record.Restrictions, record.Stored = swapRoots(stored.Restrictions, root, filedUnder), true
	}
	return record, nil
}

func read(path string) (record Record, storedAt time.Time, err error) {
	info, err := os.Stat(path)
	if err != nil {
		return record, storedAt, err
	}
	record, err = safefile.Format[Record]{Version: formatVersion, MaxSize: largestRecord, Repair: "`paddock trust --revoke` removes it"}.Read(path)
	return record, info.ModTime(), err
}

// swapRoots exchanges a worktree's root and the main worktree's in each path, so that "src" means the src of whichever
// worktree the user is in. Doing it twice gives the settings back.
func swapRoots(settings []config.Setting, root, mainRoot string) []config.Setting {
	swapped := slices.Clone(settings)
	for i, s := range swapped {
		switch {
		case !s.IsPath() && s.Key != wholeProjectKey:
		case fspath.Within(s.Value, root):
			swapped[i].Value = mainRoot + s.Value[len(root):]
		case fspath.Within(s.Value, mainRoot):
			swapped[i].Value = root + s.Value[len(mainRoot):]
		}
	}
	return swapped
}

// Lock excludes other changes to trust and to configuration files. It is not on the project, which a sandbox could lock.
func Lock(dirs xdg.Dirs) (unlock func(), err error) { return safefile.LockDir(dir(dirs)) }

// Save writes the record. The caller holds the lock.
func (r *Record) Save(dirs xdg.Dirs) error {
	root, mainRoot := r.checkout.Root, r.checkout.MainRoot
	data, err := json.MarshalIndent(Record{
		Version: formatVersion, Project: mainRoot, Identity: r.checkout.Identity,
		Grants: swapRoots(r.Grants, root, mainRoot), Restrictions: swapRoots(r.Restrictions, root, mainRoot),
	}, "", "  ")
	if err != nil {
		return err
	}
	if err = safefile.Write(path(dirs, mainRoot), append(data, '\n'), 0o600); err == nil && root != mainRoot {
		_ = os.Remove(path(dirs, root))
	}
	return err
}

// Accept trusts the grants that the user was shown. Earlier grants stay, so that another branch's file does not ask again.
func Accept(dirs xdg.Dirs, root string, assessment Assessment) error {
	unlock, err := Lock(dirs)
	if err != nil {
		return err
	}
	defer unlock()
	record, err := Load(dirs, root)
	if err != nil {
		return err
	}
	record.Grants = append(record.Grants, Without(Settings(assessment.Grants), record.Grants)...)
	record.Restrictions = assessment.Restrictions
	return record.Save(dirs)
}

// Revoke forgets all that was trusted for a project, and reports whether there was anything.
func Revoke(dirs xdg.Dirs, root string) (bool, error) {
	unlock, err := Lock(dirs)
	if err != nil {
		return false, err
	}
	defer unlock()
	revoked := false
	for _, filedUnder := range []string{project.Identify(root, fspath.Real(dirs.Home)).MainRoot, root} {
		if err := os.Remove(path(dirs, filedUnder)); err == nil {
			revoked = true
		} else if !errors.Is(err, fs.ErrNotExist) {
			return revoked, err
		}
	}
	return revoked, nil
}

// Settings returns the settings of grants.
func Settings(grants []Grant) []config.Setting {
	settings := make([]config.Setting, len(grants))
	for i, grant := range grants {
		settings[i] = grant.Setting
	}
	return settings
}

// Set indexes settings.
func Set(settings []config.Setting) map[config.Setting]bool {
	set := make(map[config.Setting]bool, len(settings))
	for _, setting := range settings {
		set[setting] = true
	}
	return set
}

// Without returns those of settings that are not among others.
func Without(settings, others []config.Setting) []config.Setting {
	set := Set(others)
	return slices.DeleteFunc(slices.Clone(settings), func(s config.Setting) bool { return set[s] })
}
