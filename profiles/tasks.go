package profiles

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"paddock/internal/cmdline"
	"paddock/internal/fspath"
	"paddock/internal/project"
	"paddock/internal/safefile"
)

// A task runs the project's own code, and so may be given more than an install, which runs strangers' code. Whatever
// is not recognised here is an install. The patterns are in the [tasks] tables of the built-in profiles, and
// doc.go describes their syntax.

// recognised is what the built-in profiles say about a command.
type recognised struct {
	profile string // the profile that knows the program, or ""
	isTask  bool
	end     int   // how many words of the command the pattern covered
	start   int   // the index of the last word that the pattern covered
	named   []int // the indexes of the words that the pattern's parts matched
}

// recogniseCommand decides whether the command is a task, and finds the script that an interpreter is to run.
func (m *merger) recogniseCommand() {
	words := cmdline.Separate(m.Command)
	if len(words) == 0 {
		return
	}
	m.spellings = [][]string{append([]string{filepath.Base(words[0])}, m.Command[1:]...)}
	if at := m.scriptIndex(words); at > 0 {
		m.Script = fspath.Abs(words[at], m.Workdir, m.Dirs.Home)
		// With node wrapped, the first line of npm itself leads here as `node /usr/bin/npm install`.
		if m.isManager(words[at]) || m.agentOf(m.Script) != "" {
			words = words[at:]
			m.spellings = [][]string{append([]string{filepath.Base(words[0])}, words[1:]...)}
		}
	}
	if cmdline.Program(words[0]) == "corepack" && len(words) > 1 && m.isManager(words[1]) { // as in `corepack yarn install`
		words = words[1:]
	}
	m.words = append([]string{cmdline.Name(words[0])}, words[1:]...)
	m.agentProfile = m.agentOf(words[0])
	m.recogniseCreating(words)
	found := m.recognise(words)
	m.Task, m.taskProfile = found.isTask, found.profile
	m.spellings = append(m.spellings, m.words, m.withVerbFirst(found))
	m.CommandName = commandName(m.words, found)
	if found.isTask {
		m.planFetch(words, found)
	} else if plain := m.PlainCommand(); len(plain) > 1 {
		// The word after an option that paddock does not know may be that option's value, and is then no name for a grant.
		if before := m.words[slices.Index(m.words[1:], plain[1])]; !strings.HasPrefix(before, "-") || strings.Contains(before, "=") {
			m.CommandName = commandName(plain, found)
		}
	}
}

// withVerbFirst moves the options that stand before the command's verb, or before a task's name, to the end.
func (m *merger) withVerbFirst(found recognised) []string {
	words, profile := m.words, m.builtin(found.profile)
	if profile != nil && !found.isTask {
		// The verb may be an option itself, as in `python -m pip`.
		at, _ := m.newMatcher(profile, cmdline.Program(words[0])).skipOptions(words, 1, "")
		found.named = []int{at}
	}
	if len(found.named) == 0 || found.named[0] >= len(words) {
		return words
	}
	end := found.named[len(found.named)-1] + 1
	var named, options []string
	for at, word := range words[:end] {
		if at == 0 || slices.Contains(found.named, at) {
			named = append(named, word)
		} else if word != "--" {
			options = append(options, word)
		}
	}
	others := end + slices.Index(append(slices.Clip(words[end:]), "--"), "--") // what follows "--" is another program's
	return slices.Concat(named, words[end:others], options, words[others:])
}

// commandName returns the first words of a command: enough to tell `npm install` from `npm run build`.
func commandName(words []string, found recognised) []string {
	end := found.end
	if !found.isTask && found.profile != "" && len(words) > 1 && !strings.HasPrefix(words[1], "-") {
		end = 2
	}
	name := words[:max(end, 1)]
	if odd := slices.IndexFunc(name, func(word string) bool { return len(strings.Fields(word)) != 1 }); odd > 0 {
		return name[:odd]
	}
	return name
}

func (m *merger) recognise(words []string) recognised {
	program := cmdline.Program(words[0])
	for _, profile := range m.builtins {
		matcher := m.newMatcher(profile, program)
		known := namesProgram(profile, "managers", program) || namesProgram(profile, "runtimes", program)
		for _, pattern := range profile.values("tasks.commands", nil) {
			parts := strings.Fields(pattern)
			if !isOneOf(program, parts[0]) {
				continue
			}
			known = true
			if found := matcher.match(parts[1:], words); found.isTask {
				return found
			}
		}
		if known {
			return recognised{profile: profile.origin.Name}
		}
	}
	for _, profile := range m.builtins {
		if m.newMatcher(profile, program).isProjectsProgram(words[0]) {
			return recognised{profile: profile.origin.Name, isTask: true, end: 1}
		}
	}
	return recognised{}
}

