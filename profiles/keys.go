package profiles

import (
	"path/filepath"
	"strings"

	"paddock/internal/fspath"
	"paddock/netproxy"
	"paddock/seccomp"
)

// shape is how a key's value is written in TOML.
type shape int

const (
	text shape = iota
	number
	textOrNumber
	toggle
	textList
	portList
	textTable // each pair is the value NAME=VALUE
)

func (s shape) isList() bool { return s >= textList }

// key is one thing that a layer can set. Flags and files both spell its values as text, which apply parses.
type key struct {
	name        string
	flag        string
	usage       string // for --help; the placeholder is in backquotes
	shape       shape
	builtinOnly bool
	apply       func(m *merger, value string) error
}

// keys is the one table of configuration keys and policy flags.
func keys() []key {
	return []key{
		{name: "profiles", flag: "profile", shape: textList, usage: "apply the profile `NAME`",
			apply: func(*merger, string) error { return nil }}, // chosen before the merge
		{name: "network.mode", flag: "net", usage: "network `MODE`: off, allow (listed hosts) or full", apply: (*merger).setNetMode},
		{name: "network.domains", flag: "domain", shape: textList, usage: "allow `HOST[:PORT]`, *.SUFFIX, or * for any public host",
			apply: (*merger).allowHost},
		{name: "network.deny", shape: textList,
			apply: func(m *merger, v string) error { return add(m, &m.Network.Deny, netproxy.ParseDeny, v) }},
		{name: "network.publish", flag: "publish", shape: portList, usage: "reach a server inside on the host's 127.0.0.1:`PORT`; auto for all",
			apply: (*merger).publish},
		{name: "network.forward", flag: "forward", shape: portList, usage: "reach the host's 127.0.0.1:`PORT` from inside",
			apply: func(m *merger, v string) error { return add(m, &m.Network.Forward, parsePort, v) }},
		{name: "filesystem.ro", flag: "ro", shape: textList, usage: "show `PATH`, read-only", apply: pathRule(ReadOnly)},
		{name: "filesystem.rw", flag: "rw", shape: textList, usage: "show `PATH`, writable", apply: pathRule(Writable)},
		{name: "filesystem.hide", flag: "hide", shape: textList, usage: "hide `PATH` and all under it", apply: pathRule(Hidden)},
		{name: "home", flag: "home", usage: "use the persistent private home `NAME`",
			apply: func(m *merger, v string) error { return set(m, &m.Home, parseName, v) }},
		{name: "env.pass", flag: "env", shape: textList, usage: "pass a variable, or set it: `NAME[=VALUE]`", apply: (*merger).passVariable},
		{name: "env.set", shape: textTable, apply: (*merger).setVariable},
		{name: "seccomp", flag: "seccomp", usage: "system call `PRESET`: none, basic or strict",
			apply: func(m *merger, v string) error { return set(m, &m.Seccomp, seccomp.ParsePreset, v) }},
		{name: "gui", flag: "gui", shape: toggle, usage: "let it open windows (Wayland, X11)",
			apply: func(m *merger, v string) error { return set(m, &m.GUI, parseToggle, v) }},
		{name: "optional", flag: "optional", shape: textList, usage: "add an optional `MODULE`; `paddock status` lists them",
			apply: func(m *merger, v string) error { return add(m, &m.Modules, parseModule, v) }},
		{name: "limits.mem", flag: "mem", shape: textOrNumber, usage: "limit memory to `SIZE`, such as 512M",
			apply: func(m *merger, v string) error { return set(m, &m.Limits.Memory, parseSize, v) }},
		{name: "limits.cpu", flag: "cpu", shape: number, usage: "limit processor time to `CORES`, such as 0.5",
			apply: func(m *merger, v string) error { return set(m, &m.Limits.CPU, parseCores, v) }},
		{name: "limits.pids", flag: "pids", shape: number, usage: "limit processes and threads to `COUNT`",
			apply: func(m *merger, v string) error { return set(m, &m.Limits.Pids, parseCount, v) }},
		{name: "limits.timeout", flag: "timeout", shape: textOrNumber, usage: "end the run after `TIME`, such as 90 or 5m, with exit code 124",
			apply: func(m *merger, v string) error { return set(m, &m.Limits.Timeout, parseTimeout, v) }},

		builtinList("managers", func(*merger, string) {}), // the commands that select the profile
		builtinList("tools", func(m *merger, v string) { m.Tools = append(m.Tools, entry(m, v)) }),
		builtinList("registries", (*merger).useRegistry),
		builtinList("caches", func(m *merger, v string) { m.Caches = append(m.Caches, entry(m, m.abs(v))) }),
		builtinList("secrets", func(m *merger, v string) { m.Secrets = append(m.Secrets, m.abs(v)) }),
		builtinList("shared", (*merger).addShared),
		builtinList("env.paths", (*merger).passPaths),
		builtinList("project.read_only", func(m *merger, v string) { m.Defaults.ReadOnly = append(m.Defaults.ReadOnly, v) }),
		builtinList("project.hidden", func(m *merger, v string) { m.Defaults.Hidden = append(m.Defaults.Hidden, v) }),
		builtinList("project.visible", func(m *merger, v string) { m.Defaults.Visible = append(m.Defaults.Visible, v) }),
		builtinList("project.run_later", func(m *merger, v string) { m.Defaults.RunLater = append(m.Defaults.RunLater, v) }),
		builtinList("project.quarantine", func(m *merger, v string) { m.Defaults.Quarantine = append(m.Defaults.Quarantine, v) }),
		{name: "project.open_git", shape: toggle, builtinOnly: true,
			apply: func(m *merger, v string) error { m.Defaults.OpenGit = v == "true"; return nil }},
	}
}

func builtinList(name string, apply func(*merger, string)) key {
	return key{name: name, shape: textList, builtinOnly: true, apply: func(m *merger, v string) error { apply(m, v); return nil }}
}

func entry[T any](m *merger, value T) Entry[T] { return Entry[T]{value, m.layer.Origin} }

func set[T any](m *merger, single *Entry[T], parse func(string) (T, error), value string) error {
	parsed, err := parse(value)
	*single = entry(m, parsed)
	return err
}

func add[T any](m *merger, list *[]Entry[T], parse func(string) (T, error), value string) error {
	parsed, err := parse(value)
	*list = append(*list, entry(m, parsed))
	return err
}

func pathRule(access Access) func(*merger, string) error {
	return func(m *merger, value string) error {
		if err := checkPath(value); err != nil {
			return err
		}
		paths := []string{m.abs(value)}
		if m.layer.Builtin && strings.Contains(value, "*") {
			paths, _ = filepath.Glob(paths[0])
		}
		// A shared file may hide what only some checkouts have.
		optional := m.layer.Builtin || access == Hidden && m.layer.Layer != flagsLayer
		for _, path := range paths {
			m.Paths = append(m.Paths, PathRule{path, access, optional, m.layer.Origin})
		}
		return nil
	}
}

func (m *merger) addShared(dir string) {
	resolved, _ := m.resolver.Resolve(m.abs(dir))
	m.Shared = append(m.Shared, resolved.Path)
}

func (m *merger) abs(path string) string {
	base := m.layer.base
	if base == "" {
		base = m.Project
	}
	if base == "" {
		base = m.Workdir
	}
	return fspath.Abs(path, base, m.Dirs.Home)
}
