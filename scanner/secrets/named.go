package secrets

import "strings"

const longestName = 80

// IsSecretName reports whether a variable, key or flag of that name is likely to hold a secret, whatever its value:
// NPM_TOKEN, apiKey and --password do; TOKEN_FILE, max_tokens and PWD do not.
func IsSecretName(name string) bool {
	if len(name) > longestName {
		return false
	}
	isEnvVar := !strings.ContainsFunc(name, func(r rune) bool { return 'a' <= r && r <= 'z' })
	secret, previous := false, ""
	for word, rest := cutWord(name); word != ""; word, rest = cutWord(rest) {
		word = strings.ToLower(word)
		secret = isSecretWord(previous, word, isEnvVar) || secret && !isMetadataWord(word)
		previous = word
	}
	return secret
}

// cutWord returns the first word of a name in snake_case, kebab-case or camelCase, and the rest. It skips digits.
func cutWord(name string) (word, rest string) {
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

// isSecretWord reports whether word, coming after previous, makes a name secret. isEnvVar means that the name is in
// upper case, where short words such as PASS and KEY are more likely to mean a secret.
func isSecretWord(previous, word string, isEnvVar bool) bool {
	switch word {
	case "key":
		return isSecretKey(previous, isEnvVar)
	case "token":
		switch previous {
		case "page", "next", "continuation", "progress", "sync", "cancellation":
			return false
		}
	case "pwd", "pass", "pat":
		return previous != "" && previous != "old" && isEnvVar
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
func isSecretKey(previous string, isEnvVar bool) bool {
	switch previous {
	case "api", "access", "secret", "private", "signing", "encryption", "license", "master", "account", "subscription":
		return true
	case "", "public", "publishable", "project", "issue", "primary", "foreign", "partition", "sort", "cache":
		return false
	}
	return isEnvVar
}

// isMetadataWord reports whether word turns the name of a secret into the name of a fact about it, as in TOKEN_FILE.
func isMetadataWord(word string) bool {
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
	index := index()
	for at := index.nextStem(text, 0); at < len(text); at = index.nextStem(text, at+1) {
		name, separator := nameAround(text, at)
		if at = separator - 1; !isAssignment(name, text[separator:]) {
			continue
		}
		start, end, found := locateValue(text[separator:], name)
		if found {
			matches = append(matches, Match{Kind: "named-secret", Start: separator + start, End: separator + end})
		}
		at += end
	}
	return matches
}

// nameAround returns the name that includes text[at], and the offset after the quotes and spaces that follow it.
func nameAround(text string, at int) (name string, next int) {
	const inName = alnum | dash | underscore
	start := at
	for start > max(0, at-longestName) && classify(text[start-1])&inName != 0 {
		start--
	}
	length, _ := span(text[at+1:], inName)
	end := at + 1 + length
	return text[start:end], len(text) - len(strings.TrimLeft(text[end:], " \\\"'`"))
}

func isAssignment(name, rest string) bool {
	return rest != "" && (rest[0] == ':' || rest[0] == '=' || rest[0] == ',' && name[0] == '-') && IsSecretName(name)
}

// locateValue finds the value after the separator that rest begins with, and reports whether it looks like a secret.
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
	if length < 8 || seen&letter == 0 || isPlaceholder(value) || isLocation(value) {
		return start, end, false
	}
	// People choose passwords with no digit; machines rarely make a token without one.
	isPassword := strings.Contains(strings.ToLower(name), "passw")
	generated := seen&digit != 0 || length >= 20 && seen&letter == letter
	switch {
	case quoted:
		return start, end, (generated || isPassword) && after != " "
	case after == "(" || after == "[" || after == ":" || rest[0] == ',':
		return start, end, false
	case start == 1:
		return start, end, generated
	}
	// With spaces, it may be source code that assigns a number, a isEnvVar or a field.
	isNumber := length < 20 && strings.Contains(value, "0x")
	return start, end, seen&dot == 0 && !isNumber && (digitRuns(value) > 2 || isPassword && seen&digit != 0)
}

func digitRuns(value string) int {
	return len(strings.FieldsFunc(value, func(r rune) bool { return r < '0' || r > '9' }))
}

// isLocation reports whether value is a path, a URL or a flag, and so not the secret itself.
func isLocation(value string) bool {
	for _, prefix := range [...]string{"~/", "./", "../", "--", "/home/", "/Users/", "/etc/", "/run/", "/var/", "/tmp/", "/usr/", "/opt/"} {
		if strings.HasPrefix(value, prefix) {
			return true
		}
	}
	return strings.Contains(value, "://")
}
