package scanner

import (
	"cmp"
	"encoding/base64"
	"maps"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"

	"paddock/internal/environ"
	"paddock/internal/registry"
	"paddock/internal/safefile"
)

// Logins are read from the user's files at each run, and never cached: system.toml must not hold one.

// yarnDefault is the registry that Yarn uses unless a setting names another. It is a second name for npm's.
const yarnDefault = "registry.yarnpkg.com"

// loginReader collects registries and logins from settings, in which a value may refer to a variable.
type loginReader struct {
	*Registry
	env environ.Map
	// npmDefault returns the registry that npm uses unless a setting names another. It may have to run npm, so it is
	// called only where there is a login.
	npmDefault func() string
	// ofProject limits a reference to the whole of a token or a password, where the caller can judge it. A hostile project
	// could otherwise have any variable sent, as a part of a URL or behind a harmless one.
	ofProject bool
}

func (s *System) newLoginReader(into *Registry) loginReader {
	return loginReader{Registry: into, env: s.env, npmDefault: s.npmDefault}
}

// expand replaces ${NAME}, ${NAME?} and ${NAME:-DEFAULT}. It also returns the name of the last variable that was set.
func (r loginReader) expand(value string) (expanded, variable string) {
	value = strings.Trim(value, `"'`)
	reference, token := splitDefault(value)
	if name, isReference := variableReference(reference); isReference && r.env[name] != "" {
		return r.env[name], name // this also covers bun's $NAME
	}
	if r.ofProject && strings.Contains(value, "${") {
		return token, ""
	}
	for {
		before, rest, opened := strings.Cut(value, "${")
		reference, after, closed := strings.Cut(rest, "}")
		if !opened || !closed {
			return expanded + value, variable
		}
		name, fallback, _ := strings.Cut(reference, "-")
		if name = strings.TrimRight(name, "?:"); r.env[name] != "" {
			variable = name
		}
		expanded, value = expanded+before+cmp.Or(r.env[name], fallback), after
	}
}

// splitDefault takes the default out of a value that is only ${NAME:-DEFAULT} or ${NAME-DEFAULT}, and returns it if it may
// be a token. A short one, as in ${NPM_TOKEN:-none}, is only there so that Yarn starts.
func splitDefault(value string) (reference, token string) {
	const shortestToken = 16
	name, rest, _ := strings.Cut(value, "-")
	fallback, after, closed := strings.Cut(rest, "}")
	if _, isReference := variableReference(name); !isReference || !closed || after != "" || strings.Contains(name, "}") {
		return value, ""
	}
	if len(fallback) < shortestToken || strings.Contains(fallback, "$") {
		fallback = ""
	}
	return name + "}", fallback
}

// addURL records a registry, with the login that its URL may hold.
func (r loginReader) addURL(address string) {
	address, variable := r.expand(address)
	if endpoint, ok := registry.ParseEndpoint(address); ok && endpoint.Scheme != "" {
		endpoint.Variable = variable
		r.URLs = append(r.URLs, endpoint)
	}
}

// account is the ways in which settings spell a login. The first that is set counts.
type account struct {
	token          string // sent after "Bearer "
	pair           string // NAME:PASSWORD, in base64 or not
	name, password string
	inBase64       bool // the password is
}

// addNpmLogin is addLogin for the tools in whose settings a login with no address is for npm's default registry.
func (r loginReader) addNpmLogin(address, scope string, a account) {
	if address == "" && a != (account{inBase64: a.inBase64}) {
		address = "https://" + r.npmDefault()
	}
	r.addLogin(address, scope, a)
}

func (r loginReader) addLogin(address, scope string, a account) {
	address, addressFrom := r.expand(address)
	endpoint, ok := registry.ParseEndpoint(address)
	token, tokenFrom := r.expand(a.token)
	pair, pairFrom := r.expand(a.pair)
	name, nameFrom := r.expand(a.name)
	password, passwordFrom := r.expand(a.password)
	if r.ofProject && addressFrom+nameFrom != "" {
		return
	}
	if decoded, err := base64.StdEncoding.DecodeString(password); err == nil && a.inBase64 {
		password = string(decoded)
	}
	if decoded, err := base64.StdEncoding.DecodeString(pair); err == nil {
		pair = string(decoded)
	}
	if pair != "" {
		name, password, _ = strings.Cut(pair, ":")
	}
	endpoint.Scope, endpoint.Variable = scope, cmp.Or(tokenFrom, pairFrom, passwordFrom)
	if endpoint.Login = cmp.Or(registry.Token("Bearer ", token), registry.Basic(name, password)); ok && endpoint.Login.IsSet() {
		r.Logins = append(r.Logins, endpoint)
	}
}

