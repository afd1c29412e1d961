package scanner

import (
	"encoding/base64"
	"slices"
	"strings"

	"paddock/internal/registry"
	"paddock/scanner/secrets"
)

// WithoutTokens returns the text of a project's settings file with a placeholder for each token, also in comments. It
// edits the text and parses nothing, so that every other setting stays as the project wrote it. It serves npm's, Yarn's,
// bun's and git's syntax, and a shell script.
func WithoutTokens(text string) string {
	var out strings.Builder
	valueFollows := false
	for line := range strings.Lines(text) {
		content := strings.TrimRight(line, " \t\r\n")
		ending := line[len(content):]
		if fields := strings.Fields(content); valueFollows && len(fields) == 1 && !strings.HasSuffix(content, ":") {
			content = strings.TrimSuffix(content, fields[0]) + registry.Placeholder
		}
		// YAML lets a value begin on the next line.
		key, value, _ := strings.Cut(strings.TrimSpace(content), ":")
		if valueFollows = strings.HasPrefix(key, "npmAuth") && strings.Trim(value, " >|-") == ""; !valueFollows {
			content = withoutSecretValues(withoutWebLogins(content))
		}
		out.WriteString(content + ending)
	}
	return withoutKnownSecrets(out.String())
}

// withoutKnownSecrets replaces the tokens that their shape gives away, wherever they stand.
func withoutKnownSecrets(text string) string {
	var out strings.Builder
	done := 0
	for _, found := range secrets.Find(text) {
		if !slices.Contains([]string{placeholderFor("_auth"), placeholderFor("_password")}, text[found.Start:found.End]) {
			out.WriteString(text[done:found.Start] + registry.Placeholder)
			done = found.End
		}
	}
	return out.String() + text[done:]
}

// withoutWebLogins drops the name and password from http:// and https:// URLs. A name alone may be a token.
func withoutWebLogins(line string) string {
	parts := strings.Split(line, "://")
	for i, part := range parts[1:] {
		authority := part[:strings.IndexAny(part+"/", "/ \t\"'")]
		if isWeb := strings.HasSuffix(strings.TrimSuffix(parts[i], "s"), "http"); isWeb && !strings.Contains(authority, "${") {
			parts[i+1] = part[strings.LastIndexByte(authority, '@')+1:]
		}
	}
	return strings.Join(parts, "://")
}

// withoutSecretValues replaces each value in a line whose key names a secret.
func withoutSecretValues(line string) string {
	if fields := strings.Fields(line); len(fields) == 2 && strings.Contains(fields[0], "_") && !strings.ContainsAny(fields[0], "=") &&
		!strings.HasSuffix(fields[0], ":") && fields[1][0] != '=' { // Yarn 1 has only a space between key and value
		line = strings.TrimSuffix(line, fields[1]) + replaceValue(lastName(fields[0]), fields[1])
	}
	var out strings.Builder
	for {
		at := strings.IndexAny(line, "=:")
		if at < 0 {
			return out.String() + line
		}
		name, value := lastName(line[:at]), strings.TrimLeft(line[at+1:], " \t")
		out.WriteString(line[:len(line)-len(value)])
		isAssignment := line[at] == '=' || len(value) < len(line[at+1:]) || strings.HasPrefix(value, `"`)
		if strings.EqualFold(name, "extraheader") { // where CI checkouts put their token; git takes "" for no header
			return out.String()
		}
		if address, _, _ := strings.Cut(value, " "); strings.EqualFold(name, "proxy") && !strings.ContainsAny(address, `/"'$`) {
			value = value[strings.LastIndexByte(address, '@')+1:] // git takes NAME:PASSWORD@HOST with no scheme
		}
		separator := line[at]
		if line = value; isAssignment && isSecretKey(name) {
			end := valueEnd(value, separator)
			out.WriteString(replaceValue(name, value[:end]))
			line = value[end:]
		}
	}
}

// lastName returns the key that text ends with.
func lastName(text string) string {
	text = strings.TrimRight(text, " \t\"'")
	return text[len(strings.TrimRight(text, "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-")):]
}

func isSecretKey(name string) bool {
	return secrets.IsSecretName(name) && !strings.EqualFold(name, "signingKey") // git's, which names a public key
}

// valueEnd returns the length of the value that text begins with. Only in YAML, whose separator is a colon, does a comma or
// a brace end a value without quotes.
func valueEnd(text string, separator byte) int {
	if text != "" && (text[0] == '"' || text[0] == '\'') {
		if closing := strings.IndexByte(text[1:], text[0]); closing >= 0 {
			return closing + 2
		}
	}
	if separator == '=' || strings.HasPrefix(text, "$") {
		return strings.IndexAny(text+" ", " \t")
	}
	return strings.IndexAny(text+" ", " \t,}")
}

// replaceValue keeps the quotes, and leaves a reference to a variable alone, but for a token as its default.
func replaceValue(name, value string) string {
	bare := strings.Trim(value, `"'`)
	if _, token := splitDefault(bare); token != "" {
		bare = token
	}
	if !isSecretKey(name) || bare == "" || bare[0] == '$' || bare[0] == '{' || bare == "true" || bare == "false" {
		return value
	}
	return strings.Replace(value, bare, placeholderFor(name), 1)
}

// placeholderFor encodes the placeholder for the keys that npm decodes.
func placeholderFor(name string) string {
	switch name {
	case "_auth":
		return base64.StdEncoding.EncodeToString([]byte("user:" + registry.Placeholder))
	case "_password":
		return base64.StdEncoding.EncodeToString([]byte(registry.Placeholder))
	}
	return registry.Placeholder
}
