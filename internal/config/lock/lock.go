// Package lock describes a project's sandbox in a form that can be committed or sent to someone else. It writes
// paddock.lock, reports how a project has drifted from it, and holds the format of `paddock export`.
//
// A lock has the project's policy and the hashes of the project's read-only files, which are the same in any checkout.
// With --system it also has what a run gets on this machine. Nothing here runs code from the project.
package lock

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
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

const maxSize = 64 << 20

// Lock is the content of paddock.lock.
type Lock struct {
	Version int `json:"version"`
	Policy
	Files  map[string]string `json:"files"` // digests by path in the project
	System *System           `json:"system,omitempty"`
}

// Path returns the path of the project's lock.
func Path(site *profiles.Site) string { return filepath.Join(site.Project, fileName) }

// Snapshot returns a lock for the project as it is now. SnapshotSystem makes the System part.
func Snapshot(site *profiles.Site) (*Lock, error) {
	policy, err := ReadPolicy(site)
	if err != nil {
		return nil, err
	}
	lock := &Lock{Version: config.Version, Policy: policy, Files: map[string]string{}}
	all := slices.Clone(policy.Settings)
	for _, settings := range policy.Profiles {
		all = append(all, settings...)
		// The user's profiles are private and the lock gets committed, so it has only a hash of each variable's value.
		for i, s := range settings {
			if name, value, _ := strings.Cut(s.Value, "="); s.Key == config.KeyEnvSet {
				settings[i].Value = fmt.Sprintf("%s=sha256:%x", name, sha256.Sum256([]byte(value)))
			}
		}
	}
	for _, tree := range readOnlyProjectTrees(site, all) {
		files, err := tree.hash(nil)
		if err != nil {
			return nil, err
		}
		for _, file := range files {
			// Git keeps no empty directory, so one that is missing counts the same.
			if name, _ := filepath.Rel(site.Project, file.Path); file.Digest != digestMissing {
				lock.Files[jsonSafe(name)] = jsonSafe(file.Digest)
			}
		}
	}
	return lock, nil
}

// Caveats warns about each path in paddock.toml that leads into the project from / or ~. Such a path would lead
// elsewhere in another checkout, so its files are not hashed.
func Caveats(site *profiles.Site) []string {
	schema, _ := site.Schema() // Snapshot reports a mistake
	file, _, _ := site.ProjectFile()
	settings, _ := file.Settings(schema)
	var caveats []string
	for _, s := range settings {
		if path := fspath.Abs(s.Value, "", site.Dirs.Home); s.IsPath() && fspath.Within(path, site.Project) {
			relative, _ := filepath.Rel(site.Project, path)
			caveats = append(caveats, fmt.Sprintf("%s is in the project only in this checkout; for a lock that works in every checkout, write %q", s.Value, config.Relative(relative)))
		}
	}
	return caveats
}

// readOnlyProjectTrees returns the read-only paths in the project, without what is secret or differs between clones.
func readOnlyProjectTrees(site *profiles.Site, settings []config.Setting) []fileTree {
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
	var trees []fileTree
	for path, wanted := range readOnly {
		for up := path; wanted && fspath.Within(up, site.Project); up = filepath.Dir(up) {
			wanted = (up == site.Project || !skip(up)) && (up == path || !readOnly[up])
		}
		if wanted {
			trees = append(trees, fileTree{Path: path, Skip: skip})
		}
	}
	return trees
}

// jsonSafe quotes a name that is not valid UTF-8, because JSON would replace its bytes. It also quotes a name that
// begins with a quote, so that no two names get the same result.
func jsonSafe(name string) string {
	if !utf8.ValidString(name) || strings.HasPrefix(name, `"`) {
		return strconv.Quote(name)
	}
	return name
}

// Write replaces the project's lock, and reports whether it was different.
func (l *Lock) Write(site *profiles.Site) (changed bool, err error) {
	for name, digest := range l.Files {
		if digest == digestUnreadable {
			return false, ui.Hint(fmt.Errorf("cannot read %s to hash it", name), "make it readable, or hide it: paddock set --hide %s", ui.Quote(name))
		}
	}
	var text bytes.Buffer
	if err := ui.JSON(&text, l); err != nil {
		return false, err
	}
	if text.Len() > maxSize {
		return false, ui.Hint(fmt.Errorf("%s would be over the limit of %d MiB", fileName, maxSize>>20), "make fewer files read-only")
	}
	if old, _ := read(site); bytes.Equal(old, text.Bytes()) {
		return false, nil
	}
	return true, safefile.Write(Path(site), text.Bytes(), 0o644)
}

// read refuses a symlink, with which a hostile project could make an error message quote any of the user's files.
func read(site *profiles.Site) ([]byte, error) {
	if info, err := os.Lstat(Path(site)); err == nil && info.Mode().Type() == fs.ModeSymlink {
		return nil, fmt.Errorf("%s is a symlink, which paddock does not follow because it could point at any of your files", Path(site))
	}
	return safefile.Read(Path(site), maxSize)
}

// Read returns the project's lock.
func Read(site *profiles.Site) (*Lock, error) {
	data, err := read(site)
	if errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("there is no %s in %s", fileName, site.Project)
	}
	lock := &Lock{}
	if err == nil {
		if err = decodeVersioned(bytes.TrimPrefix(data, []byte("\ufeff")), lock); err != nil {
			err = fmt.Errorf("%s: %w", Path(site), err)
		}
	}
	if err != nil && len(ui.Hints(err)) == 0 {
		err = ui.Hint(err, "`paddock lock update` writes one")
	}
	return lock, err
}

// decodeVersioned decodes a lock or an export. It refuses a newer format version, and any field that T lacks.
func decodeVersioned[T any](data []byte, document *T) error {
	var head struct{ Version int64 }
	if err := json.Unmarshal(data, &head); err != nil {
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			return fmt.Errorf("line %d: %w", 1+bytes.Count(data[:syntax.Offset], []byte("\n")), err)
		}
		return errors.New("not a JSON object with a format version")
	}
	if err := config.CheckVersion(head.Version); err != nil {
		return err
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	return decoder.Decode(document)
}