// readNpmrc reads npm's syntax, in which a login's key is //HOST/PATH/:_authToken, and one for the default registry
// has nothing before the underscore. Later settings win.
func (r loginReader) readNpmrc(settings []npmSetting) {
	final, prefixes := map[string]string{}, map[string]bool{}
	for _, setting := range settings {
		key := strings.Trim(setting.key, `"'`)
		at := strings.LastIndexByte(key, ':') + 1
		// The name of a variable may have any case, and has lost its underscore.
		final[key[:at]+strings.ToLower(strings.TrimLeft(key[at:], "_-"))], prefixes[key[:at]] = setting.value, true
	}
	for _, prefix := range slices.Sorted(maps.Keys(prefixes)) {
		r.addURL(final[prefix+"registry"])
		address, scope := strings.TrimSuffix(prefix, ":"), ""
		if before, after, isScoped := strings.Cut(address, ":@"); isScoped { // pnpm's //HOST/:@SCOPE:_authToken
			address, scope = before, "@"+after
		}
		if prefix == "" {
			address = final["registry"]
		}
		a := account{token: final[prefix+"authtoken"], pair: final[prefix+"auth"], inBase64: true}
		if a.password = final[prefix+"password"]; a.password != "" {
			a.name = final[prefix+"username"]
		}
		r.addNpmLogin(address, scope, a)
		if cmp.Or(final[prefix+"certfile"], final[prefix+"cert"]) == "" {
			continue
		}
		if endpoint, ok := registry.ParseEndpoint(address); prefix == "" {
			r.ClientCertificates = append(r.ClientCertificates, r.Hosts...)
		} else if ok {
			r.ClientCertificates = append(r.ClientCertificates, endpoint.Host)
		}
	}
	for _, login := range r.Logins {
		if login.Host == r.npmDefault() {
			login.Host = yarnDefault
			r.Logins = append(r.Logins, login)
		}
	}
}

// readNetrc reads the logins that go, pip and uv take from ~/.netrc. Only those for the tool's registries are kept.
func (r loginReader) readNetrc(path, scheme string) {
	text, _ := safefile.ReadText(path)
	machines := parseNetrc(text)
	for _, host := range r.Hosts {
		a := cmp.Or(machines[strings.ToLower(host)], machines[strings.ToLower((&url.URL{Host: host}).Hostname())])
		if endpoint, ok := registry.ParseEndpoint(scheme + "//" + host); ok && a.password != "" {
			endpoint.Login = registry.Basic(a.name, a.password)
			r.Logins = append(r.Logins, endpoint)
		}
	}
}

// parseNetrc returns the first account of each machine. It leaves out the default, which is for any host.
func parseNetrc(text string) map[string]account {
	var words []string
	inMacro := false
	for line := range strings.Lines(text) {
		fields := strings.Fields(line)
		inMacro = len(fields) > 0 && (inMacro || fields[0] == "macdef")
		if len(fields) > 0 && !inMacro && fields[0][0] != '#' {
			words = append(words, fields...)
		}
	}
	machines, machine := map[string]account{}, ""
	for at := 0; at+1 < len(words); at++ {
		a, value := machines[machine], strings.Trim(words[at+1], `"`)
		switch words[at] {
		case "machine":
			if machine = strings.ToLower(value); machines[machine].password != "" {
				machine = ""
			}
		case "login":
			machines[machine] = account{name: value, password: a.password}
		case "password":
			machines[machine] = account{name: a.name, password: value}
		case "default":
			machine = ""
			continue
		default:
			continue
		}
		at++
	}
	return machines
}

// decodeTOML decodes those of the files that exist. The caller's filter has already reported a syntax error in settings.
func decodeTOML[T any](paths ...string) (documents []T) {
	for _, path := range paths {
		var document T
		if text, err := safefile.ReadText(path); err == nil {
			_, _ = toml.Decode(text, &document)
			documents = append(documents, document)
		}
	}
	return documents
}

// asVariable spells the name of an index as cargo and uv do in the names of variables.
func asVariable(name string) string {
	return strings.ToUpper(strings.NewReplacer("-", "_", ".", "_").Replace(name))
}

