// This file describes a project's policy in a form that means the same in any checkout and for any user.

package lock

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"paddock/internal/config"
	"paddock/internal/ui"
	"paddock/profiles"
	"paddock/scanner/secrets"
)

// Policy is a project's file, and the user's own profiles that it names, with every value symbolic.
type Policy struct {
	Settings []config.Setting            `json:"settings"`
	Profiles map[string][]config.Setting `json:"profiles"`
}

// ReadPolicy describes the project. It needs no trust.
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
			s = s.Symbolic(root, home)
			// What a user adds to a built-in profile, or to every run, is their own affair.
			_, known := policy.Profiles[s.Value]
			if s.Key == config.KeyProfiles && !known && builtin[s.Value] == "" && s.Value != "default" {
				policy.Profiles[s.Value] = describe(own[s.Value], "", site.Dirs.Home)
			}
			described[i] = s
		}
		return described
	}
	// Everyone reads the same file, so whose home a path lies in must not change its spelling.
	policy.Settings = describe(settings, site.Project, "")
	return policy, err
}

// Export is the format of `paddock export`: one file's worth of settings, which names only built-in profiles.
type Export struct {
	Version  int              `json:"version"`
	Settings []config.Setting `json:"settings"`
}

// Export writes the user's profiles out in place. A variable whose value looks secret is passed in place of being
// set; withheld names those.
func (p Policy) Export(home string) (export Export, withheld []string) {
	export = Export{Version: config.Version, Settings: []config.Setting{}}
	settings := make([]config.Setting, len(p.Settings))
	for i, s := range p.Settings {
		settings[i] = s.Symbolic("", home)
	}
	for _, s := range p.flatten(settings, "", map[config.Setting]bool{}) {
		if name, value, _ := strings.Cut(s.Value, "="); s.Key == config.KeyEnvSet && (secrets.IsSecretName(name) || secrets.Mask(s.Value) != s.Value || secrets.Mask(value) != value) {
			s.Key, s.Value, withheld = config.KeyEnvPass, name, append(withheld, name)
		}
		export.Settings = append(export.Settings, s)
	}
	return export, withheld
}

// flatten returns the settings of the profiles that settings name, then their own, all for commands that begin with scope.
func (p Policy) flatten(settings []config.Setting, scope string, done map[config.Setting]bool) []config.Setting {
	var included, own []config.Setting
	paths := map[[2]string]bool{}
	for _, s := range settings {
		if s.AppliesTo(strings.Fields(scope)) {
			s.Command = scope
		} else if !(config.Setting{Command: scope}).AppliesTo(strings.Fields(s.Command)) {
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
	// Between layers the later rule for a path wins; in one file the tighter would.
	included = slices.DeleteFunc(included, func(s config.Setting) bool { return s.IsPath() && paths[[2]string{s.Command, s.Value}] })
	return append(included, own...)
}

// TOML checks an export, and returns its settings as the text of a paddock.toml.
func TOML(text string, schema config.Schema) (string, error) {
	var export Export
	if err := Decode([]byte(text), &export); err != nil {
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

// Decode reads a JSON document that has a format version, and no field that its type lacks.
func Decode[T any](data []byte, document *T) error {
	var head struct{ Version int64 }
	if err := json.Unmarshal(data, &head); err != nil {
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			return fmt.Errorf("line %d: %w", 1+bytes.Count(data[:syntax.Offset], []byte("\n")), err)
		}
		return errors.New("not a JSON object with a format version")
	}
	if err := config.CheckVersion(head.Version); err != nil {
		return err
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	return decoder.Decode(document)
}
