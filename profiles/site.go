package profiles

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"

	"paddock/internal/config"
	"paddock/internal/config/trust"
	"paddock/internal/environ"
	"paddock/internal/ui"
	"paddock/internal/xdg"
)

// Site is the configuration that applies in the current directory, for the commands that show or change it.
// It reads the user's profiles once and remembers where symlinks led, so it does not see later changes.
type Site struct {
	Dirs    xdg.Dirs
	Environ environ.Map
	Workdir string // the real current directory
	Project string // its real root, or ""

	core *merger
}

// Locate finds the project of this process's working directory. It reads no configuration file.
func Locate() (*Site, error) { return Request{}.Locate() }

// Locate finds the project of the request's directory. It reads no configuration file.
func (r Request) Locate() (*Site, error) {
	m, err := newMerger(Request{Dir: r.Dir, Environ: r.Environ})
	if err != nil {
		return nil, err
	}
	return &Site{m.Dirs, m.Environ, m.Workdir, m.Project, m}, nil
}

// TooBroad is Policy.TooBroad.
func (s *Site) TooBroad(dir string) bool { return s.core.TooBroad(dir) }

// RequireProject fails if the directory is in no project.
func (s *Site) RequireProject() error {
	if s.Project != "" {
		return nil
	}
	return ui.Hint(fmt.Errorf("%s is not a project", s.Workdir),
		"change into one; settings for every run go in a profile: paddock profile create default FLAGS")
}

// ProjectFile reads the project's paddock.toml. A missing one has its path and no text.
func (s *Site) ProjectFile() (file config.File, found bool, err error) {
	file, err = readProjectFile(s.Project)
	if errors.Is(err, fs.ErrNotExist) {
		return file, false, nil
	}
	return file, true, err
}

// ProfilesFile reads the user's profiles.toml. A missing one has its path and no text.
func (s *Site) ProfilesFile() (config.File, error) { return s.core.readProfiles() }

// Schema is what a paddock.toml may hold for this user.
func (s *Site) Schema() (config.Schema, error) {
	err := s.core.loadCatalog()
	return s.core.schema(s.core.catalog), err
}

// Hides reports whether the project's defaults hide a file of that name.
func (s *Site) Hides(name string) bool { return s.core.Defaults.Hides(name) }

// Settings checks flags, and returns them under the keys that a file would give them.
func (s *Site) Settings(flags []FlagValue) ([]config.Setting, error) {
	schema, err := s.Schema()
	if err != nil {
		return nil, err
	}
	given, err := layerOfFlags(flags, s.Workdir)
	if err != nil {
		return nil, err
	}
	for _, setting := range given.settings {
		if err := schema.Check(setting); err != nil {
			return nil, flagError(setting, err)
		}
	}
	return given.settings, nil
}

// Assess says what a text would widen if it were the project's paddock.toml. A value such as seccomp = "basic" widens
// only under a profile that sets it tighter, so there are two answers. plain is for a run with the usual profiles.
// widest compares with the tightest of all the user's profiles, so trusting it covers every run.
func (s *Site) Assess(file config.File) (plain, widest trust.Assessment, err error) {
	m := s.core
	if err := m.loadCatalog(); err != nil {
		return plain, widest, err
	}
	own, err := m.withTrust(file)
	if err != nil {
		return plain, widest, err
	}
	_, usual, err := m.profileLayers(own.values(config.KeyProfiles, nil))
	if err != nil {
		return plain, widest, err
	}
	before := m.scratch()
	if err := before.apply(usual...); err != nil {
		return plain, widest, err
	}
	tightest, err := m.tightest(slices.Concat(profilesNamedIn(own.settings), slices.Sorted(maps.Keys(m.catalog))))
	if err != nil {
		return plain, widest, err
	}
	assessor := m.newAssessor(own.layer, tightest)
	assessor.explainAll = true
	return m.newAssessor(own.layer, &before.Policy).assess(own), assessor.assess(own), nil
}

// tightest returns the tightest value that any of the profiles gives each key, for any command.
func (m *merger) tightest(names []string) (*Policy, error) {
	_, layers, err := m.profileLayers(names)
	result, assessor := m.scratch(), m.newAssessor(&layer{}, nil)
	for _, profile := range layers {
		for _, s := range profile.settings {
			if key := keyOf(s); key.tightens || key.looseness != nil && assessor.looseness(s) < key.looseness(&result.Policy) {
				_ = result.applySetting(profile, s) // it was checked when it was read
			}
		}
	}
	return &result.Policy, err
}

// profilesNamedIn returns the profiles that settings name, for whichever command.
func profilesNamedIn(settings []config.Setting) []string {
	var names []string
	for _, s := range settings {
		if s.Key == config.KeyProfiles {
			names = append(names, s.Value)
		}
	}
	return names
}

// Profiles decodes a text as the user's profiles.toml, and returns each profile's settings by its name.
func (s *Site) Profiles(file config.File) (map[string][]config.Setting, error) {
	decoded, err := s.core.decodeProfiles(file)
	own := map[string][]config.Setting{}
	for name, profile := range decoded {
		own[name] = profile.settings
	}
	return own, err
}

// Builtin returns the TOML of each built-in profile by its name.
func Builtin() map[string]string {
	texts := map[string]string{}
	for _, name := range nameableBuiltins() {
		texts[name] = builtinText(name)
	}
	return texts
}
