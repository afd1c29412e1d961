// Package installs keeps what global installs such as `npm install -g` and `go install` made inside a sandbox.
//
// Each install has a private place under paddock's data directory. An installer fills an empty staging directory that
// is mounted at the place's path, and the two are exchanged only if it succeeds. A package wrote all that is in a
// place, so paddock never runs any of it outside a sandbox, and follows no symlink out of it.
//
//	tools/records/ID.json   what the user asked for, which only paddock writes
//	tools/staging/          the place that is being filled
//	tools/installed/ID/     the private places; sandboxes see tools/installed read-only
//	tools/installed/bin/    a launcher for each program that the user has wrapped; it ends a sandbox's PATH
//
// installers.go has the table of installers, and names.go decides which names a package may have.
package installs

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"paddock/internal/fspath"
	"paddock/internal/safefile"
	"paddock/internal/ui"
	"paddock/internal/xdg"
)

const formatVersion = 1

// Install is the record of one private place.
type Install struct {
	Version   int       `json:"version"`
	ID        string    `json:"-"`
	Installer string    `json:"installer"`
	Packages  []Package `json:"packages"`
	Command   []string  `json:"command"`          // it makes the install again
	Dir       string    `json:"dir"`              // where Command ran
	Source    string    `json:"source,omitempty"` // the real path of the project that the programs read their code from
	Created   time.Time `json:"created"`          // of the first version

	// The package chose these two, so they have only names that are safe to print.
	Programs []string `json:"programs"`
	Aliases  []string `json:"aliases,omitempty"` // what the packages call themselves
}

// Names returns the names of the install's packages.
func (i Install) Names() (names []string) {
	for _, p := range i.Packages {
		names = append(names, p.Name)
	}
	return names
}

func (i Install) String() string {
	var packages []string
	for _, p := range i.Packages {
		packages = append(packages, strings.TrimSuffix(p.Name+"@"+p.Version, "@"))
	}
	return strings.Join(packages, ", ") + " (" + i.Installer + ")"
}

// Runtime names the built-in profile that the install's programs run with.
func (i Install) Runtime() string { return installerNamed(i.Installer).Runtime }

// Store is one user's global installs.
type Store struct{ root, shims, home string }

// Open returns the store in paddock's data directory. It creates nothing.
func Open(dirs xdg.Dirs) Store {
	return Store{fspath.Real(filepath.Join(dirs.Data, "tools")), dirs.Shims(), dirs.Home}
}

// Installed is the directory that holds every place and the launchers.
func (s Store) Installed() string { return filepath.Join(s.root, "installed") }

// Launchers is the directory with the programs that the user has wrapped.
func (s Store) Launchers() string { return filepath.Join(s.Installed(), "bin") }

// Env returns the variables with which an install's own installer finds it.
func (s Store) Env(install Install) map[string]string {
	return withPlace(installerNamed(install.Installer).env, s.place(install.ID))
}

func (s Store) place(id string) string  { return filepath.Join(s.Installed(), id) }
func (s Store) record(id string) string { return filepath.Join(s.root, "records", id+".json") }

// Lock keeps other processes from changing the store until unlock is called.
func (s Store) Lock() (unlock func(), err error) {
	if err := os.MkdirAll(s.root, 0o700); err != nil {
		return nil, err
	}
	dir, err := os.Open(s.root)
	if err != nil {
		return nil, err
	}
	if safefile.TryLock(dir) == nil {
		return func() { dir.Close() }, nil
	}
	dir.Close()
	ui.Say("waiting for another global install to finish")
	return safefile.LockDir(s.root)
}

func newID(job Job) string {
	name := job.Packages[0].Name
	readable := regexp.MustCompile(`[^A-Za-z0-9]+`).ReplaceAllString(filepath.Base(name), "-")
	return fmt.Sprintf("%s-%.24s-%.6x", job.Installer.Name, readable, sha256.Sum256([]byte(name)))
}

func (s Store) read(id string) (Install, error) {
	install, err := safefile.Format[Install]{
		Version: formatVersion, MaxSize: safefile.MaxConfigSize, Repair: "delete it, and install that package again",
		IsWhole: func(install Install) bool { return len(install.Packages) > 0 && install.Runtime() != "" },
	}.Read(s.record(id))
	install.ID = id
	return install, err
}

func (s Store) write(install Install) error {
	text, err := json.MarshalIndent(install, "", "  ")
	if err != nil {
		return err
	}
	return safefile.Write(s.record(install.ID), append(text, '\n'), 0o600)
}

// All returns every install, the oldest first.
func (s Store) All() ([]Install, error) {
	entries, err := os.ReadDir(filepath.Join(s.root, "records"))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var all []Install
	for _, entry := range entries {
		if id, isRecord := strings.CutSuffix(entry.Name(), ".json"); isRecord {
			install, err := s.read(id)
			if err != nil {
				return nil, err
			}
			all = append(all, install)
		}
	}
	slices.SortStableFunc(all, func(a, b Install) int { return a.Created.Compare(b.Created) })
	return all, nil
}

// Of returns the installs that one installer made.
func (s Store) Of(installer Installer) ([]Install, error) {
	all, err := s.All()
	return slices.DeleteFunc(all, func(i Install) bool { return i.Installer != installer.Name }), err
}

// Named returns the install with a package of that name. What a package calls itself or its programs counts only if
// the user installed nothing by that name, and no other package makes the same claim.
func Named(among []Install, name string) (Install, bool) {
	var claims []Install
	for _, install := range among {
		if slices.Contains(install.Names(), name) {
			return install, true
		}
		if slices.Contains(install.Aliases, name) || slices.Contains(install.Programs, name) {
			claims = append(claims, install)
		}
	}
	if len(claims) != 1 {
		return Install{}, false
	}
	return claims[0], true
}

// UpgradeJob returns the job that makes an install again, with the newest versions that it may have.
func (i Install) UpgradeJob() (Job, error) {
	words := slices.Clone(i.Command)
	for _, p := range i.Packages {
		// A tarball's path, or an alias such as a@npm:b, does not name a package of the registry.
		version, inRegistry := strings.CutPrefix(p.Spec, p.Name)
		inRegistry = inRegistry && !filepath.IsAbs(p.Name) && !strings.Contains(version, ":") && (p.Name[0] == '@' || !strings.ContainsAny(p.Name, "/:"))
		if at := slices.Index(words, p.Spec); at > 0 && inRegistry {
			words[at] = p.Name + cmp.Or(installerNamed(i.Installer).latest, version)
		}
	}
	command, ok := Parse(words)
	if !ok || command.Action != Add {
		return Job{}, ui.Hint(fmt.Errorf("cannot tell how %s was installed", i), "install it again")
	}
	return command.job(i.Dir, command.operands), nil
}

// Remove deletes an install, with the shims that were made for it. The caller holds the lock.
func (s Store) Remove(install Install) error {
	for _, name := range install.Programs {
		if err := s.withdraw(install, name); err != nil {
			return err
		}
	}
	if _, err := safefile.RemoveTrees([]string{s.place(install.ID)}, false); err != nil {
		return err
	}
	return os.Remove(s.record(install.ID))
}

// PythonPath returns the directories with the libraries that pip installed, the newest first.
func (s Store) PythonPath() (dirs []string, err error) {
	all, err := s.Of(installerNamed("pip"))
	for _, install := range slices.Backward(all) {
		for _, version := range listNames(s.place(install.ID), "lib") {
			dirs = append(dirs, filepath.Join(s.place(install.ID), "lib", version, "site-packages"))
		}
	}
	return dirs, err
}
