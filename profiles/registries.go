package profiles

import (
	"encoding/pem"
	"path/filepath"
	"slices"
	"strings"

	"paddock/internal/cmdline"
	"paddock/internal/fspath"
	"paddock/internal/project"
	"paddock/internal/registry"
	"paddock/internal/ui"
	"paddock/netproxy"
	"paddock/scanner"
)

// UnusedLogin is a login that paddock cannot add to the run's downloads.
type UnusedLogin struct {
	Host, Why string
	Fix       string // the flags that would get it there, or ""
}

// endpoints is what the settings of the run's tools say about their registries.
type endpoints struct {
	urls, logins       []registry.Endpoint // from the user's own settings
	clientCertificates []string
	// The same from the project's files. A project is hostile, so its URLs never get the user's logins: it could name a
	// path of the registry's host at which a GET is no download.
	projectURLs, projectLogins []registry.Endpoint
}

var systemOrigin = Origin{Kind: SystemLayer}

func withProtocol(protocol string, endpoints []registry.Endpoint) []registry.Endpoint {
	for i := range endpoints {
		endpoints[i].Protocol = protocol
	}
	return endpoints
}

func hasHost(endpoints []registry.Endpoint, host string) bool {
	return slices.ContainsFunc(endpoints, func(e registry.Endpoint) bool { return e.Host == host })
}

// noteEndpoints keeps a tool's registries and logins, if there are download-only rules for it.
func (m *merger) noteEndpoints(tool string, found scanner.Registry) {
	protocol, known := registry.ProtocolOf(tool), &m.endpoints
	if protocol == "" {
		return
	}
	m.Network.InlineCAFiles = append(m.Network.InlineCAFiles, found.InlineCAFiles...)
	m.Network.CAOverrides = append(m.Network.CAOverrides, found.CAOverrides...)
	urls := found.URLs
	for _, host := range found.Hosts { // the tool's default, which no setting names
		if endpoint, ok := registry.ParseEndpoint("https://" + host); ok && !hasHost(urls, endpoint.Host) && !hasHost(urls, strings.TrimSuffix(host, ":80")) {
			urls = append(urls, endpoint)
		}
	}
	known.urls = append(known.urls, withProtocol(protocol, urls)...)
	known.clientCertificates = append(known.clientCertificates, found.ClientCertificates...)
	// Later logins win, and those of the command's own tool should.
	if logins := withProtocol(protocol, found.Logins); len(m.words) > 0 && tool == cmdline.Program(m.words[0]) {
		known.logins = append(known.logins, logins...)
	} else {
		known.logins = append(logins, known.logins...)
	}
}

// readProjectRegistries reads the project's own settings for npm and its kin. A registry that they name is allowed if
// the user has a login to it, which shows that the user knows it.
func (m *merger) readProjectRegistries() {
	known := &m.endpoints
	if !slices.Contains(m.registries, "npm") || len(m.Command) == 0 { // the lock must not depend on who has a login
		return
	}
	if m.Project == "" {
		m.planPublishing(nil)
		return
	}
	tree, err := project.Open(m.Project)
	if err != nil {
		return // the planner reports this
	}
	defer tree.Close()
	for _, dir := range slices.Backward(m.dirsUpToRoot()) {
		found := m.System.ProjectRegistries(func(name string) string { return tree.Text(m.inProject(dir, name)) })
		known.projectURLs = append(known.projectURLs, withProtocol("npm", found.URLs)...)
		for _, path := range found.Reads {
			m.Network.ProjectCAs += certificatesIn(tree.Text(m.inProject("/", fspath.Abs(path, dir, m.Dirs.Home))))
		}
		m.Network.CAOverrides = append(m.Network.CAOverrides, found.CAOverrides...)
		known.projectLogins = append(known.projectLogins, withProtocol("npm", found.Logins)...)
	}
	m.planPublishing(tree)
	for _, named := range known.projectURLs {
		rule, err := netproxy.ParseRule(named.Host, netproxy.Tool)
		if err != nil || hasHost(known.urls, named.Host) || !hasHost(known.logins, named.Host) {
			continue
		}
		// The project must not get a login sent in the clear over a network.
		if named.Path, named.Login = "/", (registry.Login{}); !named.IsLoopback() {
			named.Scheme = "https"
		}
		known.urls = append(known.urls, named)
		m.Network.Allow = append(m.Network.Allow, Entry[netproxy.Rule]{rule, systemOrigin})
	}
	m.settleProjectReferences()
}

