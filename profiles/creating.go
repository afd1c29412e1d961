package profiles

import (
	"path/filepath"
	"slices"
	"strings"

	"paddock/internal/cmdline"
	"paddock/internal/fspath"
	"paddock/internal/safefile"
)

// recogniseCreating decides whether a command's job is to make files, as that of `npm create` is. Its paths are then
// the user's work even where a sandbox keeps nothing else, as in `python -m venv ~/.venvs/x`.
func (m *merger) recogniseCreating(words []string) {
	program := cmdline.Program(words[0])
	for _, profile := range m.builtins {
		for _, pattern := range profile.values("creates.commands", nil) {
			parts := strings.Fields(pattern)
			if !isOneOf(program, parts[0]) {
				continue
			}
			found := m.newMatcher(profile, program).match(parts[1:], words)
			if !found.isTask {
				continue
			}
			m.Creating = true
			for _, word := range slices.Concat(words[found.end:], profile.values("creates.files", nil)) {
				if path := fspath.Abs(word, m.Workdir, m.Dirs.Home); !strings.HasPrefix(word, "-") && !m.cannotBeProject(m.real(path)) {
					m.Creates = append(m.Creates, path)
				}
			}
			return
		}
	}
}

// knownCaches lists the caches of every built-in profile, whether or not it applies.
func (m *merger) knownCaches() (caches []string) {
	for _, profile := range m.builtins {
		caches = append(caches, profile.values("caches", nil)...)
	}
	return caches
}

// noteOutputVariables counts as work what a tool is told to write by a variable, such as PIP_TARGET.
func (m *merger) noteOutputVariables() {
	for _, profile := range m.builtins {
		for _, name := range profile.values("creates.variables", nil) {
			if path := m.Env[name].Value; filepath.IsAbs(path) && !m.cannotBeProject(m.real(path)) {
				m.Creates = append(m.Creates, filepath.Clean(path))
			}
		}
	}
}

// spareYarnCache lets Yarn keep its archives out of a project that does not need them there. Only Plug'n'Play refers to
// them after the install.
func (m *merger) spareYarnCache() {
	const variable = "YARN_ENABLE_GLOBAL_CACHE"
	if m.Project == "" || m.Env[variable].Origin.Kind != BuiltinProfileLayer {
		return
	}
	text, _ := safefile.ReadText(filepath.Join(m.Project, ".yarnrc.yml"))
	_, linker, _ := strings.Cut("\n"+text, "\nnodeLinker:")
	if linker = strings.TrimLeft(linker, ` "'`); strings.HasPrefix(linker, "node-modules") || strings.HasPrefix(linker, "pnpm") {
		delete(m.Env, variable)
	}
}
