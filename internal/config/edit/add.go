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

// Add writes what flags say into the project's file, which it makes if need be. Lists add up and single values are
// replaced; a path moves from the list that had it. With a command, they go in that command's table.
func Add(flags []profiles.FlagValue, command ...string) (Result, error) {
	return changeProject(func(e *edit) (string, error) {
		settings, err := spellFlags(e.Site, flags, true)
		if err != nil {
			return "", err
		}
		document, err := e.open()
		if err != nil {
			return "", err
		}
		scope, err := document.scopeOf(command)
		if err != nil {
			return "", err
		}
		for _, setting := range settings {
			if err := document.put(scope, setting); err != nil {
				return "", fmt.Errorf("%s: %w", e.file.Path, err)
			}
			e.notes = append(e.notes, document.notesOn(scope, setting, settings)...)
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
		for _, scope := range document.scopes() {
			if err := document.dropPath(scope, absolute, ""); err != nil {
				return "", fmt.Errorf("%s: %w", e.file.Path, err)
			}
		}
		if document.String() == before {
			return "", ui.Hint(fmt.Errorf("%s does not name %s", e.file.Path, absolute),
				"`paddock list` shows the layer of each path; `paddock set --hide %s` hides it", ui.Quote(path))
		}
		return document.String(), nil
	})
}

// spellFlags checks flags, and spells them as a file would.
func spellFlags(site *profiles.Site, flags []profiles.FlagValue, forProject bool) ([]config.Setting, error) {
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
		settings[i] = setting.Symbolic(root, site.Dirs.Home)
	}
	return settings, nil
}

// typedPath makes a typed path absolute. One that reaches the project through links outside it becomes the project's own.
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
	for _, link := range target.Symlinks {
		if fspath.Within(link.Path, site.Project) {
			return ui.Hint(fmt.Errorf("%s is a link, in a place that sandboxed code can write", link.Path),
				"if you mean %s, name that path", ui.Quote(target.Path))
		}
	}
	return err
}
