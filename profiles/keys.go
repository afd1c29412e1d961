package profiles

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"sync"
	"time"

	"paddock/internal/config"
	"paddock/netproxy"
	"paddock/seccomp"
)

// key is one thing that a layer can set. Flags and files both spell its values as text, which apply parses.
type key struct {
	name  string
	flag  string
	usage string // for --help and the reference; the placeholder is in backquotes
	shape config.Shape
	apply func(m *merger, value string) error

	// In a project's file a key widens, and so needs trust, unless one of these two says otherwise.
	tightens  bool
	looseness func(*Policy) float64 // orders the values of a key that has one at a time
	grants    string                // what trusting it lets a command do; VALUE stands for the value
}

// userKeys is the one table of configuration keys and policy flags.
func userKeys() []key {
	return []key{
		{name: config.KeyProfiles, flag: "profile", shape: config.TextList, usage: "apply the profile `NAME`",
			grants: "have all that the profile VALUE allows",
			apply:  func(*merger, string) error { return nil }}, // chosen before the merge
		{name: config.KeyDev, flag: "dev", shape: config.Toggle, usage: "let the command read .env files, change src and commit; --dev=false forbids that",
			grants: "read the project's .env files, change src and commit, if it runs the project's own code", apply: (*merger).setDev,
			looseness: func(p *Policy) float64 { return rank(p.Dev.Value, false, true) }},
		{name: "ask", flag: "ask", usage: "choose `WHERE` paddock asks its questions: auto (on a terminal), page (on the approval page) or never",
			grants: "have paddock ask you questions", apply: func(m *merger, v string) error { return set(m, &m.Ask, parseAskMode, v) },
			looseness: func(p *Policy) float64 { return rank(cmp.Or(p.Ask.Value, AskAuto), AskNever, AskAuto, AskPage) }},
		{name: "ask_wait", flag: "ask-wait", shape: config.TextOrNumber, usage: "refuse a connection if you have not answered in `TIME`; the default is 30s",
			tightens: true, apply: func(m *merger, v string) error { return set(m, &m.AskWait, parseAskWait, v) }},
		{name: config.KeyMode, flag: "net", usage: "set the network's `MODE`: off, allow (only listed hosts) or full",
			grants: "use the network in mode VALUE", apply: (*merger).setNetMode,
			looseness: func(p *Policy) float64 { return rank(p.Network.Mode.Value, NetOff, NetAllow, NetFull) }},
		{name: config.KeyDomains, flag: "domain", shape: config.TextList, usage: "allow connections to `HOST[:PORT]`, to *.SUFFIX, or with * to any public host",
			grants: "connect, and send data, to VALUE", apply: (*merger).allowHost},
		{name: config.KeyRequests, flag: "request", shape: config.TextList, usage: "allow a host only the requests that match `'METHODS URL'`, as in 'GET https://HOST/v1/**'",
			grants: "send the requests VALUE", apply: (*merger).addRequestRule},
		{name: config.KeyDeny, shape: config.TextList, usage: "refuse these hosts, whatever else allows them", tightens: true,
			apply: func(m *merger, v string) error { return add(m, &m.Network.Deny, netproxy.ParseDeny, v) }},
		{name: "network.publish", flag: "publish", shape: config.PortList, usage: "make the command's server reachable at 127.0.0.1:`PORT`; auto does that for every port",
			grants: "serve on this machine's port VALUE", apply: (*merger).publish},
		{name: config.KeyForward, flag: "forward", shape: config.PortList, usage: "let the command reach your server at 127.0.0.1:`PORT`",
			grants: "reach the server on this machine's port VALUE",
			apply:  func(m *merger, v string) error { return add(m, &m.Network.Forward, parsePort, v) }},
		{name: config.KeyReadOnly, flag: "ro", shape: config.TextList, usage: "let the command read `PATH`",
			grants: "read VALUE", apply: pathRule(ReadOnly)},
		{name: config.KeyWritable, flag: "rw", shape: config.TextList, usage: "let the command read and change `PATH`",
			grants: "read and change VALUE", apply: pathRule(Writable)},
		{name: config.KeyHide, flag: "hide", shape: config.TextList, usage: "hide `PATH` and everything under it", tightens: true, apply: pathRule(Hidden)},
		{name: "filesystem.dependencies", shape: config.TextList, usage: "do not search these directories for files to protect",
			grants: "use all that is under VALUE, where paddock will not look for .env files or hooks to protect", apply: (*merger).addDependencies},
		{name: "home", flag: "home", usage: "use a private home directory called `NAME`, which is kept between runs",
			grants: "read and change the private home VALUE, which other runs may use too",
			apply:  func(m *merger, v string) error { return set(m, &m.Home, parseName, v) }},
		{name: config.KeyEnvPass, flag: "env", shape: config.TextList, usage: "pass or set the variable `NAME[=VALUE]`; NAME* passes each one that begins so",
			grants: "read your variable VALUE", apply: (*merger).passVariable},
		{name: config.KeySecrets, flag: "secret", shape: config.TextList, usage: "with `NAME@HOST`, let the command send the variable NAME to HOST without being able to read it",
			grants: "use your variable VALUE", apply: (*merger).addSecret},
		{name: config.KeyEnvSet, shape: config.TextTable, usage: "set the variables in this table",
			grants: "run with the variable VALUE", apply: (*merger).setVariable},
		{name: "seccomp", flag: "seccomp", usage: "filter system calls with `PRESET`: none, basic (the default) or strict",
			grants:    "make more system calls: preset VALUE",
			looseness: func(p *Policy) float64 { return rank(p.Seccomp.Value, seccomp.Strict, seccomp.Basic, seccomp.None) },
			apply:     func(m *merger, v string) error { return set(m, &m.Seccomp, seccomp.ParsePreset, v) }},
		{name: "gui", flag: "gui", shape: config.Toggle, usage: "let the command open windows, on Wayland or X11",
			grants:    "open windows",
			looseness: func(p *Policy) float64 { return rank(p.GUI.Value, false, true) },
			apply:     func(m *merger, v string) error { return set(m, &m.GUI, parseToggle, v) }},
		{name: "optional", flag: "optional", shape: config.TextList, usage: "add an optional `MODULE`; `paddock status` lists them",
			grants: "use the optional module VALUE",
			apply:  func(m *merger, v string) error { return add(m, &m.Modules, parseModule, v) }},
		limit("mem", config.TextOrNumber, "limit memory to `SIZE`, such as 512M",
			parseSize, func(l *Limits) *Entry[int64] { return &l.Memory }),
		limit("cpu", config.Number, "limit processor time to `CORES`, such as 0.5",
			parseCores, func(l *Limits) *Entry[float64] { return &l.CPU }),
		limit("pids", config.Number, "limit processes and threads to `COUNT`",
			parseCount, func(l *Limits) *Entry[int64] { return &l.Pids }),
		limit("timeout", config.TextOrNumber, "end the run after `TIME`, such as 90 or 5m, with exit code 124",
			parseTimeout, func(l *Limits) *Entry[time.Duration] { return &l.Timeout }),
	}
}

