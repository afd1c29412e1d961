package scanner

import (
	"fmt"
	"net/url"
	"slices"
	"strings"

	"paddock/internal/fspath"
	"paddock/internal/registry"
	"paddock/internal/safefile"
)

// Registry is where one of the user's package managers downloads from, and its settings without the credentials.
type Registry struct {
	Hosts    []string          // HOST or HOST:PORT
	Files    map[string]string // settings files by path, as the sandbox is to see them
	Env      map[string]string // settings that are environment variables
	Reads    []string          // files that the settings name, such as a CA bundle
	Shows    []string          // other paths that they name, which hold no CA certificates in PEM
	Notices  []string          // what the user should hear
	Caches   []string          // directories that the tool must find at the same path as outside
	Upstream []string          // the proxy in the tool's settings, as HTTPS_PROXY=URL and the like

	URLs, Logins       []registry.Endpoint // the registries as the settings name them, and the user's logins
	InlineCAFiles      []string            // settings files that hold CA certificates themselves
	CAOverrides        []string            // variables that override a setting which names CAs, where paddock cannot add the run's to it
	ClientCertificates []string            // the hosts for which the tool has one
}

// registryFacts is the cached answer of one tool.
type registryFacts struct {
	Stamp string   `toml:"stamp"`
	Hosts []string `toml:"hosts"`
	Files []string `toml:"files"` // the settings files that the tool reads
}

// Registry reads a tool's settings, and asks the tool itself where only it knows its default.
// passed reports whether the user gives a variable to the sandbox, so that settings may refer to it.
func (s *System) Registry(tool string, passed func(variable string) bool) (Registry, error) {
	switch tool {
	case "npm":
		return s.npmRegistry(passed)
	case "yarn-default":
		return s.yarnDefault()
	case "pnpm-default":
		return s.askPnpm()
	}
	rules, known := s.settingsRules()[tool]
	if !known {
		return Registry{}, fmt.Errorf("no way to ask %q for its registry", tool)
	}
	f := filter{settingsRules: rules, home: s.dirs.Home, env: s.env, passed: passed}
	f.Files, f.Env = map[string]string{}, map[string]string{}
	for _, file := range rules.files {
		f.readFile(tool, file)
	}
	f.filterVariables()
	var err error
	switch tool {
	case "go":
		f.Hosts, err = s.goHosts()
	case "pnpm":
		err = s.completePnpm(&f.Registry)
	case "maven":
		s.completeMaven(&f)
	case "gradle":
		s.completeGradle(&f)
	}
	if f.hasClientCertificate {
		f.ClientCertificates = slices.Clone(f.Hosts)
	}
	s.readLogins(tool, &f)
	slices.Sort(f.Hosts)
	f.Hosts = slices.Compact(f.Hosts)
	return f.Registry, err
}

// readFile makes the sandbox's copy of one settings file.
//
// A mistake in one tool's file must not stop the other tools of its profile. Nor may that tool go on with no settings,
// and so with the public registry. So the copy of a file that does not parse is one that does not parse either.
func (f *filter) readFile(tool string, file settingsFile) {
	var texts, found []string
	for _, source := range file.sources {
		if text, err := safefile.ReadText(source); err == nil {
			texts, found = append(texts, text), append(found, source)
		}
	}
	if len(texts) == 0 {
		return
	}
	safe, err := file.format(f, texts)
	if err != nil { // the parser's error is left out, because it may quote a token
		notice := fmt.Sprintf("cannot read %s's settings: a syntax error in %s; run %[1]s outside paddock to see where", tool, strings.Join(found, " or "))
		safe, f.Notices = "{ paddock "+notice+"\n", append(f.Notices, notice)
	}
	f.Files[fspath.Abs(file.inside, f.home, f.home)] = safe
}

// askTool is runOutside for a tool that `paddock wrap` may have wrapped. A version manager's launcher can end up starting
// paddock's shim, which would ask the tool again without end. PADDOCK_BYPASS makes the shim run the real tool.
func (s *System) askTool(program string, args []string, env ...string) ([]byte, error) {
	return s.runOutside(program, args, append(env, "PADDOCK_BYPASS=1")...)
}

// cachedFacts returns a tool's cached answer. It calls learn for a new one if the tool's executable, its settings
// files or the values in settings have changed.
func (s *System) cachedFacts(tool string, settings []string, learn func(program string) (registryFacts, error)) (registryFacts, error) {
	program, installed := s.search.Find(strings.Fields(tool)[0]) // more words tell one question from another
	if !installed {
		return registryFacts{}, nil
	}
	stampOf := func(known registryFacts) string { return stamp(append([]string{program}, known.Files...), settings...) }
	fresh := false
	useIfFresh := func(from facts) bool {
		if known := from.Registries[tool]; known.Stamp == stampOf(known) {
			s.known.Registries[tool], fresh = known, true
		}
		return fresh
	}
	if !useIfFresh(s.known) {
		s.lockQueries(useIfFresh)
	}
	if fresh {
		return s.known.Registries[tool], nil
	}
	known, err := learn(program)
	if err != nil {
		return registryFacts{}, fmt.Errorf("cannot learn %s's settings: %w", tool, err)
	}
	slices.Sort(known.Hosts)
	known.Hosts = slices.Compact(known.Hosts)
	known.Stamp = stampOf(known)
	s.known.Registries[tool], s.changed = known, true
	return known, nil
}

// hostsOf returns the hosts of those addresses that are http or https URLs. A wildcard is not a host.
func hostsOf(addresses ...string) []string {
	var hosts []string
	for _, address := range addresses {
		if parsed, err := url.Parse(address); err == nil && strings.HasPrefix(parsed.Scheme, "http") && parsed.Host != "" && !strings.Contains(parsed.Host, "*") {
			hosts = append(hosts, parsed.Host)
		}
	}
	return hosts
}

// withoutUserinfo drops the name and password from each URL in text.
func withoutUserinfo(text string) string {
	parts := strings.Split(text, "://")
	for i, part := range parts[1:] {
		authority := part[:strings.IndexAny(part+"/", "/ \t\r\n")]
		if _, err := url.Parse("//" + authority); err != nil { // a password with a slash in it
			authority = part[:strings.IndexAny(part+" ", " \t\r\n")]
		}
		parts[i+1] = part[strings.LastIndexByte(authority, '@')+1:]
	}
	return strings.Join(parts, "://")
}
