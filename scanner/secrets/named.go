package secrets

import "strings"

const longestName = 80

// IsSecretName reports whether a variable, key or flag of that name is likely to hold a secret, whatever its value:
// NPM_TOKEN, apiKey and --password do; TOKEN_FILE, max_tokens and PWD do not.
func IsSecretName(name string) bool {
	if len(name) > longestName || !mayNameSecret(name) {
		return false
	}
	variable := !strings.ContainsFunc(name, func(r rune) bool { return 'a' <= r && r <= 'z' })
	secret, previous := false, ""
	for word, rest := nextWord(name); word != ""; word, rest = nextWord(rest) {
		word = strings.ToLower(word)
		secret = isSecretWord(previous, word, variable) || secret && !describes(word)
		previous = word
	}
	return secret
}

// mayNameSecret turns most names away cheaply: each word that isSecretWord knows contains one of these.
func mayNameSecret(name string) bool {
	const toLower = 'a' - 'A'
	for i := 0; i+2 < len(name); i++ {
		letters := [...]byte{name[i] | toLower, name[i+1] | toLower, name[i+2] | toLower}
		switch string(letters[:]) {
		case "key", "tok", "cre", "pas", "pwd", "pat", "aut", "coo", "dsn":
			return true
		}
	}
	return false
}

// nextWord splits snake_case, kebab-case and camelCase, and drops digits.
func nextWord(name string) (word, rest string) {
	for name != "" && classify(name[0])&letter == 0 {
		name = name[1:]
	}
	capitals, _ := span(name, upper)
	small, _ := span(name[capitals:], lower)
	if capitals > 1 && small > 1 { // APIKey
		return name[:capitals-1], name[capitals-1:]
	}
	return name[:capitals+small], name[capitals+small:]
}

func isSecretWord(previous, word string, variable bool) bool {
	switch word {
	case "key":
		return isSecretKey(previous, variable)
	case "token":
		switch previous {
		case "page", "next", "continuation", "progress", "sync", "cancellation":
			return false
		}
	case "pwd", "pass", "pat":
		return previous != "" && previous != "old" && variable
	case "auth", "authorization", "cookie", "credential", "credentials", "passwd", "passphrase", "dsn":
		return previous != "application" // GOOGLE_APPLICATION_CREDENTIALS is a path
	}
	for _, suffix := range [...]string{"token", "secret", "password", "apikey", "accesskey", "secretkey", "privatekey"} {
		if strings.HasSuffix(word, suffix) {
			return true
		}
	}
	return false
}

// isSecretKey tells OPENAI_KEY and apiKey from sortKey and PUBLIC_KEY.
func isSecretKey(previous string, variable bool) bool {
	switch previous {
	case "api", "access", "secret", "private", "signing", "encryption", "license", "master", "account", "subscription":
		return true
	case "", "public", "publishable", "project", "issue", "primary", "foreign", "partition", "sort", "cache":
		return false
	}
	return variable
}

// describes reports whether word makes a name one about a secret, as in TOKEN_FILE.
func describes(word string) bool {
	switch word {
	case "file", "path", "dir", "url", "uri", "endpoint", "host", "port", "sock", "id", "name", "user", "username", "type",
		"mode", "method", "provider", "helper", "store", "env", "var", "vars", "count", "limit", "length", "ttl", "timeout",
		"expiry", "expires", "enabled", "required", "stdin", "domain", "arn", "ref":
		return true
	}
	return false
}

// findNamed finds values that only their name gives away: NAME=value, "name": "value", and "--flag", "value".
func findNamed(text string) []Match {
	var matches []Match
	for at := 0; at < len(text); at++ {
		if b := text[at]; b != ':' && b != '=' && b != ',' {
			continue
		}
		name := nameBefore(text, at)
		if text[at] == ',' && !strings.HasPrefix(name, "-") || !IsSecretName(name) {
			continue
		}
		start, end, found := locateValue(text[at:], name)
		if found {
			matches = append(matches, Match{Kind: "named-secret", Start: at + start, End: at + end})
		}
		at += max(end-1, 0)
	}
	return matches
}

func nameBefore(text string, end int) string {
	floor := max(0, end-longestName)
	for end > floor && (text[end-1] == ' ' || text[end-1] == '\\' || classify(text[end-1]) == quote) {
		end--
	}
	start := end
	for start > floor && classify(text[start-1])&(alnum|dash|underscore) != 0 {
		start--
	}
	return text[start:end]
}

// locateValue reads the value after the separator that rest begins with.
func locateValue(rest, name string) (start, end int, found bool) {
	blank := " \t"
	if rest[0] == ',' {
		blank = " \t\r\n"
	}
	start = len(rest) - len(strings.TrimLeft(rest[1:], blank))
	opening := strings.TrimLeft(rest[start:], `\`) // JSON inside a JSON string escapes its quotes
	quoted := opening != "" && classify(opening[0]) == quote
	allowed := alnum | dash | underscore | dot | slash | base64Sign
	if quoted {
		start, allowed = len(rest)-len(opening)+1, allowed|sign
	}
	if strings.HasPrefix(rest[start:], "Basic ") {
		start += len("Basic ")
	}
	length, seen := span(rest[start:], allowed)
	end = start + length
	value, after := rest[start:end], rest[end:min(end+1, len(rest))]
	if length < 8 || seen&letter == 0 || isLocation(value) || isPlaceholder(value) {
		return start, end, false
	}
	if !quoted {
		// Source code assigns calls and fields to such names.
		isCode := after == "(" || after == "[" || after == ":" || start > 1 && seen&dot != 0
		return start, end, !isCode && rest[0] != ',' && (seen&digit != 0 || length >= 20 && start == 1 && seen&letter == letter)
	}
	// People choose passwords with no digit; machines rarely make a token without one.
	random := seen&digit != 0 || length >= 20 && seen&letter == letter || strings.Contains(strings.ToLower(name), "passw")
	return start, end, random && after != " "
}

func isLocation(value string) bool {
	for _, prefix := range [...]string{"~/", "./", "../", "--", "/home/", "/Users/", "/etc/", "/run/", "/var/", "/tmp/", "/usr/", "/opt/"} {
		if strings.HasPrefix(value, prefix) {
			return true
		}
	}
	return strings.Contains(value, "://")
}
