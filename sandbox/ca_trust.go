package sandbox

import (
	"path/filepath"
	"slices"

	"paddock/internal/fspath"
	"paddock/netproxy"
	"paddock/profiles"
)

// The files through which the command trusts the run's CA.
const (
	caBundlePath = "/run/paddock/ca-bundle.pem" // the run's CA, the user's own, and the system's
	caExtraPath  = "/run/paddock/ca-extra.pem"  // for Node, which adds a file to the CAs that it has, and parses it at each start
)

// MountsWithoutCA returns the mounts that the run would have if no host were inspected. The others hold a certificate
// that is new in each run.
func (p *Plan) MountsWithoutCA() []Mount { return p.withoutCA }

// makeRunCA makes the run's CA if a host is inspected.
func (p *planner) makeRunCA() (err error) {
	if network := p.Policy.Network; len(network.Inspect) > 0 && network.Mode.Value != profiles.NetFull {
		p.ca, err = netproxy.NewCA()
	}
	return err
}

// addCAMounts has each kind of client trust the run's CA.
func (p *planner) addCAMounts() {
	if p.withoutCA = p.Mounts; p.ca == nil {
		return
	}
	network := p.Policy.Network
	own := slices.Concat(network.CAFiles, network.InlineCAFiles, netproxy.CADirFiles(p.Env["SSL_CERT_DIR"].Value))
	variables := []string{
		"SSL_CERT_FILE", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE", "GIT_SSL_CAINFO", "PIP_CERT", "CARGO_HTTP_CAINFO",
		"HTTPLIB2_CA_CERTS", "GRPC_DEFAULT_SSL_ROOTS_FILE_PATH",
	}
	for _, name := range netproxy.CAVariables() {
		if path := p.Env[name].Value; path != "" {
			own, variables = append(own, path), append(variables, name)
		}
	}
	extra := netproxy.ReadCertificates(p.Env["NODE_EXTRA_CA_CERTS"].Value, p.Env["DENO_CERT"].Value)
	p.addCAFile(caBundlePath, append(netproxy.WithSystemCertificates(own), network.ProjectCAs...), append(variables, network.CAOverrides...)...)
	p.addCAFile(caExtraPath, extra, "NODE_EXTRA_CA_CERTS", "DENO_CERT")
	// A setting such as npm's cafile overrides the variables, so the file that it names gets the run's CA too.
	for _, path := range slices.Compact(slices.Sorted(slices.Values(network.CAFiles))) {
		if certificates := netproxy.ReadCertificates(path); len(certificates) > 0 {
			p.replaceCAFile(path, append(certificates, p.ca.PEM()...))
		}
	}
	if store := p.javaTrustStore(); store != "" {
		p.caFiles = []string{store}
		p.replaceCAFile(store, javaKeyStore(slices.Concat(p.ca.PEM(), netproxy.WithSystemCertificates([]string{store}))))
	}
	p.Mounts = p.mounts.ordered()
}

func (p *planner) addCAFile(path string, certificates []byte, variables ...string) {
	content := string(certificates) + string(p.ca.PEM())
	p.add(Mount{Kind: Generated, Path: path, Origin: profiles.Core, content: content, copied: p.mounts.above(path).Kind == Scratch})
	for _, name := range variables {
		p.Env[name] = profiles.Entry[string]{Value: path, Origin: profiles.Core}
	}
}

// replaceCAFile leaves a file of the project alone, where git would see the change.
func (p *planner) replaceCAFile(path string, content []byte) {
	path = fspath.Real(path)
	if at := p.At(path); at.Kind == ReadOnly && at.ShowsRealFiles() && !fspath.Within(path, p.Policy.Project) {
		p.add(Mount{Kind: Generated, Path: path, Origin: profiles.Core, content: string(content)})
	}
}

// javaTrustStore returns the file of CAs of the user's Java, if the run may use it. Java reads no variable but
// JAVA_TOOL_OPTIONS, which it announces on stderr, so the file itself is replaced.
func (p *planner) javaTrustStore() string {
	if !p.Policy.Network.HasSecretsOrRequests() && !slices.Contains(profiles.Values(p.Policy.Tools), "java") {
		return ""
	}
	home := p.Policy.Environ["JAVA_HOME"]
	if java, found := p.Policy.Search().Find("java"); home == "" && found {
		home = filepath.Dir(filepath.Dir(fspath.Real(java)))
	}
	for _, place := range []string{"lib/security/cacerts", "jre/lib/security/cacerts"} {
		if store, err := p.resolver.Resolve(filepath.Join(home, place)); filepath.IsAbs(home) && err == nil && !fspath.WithinAny(store.Path, p.hostile) {
			return store.Path
		}
	}
	return ""
}
