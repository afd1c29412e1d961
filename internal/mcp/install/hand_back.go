package install

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"paddock/internal/fspath"
	"paddock/internal/safefile"
)

// handBack copies what a server has stored in its private home to where it looks with no sandbox. It overwrites
// nothing, and leaves a note for what it cannot copy. The private home stays whole, since another client may use it.
// wanted picks the paths, as they are outside.
func (g *grants) handBack(privateHome string, dryRun bool, wanted func(path string) bool) {
	home, err := os.OpenRoot(privateHome) // the server can have put symlinks there
	if err != nil {
		return
	}
	defer home.Close()
	targets := map[string]string{} // from a path in the private home to the one outside
	places := slices.DeleteFunc(placesIn(privateHome, ""), isCache)
	for _, place := range places {
		if g.mayHoldData(databaseOf(place)) {
			targets[place] = filepath.Join(g.home, place)
		}
	}
	if code := g.findCode(); code.npxDir != "" {
		inside := func(path string) string { return ".npm" + strings.TrimPrefix(path, g.npmCache()) }
		for _, file := range surveyCode(serverCode{dir: filepath.Join(privateHome, inside(code.dir))}).files {
			path := filepath.Join(code.dir, file)
			if !isDir(code.dir) {
				path = code.npxDir // npx would delete a package that held nothing but the data
			}
			targets[inside(path)], places = path, append(places, inside(path))
		}
	}
	copied := map[string]bool{}
	for _, place := range slices.Compact(places) {
		target, known := targets[place]
		if !known {
			target = filepath.Join(g.home, place)
		}
		if !wanted(databaseOf(target)) || !holdsOtherData(home, place, target) {
			continue
		}
		source := filepath.Join(privateHome, place)
		if database := databaseOf(place); database != place && !copied[database] {
			known = false // a journal would damage any other version of its database
		}
		if entries, err := os.ReadDir(target); !known || g.untrusted || len(entries) > 0 || err != nil && exists(target) {
			g.note("what it stored for %s stays in %s; copy what you want of it", target, source)
		} else if dryRun {
			copied[place] = true
			g.note("its data in %s would be copied to %s", source, target)
		} else if err := copyOut(home, place, target); err != nil {
			g.note("its data stays in %s, as it cannot be copied: %v", source, err)
		} else {
			copied[place] = true
			g.note("copied its data from its private home to %s", target)
		}
	}
}

// holdsOtherData reports whether place has a file with content that target lacks.
func holdsOtherData(home *os.Root, place, target string) (differs bool) {
	const mostCompared = 16 << 20
	_ = fs.WalkDir(home.FS(), place, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return nil //nolint:nilerr // a mount point cannot be read, and holds nothing
		}
		twin := target + strings.TrimPrefix(path, place)
		info, err := entry.Info()
		if other, _ := os.Stat(twin); err != nil || info.Size() == 0 || os.SameFile(info, other) {
			return nil //nolint:nilerr // a file that has gone holds no data
		}
		ours, oursErr := safefile.Read(twin, mostCompared)
		theirs, theirsErr := safefile.Read(filepath.Join(home.Name(), path), mostCompared)
		if differs = oursErr != nil || theirsErr != nil || !bytes.Equal(ours, theirs); differs {
			return fs.SkipAll
		}
		return nil
	})
	return differs
}

// copyOut copies a file or a tree beside target, for its owner alone, and then renames it.
func copyOut(home *os.Root, place, target string) error {
	if err := os.MkdirAll(filepath.Dir(target), 0o700); err != nil {
		return err
	}
	info, err := home.Lstat(place)
	if err != nil {
		return err
	}
	staging, err := os.MkdirTemp(filepath.Dir(target), ".paddock-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(staging)
	if info.Mode().IsRegular() {
		return copyFile(home, place, staging+"/file", target)
	} else if !info.IsDir() {
		return fmt.Errorf("%s is neither a file nor a directory", place)
	}
	tree, err := fs.Sub(home.FS(), place)
	if err == nil {
		err = os.CopyFS(staging, tree)
	}
	if err != nil {
		return err
	}
	return unix.Rename(staging, target) // unlike os.Rename, this replaces an empty directory
}

func copyFile(home *os.Root, place, temporary, target string) error {
	source, err := home.Open(place)
	if err != nil {
		return err
	}
	defer source.Close()
	file, err := os.OpenFile(temporary, os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	defer file.Close()
	if _, err := file.ReadFrom(source); err != nil {
		return err
	}
	return os.Link(temporary, target) // unlike rename, this never overwrites
}

// isData reports whether path is, holds or lies in something that the server is granted as its data.
func (g *grants) isData(path string) bool {
	return slices.ContainsFunc(g.data, func(data string) bool {
		return fspath.Within(path, filepath.Clean(data)) || fspath.Within(data, path)
	})
}
