package lock

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"paddock/internal/config"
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
	now, err := Take(site)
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
	system, err := TakeSystem(profiles.AcceptOnce, progress)
	if err != nil && len(drift) > 0 {
		return drift, nil // the drift is the likely cause, and is a finding either way
	} else if err != nil {
		return nil, err
	}
	mounts := slices.DeleteFunc(compare("mount", locked.System.Mounts, system.Mounts), func(d Drift) bool { return d.Change != "changed" })
	return slices.Concat(drift, compare("system", set(locked.System.Policy), set(system.Policy)), mounts), nil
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

func set(names []string) map[string]string {
	result := map[string]string{}
	for _, name := range names {
		result[name] = ""
	}
	return result
}

// index keys settings by how a report shows them.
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

// profileOrder lists the one kind of setting whose order matters.
func profileOrder(lock *Lock) []config.Setting {
	all := slices.Clone(lock.Settings)
	for _, name := range slices.Sorted(maps.Keys(lock.Profiles)) {
		all = append(all, lock.Profiles[name]...)
	}
	return slices.DeleteFunc(all, func(s config.Setting) bool { return s.Key != config.KeyProfiles })
}
