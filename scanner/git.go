package scanner

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"paddock/internal/fspath"
	"paddock/internal/gitfile"
	"paddock/internal/safefile"
	"paddock/internal/ui"
	"paddock/scanner/secrets"
)

// HiddenFileFilter names a git filter that keeps a hidden file's stand-in from being staged.
const HiddenFileFilter = "hidden-by-paddock"

// cleanHiddenFile is that filter's script. For a stand-in, which is a file of a tmpfs mounted over the real one, it
// prints what the index has, and fails if that is nothing. It decides when git asks, because the user may create or
// commit a hidden file during the run.
const cleanHiddenFile = `file=./$1
if [ "$(stat -f -c %T "$file" 2>/dev/null)" = tmpfs ] && [ "$(stat -c %d "$file")" != "$(stat -c %d "${file%/*}")" ]; then
	exec git cat-file blob ":$file"
fi
exec cat
`

// Lists of git's settings, each as " section" or " section.name ".
const (
	// What decides whether git takes a file for changed or ignored. None of it is private, so every run gets it.
	gitReadingKeys = " core.autocrlf core.eol core.safecrlf core.filemode core.symlinks core.ignorecase core.quotepath core.abbrev" +
		" core.trustctime core.checkstat core.excludesfile core.attributesfile diff.ignoresubmodules diff.renames status safe filter "
	// git's own sections, but for those about logins and servers. Other programs keep tokens in sections of their own.
	gitWritingKeys = " add advice alias am apply author blame branch checkout clean color column commit committer core diff feature" +
		" fetch format gc gpg grep i18n index init lfs log mailmap merge notes pack pretty pull push rebase rerere revert" +
		" sequence stash submodule tag trailer user versionsort worktree "
	// These reach a server or a daemon outside.
	gitDroppedKeys = " core.askpass core.sshcommand core.gitproxy core.fsmonitor core.pager "
	gitFileKeys    = " core.excludesfile core.attributesfile core.hookspath commit.template init.templatedir blame.ignorerevsfile" +
		" mailmap.file diff.orderfile gpg.allowedsignersfile "
	gitProgramKeys = " filter.clean filter.smudge filter.process diff.textconv merge.driver "
)

func listed(s gitfile.Setting, list string) bool {
	return strings.Contains(list, " "+s.Section+" ") || strings.Contains(list, " "+s.Key()+" ")
}

// GitSettings is the user's git configuration without its credentials.
type GitSettings struct {
	Files    map[string]string // by path, as the sandbox is to see them
	Reads    []string          // the files that the settings name
	Programs []string          // the programs on PATH that its filters start
}

type gitFilter struct {
	GitSettings
	home     string
	writing  bool
	filters  []string
	includes int
}

// GitSettings reads the user's git configuration, and starts no program. A run that cannot write to a repository
// gets only what git needs to read one. local is the configuration of the project's repository, and hidden has
// the patterns of the names that the sandbox hides.
func (s *System) GitSettings(writing bool, local []gitfile.Setting, hidden []string) (GitSettings, error) {
	f := gitFilter{GitSettings: GitSettings{Files: map[string]string{}}, home: s.dirs.Home, writing: writing}
	dir := filepath.Join(cmp.Or(s.env["XDG_CONFIG_HOME"], f.home+"/.config"), "git")
	files := []string{cmp.Or(s.env["GIT_CONFIG_SYSTEM"], "/etc/gitconfig"), dir + "/config", f.home + "/.gitconfig"}
	if global, isSet := s.env["GIT_CONFIG_GLOBAL"]; isSet {
		files = []string{files[0], global}
	}
	if off, _ := strconv.ParseBool(s.env["GIT_CONFIG_NOSYSTEM"]); off {
		files = files[1:]
	}
	f.Reads = []string{dir + "/ignore", dir + "/attributes"}
	f.addSystemAttributes(hidden)
	var text string
	if dir != f.home+"/.config/git" { // XDG_CONFIG_HOME is not set inside
		text = fmt.Sprint(gitfile.Setting{Section: "core", Name: "excludesfile", Value: dir + "/ignore"},
			gitfile.Setting{Section: "core", Name: "attributesfile", Value: dir + "/attributes"})
	}
	for _, file := range files {
		kept, err := f.file(file)
		if err != nil && writing {
			return GitSettings{}, err
		}
		text += kept
	}
	kept, err := f.keep(s.gitVariables(), "/")
	for _, setting := range local {
		f.noteFilter(setting)
	}
	if text = f.requireFilters(text + kept); text != "" {
		f.Files[f.home+"/.gitconfig"] = text
	}
	return f.GitSettings, err
}

// addSystemAttributes gives hidden names their filter, in the file that git ranks last, so that the user's filters win.
func (f *gitFilter) addSystemAttributes(hidden []string) {
	const path = "/etc/gitattributes"
	if !f.writing || len(hidden) == 0 {
		f.Reads = append(f.Reads, path)
		return
	}
	for _, pattern := range hidden {
		f.Files[path] += strings.ReplaceAll(pattern, " ", "?") + " filter=" + HiddenFileFilter + "\n"
	}
	own, _ := safefile.ReadText(path)
	f.Files[path] += own
}

