package profiles

import (
	"path/filepath"
	"strings"
	"time"

	"paddock/internal/config"
	"paddock/internal/config/grants"
	"paddock/internal/config/trust"
	"paddock/internal/environ"
	"paddock/internal/project"
	"paddock/internal/registry"
	"paddock/internal/xdg"
	"paddock/netproxy"
	"paddock/scanner"
	"paddock/seccomp"
)

// Access is what a run may do with a path. A greater one is tighter.
type Access int

// The kinds of access.
const (
	Writable Access = iota
	ReadOnly
	Hidden
)

// PathRule gives access to an absolute path, whose symlinks are not yet resolved.
type PathRule struct {
	Path   string
	Access Access
	// Optional rules are dropped, and not an error, when the path does not exist.
	Optional bool
	// Restricts marks a read-only rule that nobody was asked to trust. It takes write access away, and shows nothing.
	Restricts bool
	Origin    Origin
	// Written is the setting that made the rule.
	Written config.Setting
}

// NetMode is how much of the network a run has.
type NetMode string

// The network modes, from the tightest to the loosest.
const (
	NetOff   NetMode = "off"
	NetAllow NetMode = "allow"
	NetFull  NetMode = "full"
)

// Network is what a run may reach, and what may reach it.
type Network struct {
	Mode             Entry[NetMode]
	Allow, Deny      []Entry[netproxy.Rule]
	Quiet            []Entry[netproxy.Rule] // hosts that are refused with no question and no report, unless they are allowed
	Publish, Forward []Entry[uint16]
	PublishAuto      Entry[bool]
	Secrets          []Entry[netproxy.Secret]
	Requests         []Entry[netproxy.RequestRule]
	Inspect          []Entry[netproxy.Inspection] // hosts whose requests paddock reads; each must be in Allow too
	CAFiles          []string                     // files that the settings of the user's tools name, and that may hold CA certificates
	InlineCAFiles    []string                     // settings files that hold CA certificates themselves
	CAOverrides      []string                     // variables that must name the run's CA bundle, to override a setting that paddock cannot edit
	ProjectCAs       string                       // certificates that the project's settings name; the command trusts them, and paddock does not
	Upstream         []string                     // NAME=VALUE: proxy settings of the user's tools, for when the environment has none
}

// AskMode says whether paddock may ask the user questions.
type AskMode string

// The ask modes. A policy that sets none has AskAuto.
const (
	AskAuto  AskMode = "auto" // on a terminal, in the foreground, and not in CI
	AskPage  AskMode = "page" // about connections, through the approval queue
	AskNever AskMode = "never"
)

// Limits bound what a run uses. Zero is no limit.
type Limits struct {
	Memory  Entry[int64]   // bytes
	CPU     Entry[float64] // cores
	Pids    Entry[int64]
	Timeout Entry[time.Duration]
}

// Policy is everything that decides a run.
type Policy struct {
	Command []string
	Dirs    xdg.Dirs
	Environ environ.Map // the environment outside the sandbox
	Workdir string      // the real current directory
	Project string      // its real root, or "" for a run with no project
	System  *scanner.System

	// CommandName is the command's first words, which a grant for it would name: `npm install`, or `npm run build`.
	CommandName      []string
	Script           string      // the file that an interpreter such as node is told to run, or ""
	Task             bool        // the command runs the project's own code; otherwise it counts as an install
	Dev              Entry[bool] // not set while nobody has decided
	DeclinedDev      bool        // the user said no to dev, for this command or for the project's tasks
	Fetch            Fetch       // set only for a task that has lost its registry to dev
	Installer        Installer
	Agent            Agent
	Ask              Entry[AskMode]
	AskWait          Entry[time.Duration] // how long a connection waits for an answer; zero is the default
	ClosedRegistries []string             // the hosts that the task would reach without dev
	TakesGrants      bool                 // personal grants apply to this run
	// WithheldUnlessDev names the variables that hold a marker, and would hold their values with dev.
	WithheldUnlessDev []string

	OutsideProject bool     // the user started the command in a directory that cannot be a project
	Creating       bool     // the command's job is to make files, as that of `npm create` is
	Creates        []string // the paths that such a command may have been told to make
	Downloads      []string // patterns of the programs, such as browsers, that tools download into their caches
	Outputs        []string // variables that name a directory for the command's results, and are passed if it is writable
	KnownCaches    []string // the caches of all built-in profiles, each beginning with ~

	Profiles []string // those that apply, in order
	Seccomp  Entry[seccomp.Preset]
	Network  Network
	Limits   Limits
	GUI      Entry[bool]
	Modules  []Entry[string]
	// Env is the environment inside the sandbox.
	Env    map[string]Entry[string]
	Passed []string // the variables that the user, and not a built-in list, passes from outside

	Registries   []registry.Host // those that paddock inspects
	UnusedLogins []UnusedLogin

	Paths  []PathRule
	Home   Entry[string]            // the name of a persistent private home, or ""
	Caches []Entry[string]          // paths that persist, private to the project
	Tools  []Entry[string]          // programs whose install directories are mounted, like the command's
	Files  map[string]Entry[string] // the content of files that the sandbox gets in place of the user's
	// Defaults protect granted directories. ProjectDefaults protect the project, and differ from them with dev.
	Defaults, ProjectDefaults project.Defaults
	Lifted                    map[string]Origin // the patterns that a profile took out of Defaults
	Dependencies              []string          // directories that the user says are not the project's own
	Secrets                   []string          // paths that stay hidden unless named exactly
	Shared                    []string          // real directories that are never a project or an install directory

	InstallSecrets []string // patterns under each toolchain's directory that stay hidden
	// Packages lists directories of the project, relative to it, that a parent project declares as workspaces.
	Packages []string

	// Untrusted is what the project's file widens without trust. It was left out, or accepted for this run.
	Untrusted []trust.Grant

	Notices []string // what the user should hear before the run

	grantPlaces []grants.Place // where the run's personal grants are, the most exact last
	// spellings are the forms of the command that a [commands] table or a grant may name. The last is PlainCommand.
	spellings [][]string

	writable []string // real paths outside the project that other runs from here can write, so no program is taken from them
}

// CacheDir is where the project's private caches are kept.
func (p *Policy) CacheDir() string {
	return filepath.Join(p.Dirs.Cache, "projects", project.Key(p.Project))
}

// CacheSource returns the private directory that stands in for a cache under home, such as ~/.npm.
func (p *Policy) CacheSource(cache string) string {
	relative, _ := filepath.Rel(p.Dirs.Home, cache)
	return filepath.Join(p.CacheDir(), strings.ReplaceAll(strings.TrimPrefix(relative, "."), "/", "-"))
}

// PlainCommand returns the command with its program's usual name, and with the options that stood before its verb
// moved behind its arguments. `pn -F web run dev` becomes `pnpm run dev -F web`.
func (p *Policy) PlainCommand() []string {
	if len(p.spellings) == 0 {
		return p.Command
	}
	return p.spellings[len(p.spellings)-1]
}