// namesProgram reports whether one of a key's commands begins with program.
func namesProgram(profile *layer, key, program string) bool {
	return slices.ContainsFunc(profile.values(key, nil), func(command string) bool { return strings.Fields(command)[0] == program })
}

func (m *merger) isManager(word string) bool {
	return slices.ContainsFunc(m.builtins, func(profile *layer) bool {
		return slices.Contains(profile.values("managers", nil), cmdline.Program(word))
	})
}

// scriptIndex returns the index of the file that an interpreter such as node is told to run, or 0.
func (m *merger) scriptIndex(words []string) int {
	program := cmdline.Program(words[0])
	for _, profile := range m.builtins {
		if !namesProgram(profile, "runtimes", program) {
			continue
		}
		if at, ok := m.newMatcher(profile, program).skipOptions(words, 1, ""); ok && at < len(words) && m.findFile(words[at]) != "" {
			return at
		}
	}
	return 0
}

// findFile returns the real path of a script, which node lets the user name without its extension, or "".
func (m *merger) findFile(word string) string {
	for _, extension := range []string{"", ".js"} {
		if file, err := m.resolver.Resolve(fspath.Abs(word+extension, m.Workdir, m.Dirs.Home)); err == nil {
			return file.Path
		}
	}
	return ""
}

// planFetch notes how to download a task's dependencies beforehand, for a tool that would do so while the task runs.
func (m *merger) planFetch(words []string, found recognised) {
	profile, program := m.builtin(found.profile), []string{cmdline.Program(words[0])}
	for _, command := range profile.values("tasks.fetch", program) {
		m.Fetch.Command = []string{words[0]}
		for _, word := range strings.Fields(command)[1:] {
			if word == "WORDS" {
				m.Fetch.Command = append(m.Fetch.Command, words[1:found.start]...)
			} else {
				m.Fetch.Command = append(m.Fetch.Command, word)
			}
		}
	}
	m.Fetch.Files = profile.values("tasks.fetch_after", program)
}

// matcher compares one program's command lines with the task patterns of its profile.
type matcher struct {
	*merger
	profile *layer
	// Each of these is a list of words that are separated by "|".
	valueOptions, foreignOptions, subcommands string
}

func (m *merger) newMatcher(profile *layer, program string) matcher {
	words := func(key string) string { return strings.Join(profile.values(key, []string{program}), "|") }
	return matcher{m, profile, words("tasks.value_options"), words("tasks.foreign_options"), words("tasks.subcommands")}
}

func isOneOf(word, alternatives string) bool {
	return word != "" && slices.Contains(strings.Split(alternatives, "|"), word)
}

// match compares the words after the program with the parts of a pattern after the program.
func (t matcher) match(parts, words []string) recognised {
	next, named := 1, []int(nil)
	for _, part := range parts {
		at, ok := t.skipOptions(words, next, part)
		if !ok || at >= len(words) || !t.matchesPart(part, words[at:]) {
			return recognised{}
		}
		next, named = at+1, append(named, at)
	}
	return recognised{profile: t.profile.origin.Name, isTask: true, start: next - 1, end: next, named: named}
}

// skipOptions returns the index of the next word that is no option, or that is the option in wanted. It fails at an
// option that makes the command run something other than the project's code, such as npx's --package.
func (t matcher) skipOptions(words []string, at int, wanted string) (next int, ok bool) {
	for ; at < len(words) && (strings.IndexAny(words[at], "-+") == 0 || isOneOf(words[at], t.valueOptions)); at++ {
		switch name, _, hasValue := strings.Cut(words[at], "="); {
		case isOneOf(name, wanted):
			return at, true
		case isOneOf(name, t.foreignOptions):
			return at, false
		case isOneOf(name, t.valueOptions) && !hasValue:
			at++
		}
	}
	return at, true
}

func (t matcher) matchesPart(part string, rest []string) bool {
	word := rest[0]
	// `uv run pip install` and `npx pnpm install` are installs, whatever starts them.
	runsNoInstall := func() bool { return !t.isManager(word) || t.recognise(rest).isTask }
	switch part {
	case "WORD":
		return true
	case "COMMAND":
		return !strings.Contains(word, "://") && runsNoInstall()
	case "FILE":
		return fspath.Within(t.findFile(word), t.Project)
	case "PACKAGE":
		return !strings.Contains(word, "@")
	case "MODULE":
		top, _, _ := strings.Cut(word, ".")
		inProject := func(name string) bool { return fspath.Within(t.findFile(name), t.Project) }
		return slices.ContainsFunc([]string{top + ".py", top + "/__init__.py", top + "/__main__.py", "src/" + top + "/__init__.py"}, inProject) && runsNoInstall()
	case "PROGRAM":
		return t.projectHasProgram(word) && runsNoInstall()
	case "SCRIPT":
		return !isOneOf(word, t.subcommands) && (t.projectHasScript(word) || t.matchesPart("PROGRAM", rest))
	}
	name, _, _ := strings.Cut(word, "=")
	if prefix, isPrefix := strings.CutSuffix(part, "*"); isPrefix {
		return strings.HasPrefix(name, prefix)
	}
	return isOneOf(name, part)
}

