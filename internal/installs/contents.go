package installs

import (
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"paddock/internal/fspath"
	"paddock/internal/safefile"
)

// findPrograms lists the executables in a place's bin directory that lead to a file in the place or in source.
func findPrograms(place, source string) (programs []string, leftOut int) {
	const most = 64
	entries := readDir(place, "bin")
	for _, entry := range entries {
		target := fspath.Real(filepath.Join(place, "bin", entry.Name()))
		switch {
		case entry.IsDir(): // such as __pycache__
		case isPlainName(entry.Name()) && len(programs) < most && fspath.WithinAny(target, []string{place, source}) && fspath.Executable(target):
			programs = append(programs, entry.Name())
		default:
			leftOut++
		}
	}
	return programs, leftOut
}

// findAliases lists the packages in a directory of a place, with those of each npm @scope.
func findAliases(place, dir string) []string {
	const most = 16
	if dir == "" {
		return nil
	}
	aliases := listNames(place, dir)
	for _, entry := range readDir(place, dir) {
		if name, isScope := strings.CutPrefix(entry.Name(), "@"); isScope && isPlainName(name) {
			for _, inner := range listNames(place, dir+"/"+entry.Name()) {
				aliases = append(aliases, entry.Name()+"/"+inner)
			}
		}
	}
	return aliases[:min(len(aliases), most)]
}

func listNames(place, dir string) (names []string) {
	for _, entry := range readDir(place, dir) {
		if isPlainName(entry.Name()) {
			names = append(names, entry.Name())
		}
	}
	return names
}

// readDir lists a directory of a place. It returns nothing if a symlink leads out of the place.
func readDir(place, dir string) []fs.DirEntry {
	root, err := os.OpenRoot(place)
	if err != nil {
		return nil
	}
	defer root.Close()
	entries, _ := fs.ReadDir(root.FS(), dir)
	return entries
}

// findVersion returns the version of a package in a place, or "". The package chose it, so it is only for show.
func findVersion(place string, installer Installer, name string) (version string) {
	root, err := os.OpenRoot(place)
	if err != nil {
		return ""
	}
	defer root.Close()
	find := func(patterns ...string) (paths []string) {
		for _, pattern := range patterns {
			found, _ := fs.Glob(root.FS(), pattern)
			paths = append(paths, found...)
		}
		return paths
	}
	read := func(path string) string {
		file, err := root.Open(path)
		if err != nil {
			return ""
		}
		defer file.Close()
		text, _ := safefile.ReadTextFrom(file, path)
		return text
	}
	switch installer.Runtime {
	case "node":
		manifest := "node_modules/" + name + "/package.json"
		for _, path := range find("*/"+manifest, "global/*/"+manifest) {
			var stated struct{ Version string }
			if json.Unmarshal([]byte(read(path)), &stated) == nil {
				version = stated.Version
			}
		}
	case "python":
		const records = "lib/*/site-packages/*.dist-info"
		for _, path := range find(records, "tools/*/"+records) {
			if other, stated, _ := strings.Cut(strings.TrimSuffix(filepath.Base(path), ".dist-info"), "-"); installer.fold(other) == name {
				version = stated
			}
		}
	case "rust": // its line is: "NAME VERSION (SOURCE)" = [PROGRAMS]
		_, rest, _ := strings.Cut(read(".crates.toml"), " ")
		version, _, _ = strings.Cut(rest, " ")
	}
	if !isPlainName(version) {
		return ""
	}
	return version
}
