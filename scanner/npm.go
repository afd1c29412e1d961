package scanner

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"paddock/internal/environ"
	"paddock/internal/fspath"
	"paddock/internal/safefile"
	"paddock/scanner/secrets"
)

const (
	npmVariablePrefix = "npm_config_"
	npmCAFile         = npmVariablePrefix + "cafile"
)

// npmSetting is a line of an npmrc, or an npm_config_ variable.
type npmSetting struct{ key, value string }

func (s *System) npmRegistry(passed func(string) bool) (Registry, error) {
	registry := Registry{Files: map[string]string{}, Env: map[string]string{}}
	var fromEnv []npmSetting
	var cacheKeys []string
	for _, variable := range s.env.Pairs() {
		name, value, _ := strings.Cut(variable, "=")
		key, isNpm := strings.CutPrefix(strings.ToLower(name), npmVariablePrefix)
		if !isNpm || value == "" { // npm ignores an empty one
			continue
		}
		setting := npmSetting{strings.ReplaceAll(key, "_", "-"), value}
		if strings.HasPrefix(key, "//") { // npm leaves the key of a login as it is
			setting.key = name[len(npmVariablePrefix):]
		}
		fromEnv = append(fromEnv, setting)
		if strings.HasSuffix(key, "registry") || strings.HasSuffix(key, "config") || key == "prefix" {
			cacheKeys = append(cacheKeys, variable)
		}
		if safe, keep := setting.forSandbox(s.env, passed); keep {
			registry.Env[name] = safe
		}
	}
	slices.Sort(cacheKeys)
	known, err := s.cachedFacts("npm", cacheKeys, s.askNpm)
	if err != nil {
		return Registry{}, err
	}
	userFile := filepath.Join(s.dirs.Home, ".npmrc")
	files := known.Files
	if len(files) == 0 { // no npm, but pnpm, yarn and bun read the same file
		files = []string{userFile}
	}
	var settings []npmSetting
	for i, file := range files {
		text, err := safefile.ReadText(file)
		if err != nil {
			continue
		}
		inFile := parseNpmrc(text)
		settings = append(settings, inFile...)
		if slices.ContainsFunc(inFile, func(s npmSetting) bool { return s.key == "ca" || s.key == "ca[]" }) {
			registry.InlineCAFiles, registry.CAOverrides = append(registry.InlineCAFiles, file), []string{npmCAFile}
		}
		if i == len(files)-1 {
			registry.Files[userFile] = npmrcForSandbox(inFile, s.env, passed)
		} else {
			registry.Files[file] = npmrcForSandbox(inFile, s.env, passed)
		}
	}
	registry.Hosts = slices.Clone(known.Hosts)
	settings = append(settings, fromEnv...)
	registry.addNpmSettings(settings, s.dirs.Home, s.env)
	s.newLoginReader(&registry).readNpmrc(settings)
	return registry, nil
}

// askNpm returns the registries' hosts, and the global and the user's settings files, in that order.
func (s *System) askNpm(program string) (registryFacts, error) {
	out, err := s.askTool(program,
		[]string{"config", "list", "--json", "--logs-max=0", "--cache=" + os.DevNull, "--update-notifier=false"},
		"NODE_DISABLE_COMPILE_CACHE=1")
	if err != nil {
		return registryFacts{}, err
	}
	var config map[string]json.RawMessage
	if err := json.Unmarshal(out, &config); err != nil {
		return registryFacts{}, err
	}
	text := func(key string) (value string) {
		_ = json.Unmarshal(config[key], &value)
		return value
	}
	known := registryFacts{Files: []string{text("globalconfig"), text("userconfig")}}
	for key := range config {
		if isNpmRegistryKey(key) {
			known.Hosts = append(known.Hosts, hostsOf(text(key))...)
		}
	}
	return known, nil
}

// npmDefault returns the host of the registry that is built into npm, or "" if npm cannot say.
func (s *System) npmDefault() string {
	known, _ := s.cachedFacts("npm default", nil, func(program string) (registryFacts, error) {
		out, err := s.askTool(program,
			[]string{"config", "list", "--long", "--logs-max=0", "--cache=" + os.DevNull, "--update-notifier=false"},
			"NODE_DISABLE_COMPILE_CACHE=1")
		// The built-in values come first. One that a setting overrides is printed as a comment.
		for line := range strings.Lines(string(out)) {
			if value, found := strings.CutPrefix(strings.TrimPrefix(line, "; "), `registry = "`); found {
				address, _, _ := strings.Cut(value, `"`)
				return registryFacts{Hosts: hostsOf(address)}, nil
			}
		}
		return registryFacts{}, err
	})
	return strings.Join(known.Hosts, "")
}

// isCorepacks reports whether a program is corepack's launcher. Asked a question outside the project, that would
// download a version which the user never wanted.
func (s *System) isCorepacks(name string) bool {
	program, found := s.search.Find(name)
	return found && strings.Contains(fspath.Real(program), "/corepack/")
}

