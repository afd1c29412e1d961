package sandbox

import (
	"slices"

	"paddock/netproxy"
	"paddock/profiles"
)

// The files through which the command trusts the run's CA.
const (
	caBundlePath = "/run/paddock/ca-bundle.pem" // the system's CAs, the user's own, and the run's
	caExtraPath  = "/run/paddock/ca-extra.pem"  // for clients that add a file to the CAs that they have
)

// trustRunCA makes the run's CA if a host is inspected, and has each kind of client trust it.
func (p *planner) trustRunCA() (err error) {
	if len(p.Policy.Network.Inspect) == 0 || p.Policy.Network.Mode.Value == profiles.NetFull {
		return nil
	}
	if p.ca, err = netproxy.NewCA(); err != nil {
		return err
	}
	own := slices.Clone(p.Policy.Network.CAFiles)
	for _, name := range netproxy.CAVariables() {
		own = append(own, p.Env[name].Value)
	}
	p.addCAFile(caExtraPath, []string{p.Env["NODE_EXTRA_CA_CERTS"].Value}, "NODE_EXTRA_CA_CERTS")
	p.addCAFile(caBundlePath, append(own, "/etc/ssl/certs/ca-certificates.crt"),
		"SSL_CERT_FILE", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE", "GIT_SSL_CAINFO", "PIP_CERT", "CARGO_HTTP_CAINFO")
	return nil
}

func (p *planner) addCAFile(path string, sources []string, variables ...string) {
	content := string(p.ca.PEM()) + string(netproxy.ReadCertificates(sources))
	p.add(Mount{Kind: Generated, Path: path, Origin: profiles.Core, content: content, copied: true})
	for _, name := range variables {
		p.Env[name] = profiles.Entry[string]{Value: path, Origin: profiles.Core}
	}
}
