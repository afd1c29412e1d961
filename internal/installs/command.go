package installs

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"paddock/internal/cmdline"
	"paddock/internal/fspath"
	"paddock/scanner/secrets"
)

// Action is what a command does to the global installs.
type Action int

// The actions.
const (
	Add Action = iota + 1
	Remove
	Upgrade
	List
	Outdated // lists the packages that have newer versions
	Locate   // prints the directory of the global installs
	Link     // puts a package that was linked globally into the current project
)

// Command is a command line that concerns global installs.
type Command struct {
	Installer Installer
	Action    Action
	Words     []string
	Place     string // where the user tells the installer to install, or ""

	start    int   // where in Words the installer's name is
	operands []int // where in Words the packages are
	sources  []int // where the values of the installer's sourceFlags are
	files    []int // where the values of its fileFlags are
	flags    []string
}

func isOneOf(word, alternatives string) bool {
	return word != "" && slices.Contains(strings.Split(alternatives, "|"), word)
}

// Parse recognises a command line that installs, removes, upgrades or lists programs for the whole machine.
func Parse(words []string) (Command, bool) {
	if len(words) < 2 {
		return Command{}, false
	}
	words = cmdline.Separate(words)
	// With node wrapped, the #! line of npm leads here as `node /usr/bin/npm install -g`.
	start := 0
	if isOneOf(cmdline.Program(words[0]), "node|python") && filepath.IsAbs(words[1]) {
		start = 1
	}
	for _, installer := range installers() {
		if installer.prefix[0] == cmdline.Program(words[start]) {
			return parseFor(installer, words, start)
		}
	}
	return Command{}, false
}

func parseFor(installer Installer, words []string, start int) (Command, bool) {
	c := Command{Installer: installer, Words: words, start: start}
	prefix, subcommand := installer.prefix[1:], ""
	for i := start + 1; i < len(words); i++ {
		word := words[i]
		switch {
		case len(prefix) > 0 && word == prefix[0]:
			prefix = prefix[1:]
		case len(prefix) > 0 && isOneOf(word, "-W|-X|--cwd"): // an option of Python or Yarn itself, with its value
			i++
		case word == "--": // no flag follows
			for i++; i < len(words); i++ {
				c.operands = append(c.operands, i)
			}
		case strings.IndexAny(word, "-+") == 0:
			i = c.readFlag(i)
		case len(prefix) > 0:
			return c, false
		case subcommand == "", subcommand == "pm": // as in `bun pm ls`
			subcommand = word
		default:
			c.operands = append(c.operands, i)
		}
	}
	switch {
	case len(prefix) > 0, c.has(installer.unless + "|-h|--help"):
	case isOneOf(subcommand, installer.link) && len(c.operands) > 0 && !c.has(installer.globalFlag):
		c.Action = Link
	case isOneOf(subcommand, installer.link):
		c.Action = Add
	case installer.globalFlag != "" && !c.has(installer.globalFlag):
	case isOneOf(subcommand, installer.list), c.has(installer.list):
		c.Action = List
	case isOneOf(subcommand, installer.outdated):
		c.Action = Outdated
	case isOneOf(subcommand, installer.locate):
		c.Action = Locate
	case isOneOf(subcommand, installer.install):
		c.Action = Add
	case isOneOf(subcommand, installer.remove):
		c.Action = Remove
	case isOneOf(subcommand, installer.upgrade):
		c.Action = Upgrade
	}
	return c, c.Action != 0
}

// readFlag notes the flag at Words[i], and returns the index of its last word.
func (c *Command) readFlag(i int) int {
	name, value, hasValue := splitFlag(c.Words[i])
	c.flags = append(c.flags, c.Words[i], name)
	isSource, isFile := isOneOf(name, c.Installer.sourceFlags), isOneOf(name, c.Installer.fileFlags)
	isPlace := isOneOf(name, c.Installer.placeFlags)
	if !hasValue && i+1 < len(c.Words) && (isSource || isFile || isPlace || name == "--location" || isOneOf(name, c.Installer.valueFlags)) {
		i++
		value = c.Words[i]
		c.flags = append(c.flags, name+"="+value)
	}
	switch {
	case isSource:
		c.sources = append(c.sources, i)
	case isFile:
		c.files = append(c.files, i)
	case isPlace:
		c.Place = value
	}
	return i
}

// splitFlag separates a flag from a value in the same word, as in --from=DIR and -eDIR.
func splitFlag(word string) (name, value string, hasValue bool) {
	if len(word) > 2 && word[1] != '-' && strings.IndexAny(word[2:], "./") == 0 {
		return word[:2], word[2:], true
	}
	return strings.Cut(word, "=")
}

func (c Command) has(flags string) bool {
	return slices.ContainsFunc(c.flags, func(flag string) bool { return isOneOf(flag, flags) })
}

// Package is something that the user asked to install.
type Package struct {
	// Name is a registry's name for the package, the absolute path of a directory, or a URL. It always comes from what
	// the user typed. A package that could state its own name could take the place of another.
	Name string `json:"name"`
	// Spec is the word that asks for it, such as typescript@5.
	Spec string `json:"spec"`
	// Version is what the installed package says of itself, or "".
	Version string `json:"version,omitempty"`
}

// Job is one run of an installer, which fills one private place.
type Job struct {
	Installer Installer
	Words     []string // its local paths are absolute
	Packages  []Package
	Paths     []string // the local files and directories that it names
	SourceDir string   // the directory that it installs from, or ""
	Linked    bool     // the programs go on reading their code from SourceDir
}

