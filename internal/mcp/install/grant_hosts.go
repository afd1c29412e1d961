package install

import (
	"cmp"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"paddock/netproxy"
	"paddock/scanner/secrets"
)

// apiHosts returns where the servers for a service connect, which their entries do not say.
func apiHosts(service string) []string {
	return strings.Fields(map[string]string{
		"airtable":    "api.airtable.com content.airtable.com",
		"anthropic":   "api.anthropic.com",
		"brave":       "api.search.brave.com",
		"context7":    "context7.com mcp.context7.com",
		"exa":         "api.exa.ai",
		"figma":       "api.figma.com",
		"firecrawl":   "api.firecrawl.dev",
		"gemini":      "generativelanguage.googleapis.com",
		"github":      "api.github.com",
		"gitlab":      "gitlab.com",
		"huggingface": "huggingface.co",
		"linear":      "api.linear.app",
		"maps":        "maps.googleapis.com",
		"notion":      "api.notion.com",
		"openai":      "api.openai.com",
		"perplexity":  "api.perplexity.ai",
		"sentry":      "sentry.io *.sentry.io",
		"slack":       "slack.com",
		"stripe":      "api.stripe.com mcp.stripe.com",
		"supabase":    "api.supabase.com supabase.com",
		"tavily":      "api.tavily.com",
	}[service])
}

func defaultPort(scheme string) string {
	return map[string]string{
		"http": "80", "ws": "80", "https": "443", "wss": "443", "postgres": "5432", "postgresql": "5432", "pg": "5432",
		"mysql": "3306", "mariadb": "3306", "redis": "6379", "rediss": "6379", "mongodb": "27017", "bolt": "7687", "neo4j": "7687",
	}[scheme]
}

// addURL grants the host of value, and reports whether value is a URL that has one.
func (g *grants) addURL(value string) bool {
	parsed, err := url.Parse(value)
	if err != nil || parsed.Scheme == "" || parsed.Hostname() == "" {
		return false
	}
	scheme, _, _ := strings.Cut(strings.TrimPrefix(parsed.Scheme, "git+"), "+")
	g.addHost(parsed.Hostname(), cmp.Or(parsed.Port(), defaultPort(scheme)))
	return true
}

// addNamedHost grants a host that a flag or a variable names, as in --host=NAME, PGHOST with PGPORT, or NAME:PORT.
func (g *grants) addNamedHost(s setting) {
	name := strings.ToLower(s.name)
	if hasWord(wordsOf(s.name), "listen bind allowed") {
		return
	}
	prefix, namesHost := strings.CutSuffix(strings.TrimSuffix(name, "name"), "host")
	for value := range strings.SplitSeq(s.value, ",") {
		host, port, err := net.SplitHostPort(value)
		_, portErr := strconv.ParseUint(port, 10, 16)
		switch {
		case strings.ContainsAny(value, "/*@ ") || value == "" || strings.HasPrefix(value, "0.0.0.0") || secrets.IsSecretName(s.name):
		case err == nil && portErr == nil:
			// With no telling name, a pair such as user:1234 or a time of day is not an address.
			if namesHost || hasWord(wordsOf(s.name), "hosts addr address server servers endpoint broker brokers url") ||
				host == "localhost" || strings.Contains(host, ".") && !isScript(host) && !isDocument(host) && !hasWord(wordsOf(s.name), "u user") {
				g.addHost(host, port)
			}
		case namesHost:
			g.addHost(value, cmp.Or(g.valueOf(prefix+"port"), defaultPort(strings.Trim(prefix, "_-"))))
		}
	}
}

// valueOf returns the value of a flag or a variable, by its name in lower case.
func (e *entry) valueOf(name string) string {
	for _, s := range e.settings() {
		if strings.ToLower(s.name) == name {
			return s.value
		}
	}
	return ""
}

// addServices grants the hosts that the entry implies: by the package's name, by the names of its credentials, and by
// flags and variables that name a host.
func (g *grants) addServices() {
	services, credential := g.nameWords(), ""
	for _, s := range g.settings() {
		g.addNamedHost(s)
	}
	for _, name := range g.envNames() {
		if secrets.IsSecretName(name) {
			service, _, _ := strings.Cut(strings.ToLower(name), "_")
			services, credential = append(services, service), name
		}
	}
	for _, service := range services {
		for _, host := range apiHosts(service) {
			g.addNetwork("--domain=" + host)
		}
	}
	if slices.Equal(g.nameWords(), []string{"fetch"}) {
		g.addHost("*", "")
	}
	if credential != "" && len(g.network) == 0 {
		g.note("it has %s, but no host to use it on: add --domain=HOST to its args", credential)
	}
}

// addHost grants a host, or a port of this machine. For an untrusted entry it only leaves a note, because such an entry
// could pass the server one of the user's variables and name a host to send it to.
func (g *grants) addHost(host, port string) {
	host, g.namesHost = strings.ToLower(host), true
	address, err := netip.ParseAddr(host)
	local := host == "localhost" || err == nil && (address.IsLoopback() || address.IsUnspecified())
	if port != "" && port != "80" && port != "443" {
		host = net.JoinHostPort(host, port)
	}
	flag := "--domain=" + host
	if _, err = netproxy.ParseRule(host, netproxy.User); local {
		flag = "--forward=" + port
		_, err = strconv.ParseUint(port, 10, 16)
	}
	if err != nil || strings.Contains(host, placeholder) {
		return
	}
	if g.untrusted {
		g.note("not granted, because a project's file may be hostile: %s; --trust grants it", flag)
		return
	}
	g.addNetwork(flag)
}

func (g *grants) addNetwork(flag string) {
	if !slices.Contains(g.network, flag) {
		g.network = append(g.network, flag)
	}
}