// gitVariables returns the settings that GIT_CONFIG_COUNT announces.
func (s *System) gitVariables() (settings []gitfile.Setting) {
	count, _ := strconv.Atoi(s.env["GIT_CONFIG_COUNT"])
	for i := range min(count, len(s.env)) {
		parts := strings.Split(s.env[fmt.Sprint("GIT_CONFIG_KEY_", i)], ".")
		if last := len(parts) - 1; last > 0 {
			settings = append(settings, gitfile.Setting{
				Section: strings.ToLower(parts[0]), Subsection: strings.Join(parts[1:last], "."), Name: strings.ToLower(parts[last]),
				Value: s.env[fmt.Sprint("GIT_CONFIG_VALUE_", i)],
			})
		}
	}
	return settings
}

// file returns what the sandbox may see of one file. Like git, it takes a file that it cannot open for an empty one.
func (f *gitFilter) file(path string) (string, error) {
	text, _ := safefile.ReadText(path)
	settings, err := gitfile.ParseConfig(text)
	if err != nil {
		return "", ui.Hint(fmt.Errorf("cannot read git's settings: %s has %w", path, err), "correct that line")
	}
	return f.keep(settings, filepath.Dir(path))
}

func (f *gitFilter) keep(settings []gitfile.Setting, dir string) (string, error) {
	var text strings.Builder
	for _, s := range settings {
		f.noteFilter(s)
		switch {
		case s.IsInclude():
			included, err := f.include(s, dir)
			if err != nil {
				return "", err
			}
			text.WriteString(included)
			continue
		case !listed(s, gitReadingKeys) && (!f.writing || !listed(s, gitWritingKeys)), listed(s, gitDroppedKeys):
			continue
		case listed(s, gitProgramKeys) && (holdsCredential(s) || !f.writing && !strings.HasPrefix(s.Value, "git-lfs ")):
			s.Value = "false" // a command line may hold a key; with no command at all, git would store the raw file
		case holdsCredential(s):
			continue
		case listed(s, gitProgramKeys):
			f.notePrograms(s.Value)
		case listed(s, gitFileKeys) && (strings.HasPrefix(s.Value, "~/") || filepath.IsAbs(s.Value)):
			f.Reads = append(f.Reads, fspath.Abs(s.Value, dir, f.home))
		}
		text.WriteString(s.String())
	}
	return text.String(), nil
}

// include filters an included file. A conditional one stays a file, so that git inside decides whether it applies.
func (f *gitFilter) include(s gitfile.Setting, dir string) (string, error) {
	const mostIncludes = 100 // files may include each other
	if f.includes++; f.includes > mostIncludes {
		return "", ui.Hint(fmt.Errorf("git's settings include more than %d files", mostIncludes), "check whether %s includes itself", s.Value)
	}
	text, err := f.file(fspath.Abs(s.Value, dir, f.home))
	if s.Section == "include" || text == "" {
		return text, err
	}
	if kind, pattern, found := strings.Cut(s.Subsection, ":./"); found {
		s.Subsection = kind + ":" + fspath.Real(dir) + "/" + pattern
	}
	s.Subsection, s.Value = withoutUserinfo(s.Subsection), fmt.Sprintf("/run/paddock/gitconfig-%d", len(f.Files))
	f.Files[s.Value] = text
	return s.String(), nil
}

// holdsCredential also counts an alias that starts a shell or changes a setting, since anything can be in those.
func holdsCredential(s gitfile.Setting) bool {
	line, words := s.Subsection+" "+s.Value, strings.Fields(s.Value)
	isOpaque := s.Section == "alias" && (strings.HasPrefix(s.Value, "!") || slices.Contains(words, "-c"))
	return isOpaque || s.Name != "signingkey" && secrets.IsSecretName(s.Name) && s.Section != "alias" ||
		withoutUserinfo(line) != line || !slices.Equal(secrets.MaskArgs(words), words)
}

// notePrograms finds the programs in a filter's command line. Its other words may name keys, which stay outside.
func (f *gitFilter) notePrograms(command string) {
	for i, word := range strings.Fields(command) {
		word = strings.Trim(word, `"'`)
		if path := fspath.Abs(word, "/", f.home); i == 0 && !strings.Contains(word, "/") {
			f.Programs = append(f.Programs, word)
		} else if strings.IndexAny(word, "/~") == 0 && fspath.Executable(path) {
			f.Reads = append(f.Reads, path)
		}
	}
}

func (f *gitFilter) noteFilter(s gitfile.Setting) {
	if s.Section == "filter" && listed(s, gitProgramKeys) && !slices.Contains(f.filters, s.Subsection) {
		f.filters = append(f.filters, s.Subsection)
	}
}

// requireFilters makes git fail when a filter does. It would otherwise store the raw file, and a filter that works
// outside may miss its program or its key inside.
func (f *gitFilter) requireFilters(text string) string {
	if !f.writing {
		return text
	}
	set := func(filter, name, value string) string {
		return gitfile.Setting{Section: "filter", Subsection: filter, Name: name, Value: value}.String()
	}
	var before, after strings.Builder
	for _, filter := range f.filters {
		// A required filter must have both directions. The user's own come later, and replace these.
		before.WriteString(set(filter, "clean", "cat") + set(filter, "smudge", "cat"))
		after.WriteString(set(filter, "required", "true"))
	}
	const script = "/run/paddock/" + HiddenFileFilter
	f.Files[script] = cleanHiddenFile
	return before.String() + text + after.String() +
		set(HiddenFileFilter, "clean", "sh "+script+" %f") + set(HiddenFileFilter, "smudge", "cat") + set(HiddenFileFilter, "required", "true")
}
