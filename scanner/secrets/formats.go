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
		{kind: "openrouter-key", prefixes: []string{"sk-or-v1-"}, body: alnum, minLength: 40},
		{kind: "openai-key", prefixes: []string{"sk-proj-", "sk-svcacct-", "sk-admin-"}, body: word, minLength: 24},
		{kind: "openai-key", prefixes: []string{"sk-"}, body: alnum, minLength: 20, needs: digit},
		{kind: "google-api-key", prefixes: []string{"AIza"}, body: word, minLength: 35, maxLength: 35},
		{kind: "stripe-key", prefixes: []string{"sk_live_", "rk_live_", "sk_test_", "rk_test_", "whsec_"}, body: alnum, minLength: 16},
		{kind: "npm-token", prefixes: []string{"npm_"}, body: alnum, minLength: 36},
		{kind: "pypi-token", prefixes: []string{"pypi-"}, body: word, minLength: 50, needs: upper},
		{kind: "huggingface-token", prefixes: []string{"hf_"}, body: alnum, minLength: 30, needs: upper},
		{kind: "notion-token", prefixes: []string{"ntn_"}, body: alnum, minLength: 40},
		{kind: "notion-token", prefixes: []string{"secret_"}, body: alnum, minLength: 43, needs: upper | digit},
		{kind: "linear-key", prefixes: []string{"lin_api_", "lin_oauth_"}, body: alnum, minLength: 32},
		{kind: "supabase-token", prefixes: []string{"sbp_", "sb_secret_"}, body: word, minLength: 30, needs: digit},
		{kind: "figma-token", prefixes: []string{"figd_"}, body: word, minLength: 36, needs: upper},
		{kind: "sentry-token", prefixes: []string{"sntryu_", "sntrys_"}, body: word | slash | base64Sign, minLength: 40, needs: digit},
		{kind: "atlassian-token", prefixes: []string{"ATATT3"}, body: word | base64Sign, minLength: 40},
		{kind: "tavily-key", prefixes: []string{"tvly-"}, body: word, minLength: 30, needs: upper},
		{kind: "firecrawl-key", prefixes: []string{"fc-"}, body: alnum, minLength: 32, needs: digit},
		{kind: "perplexity-key", prefixes: []string{"pplx-"}, body: alnum, minLength: 40},
		{kind: "context7-key", prefixes: []string{"ctx7sk-"}, body: word, minLength: 30, needs: digit},
		{kind: "groq-key", prefixes: []string{"gsk_"}, body: alnum, minLength: 40},
		{kind: "xai-key", prefixes: []string{"xai-"}, body: alnum, minLength: 40},
		{kind: "replicate-token", prefixes: []string{"r8_"}, body: alnum, minLength: 35, needs: upper},
		{kind: "apify-token", prefixes: []string{"apify_api_"}, body: alnum, minLength: 30},
		{kind: "neon-key", prefixes: []string{"napi_"}, body: alnum, minLength: 48, needs: digit},
		{kind: "netlify-token", prefixes: []string{"nfp_"}, body: alnum, minLength: 32},
		{kind: "digitalocean-token", prefixes: []string{"dop_v1_", "doo_v1_", "dor_v1_"}, body: alnum, minLength: 40},
		{kind: "grafana-token", prefixes: []string{"glsa_", "glc_"}, body: word | slash | base64Sign, minLength: 32, needs: upper | digit},
		{kind: "postman-key", prefixes: []string{"PMAK-"}, body: word, minLength: 40, needs: digit},
		{kind: "shopify-token", prefixes: []string{"shpat_", "shpca_", "shpss_"}, body: alnum, minLength: 32},
		{kind: "hubspot-token", prefixes: []string{"pat-na1-", "pat-na2-", "pat-eu1-"}, body: word, minLength: 36, needs: digit},
		{kind: "pinecone-key", prefixes: []string{"pcsk_"}, body: word, minLength: 40, needs: upper},
		{kind: "heroku-key", prefixes: []string{"HRKU-"}, body: word, minLength: 36, needs: digit},
		{kind: "docker-token", prefixes: []string{"dckr_pat_"}, body: word, minLength: 24, needs: upper},
		{kind: "google-oauth-secret", prefixes: []string{"GOCSPX-"}, body: word, minLength: 24},
		{kind: "langsmith-key", prefixes: []string{"lsv2_pt_", "lsv2_sk_"}, body: word, minLength: 32, needs: digit},
		{kind: "brave-key", prefixes: []string{"BSA"}, body: word, minLength: 28, maxLength: 28, needs: lower | digit},
		{kind: "sendgrid-key", prefixes: []string{"SG."}, body: word | dot, minLength: 66, needs: dot | digit},
		{kind: "airtable-token", prefixes: []string{"pat"}, locate: locateAirtable},
		{kind: "bearer-token", prefixes: []string{"Bearer ", "bearer "}, locate: locateBearer},
		{kind: "private-key", prefixes: []string{"-----BEGIN "}, locate: locatePrivateKey},
		{kind: "url-password", prefixes: []string{"://", `:\/\/`}, locate: locateURLPassword},
	}
}

// locateAirtable finds an id of 14 characters, a dot, and 64 hexadecimal digits.
func locateAirtable(rest string) (start, end int, found bool) {
	const idLength, length = 14, 79
	if len(rest) < length || rest[idLength] != '.' {
		return 0, 0, false
	}
	id, _ := span(rest, alnum)
	key, _ := span(rest[idLength+1:], lower|digit)
	return 0, length, id == idLength && idLength+1+key == length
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
