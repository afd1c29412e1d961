package lock

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"paddock/internal/config"
	"paddock/internal/ui"
	"paddock/scanner/secrets"
)

// Export is the format of `paddock export`: one file's worth of settings, which names only built-in profiles.
type Export struct {
	Version  int              `json:"version"`
	Settings []config.Setting `json:"settings"`
}

// Export replaces each of the user's own profiles with its settings. A variable that looks secret becomes env.pass, so
// that its value is left out; withheld lists those variables.
func (p Policy) Export(home string) (export Export, withheld []string) {
	export = Export{Version: config.Version, Settings: []config.Setting{}}
	settings := make([]config.Setting, len(p.Settings))
	for i, s := range p.Settings {
		settings[i] = s.Portable("", home)
	}
	for _, s := range p.flatten(settings, "", map[config.Setting]bool{}) {
		if name, value, _ := strings.Cut(s.Value, "="); s.Key == config.KeyEnvSet && (secrets.IsSecretName(name) || secrets.Mask(s.Value) != s.Value || secrets.Mask(value) != value) {
			s.Key, s.Value, withheld = config.KeyEnvPass, name, append(withheld, name)
		}
		export.Settings = append(export.Settings, s)
	}
	return export, withheld
}

// flatten returns the settings of the user's profiles that settings name, followed by the rest of settings. If command
// is not "", the profiles were named in that command's table, and the result applies only to that command.
func (p Policy) flatten(settings []config.Setting, command string, done map[config.Setting]bool) []config.Setting {
	var included, own []config.Setting
	paths := map[[2]string]bool{}
	for _, s := range settings {
		if s.AppliesTo(strings.Fields(command)) {
			s.Command = command
		} else if !(config.Setting{Command: command}).AppliesTo(strings.Fields(s.Command)) {
			continue
		}
		if profile, isOwn := p.Profiles[s.Value]; s.Key != config.KeyProfiles || !isOwn {
			own = append(own, s)
			paths[[2]string{s.Command, s.Value}] = paths[[2]string{s.Command, s.Value}] || s.IsPath()
		} else if !done[s] {
			done[s] = true
			included = append(included, p.flatten(profile, s.Command, done)...)
		}
	}
	// A layer's rule for a path overrides that of a profile it names. In a single file the tighter rule would win
	// instead, so the profile's rule has to go.
	included = slices.DeleteFunc(included, func(s config.Setting) bool { return s.IsPath() && paths[[2]string{s.Command, s.Value}] })
	return append(included, own...)
}

// ExportToTOML checks an export, and returns its settings as the text of a paddock.toml.
func ExportToTOML(text string, schema config.Schema) (string, error) {
	var export Export
	if err := decodeVersioned([]byte(text), &export); err != nil {
		return "", ui.Hint(err, "import takes what `paddock export` prints")
	}
	for i, s := range export.Settings {
		var err error
		if _, known := schema.Shape(s.Key); !known {
			err = ui.Hint(errors.New("unknown key"), "if a newer paddock exported it, upgrade")
		} else if err = schema.Check(s); err == nil && s.Command != "" {
			export.Settings[i].Command, err = config.CommandName(s.Command)
		}
		if err != nil {
			return "", fmt.Errorf("setting %d: %.100s: %w", i+1, s.Key, err)
		}
	}
	return schema.Encode(export.Settings), nil
}
