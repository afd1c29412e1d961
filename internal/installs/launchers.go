package installs

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"paddock/internal/safefile"
	"paddock/internal/shim"
)

const launcherHeader = "#!/bin/sh\n# paddock install "

// Launcher returns the path that the launcher of a program has, if there is one.
func (s Store) Launcher(name string) string { return filepath.Join(s.Launchers(), name) }

// launcherOwner returns the ID of the install whose program has that name, or "".
func (s Store) launcherOwner(name string) string {
	if !isPlainName(name) {
		return ""
	}
	text, _ := safefile.Read(s.Launcher(name), safefile.MaxConfigSize)
	id, _, _ := strings.Cut(strings.TrimPrefix(string(text), launcherHeader), "\n")
	return id
}

// Providing returns the install whose program the user has wrapped under that name.
func (s Store) Providing(name string) (install Install, found bool, err error) {
	id := s.launcherOwner(name)
	if id == "" {
		return install, false, nil
	}
	install, err = s.read(id)
	if errors.Is(err, fs.ErrNotExist) {
		return install, false, nil
	}
	return install, err == nil, err
}

func (s Store) writeLauncher(install Install, name string) error {
	quote := func(word string) string { return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'" }
	place := s.place(install.ID)
	text := launcherHeader + install.ID + "\n"
	env := withPlace(installerNamed(install.Installer).runEnv, place)
	for _, variable := range slices.Sorted(maps.Keys(env)) {
		text += fmt.Sprintf("export %s=%s\n", variable, quote(env[variable]))
	}
	text += fmt.Sprintf("exec %s \"$@\"\n", quote(filepath.Join(place, "bin", name)))
	return safefile.Write(s.Launcher(name), []byte(text), 0o700)
}

// Wrap makes shims of those of names that an install offers and that are free. It leaves the other names alone.
func (s Store) Wrap(names []string) error {
	if all, err := s.All(); err != nil || len(s.offering(names, all)) == 0 {
		return err
	}
	unlock, err := s.Lock()
	if err != nil {
		return err
	}
	defer unlock()
	all, err := s.All()
	if err != nil {
		return err
	}
	for name, install := range s.offering(names, all) {
		if err := s.WrapProgram(install, name); err != nil {
			return err
		}
	}
	return nil
}

// WrapProgram makes the shim and the launcher of a program whose name is free. The caller holds the lock.
func (s Store) WrapProgram(install Install, name string) error {
	// The shim comes first. A launcher without one would be on the PATH of sandboxes, and in no list.
	if err := shim.WrapInstalled(s.shims, name); err != nil {
		return err
	}
	return s.writeLauncher(install, name)
}

// offering returns the install that may have each of names, for those that are not wrapped yet.
func (s Store) offering(names []string, all []Install) map[string]Install {
	offers := map[string]Install{}
	for _, install := range all {
		for _, name := range names {
			if slices.Contains(install.Programs, name) && s.launcherOwner(name) != install.ID && s.whyTaken(name, install, all) == "" {
				offers[name] = install
			}
		}
	}
	return offers
}

// Unwrap removes the shims of names, and returns the installs that it removed with them: each one that had a program
// of such a name and has no wrapped program left.
func (s Store) Unwrap(names []string) (removed []Install, err error) {
	all, err := s.All()
	if err != nil {
		return nil, err
	}
	var touched []Install
	var shims []string
	for _, name := range names {
		install, found := Named(all, name)
		if shim.Exists(s.shims, name) || !found {
			shims = append(shims, name)
			if install, found, err = s.Providing(name); err != nil {
				return nil, err
			}
		}
		if found && !slices.ContainsFunc(touched, func(other Install) bool { return other.ID == install.ID }) {
			touched = append(touched, install)
		}
	}
	if err := shim.Unwrap(s.shims, shims); err != nil || len(touched) == 0 {
		return nil, err
	}
	unlock, err := s.Lock()
	if err != nil {
		return nil, err
	}
	defer unlock()
	for _, install := range touched {
		// The user may also name the package, which stands for all of its programs.
		whole := slices.ContainsFunc(names, func(name string) bool {
			return !slices.Contains(install.Programs, name) && slices.Contains(slices.Concat(install.Names(), install.Aliases), name)
		})
		for _, name := range shims {
			err = errors.Join(err, s.withdraw(install, name))
		}
		if whole || !slices.ContainsFunc(install.Programs, func(name string) bool { return s.launcherOwner(name) == install.ID }) {
			err, removed = errors.Join(err, s.Remove(install)), append(removed, install)
		}
	}
	return removed, err
}

// withdraw removes the launcher of a name, and the shim that was made for it, if they are this install's.
func (s Store) withdraw(install Install, name string) error {
	if s.launcherOwner(name) != install.ID {
		return nil
	}
	return errors.Join(os.Remove(s.Launcher(name)), shim.UnwrapInstalled(s.shims, name))
}

// handOver gives an install the wrapped names of the one that it replaces, where it still has those programs.
func (s Store) handOver(old, install Install) (err error) {
	for _, name := range old.Programs {
		if !slices.Contains(install.Programs, name) {
			err = errors.Join(err, s.withdraw(old, name))
		} else if s.launcherOwner(name) == old.ID {
			err = errors.Join(err, s.writeLauncher(install, name))
		}
	}
	if err != nil || old.ID == install.ID {
		return err
	}
	return s.Remove(old)
}
