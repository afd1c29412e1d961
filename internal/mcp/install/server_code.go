package install

import (
	"cmp"
	"crypto/sha512"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"paddock/internal/fspath"
	"paddock/internal/safefile"
)

// serverCode is where a server's code is when it runs with no sandbox.
type serverCode struct {
	dir    string // its package or its script's directory; "" if paddock cannot tell
	script string // set for a script that has no directory of its own
	npxDir string // the directory that npx installs dir in, which may not exist yet
}

func isScript(path string) bool {
	return slices.Contains([]string{".js", ".mjs", ".cjs", ".ts", ".py", ".rb", ".sh", ".jar", ".php"}, strings.ToLower(filepath.Ext(path)))
}

func (g *grants) findCode() serverCode {
	if filepath.Base(g.command[0]) == "npx" {
		return g.findNpxCode()
	}
	program := g.absolute(g.command[0], g.dir)
	if !strings.Contains(g.command[0], "/") {
		program, _ = fspath.Search{PATH: cmp.Or(g.env["PATH"], os.Getenv("PATH"))}.Find(g.command[0])
	}
	// In `node server.js` and `tsx server.ts`, the program is not the server.
	for _, word := range append(slices.Clone(g.command[1:]), program) {
		script := fspath.Real(g.absolute(word, g.dir))
		if !isScript(script) || !exists(script) {
			continue
		}
		if at := strings.LastIndex(script, "/node_modules/"); at >= 0 {
			at += len("/node_modules/")
			return serverCode{dir: script[:at] + packageName(script[at:])}
		}
		if dir := cmp.Or(g.packageRoot(script), filepath.Dir(script)); !g.isTooBroad(dir) {
			return serverCode{dir: dir}
		}
		return serverCode{script: script}
	}
	return serverCode{}
}

// findNpxCode names npx's directory as npm does (libnpmexec): by a hash of the package specs, as they were typed.
func (g *grants) findNpxCode() serverCode {
	var specs []string
	for i := 1; i < len(g.command); i++ {
		word := g.command[i]
		if spec, found := strings.CutPrefix(word, "--package="); found {
			specs = append(specs, spec)
		} else if (word == "-p" || word == "--package") && i+1 < len(g.command) {
			i++
			specs = append(specs, g.command[i])
		} else if word == "--registry" {
			i++
		} else if !strings.HasPrefix(word, "-") {
			if specs == nil {
				specs = []string{word}
			}
			break
		}
	}
	if specs == nil || strings.ContainsAny(packageName(specs[0]), ":~") || strings.IndexAny(specs[0], "./") == 0 {
		return serverCode{}
	}
	name := packageName(specs[0])
	slices.Sort(specs)
	npxDir := fmt.Sprintf("%s/_npx/%.8x", g.npmCache(), sha512.Sum512([]byte(strings.Join(specs, "\n"))))
	// npx prefers a package that is installed globally, beside npm itself.
	npx, _ := g.base.Search().Find("npx")
	if modules, _, found := strings.Cut(fspath.Real(npx), "/npm/bin/"); found && isDir(modules+"/"+name) && !isDir(npxDir) {
		return serverCode{dir: modules + "/" + name}
	}
	return serverCode{dir: filepath.Join(npxDir, "node_modules", name), npxDir: npxDir}
}

// packageName returns the start of a spec or a path that names an npm package: "@scope/name" or "name".
func packageName(text string) string {
	scope := ""
	if before, after, found := strings.Cut(text, "/"); found && strings.HasPrefix(text, "@") {
		scope, text = before+"/", after
	}
	return scope + text[:strings.IndexAny(text+"/", "@/")]
}

func (e *entry) npmCache() string {
	dir := cmp.Or(e.env["npm_config_cache"], e.env["NPM_CONFIG_CACHE"], os.Getenv("npm_config_cache"), os.Getenv("NPM_CONFIG_CACHE"))
	text, _ := safefile.ReadText(e.home + "/.npmrc")
	for line := range strings.Lines(text) {
		if key, value, _ := strings.Cut(line, "="); strings.TrimSpace(key) == "cache" {
			dir = cmp.Or(dir, os.ExpandEnv(strings.Trim(strings.TrimSpace(value), `"'`)))
		}
	}
	return e.absolute(cmp.Or(dir, "~/.npm"), e.home)
}

// survey is what a server's code shows of where it keeps data.
type survey struct {
	files  []string // data files beside the code, relative to its directory
	builds bool     // the code builds the path of a data file beside itself, which does not exist yet
	inHome []string // paths that the code builds from the home directory, relative to that
}

var (
	dataFileLiteral = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`[\w.-]+\.(?:jsonl?|db|sqlite3?|duckdb)["'\x60]`)
	})
	pathFromHome = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^(?:\)?\(\))?((?:[\s,+/}"'\x60]+[\w.-]+){1,3})`)
	})
)

// following returns what comes after each place where text has one of the marks, up to the end of the statement.
func following(text string, marks ...string) (rests []string) {
	const longest = 120
	for _, mark := range marks {
		for _, rest := range strings.Split(text, mark)[1:] {
			rest = rest[:min(len(rest), longest)]
			rests = append(rests, rest[:strings.IndexAny(rest+";", ";\n")])
		}
	}
	return rests
}

// surveyCode reads the server's own code, and not its dependencies or tests.
func surveyCode(code serverCode) (s survey) {
	const mostEntries, mostBytes = 5000, 32 << 20
	var all strings.Builder
	var newestCode time.Time
	candidates, entries := map[string]fs.FileInfo{}, 0
	_ = filepath.WalkDir(cmp.Or(code.dir, code.script), func(path string, entry fs.DirEntry, err error) error {
		if entries++; err != nil || entries > mostEntries {
			return fs.SkipAll
		}
		if entry.IsDir() && path != code.dir && slices.Contains(strings.Fields("node_modules .git .venv venv test tests __tests__ examples"), entry.Name()) {
			return fs.SkipDir
		}
		info, err := entry.Info()
		if err != nil || !info.Mode().IsRegular() {
			return nil //nolint:nilerr // a file that has gone holds no data
		}
		if !isScript(path) {
			candidates[strings.TrimPrefix(path, code.dir+"/")] = info
		} else if text, err := safefile.Read(path, int64(mostBytes-all.Len())); err == nil {
			all.Write(text)
			if info.ModTime().After(newestCode) {
				newestCode = info.ModTime()
			}
		}
		return nil
	})
	text, present := all.String(), map[string]bool{}
	for path, info := range candidates {
		base := filepath.Base(path)
		present[base] = true
		// A JSON file that is no newer than the code came with it.
		written := filepath.Ext(base) == ".json" && !isSettings(base) && info.ModTime().After(newestCode.Add(100*time.Millisecond))
		if (written || isDatabase(base)) && strings.Contains(text, base) {
			s.files = append(s.files, path)
		}
	}
	slices.Sort(s.files)
	for _, rest := range following(text, "__dirname", "import.meta.url", "import.meta.dirname", "__file__") {
		base := strings.TrimRight(dataFileLiteral().FindString(rest), "\"'`")
		s.builds = s.builds || base != "" && !present[base] && (isDatabase(base) || suggestsData(base))
	}
	for _, rest := range following(text, "homedir", "env.HOME", "Path.home", `expanduser("~`, `expanduser('~`) {
		if match := pathFromHome().FindStringSubmatch(rest); match != nil {
			s.inHome = append(s.inHome, strings.Join(strings.FieldsFunc(match[1], func(r rune) bool { return strings.ContainsRune(" \t\r,+/}\"'`", r) }), "/"))
		}
	}
	return s
}
