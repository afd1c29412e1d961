package profiles

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"paddock/internal/config"
	"paddock/internal/config/grants"
	"paddock/internal/environ"
	"paddock/internal/fspath"
	"paddock/internal/project"
	"paddock/internal/ui"
	"paddock/internal/xdg"
	"paddock/netproxy"
	"paddock/scanner"
)

// Untrusted is what becomes of the grants of a project's file that its user has not trusted.
type Untrusted int

// The ways to treat them.
const (
	Refuse     Untrusted = iota // Resolve fails with an *UntrustedError
	AcceptOnce                  // they apply, and nothing is stored
	LeaveOut                    // the rest of the file applies; for reports, never for a run
)

// Request is what a caller says about a run.
type Request struct {
	Command []string
	Flags   []FlagValue
	Dir     string   // where the run starts; "" is this process's working directory
	Environ []string // the environment outside the sandbox, as NAME=VALUE; nil is this process's
	// Base names a built-in profile that applies before all others, such as mcp/server. It may be "".
	Base string
	// NoProject runs with no project, and reads no paddock.toml.
	NoProject bool
	// BuiltinOnly reads no profiles.toml, for a sandbox of paddock's own.
	BuiltinOnly bool
	// Bare leaves out the paths, the variables and the project's defaults that core.toml gives to every other run.
	Bare bool
	// NoGrants leaves out the user's personal grants, as NoProject and BuiltinOnly do too.
	NoGrants bool
	// Inspect allows hosts whose requests the caller wants to see, as if flags had named them.
	Inspect []netproxy.Inspection
	// AsInstall treats the command as an install, whatever it is.
	AsInstall bool
	// GlobalGrants applies the grants that the user made for every project in spite of NoProject.
	GlobalGrants bool
	// Runtime names a built-in profile that applies, without its network, to a program that no profile knows.
	Runtime   string
	Untrusted Untrusted
}

// Resolve merges the layers for a run. It writes nothing; what it had to learn about the
// system is kept by Policy.System.Save.
func Resolve(request Request) (*Policy, error) {
	m, err := newMerger(request)
	if err != nil {
		return nil, err
	}
	flags, err := layerOfFlags(request.Flags, m.Workdir)
	if err != nil {
		return nil, err
	}
	if request.Base != "" {
		if err := m.applyBuiltin(request.Base); err != nil {
			return nil, err
		}
	}
	if !request.BuiltinOnly {
		if err := m.loadCatalog(); err != nil {
			return nil, err
		}
	}
	file, err := m.loadProjectFile()
	if err != nil {
		return nil, err
	}
	var personal []*grants.Store
	if !request.NoGrants && (!request.NoProject || request.GlobalGrants) && !request.BuiltinOnly {
		if personal, err = m.loadPersonalGrants(); err != nil {
			return nil, err
		}
	}
	m.recogniseCommand()
	m.taskProfile = cmp.Or(m.taskProfile, request.Runtime)
	if request.NoProject { // an MCP server sees only what its flags grant
		m.Script, m.agentProfile = "", ""
	}
	m.Task = m.Task && !request.AsInstall && !request.NoProject
	if err := m.applyProfiles(file, personal, flags, request); err != nil {
		return nil, err
	}
	m.recogniseInstaller()
	for _, root := range m.parents {
		if err := m.inheritDefaults(root); err != nil {
			return nil, err
		}
	}
	if file != nil {
		if err := m.applyProject(file, request.Untrusted); err != nil {
			return nil, err
		}
	}
	if err := m.applyPersonalGrants(personal); err != nil {
		return nil, err
	}
	if err := m.apply(flags); err != nil {
		return nil, err
	}
	for _, inspection := range request.Inspect {
		m.Network.Mode = Entry[NetMode]{NetAllow, Core}
		m.Network.allowAndInspect(inspection, Core)
	}
	if request.AsInstall {
		m.Dev = Entry[bool]{}
	}
	if err := m.finish(); err != nil {
		return nil, err
	}
	return &m.Policy, nil
}

