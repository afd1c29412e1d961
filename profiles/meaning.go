package profiles

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"paddock/internal/config"
	"paddock/internal/fspath"
	"paddock/internal/system/optional"
	"paddock/scanner/secrets"
)

// meaning says in plain words what a grant lets a command do.
func (j *judge) meaning(s config.Setting, value string) string {
	words := keyOf(s).grants
	switch {
	case s.IsPath():
		words += j.aboutPath(value, s.Key == config.KeyWritable)
		if value != j.written(s) {
			value += " (where " + s.Value + " leads)"
		}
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
		words += ": " + exposure(optional.GUI)
	case s.Key == config.KeyEnvSet:
		value = secrets.Mask(value)
	}
	words = strings.Replace(words, "VALUE", value, 1)
	if s.Command != "" {
		words += " (only `" + s.Command + "`)"
	}
	return words
}

// aboutPath says what a grant of a real path gives that its name does not show.
func (j *judge) aboutPath(path string, writable bool) string {
	switch info, err := os.Stat(path); {
	case fspath.Within(j.real(j.Dirs.Home), path):
		return ", and so your whole home directory"
	case err == nil && info.Mode().Type() == fs.ModeSocket:
		return ", a socket: it can ask anything of the server behind it, outside the sandbox"
	case j.isPrivate(path) || j.Defaults.Hides(filepath.Base(path)):
		return ", which is hidden because it holds secrets"
	case writable && j.takesEffectOutside(path):
		return ", which programs outside the sandbox may run or obey"
	}
	return ""
}

// takesEffectOutside reports whether a real path is of the run-later kind, among the user's dotfiles, or on PATH.
func (j *judge) takesEffectOutside(path string) bool {
	if fspath.Within(path, j.Project) {
		inside := strings.TrimPrefix(path, j.Project) + "/"
		return slices.ContainsFunc(j.Defaults.RunLater, func(name string) bool { return strings.Contains(inside, "/"+name+"/") })
	}
	return strings.HasPrefix(path, j.real(j.Dirs.Home)+"/.") || slices.ContainsFunc(filepath.SplitList(j.Environ["PATH"]),
		func(dir string) bool { return filepath.IsAbs(dir) && fspath.Within(j.real(dir), path) })
}

func exposure(module string) string {
	all := optional.All()
	return all[slices.IndexFunc(all, func(m optional.Module) bool { return m.Name == module })].Exposes
}

func (j *judge) aboutProfile(name string) string {
	if j.catalog[name] != nil {
		return ", which is one of your own; see `paddock profile show " + name + "`"
	}
	switch profile, err := builtinLayer(name); {
	case err != nil:
	case len(profile.values("grants", nil)) > 0:
		return ": " + profile.values("grants", nil)[0]
	case len(profile.values("managers", nil)) > 0:
		return ": its toolchain, its caches, and connections to its registry"
	}
	return ""
}