// dirsUpToRoot returns the current directory and those above it, as far as the project's root.
func (m *merger) dirsUpToRoot() (dirs []string) {
	for dir := m.Workdir; fspath.Within(dir, m.Project); dir = filepath.Dir(dir) {
		dirs = append(dirs, dir)
	}
	return dirs
}

// programDirs returns the directories in which the project's dependencies have put their programs.
func (t matcher) programDirs() (dirs []string) {
	for _, place := range t.profile.values("tasks.programs", nil) {
		variable, rest, _ := strings.Cut(strings.TrimPrefix(place, "$"), "/")
		switch {
		case t.Project == "":
		case place[0] == '$' && filepath.IsAbs(t.Environ[variable]):
			dirs = append(dirs, filepath.Join(t.Environ[variable], rest))
		case place[0] != '$':
			for _, dir := range t.dirsUpToRoot() {
				dirs = append(dirs, filepath.Join(dir, place))
			}
		}
	}
	return dirs
}

// projectHasProgram reports whether the project's dependencies provide a program of that name.
func (t matcher) projectHasProgram(name string) bool {
	has := func(dir string) bool { return exists(dir, name) }
	return !strings.Contains(name, "/") && name != "" && name[0] != '.' && (slices.ContainsFunc(t.programDirs(), has) || t.keepsProgram(name))
}

// keepsProgram reports whether a program is in one of the private directories that the profile adds to PATH, as it is
// after `pip install` with no virtualenv.
func (t matcher) keepsProgram(name string) bool {
	for _, dir := range t.profile.values("env.search", nil) {
		for _, cache := range t.profile.values("caches", nil) {
			if rest, inside := strings.CutPrefix(dir, cache+"/"); inside && t.Project != "" {
				return exists(filepath.Join(t.CacheSource(fspath.Abs(cache, "", t.Dirs.Home)), rest), name)
			}
		}
	}
	return false
}

// isProjectsProgram reports whether a command's first word leads to a program of the project's dependencies.
func (t matcher) isProjectsProgram(word string) bool {
	dirs := t.programDirs()
	if len(dirs) == 0 && len(t.profile.values("env.search", nil)) == 0 {
		return false
	}
	path := t.lookPath(word)
	if path == "" {
		return !strings.Contains(word, "/") && t.keepsProgram(word)
	}
	dir := t.real(filepath.Dir(path))
	isPlace := func(place string) bool { return strings.HasSuffix(dir, "/"+place) }
	return slices.Contains(dirs, filepath.Dir(path)) || fspath.Within(dir, t.Project) && slices.ContainsFunc(t.profile.values("tasks.programs", nil), isPlace)
}

// lookPath finds a program as the sandbox will, which has no shims. It returns "" if there is none.
func (m *merger) lookPath(word string) string {
	if strings.Contains(word, "/") {
		return fspath.Abs(word, m.Workdir, m.Dirs.Home)
	}
	for _, dir := range filepath.SplitList(m.Environ["PATH"]) {
		path := fspath.Abs(filepath.Join(dir, word), m.Workdir, m.Dirs.Home)
		if file, err := m.resolver.Resolve(path); err == nil && file.Info.Mode()&0o111 != 0 && !fspath.Within(file.Path, m.real(m.Dirs.Shims())) {
			return path
		}
	}
	return ""
}

// projectHasScript reports whether a package.json on the way up, or in a workspace, has a script of that name.
func (m *merger) projectHasScript(name string) bool {
	hasScript := func(dir string) bool {
		path := filepath.Join(dir, "package.json")
		if info, err := os.Lstat(path); err != nil || !info.Mode().IsRegular() {
			return false
		}
		text, _ := safefile.ReadText(path)
		var manifest struct{ Scripts map[string]json.RawMessage }
		_ = json.Unmarshal([]byte(text), &manifest)
		return manifest.Scripts[name] != nil
	}
	if m.Project == "" || slices.ContainsFunc(m.dirsUpToRoot(), hasScript) {
		return m.Project != ""
	}
	tree, err := project.Open(m.Project)
	if err != nil {
		return false
	}
	defer tree.Close()
	return slices.ContainsFunc(tree.Declared(), func(dir string) bool { return hasScript(filepath.Join(m.Project, dir)) })
}
