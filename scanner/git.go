package scanner

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
)

// gitSettings returns a gitconfig with only the user's name, email and harmless preferences. The other keys can hold
// tokens, or name programs that the sandbox does not have.
func (s *System) gitSettings() (Registry, error) {
	config := cmp.Or(s.env["XDG_CONFIG_HOME"], s.dirs.Home+"/.config")
	usual := []string{s.dirs.Home + "/.gitconfig", config + "/git/config", "/etc/gitconfig", s.env["GIT_CONFIG_GLOBAL"]}
	// Only a digest of the variables is stored, so the tokens that GIT_CONFIG_VALUE_0 may hold are not.
	variables := slices.DeleteFunc(s.env.Pairs(), func(pair string) bool { return !strings.HasPrefix(pair, "GIT_CONFIG") })
	known, err := s.cachedFacts("git", variables, func(program string) (registryFacts, error) {
		out, err := s.runOutside(program, []string{"config", "--list", "--null", "--show-origin"})
		text, included := harmlessGitConfig(string(out))
		return registryFacts{Files: slices.Compact(append(usual, included...)), Settings: text}, err
	})
	if err != nil || known.Stamp == "" {
		return Registry{}, err
	}
	return Registry{
		Files: map[string]string{filepath.Join(s.dirs.Home, ".gitconfig"): known.Settings},
		Reads: []string{filepath.Join(s.dirs.Home, ".config/git/ignore")},
	}, nil
}

// harmlessGitConfig filters the output of `git config --list --null --show-origin`, and names the files that it came from.
func harmlessGitConfig(list string) (config string, files []string) {
	kept := []string{
		"user.name", "user.email", "init.defaultbranch", "core.autocrlf", "core.eol", "core.quotepath", "core.editor",
		"pull.rebase", "pull.ff", "push.default", "merge.conflictstyle", "rebase.autosquash", "rebase.autostash", "color.ui",
	}
	var text strings.Builder
	for entry := range strings.SplitSeq(list, "\x00") {
		if file, isOrigin := strings.CutPrefix(entry, "file:"); isOrigin {
			files = append(files, file)
		} else if key, value, hasValue := strings.Cut(entry, "\n"); hasValue && slices.Contains(kept, key) {
			section, name, _ := strings.Cut(key, ".")
			quoted := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace(value)
			fmt.Fprintf(&text, "[%s]\n\t%s = \"%s\"\n", section, name, quoted)
		}
	}
	return text.String(), files
}
