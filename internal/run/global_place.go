package run

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"paddock/internal/fspath"
	"paddock/internal/installs"
	"paddock/internal/shim"
	"paddock/internal/ui"
	"paddock/profiles"
)

// checkOwnPlace refuses an install into a place that the sandbox would not keep, as in `npm i -g --prefix ~/.local`.
func checkOwnPlace(command installs.Command, policy *profiles.Policy) error {
	if command.Place == "" || command.OnlyAsks() || policy.Home.Value != "" {
		return nil
	}
	place := fspath.Abs(command.Place, policy.Workdir, policy.Dirs.Home)
	overlaps := func(dir string) bool { return fspath.Within(place, dir) || fspath.Within(dir, place) }
	if fspath.Within(fspath.Real(place), policy.Project) || slices.ContainsFunc(writableOutside(policy), overlaps) {
		return nil
	}
	err := ui.Hint(fmt.Errorf("a sandbox cannot write to %s, so this command's work would be lost", place), "if you name no install directory, paddock uses a private one")
	return ui.Hint(err, "to use that place: mkdir -p %s && %s", ui.Quote(place), policy.AllowCommand("--rw "+ui.Quote(place)))
}

// passOwnPlace returns an --env flag for each variable that sends the installer to a place where it may write, as in
// `GOBIN=$PWD/bin go install`.
func passOwnPlace(installer installs.Installer, policy *profiles.Policy) (flags []profiles.FlagValue) {
	writable := append(writableOutside(policy), policy.Project)
	for _, name := range installer.UnlessEnv {
		if place := policy.Environ[name]; filepath.IsAbs(place) && fspath.WithinAny(place, writable) {
			flags = append(flags, profiles.FlagValue{Name: "env", Value: name})
		}
	}
	return flags
}

// writableOutside returns the paths outside the project that the user has made writable.
func writableOutside(policy *profiles.Policy) (paths []string) {
	for _, rule := range policy.Paths {
		if rule.Access == profiles.Writable && !rule.Origin.Builtin() && !fspath.Within(fspath.Real(rule.Path), policy.Project) {
			paths = append(paths, rule.Path)
		}
	}
	return paths
}

// needsPrivatePlace reports whether the command's work would otherwise be lost: it is not for a project or a
// virtualenv, and the user has given the installer no lasting place of their own.
func needsPrivatePlace(command installs.Command, policy *profiles.Policy) bool {
	if command.Installer.Libraries && (policy.Project != "" || policy.Env["VIRTUAL_ENV"].Value != "") {
		return false
	}
	isGiven := func(name string) bool { return policy.Env[name].Value != "" && !policy.Env[name].Origin.Builtin() }
	isTarget := func(dir string) bool { return looksLikeTarget(dir, command.Installer, policy) }
	return command.Place == "" && policy.Home.Value == "" && !slices.ContainsFunc(command.Installer.UnlessEnv, isGiven) && !slices.ContainsFunc(writableOutside(policy), isTarget)
}

// looksLikeTarget reports whether an installer may be set up to write in a directory: it is one of the usual places,
// holds the installer itself, or is named in the settings that the installer gets.
func looksLikeTarget(dir string, installer installs.Installer, policy *profiles.Policy) bool {
	for _, place := range slices.Concat(installer.Usual, shim.RealPrograms(policy.Command[0])) {
		if fspath.Within(fspath.Abs(place, "/", policy.Dirs.Home), dir) {
			return true
		}
	}
	for _, file := range policy.Files {
		if strings.Contains(strings.ReplaceAll(file.Value, "~/", policy.Dirs.Home+"/"), dir) {
			return true
		}
	}
	return false
}
