package edit

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"paddock/internal/config"
	"paddock/internal/fspath"
	"paddock/internal/ui"
	"paddock/profiles"
)

// Add writes what flags say into the project's file, which it creates if needed. Lists add up and single values are
// replaced; a path leaves the list that had it before. With a command, the settings go in that command's table.
func Add(flags []profiles.FlagValue, command ...string) (Result, error) {
	return changeProject(func(e *edit) (string, error) {
		settings, err := settingsForFile(e.Site, flags, true)
		if err != nil {
			return "", err
		}
		document, err := e.open()
		if err != nil {
			return "", err
		}
		table, err := document.tableOf(command)
		if err != nil {
			return "", err
		}
		for _, setting := range settings {
			if err := document.put(table, setting); err != nil {
				return "", fmt.Errorf("%s: %w", e.file.Path, err)
			}
			e.notes = append(e.notes, document.notesOn(table, setting, settings)...)
		}
		e.notes = slices.Compact(e.notes)
		return document.String(), nil
	})
}

// Remove takes a path out of each list of the project's file that has it.
func Remove(path string) (Result, error) {
	return changeProject(func(e *edit) (string, error) {
		document, err := e.open()
		if err != nil {
			return "", err
		}
		absolute, before := typedPath(e.Site, path), document.String()
		for _, table := range document.tables() {
			if err := document.dropPath(table, absolute, ""); err != nil {
				return "", fmt.Errorf("%s: %w", e.file.Path, err)
			}
		}
		if document.String() == before {
			return "", ui.Hint(fmt.Errorf("%s does not name %s", e.file.Path, absolute),
				"`paddock list` shows where each path is granted; `paddock set --hide %s` hides it", ui.Quote(path))
		}
		return document.String(), nil
	})
}

// settingsForFile checks flags, and returns them as settings for paddock.toml (forProject) or for a profile. A typed
// path is relative to the current directory, and a file's is relative to the project's root.
func settingsForFile(site *profiles.Site, flags []profiles.FlagValue, forProject bool) ([]config.Setting, error) {
	settings, err := site.Settings(flags)
	if err != nil {
		return nil, err
	}
	for i, setting := range settings {
		if !utf8.ValidString(setting.Value) {
			return nil, ui.Hint(fmt.Errorf("%q is not UTF-8, which TOML requires", setting.Value), "give it as a flag of each run")
		}
		root := site.Project
		if setting.IsPath() {
			absolute := typedPath(site, setting.Value)
			relative, _ := filepath.Rel(root, absolute)
			typedRelative := fspath.Abs(setting.Value, "", "/") == filepath.Clean(setting.Value) && !filepath.IsAbs(setting.Value)
			if typedRelative && (forProject || filepath.IsLocal(relative)) {
				setting.Value = config.Relative(relative)
			} else if setting.Value = absolute; !forProject {
				root = ""
			}
			if err := checkGrant(site, absolute); err != nil && setting.Key != config.KeyHide && (forProject || root == "") {
				return nil, err
			}
		}
		settings[i] = setting.Portable(root, site.Dirs.Home)
	}
	return settings, nil
}

// typedPath makes a typed path absolute. If it reaches the project through a symlink outside it, the result uses the
// project's real path.
func typedPath(site *profiles.Site, path string) string {
	absolute := fspath.Abs(path, site.Workdir, site.Dirs.Home)
	for dir := absolute; dir != "/" && !fspath.Within(absolute, site.Project); dir = filepath.Dir(dir) {
		if fspath.Real(dir) == site.Project {
			return site.Project + strings.TrimPrefix(absolute, dir)
		}
	}
	return absolute
}

// checkGrant refuses a path that would make every run fail.
func checkGrant(site *profiles.Site, path string) error {
	target, err := new(fspath.Resolver).Resolve(path)
	if errors.Is(err, fs.ErrNotExist) {
		return ui.Hint(fmt.Errorf("%s does not exist", path), "create it first, or correct the path")
	}
	for _, symlink := range target.Symlinks {
		if fspath.Within(symlink.Path, site.Project) {
			return ui.Hint(fmt.Errorf("%s is a symlink in a place that sandboxed code can write, so it may have been planted", symlink.Path),
				"if you mean %s, name that path", ui.Quote(target.Path))
		}
	}
	return err
}
