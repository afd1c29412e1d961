package profiles

import (
	"fmt"
	"os"
	"strings"
	"unicode/utf8"

	"paddock/internal/config"
	"paddock/internal/config/grants"
	"paddock/internal/fspath"
	"paddock/internal/ui"
	"paddock/scanner/secrets"
)

// applyPersonalGrants applies what the user allowed with `paddock allow`: first for every project, then for this one.
func (m *merger) applyPersonalGrants(stores []*grants.Store) error {
	for _, store := range stores {
		if err := m.apply(layerOfGrants(store)); err != nil {
			return ui.Hint(err, "`paddock allow --list` shows your grants, and `paddock allow --revoke` removes them")
		}
	}
	return nil
}

func (m *merger) loadPersonalGrants() (stores []*grants.Store, err error) {
	places := []grants.Place{grants.Global(m.Dirs)}
	if m.Project != "" {
		places = append(places, grants.ForProject(m.Dirs, m.Project))
	}
	for _, place := range places {
		store, err := place.Load()
		if err != nil {
			return nil, err
		}
		for _, s := range store.Settings {
			if _, known := keys().userSchema.Shape(s.Key); !known {
				return nil, ui.Hint(fmt.Errorf("%s has the unknown key %.100q", store.Path, s.Key), "upgrade paddock, or remove that entry from the file")
			}
		}
		stores = append(stores, store)
	}
	m.TakesGrants, m.grantPlaces = true, places
	return stores, nil
}

func layerOfGrants(store *grants.Store) *layer {
	origin := Origin{Kind: GrantsLayer}
	if store.IsGlobal() {
		origin.Name = "--global"
	}
	return &layer{origin: origin, base: store.Base, settings: store.Settings}
}

// AllowCommand returns the command line that gives flags to later runs of this command. flags is as typed into a
// shell. Where personal grants do not apply, as for an MCP server, it returns the flags themselves.
func (p *Policy) AllowCommand(flags string) string {
	if !p.TakesGrants {
		return flags
	}
	words := []string{"paddock allow"}
	if p.Project == "" {
		words = append(words, "--global")
	}
	if words = append(words, flags); len(p.CommandName) > 0 {
		words = append(words, "--", ui.Quote(secrets.MaskArgs(p.CommandName)...))
	}
	return strings.Join(words, " ")
}

// Grants checks flags, and spells them as the grants of a place. A path in the project becomes relative, so that it
// means the same in each worktree. With mustExist, a granted path that a run would not find is an error.
func (s *Site) Grants(place grants.Place, flags []FlagValue, command string, mustExist bool) ([]config.Setting, error) {
	settings, err := s.Settings(flags)
	if err != nil {
		return nil, err
	}
	for i, setting := range settings {
		if !utf8.ValidString(setting.Value + command) {
			return nil, ui.Hint(fmt.Errorf("%q is not UTF-8, and cannot be stored", setting.Value), "give it as a flag of each run")
		}
		if setting.IsPath() {
			setting.Value = fspath.Abs(setting.Value, s.Workdir, s.Dirs.Home)
			_, err := os.Stat(setting.Value)
			if err != nil && mustExist && setting.Key != config.KeyHide && !s.core.Defaults.Protects(setting.Value) {
				return nil, ui.Hint(fmt.Errorf("%s does not exist", setting.Value), "create it first, or correct the path")
			}
		}
		setting.Command = command
		settings[i] = setting.Portable(place.Base, s.Dirs.Home)
	}
	return settings, nil
}

// StoreGrants adds checked settings to the grants of a place.
func StoreGrants(place grants.Place, settings []config.Setting) error {
	return place.Change(func(store *grants.Store) {
		for _, setting := range settings {
			store.Remove(func(stored config.Setting) bool { return isNeverOf(stored, setting) })
			store.Add(setting, keyOf(setting).shape)
		}
	})
}

// SameGrant reports whether named, as given to --revoke, means a stored grant. The value of a key that has one at a
// time need not match, so that `--revoke --dev` also forgets a no.
func SameGrant(stored, named config.Setting) bool {
	if stored.Key == config.KeyDeny {
		return stored.Command == named.Command && isNeverOf(stored, named)
	}
	if stored.Key == config.KeyEnvSet && named.Key == config.KeyEnvPass {
		return stored.Command == named.Command && strings.HasPrefix(stored.Value, named.Value+"=")
	}
	return stored.Command == named.Command && stored.Key == named.Key && (stored.Value == named.Value || !keyOf(named).shape.IsList())
}

// SpellAsFlag returns the words of the flag that makes a setting.
func SpellAsFlag(s config.Setting) []string {
	switch key := keyOf(s); {
	case s.Key == config.KeyEnvSet:
		return []string{"--env", s.Value}
	case key == nil || key.flag == "":
		return []string{s.Key + "=" + s.Value}
	case key.shape == config.Toggle && s.Value == "true":
		return []string{"--" + key.flag}
	case key.shape == config.Toggle:
		return []string{"--" + key.flag + "=" + s.Value}
	default:
		return []string{"--" + key.flag, s.Value}
	}
}

// MaskGrant hides the secret that a grant may set a variable to.
func MaskGrant(grant config.Setting) config.Setting {
	if grant.Key == config.KeyEnvSet {
		grant.Value = secrets.MaskArgs([]string{grant.Value})[0]
	}
	return grant
}

// SpellGrant writes a grant as the arguments of `paddock allow` that make or revoke it. A shell comment follows if it
// came from an answer that those arguments cannot express.
func SpellGrant(grant config.Setting) string {
	comment := ""
	if grant.Key == config.KeyDeny {
		grant.Key, comment = config.KeyDomains, "  # refused: you answered never"
	} else if grant.PublicOnly {
		comment = "  # at public addresses only"
	}
	words := SpellAsFlag(MaskGrant(grant))
	if grant.Command != "" {
		words = append(append(words, "--"), strings.Fields(grant.Command)...)
	}
	return ui.Quote(words...) + comment
}
