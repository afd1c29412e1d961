package profiles

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"paddock/internal/config"
	"paddock/internal/safefile"
	"paddock/internal/ui"
)

const (
	profilesFile = "profiles.toml"
	defaultName  = "default"
)

// ErrUnknownProfile is the cause when a file or a flag names a profile that this user does not have.
var ErrUnknownProfile = errors.New("unknown profile")

// catalog holds the user's profiles by name. One with a built-in profile's name adds to it.
type catalog map[string]*layer

func (m *merger) profilesPath() string { return filepath.Join(m.Dirs.Config, profilesFile) }

func (m *merger) readProfiles() (config.File, error) {
	text, err := safefile.ReadText(m.profilesPath())
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	return config.File{Path: m.profilesPath(), Text: text}, err
}

func (m *merger) decodeProfiles(file config.File) (catalog, error) {
	if file.Text == "" {
		return nil, nil
	}
	document, err := file.Parse()
	if err != nil {
		return nil, err
	}
	profiles := catalog{}
	names := slices.Sorted(maps.Keys(document))
	for _, name := range names {
		if err := checkProfileTable(name, document[name]); err != nil {
			return nil, file.Locate(config.KeyError{Path: []string{name}, Err: err})
		}
		profiles[name] = &layer{origin: Origin{Kind: UserProfileLayer, Name: name}}
	}
	schema := m.schema(profiles)
	for _, name := range names {
		if profiles[name].settings, err = schema.Decode(document[name].(config.Table), name); err != nil {
			return nil, file.Locate(err)
		}
	}
	return profiles, file.Locate(profiles.checkCycles(names))
}

func checkProfileTable(name string, body any) error {
	if _, isTable := body.(config.Table); !isTable {
		return ui.Hint(errors.New("not a profile"), "a profile is a table: put its keys under [NAME], or under [default] for every run")
	}
	return config.CheckProfileName(name)
}

// schema describes what a user's file may hold. It checks each value by applying it to a scratch merger.
func (m *merger) schema(profiles catalog) config.Schema {
	result, scratch, nowhere, builtin := keys().userSchema, m.scratch(), &layer{}, nameableBuiltins()
	result.Check = func(s config.Setting) error {
		if s.Key != config.KeyProfiles {
			return scratch.applySetting(nowhere, s)
		}
		if name := fold(s.Value); profiles[name] == nil && name != defaultName && !slices.Contains(builtin, name) {
			return profiles.unknown(name)
		}
		return nil
	}
	return result
}

func (c catalog) unknown(name string) error {
	err := fmt.Errorf("%w %.100q", ErrUnknownProfile, name)
	if nearest := ui.Nearest(name, slices.Concat(nameableBuiltins(), slices.Sorted(maps.Keys(c)))); nearest != "" {
		err = ui.Hint(err, "did you mean %s?", nearest)
	}
	return ui.Hint(err, "the built-in profiles are %s; `paddock profile create` makes one of your own", strings.Join(nameableBuiltins(), ", "))
}

// checkCycles refuses profiles that include one another, for whichever command.
func (c catalog) checkCycles(names []string) error {
	var trail []string
	onTrail, done := map[string]bool{}, map[string]bool{}
	var visit func(name string, namedAt []string) error
	visit = func(name string, namedAt []string) error {
		if onTrail[name] {
			cycle := strings.Join(append(trail[slices.Index(trail, name):], name), " -> ")
			err := ui.Hint(fmt.Errorf("profile cycle: %.300s", cycle), "take %q out of this list", name)
			return config.KeyError{Path: namedAt, Err: err}
		}
		if done[name] || c[name] == nil {
			return nil
		}
		trail, onTrail[name] = append(trail, name), true
		for _, s := range c[name].settings {
			if s.Key == config.KeyProfiles {
				if err := visit(fold(s.Value), s.KeyPath(name)); err != nil {
					return err
				}
			}
		}
		trail, onTrail[name], done[name] = trail[:len(trail)-1], false, true
		return nil
	}
	for _, name := range names {
		if err := visit(name, nil); err != nil {
			return err
		}
	}
	return nil
}

// expand returns the names, each once, and each after those that it includes for the command.
func (m *merger) expand(asked []string) []string {
	var names []string
	seen := map[string]bool{}
	var visit func(asked []string)
	visit = func(asked []string) {
		for _, name := range asked {
			if name = fold(name); seen[name] || name == defaultName && m.catalog[name] == nil {
				continue
			}
			seen[name] = true
			for _, profile := range []*layer{m.builtin(name), m.catalog[name]} {
				if profile != nil {
					visit(profile.values(config.KeyProfiles, m.spellings...))
				}
			}
			names = append(names, name)
		}
	}
	visit(asked)
	return names
}

// profileLayers returns the profiles of a run: those that the command selects by itself, default, and those asked for.
func (m *merger) profileLayers(asked []string) (names []string, layers []*layer, err error) {
	asked = append([]string{defaultName}, asked...)
	if m.agentProfile != "" {
		asked = append([]string{m.agentProfile}, asked...)
	}
	named := m.expand(asked)
	var chosen []string
	selected := map[string]*layer{}
	for _, profile := range m.builtins {
		name := profile.origin.Name
		if selected[name] = m.selectedByCommand(profile); slices.Contains(named, name) {
			selected[name] = nil
		} else if selected[name] != nil {
			chosen = append(chosen, name)
		}
	}
	names = m.expand(append(chosen, asked...))
	for _, name := range names {
		base, own := cmp.Or(selected[name], m.builtin(name)), m.catalog[name]
		if base == nil && own == nil {
			return nil, nil, m.catalog.unknown(name)
		}
		layers = append(layers, slices.DeleteFunc([]*layer{base, own}, func(l *layer) bool { return l == nil })...)
	}
	return names, layers, nil
}
