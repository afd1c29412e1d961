package install

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"paddock/internal/fspath"
)

// addData keeps a file or directory in the server's view, whether or not it exists yet.
func (g *grants) addData(path string, dir bool) error {
	switch {
	case g.untrusted && !g.inProject(path) && !exists(path):
		g.note("it will keep %s in its private home", path)
		return nil
	case g.untrusted && !g.inProject(path):
		return fmt.Errorf("it asks for %s, where it keeps its data, outside its project; --trust allows that", path)
	case strings.Contains(path, "$"):
		return fmt.Errorf("its client could read the $ in %s as the start of a variable", path)
	case !dir && !fspath.Within(path, g.home):
		return fmt.Errorf("it keeps its data in %s, and paddock can share a single file only in your home; give the file a directory of its own", path)
	case dir:
		path += "/"
	}
	if !slices.Contains(g.data, path) {
		g.data = append(g.data, path)
	}
	return nil
}

// addNamedData handles a path in the entry that is the server's data. setting is the flag or variable that names it.
func (g *grants) addNamedData(setting, path string) (isData bool, err error) {
	dir, base := filepath.Dir(path), filepath.Base(path)
	suggested := suggestsData(setting) || suggestsData(base) && !isSettings(setting)
	inHome := fspath.Within(path, g.home) && !fspath.Within(path, g.workspace)
	absentJSON := filepath.Ext(path) == ".json" && !exists(path) && !isSettings(setting) && !isSettings(base)
	switch {
	case isDir(path):
		g.namesData, g.dataDirs[path] = g.namesData || suggestsData(setting), suggestsData(setting)
		return false, nil
	case isDatabase(path) || absentJSON || filepath.Ext(path) == ".json" && slices.Contains(g.nameWords(), "memory"):
		switch {
		case isDir(dir) && !g.isTooBroad(dir): // a journal, or the new file of an atomic save, is made beside it
			err, g.dataDirs[dir] = g.addPath(dir, true), true
		case g.isTooBroad(dir):
			err = g.addData(path, false)
		case inHome:
			err = g.addData(dir, true)
		default:
			return false, nil
		}
	case !inHome || !suggested:
		return false, nil
	case isDocument(path) && (isDir(dir) || g.isTooBroad(dir)):
		err = g.addData(path, false)
	case isDocument(path):
		err = g.addData(dir, true)
	case !exists(path):
		err = g.addData(path, !hasWord(wordsOf(setting), "file") && !strings.Contains(base[1:], "."))
	default:
		return false, nil
	}
	g.namesData = true
	return true, err
}

// addOwnData grants the places where the server keeps data of its own accord. seen lists those that it has used in
// its private home.
func (g *grants) addOwnData(privateHome string, seen []string) error {
	code := g.findCode()
	surveyed := code
	if rest, found := strings.CutPrefix(code.dir, g.npmCache()); found && !isDir(code.dir) {
		surveyed.dir = privateHome + "/.npm" + rest // npx has installed it only in the sandbox
	}
	found := surveyCode(surveyed)
	if !g.namesData {
		if err := g.addDataBesideCode(code, found); err != nil {
			return err
		}
	}
	used := slices.Clone(seen)
	for _, path := range found.inHome {
		used = append(used, placeOf(path))
	}
	for _, place := range placesIn(g.home, "") {
		name := strings.TrimPrefix(filepath.Base(place), ".")
		if place[0] == '.' && (hasWord(wordsOf(name), "mcp") || slices.Contains(programsIn(g.command), name)) && g.isNamedAfterServer(place) {
			used = append(used, place)
		}
	}
	for _, place := range used {
		if err := g.addPlace(place, privateHome); err != nil {
			return err
		}
	}
	return nil
}

func (g *grants) addPlace(place, privateHome string) error {
	path := filepath.Join(g.home, place)
	if !g.mayHoldData(place) || g.isGranted(path) || strings.HasSuffix(place, ".log") {
		return nil
	}
	info, err := os.Stat(path)
	if !g.isNamedAfterServer(place) {
		if err != nil || g.untrusted {
			return nil // what it stores there is handed back by uninstall
		}
		return fmt.Errorf("it uses %s, and paddock cannot tell whether that is its own; if so, add --server %s --rw %[1]s", path, g.Name)
	}
	if err != nil {
		info, err = os.Lstat(filepath.Join(privateHome, place))
	}
	if err != nil {
		return g.addData(path, !strings.Contains(filepath.Base(place)[1:], ".") && !strings.HasSuffix(place, "rc"))
	}
	return g.addData(path, info.IsDir())
}

// isGranted reports whether the entry or the user's flags already show path.
func (g *grants) isGranted(path string) bool {
	for dir := range g.writable {
		if fspath.Within(path, dir) {
			return true
		}
	}
	return fspath.WithinAny(path, g.usersPaths) || g.isData(path)
}

// addDataBesideCode makes the directory writable that holds both code and data.
func (g *grants) addDataBesideCode(code serverCode, found survey) error {
	isMemory := strings.Contains(strings.Join(g.command, " "), "server-memory")
	if !isMemory && !found.builds && found.files == nil {
		return nil
	}
	dirs := []string{code.dir}
	switch {
	case code.dir == "":
		return fmt.Errorf("it keeps its data beside its code, which paddock cannot share; name a file for the data in its entry, as with MEMORY_FILE_PATH")
	case code.npxDir != "":
		dirs = []string{code.npxDir} // npm replaces the package's own directory when it updates it
		if cache := g.npmCache(); cache != g.home+"/.npm" && g.env["npm_config_cache"] == "" {
			g.extra = []string{"--env=npm_config_cache=" + cache}
		}
	case unix.Access(code.dir, unix.W_OK) != nil:
		return nil // it cannot write there with no sandbox either
	case found.files != nil:
		dirs = nil
		for _, file := range found.files {
			dirs = append(dirs, filepath.Join(code.dir, filepath.Dir(file)))
		}
	}
	for _, dir := range dirs {
		var err error
		if code.npxDir != "" || strings.Contains(dir, "/node_modules/") {
			err = g.addData(dir, true)
		} else if !g.writable[dir] {
			err, g.codeDir = g.addPath(dir, true), dir
		}
		if err != nil {
			return err
		}
		if slices.Contains(g.data, dir+"/") || g.codeDir == dir {
			g.note("it keeps data beside its code, so it can change %s", dir)
		}
	}
	return nil
}