// readCargo reads the tokens of the registries that have a name.
func (r loginReader) readCargo(files []string) {
	type file struct {
		Registries map[string]struct{ Index, Token string }
	}
	settings := environ.Map{}
	for _, file := range decodeTOML[file](files...) {
		for name, known := range file.Registries {
			prefix := "CARGO_REGISTRIES_" + asVariable(name)
			settings[prefix+"_INDEX"] = cmp.Or(known.Index, settings[prefix+"_INDEX"])
			settings[prefix+"_TOKEN"] = cmp.Or(known.Token, settings[prefix+"_TOKEN"])
		}
	}
	maps.Copy(settings, r.env)
	for _, name := range slices.Sorted(maps.Keys(settings)) {
		prefix, isIndex := strings.CutSuffix(name, "_INDEX")
		endpoint, ok := registry.ParseEndpoint(settings[name])
		endpoint.Login, endpoint.Variable = registry.Token("", settings[prefix+"_TOKEN"]), prefix+"_TOKEN"
		if isIndex && strings.HasPrefix(name, "CARGO_REGISTRIES_") && ok && endpoint.Login.IsSet() {
			r.Logins = append(r.Logins, endpoint)
			r.Env[prefix+"_CREDENTIAL_PROVIDER"] = "cargo:token" // cargo has no default for a private index
		}
	}
}

// readUv reads what `uv auth login` stored, and the variables for the indexes that have a name.
func (r loginReader) readUv(settingsFiles []string, credentialsFile string) {
	type index struct{ Name, URL string }
	type file struct {
		Index      []index
		Credential []struct{ Service, Username, Password, Token string }
	}
	var indexes []index
	for _, file := range decodeTOML[file](append(settingsFiles, credentialsFile)...) {
		indexes = append(indexes, file.Index...)
		for _, stored := range file.Credential {
			r.addLogin(stored.Service, "", account{token: stored.Token, name: stored.Username, password: stored.Password})
		}
	}
	for word := range strings.FieldsSeq(r.env["UV_INDEX"] + " " + r.env["UV_DEFAULT_INDEX"]) {
		name, address, _ := strings.Cut(word, "=")
		indexes = append(indexes, index{name, address})
	}
	for _, named := range indexes {
		prefix := "${UV_INDEX_" + asVariable(named.Name)
		r.addLogin(named.URL, "", account{name: prefix + "_USERNAME}", password: prefix + "_PASSWORD}"})
	}
}

// readLogins reads the logins of a tool whose settings have been read.
func (s *System) readLogins(tool string, f *filter) {
	r := s.newLoginReader(&f.Registry)
	var sources []string
	for _, file := range f.files {
		sources = append(sources, file.sources...)
	}
	switch tool {
	case "go":
		r.readNetrc(f.logins[0], "https:") // go sends no login over plain HTTP
	case "pip":
		r.readNetrc(f.logins[0], "")
	case "uv":
		r.readNetrc(f.logins[0], "")
		if s.env["SSL_CLIENT_CERT"] != "" {
			f.ClientCertificates = slices.Clone(f.Hosts)
		}
		r.readUv(sources, f.logins[1])
	case "cargo":
		r.readCargo(append(sources, f.logins...))
	case "pnpm":
		rc, _ := safefile.ReadText(sources[0])
		logins, _ := safefile.ReadText(sources[1])
		r.readNpmrc(append(parseNpmrc(rc+"\n"+logins), f.readPnpmVariables()...))
	case "corepack":
		r.addNpmLogin(s.env["COREPACK_NPM_REGISTRY"], "",
			account{token: s.env["COREPACK_NPM_TOKEN"], name: s.env["COREPACK_NPM_USERNAME"], password: s.env["COREPACK_NPM_PASSWORD"]})
	case "yarn":
		classic, _ := safefile.ReadText(sources[0])
		modern, _ := safefile.ReadText(sources[1])
		r.readNpmrc(parseYarnrc(classic))
		r.readYarnrcYml(modern, s.env)
	case "bun":
		for _, source := range sources {
			text, _ := safefile.ReadText(source)
			r.readBunfig(text)
		}
		address := cmp.Or(s.env["BUN_CONFIG_REGISTRY"], s.env["NPM_CONFIG_REGISTRY"], s.env["npm_config_registry"])
		r.addNpmLogin(address, "", account{token: cmp.Or(s.env["BUN_CONFIG_TOKEN"], s.env["NPM_CONFIG_TOKEN"])})
	}
}

// absolutePathIn ignores a relative path: it would lead into the project, which could then choose its own registries.
func (s *System) absolutePathIn(variable string) string {
	if path := s.env[variable]; filepath.IsAbs(path) {
		return path
	}
	return ""
}
