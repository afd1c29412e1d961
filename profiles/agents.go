package profiles

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"paddock/internal/config"
	"paddock/internal/document"
	"paddock/internal/fspath"
	"paddock/internal/project"
	"paddock/internal/ui"
	"paddock/netproxy"
)

// agentPrefix begins the names of the profiles for coding agents. They are read only when a run needs one.
const agentPrefix = "agent/"

// Agent is what a run gets because its command is a coding agent.
type Agent struct {
	Name string // "" if the command is no agent
	// Settings are the user's files that are copied into the private home, without their credentials.
	Settings []document.Part
	// Defaults has, for some of those files, the settings that apply where the user has none. LeftOut has those of the
	// user's that cannot work in a sandbox.
	Defaults, LeftOut map[string]string
	// Logins are the files of the private home that the agent's homes for all projects have in common.
	Logins []document.Part
	// UnsafeLogins are the values that keep a login out of other projects, because it could make the agent run code.
	UnsafeLogins []string
	// PrivateFiles are the project's files of which the agent has a copy of its own, relative to the project.
	PrivateFiles []string

	enabled bool
}

func agentKeys() []key {
	part := func(m *merger, text string) document.Part {
		part := document.ParsePart(text)
		part.File = m.abs(part.File)
		return part
	}
	byFile := func(name string, field func(*merger) map[string]string) key {
		return key{name: name, shape: config.TextTable, apply: func(m *merger, v string) error {
			path, content, _ := strings.Cut(v, "=")
			field(m)[m.abs(path)] = content
			return nil
		}}
	}
	return []key{
		builtinToggle("agent.enabled", func(m *merger) *bool { return &m.Agent.enabled }),
		{name: "agent.name", apply: func(m *merger, v string) error { m.Agent.Name = v; return nil }},
		builtinList("agent.settings", func(m *merger, v string) { m.Agent.Settings = append(m.Agent.Settings, part(m, v)) }),
		byFile("agent.defaults", func(m *merger) map[string]string { return m.Agent.Defaults }),
		byFile("agent.left_out", func(m *merger) map[string]string { return m.Agent.LeftOut }),
		builtinList("agent.logins", func(m *merger, v string) { m.Agent.Logins = append(m.Agent.Logins, part(m, v)) }),
		builtinList("agent.unsafe_logins", func(m *merger, v string) { m.Agent.UnsafeLogins = append(m.Agent.UnsafeLogins, v) }),
		builtinList("agent.private_files", func(m *merger, v string) { m.Agent.PrivateFiles = append(m.Agent.PrivateFiles, v) }),
		builtinList("agent.apis", func(m *merger, v string) { m.apis = append(m.apis, entry(m, m.parseAPI(v))) }),
		builtinList("agent.api_tables", (*merger).addAPITable),
		builtinList("project_files", func(*merger, string) {}), // toolchainsOfProject reads it
		{name: "network.quiet", shape: config.TextList, apply: func(m *merger, v string) error {
			return add(m, &m.Network.Quiet, netproxy.ParseDeny, v)
		}},
		{name: "files", shape: config.TextTable, apply: func(m *merger, v string) error {
			path, content, _ := strings.Cut(v, "=")
			m.Files[path] = entry(m, content)
			return nil
		}},
	}
}

func agentNames() (names []string) {
	files, _ := builtinFiles.ReadDir("builtin/agent")
	for _, file := range files {
		names = append(names, agentPrefix+strings.TrimSuffix(file.Name(), ".toml"))
	}
	return names
}

func (m *merger) loadAgent(name string) *layer {
	if m.agents[name] == nil {
		profile := builtinLayer(name)
		m.expandHomes(profile)
		if name == commonAgent {
			for _, toolchain := range m.toolchainsOfProject() {
				profile.settings = append(profile.settings, config.Setting{Key: config.KeyProfiles, Value: toolchain})
			}
		}
		m.agents[name] = profile
	}
	return m.agents[name]
}