// builtinKeys are the keys that only paddock's own files may use.
func builtinKeys() []key {
	return []key{
		builtinList("tools", func(m *merger, v string) { m.Tools = append(m.Tools, entry(m, v)) }),
		builtinList("registries", (*merger).useRegistry),
		builtinList("caches", func(m *merger, v string) { m.Caches = append(m.Caches, entry(m, m.abs(v))) }),
		builtinList("secrets", func(m *merger, v string) { m.addSecretPath(m.abs(v)) }),
		builtinList("shared", (*merger).addShared),
		builtinList("env.paths", (*merger).passPaths),
		builtinList("project.source", func(m *merger, v string) { m.Defaults.Source = append(m.Defaults.Source, v) }),
		builtinList("project.read_only", func(m *merger, v string) { m.Defaults.ReadOnly = append(m.Defaults.ReadOnly, v) }),
		builtinList("project.hidden", func(m *merger, v string) { m.Defaults.Hidden = append(m.Defaults.Hidden, v) }),
		builtinList("project.readable", func(m *merger, v string) { m.Defaults.Readable = append(m.Defaults.Readable, v) }),
		builtinList("project.tokens", func(m *merger, v string) { m.Defaults.Tokens = append(m.Defaults.Tokens, v) }),
		builtinList("project.git_tokens", func(m *merger, v string) { m.Defaults.GitTokens = append(m.Defaults.GitTokens, v) }),
		builtinToggle("project.as_committed", func(m *merger) *bool { return &m.Defaults.AsCommitted }),
		builtinToggle("env.inherit", func(m *merger) *bool { return &m.inherit.enabled }),
		builtinToggle("env.local_urls", func(m *merger) *bool { return &m.inherit.localURLs }),
		builtinList("env.public", func(m *merger, v string) { m.inherit.public = append(m.inherit.public, v) }),
		builtinList("env.leave_out", func(m *merger, v string) { m.inherit.leaveOut = append(m.inherit.leaveOut, v) }),
		builtinList("project.visible", func(m *merger, v string) { m.Defaults.Visible = append(m.Defaults.Visible, v) }),
		wordTable("project.run_later", func(m *merger, name string, words []string) { m.Defaults.AddRunLater(name, words) }),
		wordTable("project.quarantine", func(m *merger, name string, words []string) { m.Defaults.AddQuarantined(name, words) }),
		wordTable("project.reported", func(m *merger, name string, words []string) { m.Defaults.AddReported(name, words) }),
		wordTable("project.runs_only_with", func(m *merger, name string, words []string) { m.Defaults.AddTriggers(name, words) }),
		wordTable("project.writers", func(m *merger, command string, patterns []string) {
			for _, pattern := range patterns {
				if (config.Setting{Command: command}).AppliesTo(m.spellings...) {
					m.Defaults.LetWrite(pattern)
				}
			}
		}),
		builtinList("project.writes", func(m *merger, v string) { m.Defaults.LetWrite(v) }),
		builtinList("project.manifests", func(m *merger, v string) { m.Defaults.Manifests = append(m.Defaults.Manifests, v) }),
		builtinList("project.dependencies", func(m *merger, v string) { m.Defaults.Dependencies = append(m.Defaults.Dependencies, v) }),
		builtinList("project.outputs", func(m *merger, v string) { m.Defaults.Outputs = append(m.Defaults.Outputs, v) }),
		builtinList("project.lift", func(m *merger, v string) { m.Defaults.Lift(v); m.Lifted[v] = m.origin }),
		// What the profile lets a command do, in the words that `paddock trust` shows.
		{name: "grants", apply: func(*merger, string) error { return nil }},
	}
}