// yarnDefault asks yarn for its registry. It is separate from reading yarn's settings, so that a run of another tool
// does not start yarn.
func (s *System) yarnDefault() (Registry, error) {
	if s.isCorepacks("yarn") {
		return Registry{Hosts: []string{yarnDefault}}, nil
	}
	settings := []string{s.env["YARN_REGISTRY"], s.env["YARN_NPM_REGISTRY_SERVER"]}
	known, err := s.cachedFacts("yarn", settings, func(program string) (known registryFacts, err error) {
		known.Files = []string{filepath.Join(s.dirs.Home, ".yarnrc"), filepath.Join(s.dirs.Home, ".yarnrc.yml")}
		for _, key := range []string{"npmRegistryServer", "registry"} { // the second is yarn 1's
			out, err := s.askTool(program, []string{"config", "get", key}, "COREPACK_ENABLE_DOWNLOAD_PROMPT=0", "NO_COLOR=1")
			if known.Hosts = hostsOf(strings.Fields(string(out))...); err != nil || known.Hosts != nil {
				return known, err
			}
		}
		return known, nil
	})
	return Registry{Hosts: known.Hosts}, err
}

func isNpmRegistryKey(key string) bool {
	return key == "registry" || strings.HasSuffix(key, ":registry")
}

// addNpmSettings records the registries, the CA file and the proxies that npm's settings name. Later settings win.
func (r *Registry) addNpmSettings(settings []npmSetting, home string, env environ.Map) {
	final := map[string]string{}
	for _, setting := range settings {
		final[setting.key], _ = loginReader{env: env}.expand(setting.value)
	}
	for key, value := range final {
		switch {
		case isNpmRegistryKey(key): // npm does not report a URL that holds a password
			r.Hosts = append(r.Hosts, hostsOf(value)...)
		case key == "cafile" && value != "":
			r.Reads = append(r.Reads, fspath.Abs(value, "/", home))
		case key == "noproxy":
			r.Upstream = append(r.Upstream, "NO_PROXY="+value)
		case key == "https-proxy" && hostsOf(value) != nil:
			r.Upstream = append(r.Upstream, "HTTPS_PROXY="+value)
		case key == "proxy" && hostsOf(value) != nil:
			r.Upstream = append(r.Upstream, "HTTP_PROXY="+value)
			if final["https-proxy"] == "" {
				r.Upstream = append(r.Upstream, "HTTPS_PROXY="+value)
			}
		}
	}
	slices.Sort(r.Hosts)
	r.Hosts = slices.Compact(r.Hosts)
}

// parseNpmrc returns the settings of an npmrc without its comments, where people leave old tokens.
func parseNpmrc(text string) []npmSetting {
	var settings []npmSetting
	for _, line := range strings.FieldsFunc(text, func(r rune) bool { return r == '\n' || r == '\r' }) {
		key, value, hasValue := strings.Cut(line, "=")
		if key, value = strings.TrimSpace(key), strings.TrimSpace(value); !hasValue {
			// A key alone means true. Any other line with no value may be a token that was pasted there.
			key = strings.TrimSpace(key[:strings.IndexAny(key+"#", "#;")])
			value, hasValue = "true", strings.Trim(key, `"'-abcdefghijklmnopqrstuvwxyz`) == ""
		}
		if !hasValue || key == "" || key[0] == '#' || key[0] == ';' {
			continue
		}
		if comment := strings.IndexAny(value, "#;"); comment >= 0 && value[0] != '"' && value[0] != '\'' {
			value = strings.TrimSpace(value[:comment])
		}
		settings = append(settings, npmSetting{key, value})
	}
	return settings
}

// npmrcFormat reads the files in npm's syntax that other tools have for themselves.
func npmrcFormat(f *filter, texts []string) (string, error) {
	settings := parseNpmrc(strings.Join(texts, "\n"))
	f.addNpmSettings(settings, f.home, f.env)
	settings = slices.DeleteFunc(settings, func(s npmSetting) bool { return hasSuffixIn(s.key, f.dropped) })
	return npmrcForSandbox(settings, f.env, f.passed), nil
}

func npmrcForSandbox(settings []npmSetting, env environ.Map, passed func(string) bool) string {
	var text strings.Builder
	for _, setting := range settings {
		if safe, keep := setting.forSandbox(env, passed); keep {
			text.WriteString(setting.key + "=" + safe + "\n")
		}
	}
	return text.String()
}

// npmDropped are settings that are credentials, or that name proxies and places that the sandbox does not have.
var npmDropped = []string{
	"key", "cert", "otp", "email", "username", "proxy", "https-proxy", "noproxy",
	"cache", "tmp", "logs-dir", "store-dir", "userconfig", "local-prefix",
}

// forSandbox returns the value without credentials. A reference to a variable is kept if the variable is passed.
func (s npmSetting) forSandbox(env environ.Map, passed func(string) bool) (value string, keep bool) {
	key := strings.ToLower(strings.Trim(s.key, `"'`))
	s.value = expandHarmless(s.value, "${", env, passed)
	if variable, isReference := variableReference(s.value); isReference {
		return s.value, passed(variable)
	}
	// Keys that start with "_" or "//" are the credentials, in general and of one registry.
	if strings.HasPrefix(key, "_") || strings.HasPrefix(key, "-") || strings.HasPrefix(key, "//") ||
		slices.Contains(npmDropped, key) || !isNpmRegistryKey(key) && secrets.IsSecretName(key) {
		return "", false
	}
	value = withoutUserinfo(s.value)
	return value, len(secrets.Find(value)) == 0
}
