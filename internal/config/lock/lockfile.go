// Package lock writes paddock.lock, and names each way in which a project has drifted from it. It runs nothing
// from the project.
package lock

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"paddock/internal/config"
	"paddock/internal/fspath"
	"paddock/internal/safefile"
	"paddock/internal/ui"
	"paddock/profiles"
)

// fileName is the lock's name in the project's root.
const fileName = "paddock.lock"

const largest = 64 << 20

// Lock is the content of paddock.lock.
type Lock struct {
	Version int `json:"version"`
	Policy
	Files  map[string]string `json:"files"` // digests by path in the project
	System *System           `json:"system,omitempty"`
}

// Path returns where the project's lock lies.
func Path(site *profiles.Site) string { return filepath.Join(site.Project, fileName) }

// Take describes the project as it is now, but for the system.
func Take(site *profiles.Site) (*Lock, error) {
	policy, err := ReadPolicy(site)
	if err != nil {
		return nil, err
	}
	lock := &Lock{Version: config.Version, Policy: policy, Files: map[string]string{}}
	all := slices.Clone(policy.Settings)
	for _, settings := range policy.Profiles {
		all = append(all, settings...)
		// A profile is private, and the lock is committed.
		for i, s := range settings {
			if name, value, _ := strings.Cut(s.Value, "="); s.Key == config.KeyEnvSet {
				settings[i].Value = fmt.Sprintf("%s=sha256:%x", name, sha256.Sum256([]byte(value)))
			}
		}
	}
	for _, tree := range readOnlyTrees(site, all) {
		files, err := tree.Hash(nil)
		if err != nil {
			return nil, err
		}
		for _, file := range files {
			// Git keeps no empty directory, so one that is missing counts the same.
			if name, _ := filepath.Rel(site.Project, file.Path); file.Digest != Missing {
				lock.Files[jsonSafe(name)] = jsonSafe(file.Digest)
			}
		}
	}
	return lock, nil
}

// Caveats names the paths in the project that its file reaches from / or from home, and so only in this checkout.
func Caveats(site *profiles.Site) []string {
	schema, _ := site.Schema() // Take reports a mistake
	file, _, _ := site.ProjectFile()
	settings, _ := file.Settings(schema)
	var caveats []string
	for _, s := range settings {
		if path := fspath.Abs(s.Value, "", site.Dirs.Home); s.IsPath() && fspath.Within(path, site.Project) {
			relative, _ := filepath.Rel(site.Project, path)
			caveats = append(caveats, fmt.Sprintf("%s is in the project only in this checkout; for a lock that holds in any, write %q", s.Value, config.Relative(relative)))
		}
	}
	return caveats
}

// readOnlyTrees returns the read-only paths in the project, less what is secret or differs between clones.
func readOnlyTrees(site *profiles.Site, settings []config.Setting) []Tree {
	readOnly, leftOut := map[string]bool{}, map[string]bool{Path(site): true}
	for _, s := range settings {
		// Only a relative path is in the project wherever it is checked out.
		if path := filepath.Join(site.Project, s.Value); s.IsPath() && filepath.IsLocal(s.Value) && !strings.HasPrefix(s.Value+"/", "~/") {
			readOnly[path] = readOnly[path] || s.Key == config.KeyReadOnly
			leftOut[path] = leftOut[path] || s.Key == config.KeyHide && s.Command == ""
		}
	}
	skip := func(path string) bool {
		name := filepath.Base(path)
		return leftOut[path] || name == ".git" || strings.HasPrefix(name, ".") && site.Hides(name)
	}
	var trees []Tree
	for path, wanted := range readOnly {
		for up := path; wanted && fspath.Within(up, site.Project); up = filepath.Dir(up) {
			wanted = (up == site.Project || !skip(up)) && (up == path || !readOnly[up])
		}
		if wanted {
			trees = append(trees, Tree{Path: path, Skip: skip})
		}
	}
	return trees
}

// jsonSafe quotes a name that is not UTF-8, which JSON would change, and so one that looks quoted.
func jsonSafe(name string) string {
	if !utf8.ValidString(name) || strings.HasPrefix(name, `"`) {
		return strconv.Quote(name)
	}
	return name
}

// Write replaces the project's lock, and reports whether it was different.
func (l *Lock) Write(site *profiles.Site) (changed bool, err error) {
	for name, digest := range l.Files {
		if digest == Unreadable {
			return false, ui.Hint(fmt.Errorf("cannot read %s to hash it", name), "make it readable, or hide it: paddock set --hide %s", ui.Quote(name))
		}
	}
	var text bytes.Buffer
	if err := ui.JSON(&text, l); err != nil {
		return false, err
	}
	if text.Len() > largest {
		return false, ui.Hint(fmt.Errorf("%s would be over the limit of %d MiB", fileName, largest>>20), "make fewer files read-only")
	}
	if old, _ := read(site); bytes.Equal(old, text.Bytes()) {
		return false, nil
	}
	return true, safefile.Write(Path(site), text.Bytes(), 0o644)
}

func read(site *profiles.Site) ([]byte, error) {
	if info, err := os.Lstat(Path(site)); err == nil && info.Mode().Type() == fs.ModeSymlink {
		return nil, fmt.Errorf("%s is a link, which could be aimed at any file", Path(site))
	}
	return safefile.Read(Path(site), largest)
}

// Read returns the project's lock.
func Read(site *profiles.Site) (*Lock, error) {
	data, err := read(site)
	if errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("there is no %s in %s", fileName, site.Project)
	}
	lock := &Lock{}
	if err == nil {
		if err = Decode(bytes.TrimPrefix(data, []byte("\ufeff")), lock); err != nil {
			err = fmt.Errorf("%s: %w", Path(site), err)
		}
	}
	if err != nil && len(ui.Hints(err)) == 0 {
		err = ui.Hint(err, "`paddock lock update` writes one")
	}
	return lock, err
}
