package profiles

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"paddock/internal/ui"
	"paddock/netproxy"
	"paddock/scanner/secrets"
)

// PlaceholderPrefix begins the value that a command finds in a variable that --secret names.
const PlaceholderPrefix = "paddock-secret-"

func (m *merger) addSecret(value string) error {
	secret, err := netproxy.ParseSecret(value, m.ruleSource())
	if err != nil {
		return err
	}
	// Many tokens are also valid names. This one would go into messages, the log or a file.
	if _, isSet := m.Environ[secret.Name]; !isSet && m.isValue(secret.Name) {
		return ui.Hint(errors.New("what comes before @ is a secret's value, and not a variable's name"), "leave out the $, as in GITHUB_TOKEN@api.github.com")
	}
	m.wantNetwork()
	m.Network.Secrets = append(m.Network.Secrets, entry(m, secret))
	m.pass(secret.Name, "") // inspectNamedHosts fills in the placeholder, after every layer that could pass the real value
	return nil
}

func (m *merger) isValue(word string) bool {
	for name, value := range m.Environ {
		if value == word && secrets.IsSecretName(name) {
			return true
		}
	}
	return len(secrets.Find(word)) > 0
}

func (m *merger) addRequestRule(value string) error {
	rule, err := netproxy.ParseRequestRule(value, m.ruleSource())
	m.wantNetwork()
	m.Network.Requests = append(m.Network.Requests, entry(m, rule))
	return err
}

// inspectNamedHosts turns the request rules and the secrets into inspections, and gives each secret its placeholder.
// Their hosts are allowed only now, so that they do not count as named with --domain, which opens a registry to uploads.
func (m *merger) inspectNamedHosts() {
	network := &m.Network
	rules, limited := Values(network.Requests), map[string]bool{}
	for _, rule := range network.Requests {
		if host := rule.Value.Rule; !limited[host.String()] {
			limited[host.String()] = true
			network.allowAndInspect(netproxy.LimitRequests(host, rules), rule.Origin)
		}
	}
	placeholders := map[string]string{} // by value
	for _, secret := range network.Secrets {
		name := secret.Value.Name
		value := m.secretValue(name)
		if placeholders[value] == "" && m.Agent.enabled {
			placeholders[value] = m.lastingPlaceholder(name)
		} else if placeholders[value] == "" {
			placeholders[value] = PlaceholderPrefix + strings.TrimPrefix(withheldMarker(), WithheldPrefix)
		}
		m.Env[name] = Entry[string]{placeholders[value], secret.Origin}
		network.allowAndInspect(secret.Value.Inspection(placeholders[value], value), secret.Origin)
	}
	// People export one token under several names, such as GH_TOKEN and GITHUB_TOKEN.
	for name, variable := range m.Env {
		if placeholder := placeholders[strings.TrimSpace(variable.Value)]; placeholder != "" && len(variable.Value) >= netproxy.MinSecretBytes {
			m.Env[name] = Entry[string]{placeholder, variable.Origin}
		}
	}
}

func (n *Network) allowAndInspect(inspection netproxy.Inspection, origin Origin) {
	n.Allow = append(n.Allow, Entry[netproxy.Rule]{inspection.Rule, origin})
	n.Inspect = append(n.Inspect, Entry[netproxy.Inspection]{inspection, origin})
}

// HasSecretsOrRequests reports whether a layer has set env.secrets or network.requests.
func (n *Network) HasSecretsOrRequests() bool { return len(n.Secrets)+len(n.Requests) > 0 }

// secretValue drops the line ending that a value read from a file often has.
func (p *Policy) secretValue(name string) string { return strings.TrimSpace(p.Environ[name]) }

// CheckInspection fails if a secret or a request rule could not do its job in a run. Resolve does not, so that a policy
// can be listed and locked by someone who lacks the secrets.
func (p *Policy) CheckInspection() error {
	network := p.Network
	if network.Mode.Value == NetFull && network.HasSecretsOrRequests() {
		return ui.Hint(fmt.Errorf("secrets and request rules need paddock's proxy, and the full network (%s) has none", network.Mode.Origin),
			"--net allow --domain '*' allows every public host through the proxy")
	}
	for _, secret := range network.Secrets {
		name := secret.Value.Name
		var problem string
		fix := "pass it with --env " + name + " in place of --secret"
		switch value := p.secretValue(name); {
		case value == "":
			problem, fix = "is not set, or is empty", "export it in the shell that starts paddock"
		case len(value) < netproxy.MinSecretBytes:
			problem = fmt.Sprintf("has fewer than %d characters, so it cannot be told from other text in a response", netproxy.MinSecretBytes)
		case strings.ContainsFunc(value, unicode.IsControl):
			problem = "has a line break or another control character, which a header cannot hold"
		default:
			continue
		}
		return ui.Hint(fmt.Errorf("the secret for %s (%s) needs the variable %s, which %s", secret.Value.Rule, secret.Origin, name, problem), "%s", fix)
	}
	return nil
}

// InspectedHosts describes each inspection that the run can use, as in "api.github.com: gets GITHUB_TOKEN".
func (p *Policy) InspectedHosts() (described []Entry[string]) {
	for _, inspection := range p.Network.Inspect {
		described = append(described, Entry[string]{inspection.Value.Rule.String() + ": " + inspection.Value.Purpose, inspection.Origin})
	}
	return slices.Compact(described)
}
