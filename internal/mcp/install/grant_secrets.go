package install

import (
	"slices"
	"strings"

	"paddock/netproxy"
)

// serviceOfToken returns the service of a variable that servers only pass on, in a header. It leaves out keys that they
// put in a URL or a body, sign with, or check for a prefix, since a placeholder would break those.
func serviceOfToken(variable string) string {
	const known = "AIRTABLE_API_KEY ANTHROPIC_API_KEY BRAVE_API_KEY EXA_API_KEY FIGMA_API_KEY FIRECRAWL_API_KEY GITHUB_TOKEN " +
		"GITHUB_PERSONAL_ACCESS_TOKEN GITLAB_TOKEN GITLAB_PERSONAL_ACCESS_TOKEN LINEAR_API_KEY NOTION_TOKEN NOTION_API_KEY " +
		"OPENAI_API_KEY PERPLEXITY_API_KEY SENTRY_ACCESS_TOKEN SENTRY_AUTH_TOKEN SLACK_BOT_TOKEN"
	if !slices.Contains(strings.Fields(known), variable) {
		return ""
	}
	service, _, _ := strings.Cut(strings.ToLower(variable), "_")
	return service
}

// withSecrets returns the network flags of an entry with --secret in place of --domain wherever a token can stay
// outside the sandbox, and the variables that must still be passed. extra is the user's own flags.
func (g *grants) withSecrets(extra []string) (network, passed []string) {
	network = slices.Clone(g.network)
	// An entry that names a host may want its token there, as for a company's own GitLab.
	namesHost := g.namesHost || slices.ContainsFunc(extra, func(flag string) bool {
		name, _, _ := strings.Cut(flag, "=")
		return slices.Contains([]string{"--net", "--domain", "--forward", "--secret"}, name)
	})
	for _, variable := range g.envNames() {
		hosts := apiHosts(serviceOfToken(variable))
		if namesHost || len(hosts) == 0 || len(g.env[variable]) < netproxy.MinSecretBytes {
			passed = append(passed, variable)
			continue
		}
		for _, host := range hosts {
			network = slices.DeleteFunc(network, func(flag string) bool { return flag == "--domain="+host })
			network = append(network, "--secret="+variable+"@"+host)
		}
	}
	return network, passed
}