// certificatesIn leaves out the rest of a file, since a project could name its .env as its CA.
func certificatesIn(text string) string {
	var certificates []byte
	for block, rest := pem.Decode([]byte(text)); block != nil; block, rest = pem.Decode(rest) {
		if block.Type == "CERTIFICATE" {
			certificates = append(certificates, pem.EncodeToMemory(block)...)
		}
	}
	return string(certificates)
}

// inProject returns the path of a file in one of the project's directories, relative to the project.
func (m *merger) inProject(dir, name string) string {
	relative, _ := filepath.Rel(m.Project, filepath.Join(dir, name))
	return relative
}

// settleProjectReferences deals with a login such as ${NPM_TOKEN} in the project's files. A project could name any of the
// user's variables, and any host. So it gets only a variable that is meant for npm, sent to one of the user's registries.
func (m *merger) settleProjectReferences() {
	known := &m.endpoints
	known.projectURLs = slices.DeleteFunc(known.projectURLs, func(e registry.Endpoint) bool { return e.Variable != "" })
	known.projectLogins = slices.DeleteFunc(known.projectLogins, func(login registry.Endpoint) bool {
		if _, passed := m.Env[login.Variable]; login.Variable == "" || passed {
			return passed
		}
		if !m.inherit.enabled { // a task gets a marker anyway; Yarn stops at a variable that is not set
			m.Env[login.Variable] = Entry[string]{registry.Placeholder, systemOrigin}
		}
		isUsers := slices.ContainsFunc(known.urls, func(e registry.Endpoint) bool {
			return e.Protocol == login.Protocol && e.Host == login.Host && strings.HasPrefix(e.Path, login.Path)
		})
		if isUsers && (strings.Contains(login.Variable, "NPM") || login.Variable == "NODE_AUTH_TOKEN") {
			known.logins = append(known.logins, login)
		} else if isUsers || hasHost(known.projectURLs, login.Host) {
			m.UnusedLogins = append(m.UnusedLogins, UnusedLogin{login.Host, "only the project's settings, and not yours, send $" + login.Variable + " there",
				"--secret " + ui.Quote(login.Variable+"@"+login.Host)})
		}
		return true
	})
}

