package installs

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"paddock/internal/safefile"
)

// Pending is an install that has not happened yet.
type Pending struct {
	Job
	// The sandbox gets Staging mounted at Place, because installers write the path of the place into their programs.
	Place, Staging string

	store    Store
	install  Install
	replaces []Install
	edits    bool // the installer starts from a copy of the place, and not from nothing
}

// Plan decides which place a job that was typed in dir fills. It changes nothing.
func (s Store) Plan(job Job, dir string) (*Pending, error) {
	existing, err := s.Of(job.Installer)
	if err != nil {
		return nil, err
	}
	p := &Pending{Job: job, store: s, Staging: s.staging()}
	p.install = Install{Version: formatVersion, ID: newID(job), Installer: job.Installer.Name, Dir: dir, Created: time.Now()}
	for slices.ContainsFunc(existing, func(old Install) bool { return old.ID == p.install.ID }) {
		p.install.ID += "-" // a shared place keeps its ID when the package that it was named for is removed
	}
	asks := func(old Package) bool {
		return slices.ContainsFunc(p.Packages, func(asked Package) bool { return asked.Name == old.Name })
	}
	p.replaces = slices.DeleteFunc(existing, func(old Install) bool { return !slices.ContainsFunc(old.Packages, asks) })
	// The new place starts empty, so the packages that shared the old one are installed again.
	for _, old := range p.replaces {
		for _, other := range slices.DeleteFunc(slices.Clone(old.Packages), asks) {
			p.Words = append(p.Words, other.Spec)
		}
	}
	if len(p.Words) > len(job.Words) {
		command, _ := Parse(p.Words)
		p.Job = command.job(dir, command.operands)
	}
	if len(p.replaces) > 0 {
		p.install.ID, p.install.Created = p.replaces[0].ID, p.replaces[0].Created
	}
	p.install.Packages, p.install.Command, p.Place = p.Packages, p.Words, s.place(p.install.ID)
	return p, nil
}

// PlanRemoval returns the run of pip that takes some packages out of a place that they share with others.
func (s Store) PlanRemoval(old Install, c Command, names []string) *Pending {
	isNamed := func(p Package) bool { return slices.Contains(names, p.Name) }
	p := &Pending{Place: s.place(old.ID), Staging: s.staging(), store: s, install: old, replaces: []Install{old}, edits: true}
	p.install.Packages = slices.DeleteFunc(slices.Clone(old.Packages), isNamed)
	p.Job = c.job("/", slices.DeleteFunc(slices.Clone(c.operands), func(at int) bool {
		named, _ := c.Installer.readSpec(c.Words[at], "/", false)
		return !slices.Contains(old.Names(), named.Name)
	}))
	p.Words = append(p.Words, "--yes") // after a no, pip would exit 0 too
	return p
}

func (s Store) staging() string { return filepath.Join(s.root, "staging") }

// Env returns the variables that make the installer use the place.
func (p *Pending) Env() map[string]string { return withPlace(p.Installer.env, p.Place) }

func withPlace(variables map[string]string, place string) map[string]string {
	filled := map[string]string{}
	for name, value := range variables {
		filled[name] = strings.Replace(value, "PLACE", place, 1)
	}
	return filled
}

// Begin makes the staging directory and its mount point. The caller holds the lock until it has called Close.
func (p *Pending) Begin() error {
	_, err := safefile.RemoveTrees([]string{p.Staging}, false) // a paddock that was killed may have left one
	if err == nil && p.edits {
		err = os.CopyFS(p.Staging, os.DirFS(p.Place)) // it copies a symlink, and does not follow it
	}
	return errors.Join(err, os.MkdirAll(filepath.Join(p.Staging, "bin"), 0o700), os.MkdirAll(p.Place, 0o700))
}

// Close deletes what is not in use: the failed install, or after Commit the old version.
func (p *Pending) Close() {
	_, _ = safefile.RemoveTrees([]string{p.Staging}, false) // the next Begin reports a failure
	_ = unix.Rmdir(p.Place)                                 // only an unused mount point is empty
}

// ErrEmpty is the error of Commit when the installer succeeded and wrote nothing.
var ErrEmpty = errors.New("nothing was installed")

// Commit puts the staged files in their place, and returns the install. project is the project that the installer ran
// in. leftOut counts the programs that were dropped for their names or their targets.
func (p *Pending) Commit(project string) (install Install, leftOut int, err error) {
	files, err := removeSpecialFiles(p.Staging)
	if err != nil {
		return install, 0, fmt.Errorf("cannot check what was installed: %w", err)
	} else if files == 0 {
		return install, 0, ErrEmpty
	}
	if err := exchange(p.Staging, p.Place); err != nil {
		return install, 0, fmt.Errorf("cannot move the install to %s: %w", p.Place, err)
	}
	install = p.install
	if p.Linked {
		install.Source = project
	}
	install.Programs, leftOut = findPrograms(p.Place, install.Source)
	install.Aliases = findAliases(p.Place, p.Installer.named)
	for i, installed := range install.Packages {
		install.Packages[i].Version = findVersion(p.Place, p.Installer, installed.Name)
	}
	if err := p.store.write(install); err != nil {
		return install, 0, errors.Join(err, exchange(p.Staging, p.Place))
	}
	for _, old := range p.replaces {
		err = errors.Join(err, p.store.handOver(old, install))
	}
	return install, leftOut, err
}

// exchange swaps two directories. RENAME_EXCHANGE would do it in one step, but NFS and others lack it.
func exchange(a, b string) error {
	aside := a + ".old"
	if _, err := safefile.RemoveTrees([]string{aside}, false); err != nil {
		return err
	}
	if err := os.Rename(b, aside); err != nil {
		return err
	}
	if err := os.Rename(a, b); err != nil {
		return errors.Join(err, os.Rename(aside, b))
	}
	return os.Rename(aside, a)
}

// removeSpecialFiles deletes the FIFOs and sockets under dir, and counts the other files. Every sandbox sees the place,
// and a read-only mount would not stop two of them from talking through a FIFO.
func removeSpecialFiles(dir string) (files int, err error) {
	if err := os.Chmod(dir, 0o700); err != nil {
		return 0, err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return 0, err
	}
	defer root.Close()
	err = fs.WalkDir(root.FS(), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir(): // one that cannot be listed could hide a FIFO
			return root.Chmod(name, 0o700)
		case entry.Type().IsRegular(), entry.Type() == fs.ModeSymlink:
			files++
			return nil
		}
		return root.Remove(name)
	})
	return files, err
}
