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

// dialect says what one tool's settings mean. A name in it matches the end of a key, spelled in lower case with "-"
// between all words, so that one name covers a file's [http] cainfo and the variable CARGO_HTTP_CAINFO.
type dialect struct {
	prefix     string // of the tool's variables
	files      []settingsFile
	registries []string // URLs to allow, or directories to show; "TABLE-*" is each key of a table
	reads      []string // files to show
	hostOnly   []string // credentials with harmless names, and places that the sandbox does not have
	only       []string // if any: the beginnings of the only keys that go in; "$" marks a whole key
}

// settingsFile is where a tool looks inside the sandbox, and the user's files that make it up. Later ones win.
type settingsFile struct {
	inside  string
	sources []string
	format  func(f *filter, texts []string) (string, error)
}

// filter takes the credentials out of a tool's settings, and notes in its Registry what paddock must act on.
type filter struct {
	dialect
	Registry
	home   string
	passed func(variable string) bool
}

func (f *filter) variables(env environ.Map) {
	for _, variable := range env.Pairs() {
		name, value, _ := strings.Cut(variable, "=")
		if key, found := strings.CutPrefix(name, f.prefix); found && f.prefix != "" {
			if safe, keep := f.setting([]string{key}, value); keep {
				f.Env[name] = safe
			}
		}
	}
}

// setting returns the value that the sandbox gets for the key at path.
func (f *filter) setting(path []string, value string) (safe string, keep bool) {
	key := strings.NewReplacer("_", "-", ".", "-").Replace(strings.ToLower(strings.Join(path, "-")))
	is := func(names ...string) bool {
		return slices.ContainsFunc(names, func(name string) bool { return strings.HasSuffix(key, name) })
	}
	if len(f.only) > 0 && !slices.ContainsFunc(f.only, func(start string) bool { return strings.HasPrefix(key+"$", start) }) {
		return "", false
	}
	if variable, isReference := referenceIn(value); isReference {
		return value, f.passed(variable)
	}
	isRegistry := is(f.registries...) || len(path) > 1 && slices.Contains(f.registries, path[len(path)-2]+"-*")
	switch {
	case is(f.hostOnly...) || is("username", "cache-dir"):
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
	if isRegistry || is(f.reads...) {
		f.adopt(safe)
	}
	return safe, len(secrets.Find(safe)) == 0
}

// adopt allows each URL in a value, and shows each path. A URL may follow a word, as in sparse+https or name=https.
func (f *filter) adopt(value string) {
	if path := strings.Trim(value, `"'`); strings.HasPrefix(path, "/") && !strings.Contains(path[1:], " /") {
		f.Reads = append(f.Reads, filepath.Clean(path)) // one path, which may have spaces
		return
	}
	for _, word := range strings.FieldsFunc(value, func(r rune) bool { return strings.ContainsRune(" \t\r\n,|\"'", r) }) {
		if scheme := strings.Index(word, "://"); scheme >= 0 {
			word = word[strings.LastIndexAny(word[:scheme], "+=")+1:]
		}
		if address, err := url.Parse(word); err == nil && address.Scheme == "file" {
			word = address.Path
		}
		if strings.HasPrefix(word, "/") || strings.HasPrefix(word, "~/") {
			f.Reads = append(f.Reads, fspath.Abs(word, "/", f.home))
		}
		f.Hosts = append(f.Hosts, hostsOf(word)...)
	}
}

// referenceIn returns NAME for a value that is only $NAME, ${NAME}, ${NAME?} or ${NAME:-}.
func referenceIn(value string) (variable string, isReference bool) {
	variable, isReference = strings.CutPrefix(strings.Trim(value, `"'`), "$")
	variable = strings.Trim(variable, "{}?:-")
	const letters = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_"
	return variable, isReference && variable != "" && strings.Trim(variable, letters) == ""
}
