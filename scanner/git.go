package scanner

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
)

// gitSettings returns a gitconfig with only the user's name, email and harmless preferences. The other keys can hold
// tokens, or name programs that the sandbox does not have.
func (s *System) gitSettings() (Registry, error) {
	program, installed := s.search.Find("git")
	if !installed {
		return Registry{}, nil
	}
	out, err := s.ask(program, []string{"config", "--list", "--null"})
	if err != nil {
		return Registry{}, fmt.Errorf("cannot learn git's settings: %w", err)
	}
	kept := []string{
		"user.name", "user.email", "init.defaultbranch", "core.autocrlf", "core.eol", "core.quotepath", "core.editor",
		"pull.rebase", "pull.ff", "push.default", "merge.conflictstyle", "rebase.autosquash", "rebase.autostash", "color.ui",
	}
	var text strings.Builder
	for entry := range strings.SplitSeq(string(out), "\x00") {
		if key, value, hasValue := strings.Cut(entry, "\n"); hasValue && slices.Contains(kept, key) {
			section, name, _ := strings.Cut(key, ".")
			quoted := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace(value)
			fmt.Fprintf(&text, "[%s]\n\t%s = \"%s\"\n", section, name, quoted)
		}
	}
	return Registry{
		Files: map[string]string{filepath.Join(s.dirs.Home, ".gitconfig"): text.String()},
		Reads: []string{filepath.Join(s.dirs.Home, ".config/git/ignore")},
	}, nil
}
