package lock

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"paddock/internal/config"
	"paddock/internal/ui"
	"paddock/profiles"
	"paddock/scanner/secrets"
)

// Drift is one difference between the lock and the project.
type Drift struct {
	Change string `json:"change"` // added, removed or changed
	Kind   string `json:"kind"`   // setting, profile, file, system or mount
	Name   string `json:"name"`
}

func (d Drift) String() string { return d.Change + " " + d.Kind + ": " + d.Name }

// Verify compares the project with its lock. It needs no trust: the settings are read, and never put to use.
func Verify(site *profiles.Site, progress Progress) ([]Drift, error) {
	locked, err := Read(site)
	if err != nil {
		return nil, err
	}
	now, err := Snapshot(site)
	if errors.Is(err, profiles.ErrUnknownProfile) {
		return []Drift{{"removed", "profile", err.Error()}}, nil
	} else if err != nil {
		return nil, err
	}
	drift := slices.Concat(
		compare("setting", index(locked.Settings), index(now.Settings)),
		compare("profile", indexProfiles(locked.Profiles), indexProfiles(now.Profiles)),
		compare("file", locked.Files, now.Files))
	if len(drift) == 0 && !slices.Equal(profileOrder(locked), profileOrder(now)) {
		drift = append(drift, Drift{"changed", "setting", "the order of profiles"})
	}
	if locked.System == nil {
		return drift, nil
	}
	systemDrift, err := verifySystem(site, locked.System, progress)
	if err != nil && len(drift) > 0 {
		return drift, nil // a changed setting probably caused the error, and is worth reporting either way
	} else if err != nil {
		return nil, err
	}
	return append(drift, systemDrift...), nil
}

func compare(kind string, locked, now map[string]string) []Drift {
	var drift []Drift
	for name, before := range locked {
		if after, found := now[name]; !found {
			drift = append(drift, Drift{"removed", kind, name})
		} else if after != before {
			drift = append(drift, Drift{"changed", kind, name})
		}
	}
	for name := range now {
		if _, found := locked[name]; !found {
			drift = append(drift, Drift{"added", kind, name})
		}
	}
	slices.SortFunc(drift, func(a, b Drift) int { return strings.Compare(a.Name, b.Name) })
	return drift
}

// asSet gives a list of names the form that compare takes.
func asSet(names []string) map[string]string {
	result := map[string]string{}
	for _, name := range names {
		result[name] = ""
	}
	return result
}

// index maps each setting, as a report shows it, to its value. A report masks the value of a variable.
func index(settings []config.Setting) map[string]string {
	result := map[string]string{}
	for _, s := range settings {
		shown := s
		if name, _, _ := strings.Cut(s.Value, "="); s.Key == config.KeyEnvSet {
			shown.Value = name + "=" + secrets.Masked
		}
		result[shown.String()] = s.Value
	}
	return result
}

func indexProfiles(own map[string][]config.Setting) map[string]string {
	result := map[string]string{}
	for name, settings := range own {
		for shown, value := range index(settings) {
			result[name+": "+shown] = value
		}
	}
	return result
}

// profileOrder lists the `profiles` settings. Their order matters, since a later profile overrides an earlier one.
func profileOrder(lock *Lock) []config.Setting {
	all := slices.Clone(lock.Settings)
	for _, name := range slices.Sorted(maps.Keys(lock.Profiles)) {
		all = append(all, lock.Profiles[name]...)
	}
	return slices.DeleteFunc(all, func(s config.Setting) bool { return s.Key != config.KeyProfiles })
}

// DriftError names the first few differences, and the way to accept them.
func DriftError(drift []Drift) error {
	const maxLines = 10
	err := errors.New("the project differs from its paddock.lock")
	for _, difference := range drift[:min(maxLines, len(drift))] {
		err = ui.Hint(err, "%s", difference)
	}
	if len(drift) > maxLines {
		err = ui.Hint(err, "and %d more; `paddock lock verify` lists them", len(drift)-maxLines)
	}
	return ui.Hint(err, "if that is meant, run `paddock lock update` (with --system if the lock has it) and commit the result")
}
