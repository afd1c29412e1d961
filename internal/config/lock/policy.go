package lock

import (
	"paddock/internal/config"
	"paddock/profiles"
)

// Policy holds the settings of paddock.toml and of the user's own profiles that it names. Paths are spelled so that they
// mean the same in any checkout and for any user. Built-in profiles appear only by name, so a new version of paddock
// can change them without making a lock drift.
type Policy struct {
	Settings []config.Setting            `json:"settings"`
	Profiles map[string][]config.Setting `json:"profiles"`
}

// ReadPolicy reads the project's policy. It needs no trust, because the settings are not put to use.
func ReadPolicy(site *profiles.Site) (Policy, error) {
	policy := Policy{Profiles: map[string][]config.Setting{}}
	file, err := site.ProfilesFile()
	if err != nil {
		return policy, err
	}
	own, err := site.Profiles(file)
	if err != nil {
		return policy, err
	}
	schema, err := site.Schema()
	if err != nil {
		return policy, err
	}
	if file, _, err = site.ProjectFile(); err != nil {
		return policy, err
	}
	settings, err := file.Settings(schema)
	builtin := profiles.Builtin()
	var describe func(settings []config.Setting, root, home string) []config.Setting
	describe = func(settings []config.Setting, root, home string) []config.Setting {
		described := make([]config.Setting, len(settings))
		for i, s := range settings {
			s = s.Portable(root, home)
			// What a user adds to a built-in profile or to "default" is personal, and stays out of the shared lock.
			_, known := policy.Profiles[s.Value]
			if s.Key == config.KeyProfiles && !known && builtin[s.Value] == "" && s.Value != "default" {
				policy.Profiles[s.Value] = describe(own[s.Value], "", site.Dirs.Home)
			}
			described[i] = s
		}
		return described
	}
	// No home is passed: an absolute path in the shared file must not become ~/... for only one of its readers.
	policy.Settings = describe(settings, site.Project, "")
	return policy, err
}
