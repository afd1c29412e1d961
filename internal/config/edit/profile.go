package edit

import (
	"cmp"
	"fmt"
	"path/filepath"
	"strings"

	"paddock/internal/config"
	"paddock/internal/config/trust"
	"paddock/internal/fspath"
	"paddock/internal/safefile"
	"paddock/internal/textedit"
	"paddock/internal/textedit/tomledit"
	"paddock/internal/ui"
	"paddock/profiles"
)

const profilesHeader = `# Your profiles. Each table is one, and [default] applies to every run.
version = 1
`

// CreateProfile adds a profile to the user's profiles.toml.
func CreateProfile(name string, flags []profiles.FlagValue) (Result, error) {
	var notes []string
	result, err := changeProfiles(func(site *profiles.Site, file config.File, own map[string][]config.Setting) (string, error) {
		if err := config.CheckProfileName(name); err != nil {
			return "", err
		}
		if _, taken := own[name]; taken {
			return "", ui.Hint(fmt.Errorf("the profile %s already exists", name), "change it in %s, or first: paddock profile delete %s", file.Path, name)
		}
		if profiles.Builtin()[name] != "" {
			return "", ui.Hint(fmt.Errorf("%s is a built-in profile", name), "to build on it: paddock profile create my-%s --profile %[1]s FLAGS", name)
		}
		settings, err := settingsForFile(site, flags, false)
		if err != nil {
			return "", err
		}
		for _, s := range settings {
			if s.IsPath() && !filepath.IsAbs(s.Value) && !strings.HasPrefix(s.Value+"/", "~/") {
				notes = append(notes, fmt.Sprintf("%s is relative, so it names that path in whichever project uses the profile", s.Value))
			}
		}
		schema, err := site.Schema()
		text := strings.TrimRight(cmp.Or(file.Text, profilesHeader), "\r\n")
		return text + strings.ReplaceAll("\n\n"+schema.Encode(settings, name), "\n", textedit.Newline(file.Text)), err
	})
	result.Notes = notes
	return result, err
}

// DeleteProfile takes a profile out of the user's profiles.toml.
func DeleteProfile(name string) (Result, error) {
	return changeProfiles(func(_ *profiles.Site, file config.File, own map[string][]config.Setting) (string, error) {
		if _, found := own[name]; !found && profiles.Builtin()[name] != "" {
			return "", ui.Hint(fmt.Errorf("%s is a built-in profile", name), "only your own can be deleted")
		} else if !found {
			return "", ui.Hint(fmt.Errorf("%w %q", profiles.ErrUnknownProfile, name), "`paddock profile list` shows them")
		}
		for other, settings := range own {
			for _, s := range settings {
				if s.Key == config.KeyProfiles && s.Portable("", "").Value == name && profiles.Builtin()[name] == "" {
					return "", ui.Hint(fmt.Errorf("the profile %s includes %s", other, name), "first delete that one, or change it in %s", file.Path)
				}
			}
		}
		document, err := tomledit.Parse(file.Text)
		if err != nil {
			return "", err
		}
		err = document.Delete([]string{name})
		return document.String(), err
	})
}

func changeProfiles(change func(*profiles.Site, config.File, map[string][]config.Setting) (string, error)) (Result, error) {
	site, err := profiles.Locate()
	if err != nil {
		return Result{}, err
	}
	unlock, err := trust.Lock(site.Dirs)
	if err != nil {
		return Result{}, err
	}
	defer unlock()
	file, err := site.ProfilesFile()
	if err != nil {
		return Result{}, err
	}
	own, err := site.Profiles(file)
	if err != nil {
		return Result{}, err
	}
	if file.Text, err = change(site, file, own); err != nil {
		return Result{}, err
	}
	if _, err := site.Profiles(file); err != nil {
		return Result{}, err
	}
	if err := checkSize(file); err != nil {
		return Result{}, err
	}
	// A dotfile manager may have made the file a symlink. No project controls that symlink, so write through it.
	return Result{Path: file.Path, Changed: true}, safefile.Write(fspath.Real(file.Path), []byte(file.Text), 0o600)
}
