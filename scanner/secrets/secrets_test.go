package secrets

import (
	"encoding/json"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// random returns n characters of alphabet that end in one of each class in it.
func random(n int, alphabet string) string {
	rng := rand.New(rand.NewPCG(uint64(n), 1))
	body := make([]byte, n)
	for i := range body {
		body[i] = alphabet[rng.IntN(len(alphabet))]
	}
	copy(body[n-2:], alphabet[:1]+alphabet[len(alphabet)-1:])
	return string(body)
}

const (
	capitals = "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567"
	base62   = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789"
)

type sample struct{ kind, before, secret, after string }

func (s sample) text() string { return s.before + s.secret + s.after }

func samples() []sample {
	list := []sample{
		{"aws-access-key", "AKIA", random(16, capitals), ""},
		{"aws-access-key", "ASIA", random(16, capitals), ""},
		{"github-token", "ghs_", "123_" + random(200, base62) + "." + random(290, base62), ""},
		{"github-token", "github_pat_", random(22, base62) + "_" + random(59, base62), ""},
		{"slack-webhook", "https://hooks.slack.com/services/", "T0123ABCD/B0123ABCD/" + random(24, base62), ""},
		{"google-api-key", "AIza", random(35, base62), ""},
		{"brave-key", "BSA", random(28, base62), ""},
		{"sendgrid-key", "SG.", random(22, base62) + "." + random(43, base62), ""},
		{"airtable-token", "pat", random(14, base62) + "." + random(64, "abcdef0123456789"), ""},
		{"url-password", "postgres://app:", "p@ss%20w0rd", "@db.internal:5432/app"},
		{"url-password", "redis://:", "hunter2", "@localhost"},
		{"bearer-token", "Authorization: Bearer ", random(40, base62), ""},
		{"github-token", "Authorization: Bearer ghp_", random(36, base62), ""},
		{"github-token", "GITHUB_TOKEN=ghp_", random(36, base62), ""},
		{"named-secret", "BRAVE_API_KEY=", random(31, base62), ""},
		{"named-secret", "https://api.test/?q=1&api_key=", random(31, base62), "&page=2"},
		{"named-secret", `{"clientSecret" : "`, random(31, base62), `"}`},
		{"named-secret", `["--api-key", "`, random(31, base62), `"]`},
		{"named-secret", `password = '`, "correct!horse", `'`},
		{"named-secret", "aws_secret_access_key: ", "/" + random(39, base62), ""},
		{"named-secret", "Authorization: Basic ", random(30, base62) + "==", ""},
	}
	for kind, prefixes := range map[string]string{
		"github-token": "ghp_ gho_ ghu_ ghs_ ghr_", "gitlab-token": "glpat-", "slack-token": "xoxb- xoxp- xoxc- xapp-",
		"openai-key": "sk- sk-proj- sk-svcacct-", "anthropic-key": "sk-ant-", "stripe-key": "sk_live_ rk_live_",
		"npm-token": "npm_", "pypi-token": "pypi-", "huggingface-token": "hf_", "openrouter-key": "sk-or-v1-",
		"notion-token": "ntn_ secret_", "linear-key": "lin_api_ lin_oauth_", "supabase-token": "sbp_ sb_secret_", "figma-token": "figd_",
		"sentry-token": "sntryu_ sntrys_", "atlassian-token": "ATATT3", "tavily-key": "tvly-", "firecrawl-key": "fc-",
		"perplexity-key": "pplx-", "context7-key": "ctx7sk-", "groq-key": "gsk_", "xai-key": "xai-",
		"replicate-token": "r8_", "apify-token": "apify_api_", "neon-key": "napi_", "netlify-token": "nfp_",
		"digitalocean-token": "dop_v1_ doo_v1_ dor_v1_", "grafana-token": "glsa_ glc_", "postman-key": "PMAK-", "shopify-token": "shpat_ shpca_ shpss_",
		"hubspot-token": "pat-na1- pat-na2- pat-eu1-", "pinecone-key": "pcsk_", "heroku-key": "HRKU-", "docker-token": "dckr_pat_",
		"google-oauth-secret": "GOCSPX-", "langsmith-key": "lsv2_pt_ lsv2_sk_",
	} {
		for prefix := range strings.FieldsSeq(prefixes) {
			list = append(list, sample{kind, prefix, random(60, base62), ""})
		}
	}
	for _, label := range []string{"PRIVATE KEY", "RSA PRIVATE KEY", "OPENSSH PRIVATE KEY", "PGP PRIVATE KEY BLOCK"} {
		body := "\n" + random(64, base62) + "\r\n" + random(30, base62) + "=="
		list = append(list, sample{"private-key", "-----BEGIN " + label + "-----", body, "\n-----END " + label + "-----"})
	}
	return list
}

func inJSON(text string) string {
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text)
	return out.String()
}

func TestEachKindIsFoundAndMaskedWhereverItStands(t *testing.T) {
	for _, s := range samples() {
		for _, around := range [][2]string{{"", ""}, {"see ", " now"}, {"one\n", "\ntwo"}, {"(", ")"}, {"é ", "\r\n"}} {
			text := around[0] + s.text() + around[1]
			want := around[0] + s.before + Masked + s.after + around[1]
			if found := Find(text); len(found) != 1 || found[0].Kind != s.kind {
				t.Errorf("Find(%q) = %v, want one %s", text, found, s.kind)
			}
			if got := Mask(text); got != want || Mask(got) != got {
				t.Errorf("Mask(%q) = %q, want %q, and no change the second time", text, got, want)
			}
			if got := Mask(inJSON(text)); got != inJSON(want) {
				t.Errorf("Mask(%s) = %s, want %s", inJSON(text), got, inJSON(want))
			}
		}
	}
}

