package installs

import (
	"path/filepath"
	"slices"
	"strings"

	"paddock/internal/fspath"
	"paddock/internal/shim"
)

// shellWords are the builtins and keywords of bash, zsh and fish, the aliases that distributions define, and the
// programs that make the sandbox. No package gets one of these names.
const shellWords = `abbr alias and argparse autoload begin bg bind bindkey block break builtin bwrap bye caller case cd cdh chdir
command commandline compdef compgen complete compopt contains continue coproc count deactivate declare dirh dirs disable disown do
done echo elif else emit emulate enable end esac eval exec exit export false fc fg fi float for foreach funced funcsave function
functions getln getopts hash help history if in integer jobs kill l la let limit ll local log logout mapfile math nextd nocorrect
noglob not nvm or paddock path popd prevd print printf pushd pushln pwd r random read readarray readonly rehash repeat return sched
select set setopt shift shopt source status string suspend switch test then time times trap true ttyctl type typeset ulimit umask
unalias unfunction unhash unlimit unset unsetopt until vared wait whence where which while zcompile zle zmodload zparseopts zstyle`

// wellKnown are programs that a user or a script expects to be the real thing, also on a machine that lacks them.
// Several also select a profile that has network access. Only a package of the very same name may provide one.
const wellKnown = `bash bun bunx bundle bundler cargo conda corepack curl direnv doas docker fish gem gh git go gofmt gpg gradle
gradlew java kubectl make mise mvn mvnw node npm npx pip pipx pn pnpm pnpx pnx poetry python ruby rustc scp sh ssh su sudo uv uvx wget yarn yarnpkg zsh`

// companions maps a well-known program to the package that brings it along.
var companions = map[string]string{"bunx": "bun", "npx": "npm", "pn": "pnpm", "pnpx": "pnpm", "pnx": "pnpm", "yarnpkg": "yarn", "uvx": "uv"}

// isPlainName reports whether a name that a package chose is safe as a file name, in a shell and on a terminal.
func isPlainName(name string) bool {
	const letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
	return name != "" && len(name) <= 64 && strings.Contains(letters, name[:1]) && strings.Trim(name, letters+"._+-") == ""
}

// Program is a program of an install.
type Program struct {
	Name    string `json:"name"`
	Wrapped bool   `json:"wrapped"`
	// Taken says why the program cannot have its name, or is "".
	Taken string `json:"taken,omitempty"`
}

// Programs returns the state of each of an install's programs. all is every install, the oldest first.
func (s Store) Programs(install Install, all []Install) []Program {
	programs := []Program{}
	for _, name := range install.Programs {
		program := Program{Name: name, Wrapped: s.launcherOwner(name) == install.ID}
		if !program.Wrapped {
			program.Taken = s.whyTaken(name, install, all)
		}
		programs = append(programs, program)
	}
	return programs
}

// whyTaken keeps a package from taking over a name that already means something. The shims come first on PATH, so a
// shim called git or ls would run the package's code in every project.
func (s Store) whyTaken(name string, install Install, all []Install) string {
	if slices.Contains(strings.Fields(shellWords), name) {
		return "a command of the shell or of paddock"
	}
	if program := s.findOnMachine(name); program != "" {
		return program
	}
	owner := s.launcherOwner(name)
	for _, other := range all {
		earlier := other.Created.Before(install.Created) && slices.Contains(other.Programs, name) && s.whyReserved(name, other) == ""
		if other.ID != install.ID && (other.ID == owner || earlier) {
			return "a program of " + other.String()
		}
	}
	return s.whyReserved(name, install)
}

// whyReserved is the part of whyTaken that does not apply to a package that the user asked for by this very name.
func (s Store) whyReserved(name string, install Install) string {
	switch {
	case slices.Contains(install.Names(), name), slices.Contains(install.Names(), companions[name]):
	case install.Installer == "go" && filepath.Base(install.Packages[0].Name) == name:
	case slices.Contains(strings.Fields(wellKnown), strings.TrimRight(name, "0123456789.")):
		return "the name of a well-known program"
	case shim.Exists(s.shims, name):
		return "a wrapped command"
	}
	return ""
}

// findOnMachine looks on PATH, and in the usual directories of programs, which this PATH may lack.
func (s Store) findOnMachine(name string) string {
	if programs := shim.RealPrograms(name); len(programs) > 0 {
		return programs[0]
	}
	for _, dir := range []string{
		"/usr/local/bin", "/usr/bin", "/bin", "/usr/local/sbin", "/usr/sbin", "/sbin",
		s.home + "/.local/bin", s.home + "/go/bin", s.home + "/.cargo/bin",
	} {
		if path := filepath.Join(dir, name); fspath.Executable(path) {
			return path
		}
	}
	return ""
}
