package scanner

import (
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
	prefix     string // begins the names of the tool's environment variables
	files      []settingsFile
	registries []string // keys that name a registry to allow or a directory to mount; "TABLE-*" is each key of a table
	reads      []string // keys that name a file to mount read-only
	dropped    []string // keys to leave out: credentials with harmless names, and paths that the sandbox does not have
	// clientCertificates are keys that name a certificate with which the tool logs in.
	clientCertificates []string
	allowlist          []string // if set, only keys that begin with one of these are kept; a final "$" matches a whole key
}

// settingsFile is a file that paddock writes for the sandbox, by merging and filtering the user's own.
type settingsFile struct {
	inside  string   // relative to the sandbox's home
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
}

func (f *filter) filterVariables() {
	for _, variable := range f.env.Pairs() {
		name, value, _ := strings.Cut(variable, "=")
		if key, found := strings.CutPrefix(name, f.prefix); found && f.prefix != "" {
			if safe, keep := f.filterValue([]string{key}, value); keep {
				f.Env[name] = safe
			}
		}
	}
}

// filterValue returns the value that the sandbox gets for a key, if it gets one. path is the key, after its tables.
func (f *filter) filterValue(path []string, value string) (safe string, keep bool) {
	key := strings.NewReplacer("_", "-", ".", "-").Replace(strings.ToLower(strings.Join(path, "-")))
	is := func(names ...string) bool {
		return slices.ContainsFunc(names, func(name string) bool { return strings.HasSuffix(key, name) })
	}
	if len(f.allowlist) > 0 && !slices.ContainsFunc(f.allowlist, func(start string) bool { return strings.HasPrefix(key+"$", start) }) {
		return "", false
	}
	f.hasClientCertificate = f.hasClientCertificate || is(f.clientCertificates...)
	if variable, isReference := variableReference(value); isReference {
		return value, f.passed(variable)
	}
	isRegistry := is(f.registries...) || len(path) > 1 && slices.Contains(f.registries, path[len(path)-2]+"-*")
	switch {
	case is(f.dropped...) || is("username", "cache-dir"):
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
	}
	return safe, len(secrets.Find(safe)) == 0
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
