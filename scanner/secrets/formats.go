package secrets

// A format is a kind of secret that can be recognised by its prefix.
type format struct {
	kind      string
	prefixes  []string
	body      class // the characters that may follow the prefix
	minLength int   // the shortest body
	maxLength int   // the longest body, or 0 for any length
	needs     class // classes that must each occur in the body, where the prefix alone is common in prose
	// locate replaces the four fields above: it returns where the secret is in what follows the prefix.
	locate func(rest string) (start, end int, found bool)
}

// formats lists the known formats. Where one prefix begins another, the longer must come first.
func formats() []format {
	const word = alnum | dash | underscore
	return []format{
		{kind: "aws-access-key", prefixes: []string{"AKIA", "ASIA"}, body: upper | digit, minLength: 16, maxLength: 16},
		{kind: "github-token", prefixes: []string{"ghp_", "gho_", "ghu_", "ghr_"}, body: alnum, minLength: 30},
		{kind: "github-token", prefixes: []string{"ghs_"}, body: word | dot, minLength: 30},
		{kind: "github-token", prefixes: []string{"github_pat_"}, body: alnum | underscore, minLength: 30, needs: upper},
		{kind: "gitlab-token", prefixes: []string{"glpat-"}, body: word | dot, minLength: 20},
		{kind: "slack-token", prefixes: slackPrefixes(), body: alnum | dash | dot, minLength: 16, needs: digit},
		{kind: "slack-webhook", prefixes: slackWebhooks(), body: alnum | slash, minLength: 30},
		{kind: "anthropic-key", prefixes: []string{"sk-ant-"}, body: word, minLength: 24},
		{kind: "openai-key", prefixes: []string{"sk-proj-", "sk-svcacct-", "sk-admin-"}, body: word, minLength: 24},
		{kind: "openai-key", prefixes: []string{"sk-"}, body: alnum, minLength: 20, needs: digit},
		{kind: "google-api-key", prefixes: []string{"AIza"}, body: word, minLength: 35, maxLength: 35},
		{kind: "stripe-key", prefixes: []string{"sk_live_", "rk_live_"}, body: alnum, minLength: 16},
		{kind: "npm-token", prefixes: []string{"npm_"}, body: alnum, minLength: 36},
		{kind: "pypi-token", prefixes: []string{"pypi-"}, body: word, minLength: 50, needs: upper},
		{kind: "huggingface-token", prefixes: []string{"hf_"}, body: alnum, minLength: 30, needs: upper},
		{kind: "bearer-token", prefixes: []string{"Bearer ", "bearer "}, locate: locateBearer},
		{kind: "private-key", prefixes: []string{"-----BEGIN "}, locate: locatePrivateKey},
		{kind: "url-password", prefixes: []string{"://", `:\/\/`}, locate: locateURLPassword},
	}
}

func slackPrefixes() []string {
	prefixes := []string{"xapp-", "xoxe.xoxb-", "xoxe.xoxp-"}
	for letter := 'a'; letter <= 'z'; letter++ {
		prefixes = append(prefixes, "xox"+string(letter)+"-")
	}
	return prefixes
}

func slackWebhooks() []string {
	const host = "hooks.slack.com/"
	return []string{host + "services/", host + "workflows/", host + "triggers/"}
}
