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

// describeGrant says in plain words what a grant lets a command do.
func (a *assessor) describeGrant(s config.Setting, value string) string {
	words := keyOf(s).grants
	switch {
	case s.IsPath():
		words += a.aboutPath(value, s.Key == config.KeyWritable)
		if value != a.pathAsWritten(s) {
			value += " (where " + s.Value + " leads)"
		}
	case s.Key == config.KeyMode && value == string(NetFull):
		words = "use the whole network, servers on this machine included"
	case s.Key == config.KeyMode:
		words = "connect to the listed hosts; with no profile's hosts, to the common registries and GitHub too"
	case s.Key == config.KeyDomains && strings.HasPrefix(value+":", "*:"):
		value = "any public host (" + value + ")"
	case s.Key == config.KeySecrets:
		name, host, _ := strings.Cut(value, "@")
		words = "connect to " + host + ", and have your variable " + name + " sent there; it cannot read the value"
	case s.Key == config.KeyEnvPass && strings.HasSuffix(value, "*"):
		words = "read each of your variables that matches VALUE"
	case s.Key == "network.publish" && fold(value) == "auto":
		words = "serve on any of this machine's ports"
	case s.Key == "optional":
		words += ": " + exposure(strings.ReplaceAll(fold(value), "-", "_"))
	case s.Key == config.KeyProfiles:
		words += a.aboutProfile(value)
	case s.Key == config.KeyDev && s.Command != "":
		words = "read the project's .env files, change src and commit"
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
func (a *assessor) aboutPath(path string, writable bool) string {
	switch info, err := os.Stat(path); {
	case fspath.Within(a.real(a.Dirs.Home), path):
		return ", and so your whole home directory"
	case err == nil && info.Mode().Type() == fs.ModeSocket:
		return ", a socket: it can ask anything of the server behind it, outside the sandbox"
	case a.isPrivate(path) || a.Defaults.Hides(filepath.Base(path)):
		return ", which is hidden because it holds secrets"
	case writable && a.takesEffectOutside(path):
		return ", which programs outside the sandbox may run or obey"
	}
	return ""
}

// takesEffectOutside reports whether a real path is of the run-later kind, among the user's dotfiles, or on PATH.
func (a *assessor) takesEffectOutside(path string) bool {
	if fspath.Within(path, a.Project) {
		inside := strings.TrimPrefix(path, a.Project) + "/"
		return slices.ContainsFunc(a.Defaults.RunLater, func(name string) bool { return strings.Contains(inside, "/"+name+"/") })
	}
	return strings.HasPrefix(path, a.real(a.Dirs.Home)+"/.") || slices.ContainsFunc(filepath.SplitList(a.Environ["PATH"]),
		func(dir string) bool { return filepath.IsAbs(dir) && fspath.Within(a.real(dir), path) })
}

func exposure(module string) string {
	all := optional.All()
	return all[slices.IndexFunc(all, func(m optional.Module) bool { return m.Name == module })].Exposes
}

func (a *assessor) aboutProfile(name string) string {
	if a.catalog[name] != nil {
		return ", which is one of your own; see `paddock profile show " + name + "`"
	}
	switch profile := a.builtin(name); {
	case profile == nil:
	case len(profile.values("grants", nil)) > 0:
		return ": " + profile.values("grants", nil)[0]
	case len(profile.values("managers", nil)) > 0:
		return ": its toolchain, its caches, and connections to its registry"
	}
	return ""
}
