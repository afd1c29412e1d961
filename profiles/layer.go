package profiles

import (
	"slices"

	"paddock/internal/config"
)

// layer is one source of settings: a built-in file, a profile, a project's file or the flags.
type layer struct {
	origin   Origin
	base     string // of relative paths; "" for the project's root
	settings []config.Setting
}

// values returns what the layer says of one key for a command, in any of its spellings.
func (l *layer) values(key string, spellings ...[]string) []string {
	var values []string
	for _, s := range l.settings {
		if s.Key == key && s.AppliesTo(spellings...) {
			values = append(values, s.Value)
		}
	}
	return values
}

// only returns the layer with those of its settings that keep selects.
func (l *layer) only(keep func(config.Setting) bool) *layer {
	return &layer{l.origin, l.base, slices.DeleteFunc(slices.Clone(l.settings), func(s config.Setting) bool { return !keep(s) })}
}

// originOf names a user's [commands] table as a layer of its own, which comes after the rest of its file.
func (l *layer) originOf(s config.Setting) Origin {
	origin := l.origin
	if !origin.Builtin() {
		origin.Table = s.Table()
	}
	return origin
}
