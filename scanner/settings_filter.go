package scanner

import (
	"cmp"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"paddock/internal/environ"
	"paddock/internal/fspath"
	"paddock/scanner/secrets"
)

// settingsRules says where one tool keeps its settings, and which of them the sandbox gets. Keys are compared in lower
// case with "-" between words, and a name in registries, reads or dropped matches the end of a key. So "cainfo" covers
// both `[http] cainfo` in a file and the variable CARGO_HTTP_CAINFO.
type settingsRules struct {
	prefix     string   // begins the names of the tool's environment variables; one in lower case matches any case
	reference  string   // begins a reference to a variable in a value, such as "${"; "" if the tool expands none
	logins     []string // the files that hold only credentials, and of which the sandbox gets no copy
	files      []settingsFile
	registries []string // keys that name a registry to allow or a directory to mount; "TABLE-*" is each key of a table
	reads      []string // keys that name a file to mount read-only, which may be a CA bundle
	shows      []string // keys that name another path to mount read-only
	dropped    []string // keys to leave out: credentials with harmless names, and paths that the sandbox does not have
	// clientCertificates are keys that name a certificate with which the tool logs in.
	clientCertificates []string
	allowlist          []string // if set, only keys that begin with one of these are kept; a final "$" matches a whole key
}

// settingsFile is a file that paddock writes for the sandbox, by merging and filtering the user's own.
type settingsFile struct {
	inside  string   // absolute, or relative to the sandbox's home
	sources []string // the user's files; later ones win
	format  func(f *filter, texts []string) (string, error)
}

// filter removes the credentials from a tool's settings, so that an install script cannot steal them. On the way it
// collects, in its Registry, the hosts, files and proxies that the settings name.
type filter struct {
	settingsRules
	Registry
	home   string
	env    environ.Map
	passed func(variable string) bool

	hasClientCertificate bool
	javaProxy            map[string]string // Java's properties such as https.proxyHost
}

func (f *filter) filterVariables() {
	for _, variable := range f.env.Pairs() {
		name, value, _ := strings.Cut(variable, "=")
		key, found := strings.CutPrefix(name, f.prefix)
		if !found {
			key, found = strings.CutPrefix(strings.ToLower(name), f.prefix)
		}
		if found && f.prefix != "" {
			if safe, keep := f.filterValue([]string{key}, value); keep {
				f.Env[name] = safe
			}
		}
	}
}

// filterValue returns the value that the sandbox gets for a key, if it gets one. path is the key, after its tables.
func (f *filter) filterValue(path []string, value string) (safe string, keep bool) {
	key := strings.NewReplacer("_", "-", ".", "-").Replace(strings.ToLower(strings.Join(path, "-")))
	is := func(names ...string) bool { return hasSuffixIn(key, names) }
	if len(f.allowlist) > 0 && !slices.ContainsFunc(f.allowlist, func(start string) bool { return strings.HasPrefix(key+"$", start) }) {
		return "", false
	}
	f.hasClientCertificate = f.hasClientCertificate || is(f.clientCertificates...)
	isRegistry := is(f.registries...) || len(path) > 1 && slices.Contains(f.registries, path[len(path)-2]+"-*")
	value = expandHarmless(value, f.reference, f.env, f.passed)
	if isRegistry && f.reference != "" && strings.Contains(value, f.reference) { // the variable is passed, or is a secret
		f.Hosts = append(f.Hosts, hostsOf(expandHarmless(value, f.reference, f.env, func(string) bool { return false }))...)
	}
	if variable, isReference := f.referenceIn(value); isReference {
		return value, f.passed(variable)
	}
	switch {
	case is(f.dropped...) || is("username", "cache-dir") || strings.HasPrefix(key, "//"): // the last is a login in npm's syntax
		return "", false
	case !isRegistry && is("proxy"):
		if hostsOf(value) != nil && !is("no-proxy") {
			f.Upstream = append(f.Upstream, "HTTPS_PROXY="+value, "HTTP_PROXY="+value)
		}
		return "", false
	case !isRegistry && secrets.IsSecretName(path[len(path)-1]):
		return "", false
	}
	safe = withoutUserinfo(value)
	if isRegistry {
		for _, word := range wordsOf(value) {
			loginReader{Registry: &f.Registry, env: f.env}.addURL(word)
		}
	}
	if isRegistry || is(f.reads...) {
		f.grant(safe)
	} else if is(f.shows...) {
		f.Shows = append(f.Shows, strings.Trim(safe, `"'`))
	}
	return safe, len(secrets.Find(safe)) == 0
}

func hasSuffixIn(key string, suffixes []string) bool {
	return slices.ContainsFunc(suffixes, func(suffix string) bool { return strings.HasSuffix(key, suffix) })
}

// referenceIn is variableReference in the tool's own syntax, which for Maven is ${env.NAME}.
func (f *filter) referenceIn(value string) (variable string, isReference bool) {
	if f.reference != mavenReference {
		return variableReference(value)
	}
	rest, isReference := strings.CutPrefix(value, mavenReference)
	variable, isName := variableReference("${" + rest)
	return variable, isReference && isName
}

// expandHarmless replaces each reference to a variable that the sandbox lacks and that is no secret, as in
// registry=${MIRROR}. The tool would otherwise lose that setting. opening is how a reference begins.
func expandHarmless(value, opening string, env environ.Map, passed func(string) bool) string {
	before, rest, opened := strings.Cut(value, opening)
	reference, after, closed := strings.Cut(rest, "}")
	if opening == "" || !opened || !closed {
		return value
	}
	name, fallback, _ := strings.Cut(reference, "-")
	name = strings.TrimRight(name, "?:")
	expanded := cmp.Or(env[name], fallback)
	if expanded == "" || passed(name) || secrets.IsSecretName(name) || strings.ContainsAny(expanded, "\r\n") {
		expanded = opening + reference + "}"
	}
	return before + expanded + expandHarmless(after, opening, env, passed)
}

// grant adds the host of each URL in a value to Hosts, and each path to Reads.
func (f *filter) grant(value string) {
	if path := strings.Trim(value, `"'`); strings.HasPrefix(path, "/") && !strings.Contains(path[1:], " /") {
		f.Reads = append(f.Reads, filepath.Clean(path)) // one path, which may have spaces
		return
	}
	for _, word := range wordsOf(value) {
		if address, err := url.Parse(word); err == nil && address.Scheme == "file" {
			word = address.Path
		}
		if strings.HasPrefix(word, "/") || strings.HasPrefix(word, "~/") {
			f.Reads = append(f.Reads, fspath.Abs(word, "/", f.home))
		}
		f.Hosts = append(f.Hosts, hostsOf(word)...)
	}
}

// wordsOf splits a list of URLs and paths. It drops what comes before a URL, as in sparse+https://... or name=https://...
func wordsOf(value string) []string {
	words := strings.FieldsFunc(value, func(r rune) bool { return strings.ContainsRune(" \t\r\n,|\"'", r) })
	for i, word := range words {
		if scheme := strings.Index(word, "://"); scheme >= 0 {
			words[i] = word[strings.LastIndexAny(word[:scheme], "+=")+1:]
		}
	}
	return words
}

// variableReference returns NAME for a value that is only $NAME, ${NAME}, ${NAME?} or ${NAME:-}.
func variableReference(value string) (variable string, isReference bool) {
	variable, isReference = strings.CutPrefix(strings.Trim(value, `"'`), "$")
	variable = strings.Trim(variable, "{}?:-")
	const letters = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_"
	return variable, isReference && variable != "" && strings.Trim(variable, letters) == ""
}