func TestReferencesPlaceholdersAndCodeAreNotSecrets(t *testing.T) {
	for _, text := range []string{
		`"GITHUB_TOKEN": "${GITHUB_TOKEN}"`, `"API_KEY": "${input:api-key-2}"`, `TOKEN=$OTHER_TOKEN_2`, `"token": "{{ vault.v2 }}"`,
		`"API_KEY": "<YOUR_API_KEY_1>"`, `"API_KEY": "your-api-key-v2"`, `"password": "changeme"`, `"API_KEY": ""`,
		"ghp_" + strings.Repeat("x", 36), "AKIA" + "IOSFODNN7EXAMPLE", "sk-ant-your-key-goes-right-here-please", "xoxb-your-bot-token-1",
		"postgres://user:password@localhost/db", "postgres://user:${PASSWORD}@localhost/db", "https://host:8080/a@b",
		"ssh://git@host:22/x", "https://host:8080?to=a@b", `"SECRET": "op://vault/item2/field"`, `"PRIVATE_KEY": "/home/u/k2.pem"`,
		"task-" + random(40, base62), "sk-learn-is-a-library-for-machine-learning", "npm_config_registry",
		"napi_create_threadsafe_function", "secret_name_of_a_variable_that_is_longer_than_any_token_v2", "fc-cache", "ASIAN" + random(30, capitals),
		`"-----BEGIN PRIVATE KEY-----"`, "-----BEGIN CERTIFICATE-----\n" + random(64, base62), "Bearer tokens are described below",
		"token = base64Decode(x)", "secret: config.oauth2.value", `"max_tokens": "abc12345678"`, `"pageToken": "` + random(30, base62) + `"`,
		`"password": "Choose something long"`, `"progressToken": 123456789`, "ADD_KEY = 0xc0a06b17", "PrivateKey: testP256Key,",
	} {
		if found := Find(text); len(found) > 0 {
			t.Errorf("Find(%q) = %v", text, found)
		}
	}
}

func TestIsSecretName(t *testing.T) {
	for want, names := range map[bool]string{
		true: "NPM_TOKEN GITHUB_PERSONAL_ACCESS_TOKEN apiKey APIKey x-api-key --password PGPASSWORD OPENAI_KEY SECRET_KEY_BASE " +
			"AWS_SECRET_ACCESS_KEY Authorization _authToken DB_PASS MYSQL_PWD GH_PAT TOKEN_2 client_secret cookie SENTRY_DSN",
		false: "PATH PWD OLDPWD HOME key sortKey PUBLIC_KEY TOKEN_FILE max_tokens author SSH_AUTH_SOCK GIT_AUTHOR_NAME " +
			"AWS_ACCESS_KEY_ID nextPageToken tokenizer GOOGLE_APPLICATION_CREDENTIALS keyboard pass --password-stdin",
	} {
		for name := range strings.FieldsSeq(names) {
			if IsSecretName(name) != want {
				t.Errorf("IsSecretName(%q) = %v", name, !want)
			}
			if found := Find(name + "=" + random(31, base62)); len(found) == 1 != want {
				t.Errorf("a value of %s: %v", name, found)
			}
		}
	}
}

func TestMaskArgs(t *testing.T) {
	got := MaskArgs([]string{"x", "--token", "a", "--password=b", "DB_PASS=c", "--auth", "--port", "80", "npm_" + random(36, base62)})
	want := []string{"x", "--token", Masked, "--password=" + Masked, "DB_PASS=" + Masked, "--auth", "--port", "80", "npm_" + Masked}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestMaskValues(t *testing.T) {
	got := MaskValues(`open, opensesame, "a\"b\\c", info, ${X}`, []string{"A_TOKEN=open", "B_TOKEN=opensesame", `PASSWORD=a"b\c`, "LEVEL=info", "C_TOKEN=${X}"})
	if want := `[masked], [masked], "[masked]", info, ${X}`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func FuzzMask(f *testing.F) {
	for _, s := range samples() {
		f.Add(s.text())
		f.Add(inJSON(s.text()))
	}
	f.Fuzz(func(t *testing.T, text string) {
		end := 0
		for _, match := range Find(text) {
			if match.Start < end || match.End <= match.Start || match.End > len(text) {
				t.Fatalf("%v is out of order or out of range", match)
			}
			end = match.End
		}
		for _, document := range []string{text, inJSON(text)} {
			if json.Valid([]byte(document)) && !json.Valid([]byte(Mask(document))) {
				t.Fatalf("masking broke the JSON %s: %s", document, Mask(document))
			}
		}
	})
}

// BenchmarkFind reads ordinary text, and texts made of near misses, whose cost must stay linear.
func BenchmarkFind(b *testing.B) {
	for name, unit := range map[string]string{
		"config":   `{"mcpServers": {"files": {"command": "npx", "args": ["-y", "server-filesystem", "/home/u"], "env": {"LOG_LEVEL": "info"}}}}` + "\n",
		"prose":    "The high hills of Asia ask a short walk, and no token of thanks.\n",
		"prefixes": "sk-ant-xxxxxx-", "names": "token=", "urls": "a://b:", "headers": "-----BEGIN PRIVATE KEY-----", "stems": "key",
	} {
		text := strings.Repeat(unit, 4<<20/len(unit))
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(text)))
			for b.Loop() {
				Find(text)
			}
		})
	}
}