// agentOf returns the profile of the agent that a command's word names, or "". A program in the project gets none:
// any dependency can put a `claude` into node_modules/.bin, and would then be given the user's login.
func (m *merger) agentOf(word string) string {
	name := agentPrefix + filepath.Base(word)
	if name == commonAgent || !slices.Contains(agentNames(), name) {
		return ""
	}
	path, found := fspath.Abs(word, m.Workdir, m.Dirs.Home), strings.Contains(word, "/")
	shims := m.real(m.Dirs.Shims())
	for _, dir := range filepath.SplitList(m.Environ["PATH"]) {
		if dir = fspath.Abs(cmp.Or(dir, "."), m.Workdir, m.Dirs.Home); !found && m.real(dir) != shims {
			path = filepath.Join(dir, word)
			found = fspath.Executable(path)
		}
	}
	program, err := m.resolver.Resolve(path)
	if !found || err != nil || m.Project != "" && program.Touches(append([]string{m.Project}, m.parents...)) {
		return ""
	}
	return name
}

// commonAgent is what every agent gets. Users name it for an agent that has no profile.
const commonAgent = agentPrefix + "common"

// toolchainsOfProject returns the profiles whose project_files are in the working directory, the project's root, or a
// directory directly below the root.
func (m *merger) toolchainsOfProject() (names []string) {
	if m.Project == "" {
		return nil
	}
	const mostDirs = 200
	dirs := []string{m.Workdir, m.Project}
	entries, _ := os.ReadDir(m.Project)
	for _, entry := range entries {
		if entry.IsDir() && len(dirs) < mostDirs {
			dirs = append(dirs, filepath.Join(m.Project, entry.Name()))
		}
	}
	for _, profile := range m.builtins {
		for _, file := range profile.values("project_files", nil) {
			if slices.ContainsFunc(dirs, func(dir string) bool { _, err := os.Lstat(filepath.Join(dir, file)); return err == nil }) {
				names = append(names, profile.origin.Name)
				break
			}
		}
	}
	return names
}

// expandHomes replaces each ${NAME:-DEFAULT} in a built-in profile, with which users move an agent's directory.
func (m *merger) expandHomes(profile *layer) {
	for i, s := range profile.settings {
		profile.settings[i].Value = os.Expand(s.Value, func(reference string) string {
			name, fallback, isPath := strings.Cut(reference, ":-")
			if !isPath {
				return "$" + reference
			}
			if !filepath.IsAbs(m.Environ[name]) {
				return fallback
			}
			relative, err := filepath.Rel(m.Dirs.Home, m.Environ[name])
			if err != nil || !filepath.IsLocal(relative) {
				m.agentErr = ui.Hint(fmt.Errorf("%s is not in your home directory, so the agent's private home cannot keep it", name),
					"move that directory into your home, or start the agent without the variable")
			}
			return "~/" + relative
		})
	}
}

// finishAgent gives an agent a private home for this project alone, since much of what it writes there runs later.
func (m *merger) finishAgent() error {
	if !m.Agent.enabled {
		return nil
	}
	if m.Agent.Name == "" {
		m.Agent.Name = "agent"
		if len(m.words) > 0 {
			m.Agent.Name = m.words[0]
		}
	}
	if m.Home.Value == "" {
		m.Home = Entry[string]{m.agentInProject(), builtinOrigin(commonAgent)}
	}
	return cmp.Or(m.agentErr, m.addAPIs())
}

// agentInProject names an agent's directories for this project. No name that a user gives to a home has an @.
func (p *Policy) agentInProject() string { return p.Agent.Name + "@" + project.Key(p.Project) }

// AgentDir holds what paddock keeps for an agent beside its private home.
func (p *Policy) AgentDir() string {
	return fspath.Real(filepath.Join(p.Dirs.Data, "agents", p.agentInProject()))
}