// keyTable is the keys, indexed once.
type keyTable struct {
	user       []key
	byName     map[string]*key
	userSchema config.Schema // what a user's file may hold
}

var keys = sync.OnceValue(func() *keyTable {
	user := userKeys()
	all := withBuiltinKeys(user)
	byName := make(map[string]*key, len(all))
	for i, k := range all {
		byName[k.name] = &all[i]
	}
	return &keyTable{user, byName, schemaOf(user)}
})

// withBuiltinKeys adds the keys that only a built-in file may have.
func withBuiltinKeys(user []key) []key {
	return slices.Concat(user, builtinKeys(), toolKeys(), agentKeys())
}

func schemaOf(list []key) config.Schema {
	shapes := make([]config.Key, len(list))
	for i, k := range list {
		shapes[i] = config.Key{Name: k.name, Shape: k.shape}
	}
	return config.Schema{Keys: shapes}
}

// KeyDescription is a row of the reference's table of keys.
type KeyDescription struct {
	Key, Flag, Usage string
	NeedsTrust       string // "yes", "no" or "if looser"
}

// DescribeKeys lists the keys that a user's file may have.
func DescribeKeys() (described []KeyDescription) {
	for _, k := range keys().user {
		needsTrust := "yes"
		if k.tightens {
			needsTrust = "no"
		} else if k.looseness != nil {
			needsTrust = "if looser"
		}
		described = append(described, KeyDescription{k.name, k.flag, k.usage, needsTrust})
	}
	return described
}

func keyOf(s config.Setting) *key { return keys().byName[s.Key] }

func rank[T comparable](value T, tightestFirst ...T) float64 {
	return float64(slices.Index(tightestFirst, value))
}

func limit[T ~int64 | ~float64](name string, shape config.Shape, usage string, parse func(string) (T, error), field func(*Limits) *Entry[T]) key {
	return key{
		name: "limits." + name, flag: name, shape: shape, usage: usage,
		grants: "go past a limit that a profile sets: " + name + " VALUE",
		apply: func(m *merger, v string) error {
			// A machine that cannot apply a committed limit could otherwise run nothing in the project.
			if m.origin.Kind == FlagsLayer && fold(v) == "none" {
				*field(&m.Limits) = Entry[T]{}
				return nil
			}
			return set(m, field(&m.Limits), parse, v)
		},
		looseness: func(p *Policy) float64 {
			return cmp.Or(float64(field(&p.Limits).Value), math.Inf(1))
		},
	}
}

func builtinList(name string, apply func(*merger, string)) key {
	return key{name: name, shape: config.TextList, apply: func(m *merger, v string) error { apply(m, v); return nil }}
}

// wordTable is a text in which each line reads "NAME: WORD WORD...".
func wordTable(name string, add func(m *merger, name string, words []string)) key {
	return key{name: name, apply: func(m *merger, text string) error {
		for line := range strings.Lines(text) {
			name, words, _ := strings.Cut(line, ":")
			add(m, name, strings.Fields(words))
		}
		return nil
	}}
}

func builtinToggle(name string, field func(*merger) *bool) key {
	return key{name: name, shape: config.Toggle, apply: func(m *merger, v string) error { *field(m) = v == "true"; return nil }}
}

func entry[T any](m *merger, value T) Entry[T] { return Entry[T]{value, m.origin} }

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
