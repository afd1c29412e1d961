// Package trust keeps, outside each project, what its user has let the project's file widen.
package trust

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"paddock/internal/config"
	"paddock/internal/project"
	"paddock/internal/safefile"
	"paddock/internal/ui"
	"paddock/internal/xdg"
)

const (
	formatVersion = 1
	largestRecord = 64 << 20
)

// Grant is one way in which a project's file widens the sandbox. A path is spelled as the real path that it leads
// to, so that a link which is aimed elsewhere makes a new grant.
type Grant struct {
	config.Setting
	// Dropped marks a restriction that narrowed a trusted grant, and that the file no longer has.
	Dropped bool   `json:"dropped,omitempty"`
	Meaning string `json:"meaning"`
}

// WholeProject is the grant that a file makes by where it lies: above the repository that the user is in.
func WholeProject(root string) config.Setting { return config.Setting{Key: "project", Value: root} }

// Verdict is what a project's file widens and restricts.
type Verdict struct {
	Grants       []Grant
	Pending      []Grant          // those that are not trusted, and what was dropped
	Restrictions []config.Setting // hidden and read-only paths, denied hosts, and the network turned off
}

// Record is what has been trusted for one project.
type Record struct {
	Version      int              `json:"version"`
	Project      string           `json:"project"`
	Grants       []config.Setting `json:"grants"`
	Restrictions []config.Setting `json:"restrictions"` // those that stood beside the grants
}

func dir(dirs xdg.Dirs) string { return filepath.Join(dirs.Data, "trust") }

func path(dirs xdg.Dirs, root string) string {
	return filepath.Join(dir(dirs), project.Key(root)+".json")
}

// Load returns the record of the project at a real path; an empty one if nothing is trusted.
func Load(dirs xdg.Dirs, root string) (*Record, error) {
	record := &Record{Version: formatVersion, Project: root}
	data, err := safefile.Read(path(dirs, root), largestRecord)
	if errors.Is(err, fs.ErrNotExist) {
		return record, nil
	} else if err != nil {
		return nil, err
	}
	err = json.Unmarshal(data, record)
	record.Project = root
	if record.Version > formatVersion {
		return nil, ui.Hint(fmt.Errorf("%s was written by a newer paddock", path(dirs, root)), "upgrade paddock")
	} else if err != nil {
		return nil, ui.Hint(fmt.Errorf("%s is damaged: %w", path(dirs, root), err), "`paddock trust --revoke` removes it")
	}
	return record, nil
}

// Lock excludes other changes to trust and to configuration files. It is not on the project, which a sandbox could lock.
func Lock(dirs xdg.Dirs) (unlock func(), err error) { return safefile.Lock(dir(dirs)) }

// Save writes the record. The caller holds the lock.
func (r *Record) Save(dirs xdg.Dirs) error {
	data, err := json.MarshalIndent(r, "", "  ")
	if err != nil {
		return err
	}
	return safefile.Write(path(dirs, r.Project), append(data, '\n'), 0o600)
}

// Accept trusts what a verdict showed. Earlier grants stay, so that another branch's file does not ask again.
func Accept(dirs xdg.Dirs, root string, verdict Verdict) error {
	unlock, err := Lock(dirs)
	if err != nil {
		return err
	}
	defer unlock()
	record, err := Load(dirs, root)
	if err != nil {
		return err
	}
	record.Grants = append(record.Grants, Without(Settings(verdict.Grants), record.Grants)...)
	record.Restrictions = verdict.Restrictions
	return record.Save(dirs)
}

// Revoke forgets all that was trusted for a project, and reports whether there was anything.
func Revoke(dirs xdg.Dirs, root string) (bool, error) {
	unlock, err := Lock(dirs)
	if err != nil {
		return false, err
	}
	defer unlock()
	if err = os.Remove(path(dirs, root)); errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return err == nil, err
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