// Jobs splits a command that was typed in dir into one job for each package, so that no package can alter another.
func (c Command) Jobs(dir string) []Job {
	if c.Installer.Libraries || len(c.operands) < 2 {
		return []Job{c.job(dir, c.operands)}
	}
	var jobs []Job
	for _, operand := range c.operands {
		jobs = append(jobs, c.job(dir, []int{operand}))
	}
	return jobs
}

// job returns the command without its other operands. Every word stays after the one that it followed, so the value
// of a flag that the table does not know is never installed as a package.
func (c Command) job(dir string, operands []int) Job {
	job := Job{Installer: c.Installer}
	for i, word := range c.Words {
		isOperand, isSource := slices.Contains(operands, i), slices.Contains(c.sources, i)
		if !isOperand && slices.Contains(c.operands, i) {
			continue
		}
		if isOperand || isSource || slices.Contains(c.files, i) {
			flag, spec := "", word
			if !isOperand && strings.HasPrefix(word, "-") {
				flag, spec, _ = splitFlag(word)
			}
			found, path := c.Installer.readSpec(spec, dir, !isOperand)
			if word = joinFlag(flag, found.Spec); path != "" {
				job.Paths = append(job.Paths, path)
			}
			if isSource {
				found.Spec = joinFlag(cmp.Or(flag, c.Words[i-1]), found.Spec)
			}
			if isOperand || isSource && (len(operands) == 0 || c.Installer.Libraries) {
				job.Packages = append(job.Packages, found)
			}
			if (isOperand || isSource) && isDir(path) {
				job.SourceDir = path
			} else if isOperand && c.Installer.needsModule && !strings.Contains(spec, "@") {
				job.SourceDir = dir
			}
		}
		job.Words = append(job.Words, word)
	}
	if len(job.Packages) == 0 { // as in `npm link` and `go install`
		job.Packages, job.SourceDir = []Package{{Name: dir}}, dir
	}
	job.Linked = job.SourceDir != "" && (c.Installer.linksDirs || c.has(c.Installer.editableFlag))
	return job
}

func joinFlag(name, value string) string {
	if strings.HasPrefix(name, "--") {
		return name + "=" + value
	}
	return name + value
}

// readSpec names the package that a word asks for. If the word is a local path, it returns that too.
func (in Installer) readSpec(spec, dir string, isFlagValue bool) (found Package, path string) {
	typed, _, _ := strings.Cut(strings.TrimPrefix(strings.TrimPrefix(spec, "file://"), "file:"), "[")
	typed, _, _ = strings.Cut(typed, "/...")
	archive := regexp.MustCompile(`^(.+?)(-\d.*)?\.(tgz|tar\.gz|tar|whl|zip)$`).FindStringSubmatch(filepath.Base(typed))
	path = fspath.Abs(typed, dir, dir)
	_, err := os.Lstat(path)
	looksLocal := strings.IndexAny(typed, "./") == 0 || archive != nil || isFlagValue || strings.Contains(typed, "/") && !in.needsModule
	switch {
	case err == nil && looksLocal && archive != nil:
		return Package{Name: in.fold(archive[1]), Spec: strings.Replace(spec, typed, path, 1)}, path
	case err == nil && looksLocal:
		return Package{Name: path, Spec: strings.Replace(spec, typed, path, 1)}, path
	}
	name := regexp.MustCompile(`^(@?[\w.~/-]+)\s*($|[@\[=<>!~;])`).FindStringSubmatch(spec)
	if name == nil {
		address, _, _ := strings.Cut(spec, "#")
		return Package{Name: secrets.MaskArgs([]string{address})[0], Spec: spec}, ""
	}
	return Package{Name: in.fold(strings.TrimSuffix(name[1], "~")), Spec: spec}, ""
}

// fold gives one spelling to the names that Python's registries treat as the same.
func (in Installer) fold(name string) string {
	if in.Runtime != "python" {
		return name
	}
	return strings.NewReplacer("_", "-", ".", "-").Replace(strings.ToLower(name))
}

// Names returns the names of the packages in a command that was typed in dir.
func (c Command) Names(dir string) (names []string) {
	for _, at := range c.operands {
		found, _ := c.Installer.readSpec(c.Words[at], dir, false)
		names = append(names, found.Name)
	}
	return names
}

// NamesAll reports whether a command with no package is about every install, as `npm update -g` is.
func (c Command) NamesAll() bool { return c.Action == Upgrade || c.has("--all") }

// WantsData reports whether a listing is for a program to parse, so that nothing may be added to it.
func (c Command) WantsData() bool { return c.has("--json|--parseable|-p") }

// AsLocalInstall rewrites `npm link NAME...` as the install of those packages' directories, which has the same result.
func (c Command) AsLocalInstall(dirs []string) []string {
	words := append(slices.Clone(c.Words[:c.start+1]), "install", "--install-links=false")
	if !c.has("-S|--save|-D|--save-dev|-P|--save-prod|-O|--save-optional") {
		words = append(words, "--no-save")
	}
	for i, word := range c.Words {
		if i > c.start && !slices.Contains(c.operands, i) && !isOneOf(word, c.Installer.link) {
			words = append(words, word)
		}
	}
	return append(words, dirs...)
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// OnlyAsks reports whether the command changes no install.
func (c Command) OnlyAsks() bool {
	return c.Action == List || c.Action == Outdated || c.Action == Locate
}