func (m *merger) loadCatalog() error {
	if m.catalog != nil {
		return nil
	}
	file, err := m.readProfiles()
	if err == nil {
		m.catalog, err = m.decodeProfiles(file)
	}
	return err
}

// applyProfiles applies the profiles that the command, the project's file, the personal grants and the flags select.
// file may be nil.
func (m *merger) applyProfiles(file *projectFile, personal []*grants.Store, flags *layer, request Request) error {
	var asked []string
	if file != nil {
		asked = file.only(func(s config.Setting) bool {
			return s.Key == config.KeyProfiles && (request.Untrusted != LeaveOut || file.trusts(config.Setting{Command: s.Command, Key: s.Key, Value: fold(s.Value)}))
		}).values(config.KeyProfiles, m.spellings...)
	}
	for _, store := range personal {
		asked = append(asked, layerOfGrants(store).values(config.KeyProfiles, m.spellings...)...)
	}
	names, layers, err := m.profileLayers(append(asked, flags.values(config.KeyProfiles, nil)...))
	if err != nil {
		return err
	}
	err = m.apply(layers...)
	m.Profiles, m.profileHosts = names, len(m.Network.Allow) > 0 || len(m.registries) > 0 || m.Network.HasSecretsOrRequests()
	return err
}

// newMerger applies the core layer and finds the project.
func newMerger(request Request) (*merger, error) {
	workdir, err := request.realDir()
	if err != nil {
		return nil, err
	}
	if request.Environ == nil {
		request.Environ = os.Environ()
	}
	outside := environ.Parse(request.Environ)
	dirs, err := xdg.FindFor(outside, workdir)
	if err != nil {
		return nil, err
	}
	m := &merger{agents: map[string]*layer{}, Policy: Policy{
		Agent:   Agent{Defaults: map[string]string{}, LeftOut: map[string]string{}},
		Command: request.Command, Dirs: dirs, Environ: outside, Workdir: workdir,
		Env: map[string]Entry[string]{}, Files: map[string]Entry[string]{}, Lifted: map[string]Origin{},
	}}
	m.Shared = []string{m.real(dirs.Home)}
	if runtime := outside["XDG_RUNTIME_DIR"]; filepath.IsAbs(runtime) {
		m.Shared = append(m.Shared, m.real(runtime))
	}
	for _, name := range builtinNames() {
		m.builtins = append(m.builtins, builtinLayer(name))
	}
	m.KnownCaches = m.knownCaches()
	core := builtinLayer(coreName)
	if request.Bare {
		core = core.only(func(s config.Setting) bool { return !strings.Contains(s.Key, ".") })
	}
	m.Network.Mode = Entry[NetMode]{NetOff, core.origin}
	if err := m.apply(core); err != nil {
		return nil, err
	}
	m.followSecrets()
	if !request.NoProject {
		m.findProject()
	}
	m.addToolSecrets()
	return m, nil
}

// realDir returns the request's directory with no symlink in it.
func (r Request) realDir() (string, error) {
	if filepath.IsAbs(r.Dir) {
		return filepath.EvalSymlinks(r.Dir)
	}
	// os.Getwd would prefer $PWD, which keeps the symlinks by which the user came.
	current, err := unix.Getwd()
	if err != nil {
		return "", ui.Hint(fmt.Errorf("the current directory is gone: %w", err), "change to one that exists")
	}
	return fspath.Real(filepath.Join(current, r.Dir)), nil
}

// TooBroad reports whether a real directory is home, a directory that everything shares, or above one of them.
func (p *Policy) TooBroad(dir string) bool {
	return slices.ContainsFunc(p.Shared, func(shared string) bool { return fspath.Within(shared, dir) })
}

func (m *merger) isPrivate(path string) bool { return fspath.WithinAny(path, m.private) }

// cannotBeProject reports whether a real directory cannot be a project.
func (m *merger) cannotBeProject(dir string) bool { return m.TooBroad(dir) || m.isPrivate(dir) }