// inspectRegistries makes the registries that profiles allow download-only, with the logins added outside.
func (m *merger) inspectRegistries() error {
	known := &m.endpoints
	if len(m.registries) == 0 || m.Network.Mode.Value == NetOff {
		return nil
	}
	builtin, named := map[string]bool{}, map[string]bool{}
	for _, rule := range m.Network.Allow {
		host := siteOf(rule.Value.String())
		if !isBuiltin(rule) {
			named[host] = true
		} else if builtin[host] = true; registry.ProtocolOf(host) != "" && !hasHost(known.urls, host) {
			known.urls = append(known.urls, registry.Endpoint{Protocol: registry.ProtocolOf(host), Scheme: "https", Host: host, Path: "/"})
		}
	}
	everyURL := slices.Concat(known.urls, known.projectURLs)
	ofProject := registry.Combine(everyURL, known.projectLogins)
	all := append(registry.Combine(known.urls, known.logins), ofProject...)
	seen := map[string]bool{}
	for _, endpoint := range slices.Concat(everyURL, known.projectLogins) {
		name := endpoint.Host
		if seen[name] {
			continue
		}
		seen[name] = true
		host := registry.Host{Name: name, Endpoints: onHost(all, name), Publishes: m.publishing.packages, Identifies: m.publishing.identifies}
		switch {
		case !hasHost(known.urls, name) || !builtin[siteOf(name)]:
			// Only the project knows this registry. If the user allows it, it gets the project's token, which the sandbox has not.
			host.Endpoints, host.Open = onHost(ofProject, name), true
			hasToken := host.HasLogin() || m.hidesPathTokens() && slices.ContainsFunc(host.Endpoints, registry.Endpoint.HasPathToken)
			if m.Network.Mode.Value == NetFull {
				m.noteTunnel(host, "--net full bypasses the proxy that adds it")
			}
			if !hasToken || m.Network.Mode.Value == NetFull || m.Dev.Value {
				continue
			}
		case m.Network.Mode.Value == NetFull:
			m.noteTunnel(host, "--net full bypasses the proxy that adds it")
			continue
		case named[siteOf(name)]:
			m.noteTunnel(host, "paddock adds no login to a host that your own --domain names")
			continue
		case slices.ContainsFunc(known.clientCertificates, func(h string) bool { return siteOf(h) == siteOf(name) }):
			m.noteTunnel(host, "paddock adds no login where a client certificate is used")
			continue
		}
		if err := m.inspectRegistry(host); err != nil {
			return err
		}
	}
	return nil
}

// siteOf gives a host one spelling, without the ports that a rule covers unasked.
func siteOf(host string) string {
	rule, _ := netproxy.ParseDeny(host)
	return strings.TrimSuffix(strings.TrimSuffix(rule.String(), ":443"), ":80")
}

func onHost(endpoints []registry.Endpoint, host string) []registry.Endpoint {
	return slices.DeleteFunc(slices.Clone(endpoints), func(e registry.Endpoint) bool { return e.Host != host })
}

// noteTunnel prepares the explanation for a download that fails for want of a login.
func (m *merger) noteTunnel(host registry.Host, why string) {
	if slices.ContainsFunc(host.Endpoints, func(e registry.Endpoint) bool { return e.Login.IsSet() && !slices.Contains(m.Passed, e.Variable) }) {
		m.UnusedLogins = append(m.UnusedLogins, UnusedLogin{Host: host.Name, Why: why})
	}
}

func (m *merger) inspectRegistry(host registry.Host) error {
	if m.hidesPathTokens() && slices.ContainsFunc(host.Endpoints, registry.Endpoint.HasPathToken) {
		host.HidePathTokens()
		for _, settings := range []map[string]Entry[string]{m.Files, m.Env} {
			for name, setting := range settings {
				if isBuiltin(setting) {
					settings[name] = Entry[string]{host.Mask(setting.Value), setting.Origin}
				}
			}
		}
		// npm would write the asterisks into package-lock.json, which would then be of no use outside the sandbox.
		m.Env["npm_config_omit_lockfile_registry_resolved"] = Entry[string]{"true", systemOrigin}
	}
	m.addPlaceholderLogins(host)
	inspection, err := host.Inspection()
	if err != nil && host.Open {
		return nil // no rule can allow a malformed host
	}
	if inspection.WayOut = m.AllowCommand("--domain " + ui.Quote(host.Name)); host.Open {
		inspection.WayOut = "take the token out of the project's settings"
	}
	m.Registries = append(m.Registries, host)
	m.Network.Inspect = append(m.Network.Inspect, Entry[netproxy.Inspection]{inspection, systemOrigin})
	return err
}

// hidesPathTokens reports whether the command can do without the real URL of its registry. The other tools write that
// URL into their lock files.
func (m *merger) hidesPathTokens() bool {
	if len(m.words) == 0 {
		return false
	}
	program := cmdline.Program(m.words[0])
	return isOneOf(program, "npm|npx|pip|go") || program == "python" && slices.Contains(m.words, "pip")
}
