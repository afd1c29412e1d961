package profiles

import (
	"path/filepath"
	"slices"
	"strings"

	"paddock/internal/config"
	"paddock/internal/fspath"
	"paddock/internal/modules"
	"paddock/scanner/secrets"
)

// meaning says in plain words what a grant lets a command do.
func (j *judge) meaning(s config.Setting, value string) string {
	words := keyOf(s).grants
	switch isPath := s.Key == config.KeyReadOnly || s.Key == config.KeyWritable; {
	case isPath && fspath.Within(j.real(j.Dirs.Home), value):
		words += ", and so your whole home directory"
	case isPath && (j.isPrivate(value) || j.Defaults.hides(filepath.Base(value))):
		words += ", which is hidden because it holds secrets"
	case isPath && value != j.written(s):
		value += " (where " + s.Value + " leads)"
	case s.Key == config.KeyMode && value == string(NetFull):
		words = "use the whole network, servers on this machine included"
	case s.Key == config.KeyMode:
		words = "connect to the listed hosts; with no profile's hosts, to the common registries and GitHub too"
	case s.Key == config.KeyDomains && strings.HasPrefix(value+":", "*:"):
		value = "any public host (" + value + ")"
	case s.Key == config.KeyEnvPass && strings.HasSuffix(value, "*"):
		words = "read each of your variables that matches VALUE"
	case s.Key == "network.publish" && fold(value) == "auto":
		words = "serve on any of this machine's ports"
	case s.Key == "optional":
		words += ": " + exposure(strings.ReplaceAll(fold(value), "-", "_"))
	case s.Key == config.KeyProfiles:
		words += j.aboutProfile(value)
	case s.Key == "gui":
		words += ": " + exposure(modules.GUI)
	case s.Key == config.KeyEnvSet:
		value = secrets.Mask(value)
	}
	words = strings.Replace(words, "VALUE", value, 1)
	if s.Command != "" {
		words += " (only `" + s.Command + "`)"
	}
	return words
}

func exposure(module string) string {
	all := modules.All()
	return all[slices.IndexFunc(all, func(m modules.Module) bool { return m.Name == module })].Exposes
}

func (j *judge) aboutProfile(name string) string {
	if j.catalog[name] != nil {
		return ", which is one of your own; see `paddock profile show " + name + "`"
	}
	switch profile, err := builtinLayer(name); {
	case err != nil:
	case len(profile.values("project.open_git", nil)) > 0:
		return ": to change the repository's history and index"
	case len(profile.values("managers", nil)) > 0:
		return ": its toolchain, its caches, and connections to its registry"
	}
	return ""
}