func (m *merger) findProject() {
	m.private = append([]string{"/proc", "/sys", "/dev/pts"}, m.Secrets...)
	for _, path := range m.Dirs.Own() {
		m.private = append(m.private, m.real(path))
	}
	m.Project = project.Find(m.Workdir, m.cannotBeProject)
	if m.OutsideProject = m.Project == ""; m.OutsideProject {
		m.Notices = append(m.Notices, fmt.Sprintf(
			"%s is not a project, so the command gets an empty directory; change into a project, or grant paths with --ro or --rw", m.Workdir))
		return
	}
	m.parents = m.parentProjects()
	m.writable = slices.Clone(m.parents)
}

// finish adds what depends on all layers: what a task gets, the common hosts, and what the user's tools say of their
// registries.
func (m *merger) finish() error {
	if err := cmp.Or(m.applyTaskLayers(), m.finishAgent()); err != nil {
		return err
	}
	if m.askedAllow && !m.profileHosts {
		if err := m.applyBuiltin(commonName); err != nil {
			return err
		}
	}
	if m.Network.Mode.Value == NetFull && len(m.Network.Deny) > 0 {
		m.Notices = append(m.Notices, fmt.Sprintf("network.deny (%s) has no effect on the full network; --net allow --domain '*' keeps it", m.Network.Deny[0].Origin))
	}
	m.completeSecrets()
	m.System = scanner.Load(m.Dirs, m.Environ, m.Search())
	for _, tool := range m.registries {
		if err := m.addRegistry(tool); err != nil {
			return err
		}
	}
	m.spareYarnCache()
	m.noteOutputVariables()
	if err := m.addGitSettings(); err != nil {
		return err
	}
	m.readProjectRegistries()
	m.closeRegistries()
	if err := m.inspectRegistries(); err != nil {
		return err
	}
	m.inheritEnvironment()
	m.inspectNamedHosts()
	return nil
}

// Search finds programs on PATH, but none that this run's sandbox could have written, and no shim.
func (p *Policy) Search() fspath.Search {
	avoid := append([]string{p.Project, fspath.Real(p.Dirs.Shims())}, p.writable...)
	for _, rule := range p.Paths {
		if rule.Access == Writable {
			avoid = append(avoid, fspath.Real(rule.Path))
		}
	}
	return fspath.Search{PATH: p.Environ["PATH"], Avoid: avoid}
}

func (m *merger) addRegistry(tool string) error {
	registry, err := m.System.Registry(tool, func(variable string) bool { _, passed := m.Env[variable]; return passed })
	if err != nil && m.askedAllow && !m.profileHosts {
		// The run did not ask for this tool, and is only tighter without its hosts.
		m.Notices = append(m.Notices, err.Error())
	} else if err != nil {
		return err
	}
	system := Origin{Kind: SystemLayer}
	for _, host := range registry.Hosts {
		// Settings have entries that no tool could connect to, such as 0.0.0.0. The run is only tighter without them.
		if rule, err := netproxy.ParseRule(host, netproxy.Tool); err == nil {
			m.Network.Allow = append(m.Network.Allow, Entry[netproxy.Rule]{rule, system})
		}
	}
	m.Notices = append(m.Notices, registry.Notices...)
	for name, value := range registry.Env {
		if known, isSet := m.Env[name]; !isSet || known.Origin.Builtin() {
			m.Env[name] = Entry[string]{value, system}
		}
	}
	for path, content := range registry.Files {
		m.Files[path] = Entry[string]{content, system}
	}
	for _, path := range registry.Caches {
		m.Caches = append(m.Caches, Entry[string]{path, system})
	}
	for _, path := range slices.Concat(registry.Reads, registry.Shows) {
		m.showFound(path, system)
	}
	m.Network.CAFiles = append(m.Network.CAFiles, registry.Reads...)
	m.Network.Upstream = append(m.Network.Upstream, registry.Upstream...)
	m.noteEndpoints(tool, registry)
	return nil
}
