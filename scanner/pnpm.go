package scanner

import (
	"cmp"
	"encoding/json"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"paddock/internal/fspath"
	"paddock/internal/registry"
	"paddock/internal/safefile"
)

const pnpmVariablePrefix = "pnpm_config_"

func (s *System) pnpmConfigDir() string {
	return cmp.Or(s.absolutePathIn("PNPM_CONFIG_HOME"), s.configHome()+"/pnpm")
}

// completePnpm sets pnpm's store directory. By default pnpm would put the store in the project, because a hard link
// cannot cross from one mount to another. If npm is not installed, completePnpm also asks pnpm for the registry.
func (s *System) completePnpm(found *Registry) error {
	dir := s.pnpmStore()
	found.Caches = []string{dir}
	found.Files[filepath.Join(s.dirs.Home, ".config/pnpm/rc")] += "store-dir=" + dir + "\n"
	found.Env["pnpm_config_store_dir"] = dir // from version 11
	if _, hasNpm := s.search.Find("npm"); hasNpm {
		return nil
	}
	asked, err := s.askPnpm()
	found.Hosts = append(found.Hosts, asked.Hosts...)
	return err
}

// askPnpm returns the hosts of the registries that pnpm itself says it uses, since each version of it reads other files
// and variables. It is separate from reading the settings, so that a run of another tool does not start pnpm.
func (s *System) askPnpm() (Registry, error) {
	if s.isCorepacks("pnpm") {
		if host := s.npmDefault(); host != "" && s.env["COREPACK_NPM_REGISTRY"] == "" { // where corepack gets pnpm
			return Registry{Hosts: []string{host}}, nil
		}
		return Registry{}, nil
	}
	variables := slices.DeleteFunc(s.env.Pairs(), func(pair string) bool {
		name, _, _ := strings.Cut(strings.ToLower(pair), "=")
		return !strings.Contains(name, "npm_config_") || !hasSuffixIn(name, []string{"registry", "registries", "config", "home", "auth_file"})
	})
	slices.Sort(variables)
	known, err := s.cachedFacts("pnpm", variables, func(program string) (registryFacts, error) {
		dir := s.pnpmConfigDir()
		known := registryFacts{Files: []string{s.dirs.Home + "/.npmrc", dir + "/rc", dir + "/auth.ini", dir + "/config.yaml"}}
		out, err := s.askTool(program, []string{"config", "list", "--json"})
		var config map[string]any
		if err == nil { // an old pnpm prints its warnings first
			err = json.Unmarshal(out[max(0, strings.Index("\n"+string(out), "\n{")):], &config)
		}
		for key, value := range config {
			if address, isText := value.(string); isText && isNpmRegistryKey(key) {
				known.Hosts = append(known.Hosts, hostsOf(address)...)
			}
		}
		return known, err
	})
	// A version manager may have a pnpm only for the project. The files that paddock reads itself then have to do.
	if _, hasNpm := s.search.Find("npm"); hasNpm {
		err = nil
	}
	return Registry{Hosts: known.Hosts}, err
}

// pnpmAuth is the setting _auth of pnpm 12: a token for each registry's URL and scope. "@" stands for every scope.
type pnpmAuth map[string]map[string]struct {
	Token string `yaml:"authToken" json:"authToken"`
}

// readPnpmAuth takes the logins out of _auth, and leaves placeholders. The setting itself must reach the sandbox,
// because it also tells pnpm which registry has which scope.
func (f *filter) readPnpmAuth(auth pnpmAuth) {
	r := loginReader{Registry: &f.Registry, env: f.env}
	for _, address := range slices.Sorted(maps.Keys(auth)) {
		scopes := auth[address]
		for scope, login := range scopes {
			r.addLogin(address, strings.TrimSuffix(scope, "@"), account{token: login.Token})
			login.Token = registry.Placeholder
			scopes[scope] = login
		}
		r.addURL(address)
		f.Hosts = append(f.Hosts, hostsOf(address)...)
		delete(auth, address)
		auth[withoutUserinfo(address)] = scopes
	}
}

// pnpmFormat reads config.yaml.
func pnpmFormat(f *filter, texts []string) (string, error) {
	var file struct {
		Auth pnpmAuth `yaml:"_auth,omitempty"`
	}
	if err := yaml.Unmarshal([]byte(texts[0]), &file); err != nil {
		return "", err
	}
	safe, err := yamlFormat(f, texts)
	if len(file.Auth) == 0 || err != nil {
		return safe, err
	}
	f.readPnpmAuth(file.Auth)
	auth, err := yaml.Marshal(file)
	return safe + string(auth), err
}

// readPnpmVariables reads the logins that are in variables.
func (f *filter) readPnpmVariables() (settings []npmSetting) {
	for _, pair := range f.env.Pairs() {
		name, value, _ := strings.Cut(pair, "=")
		key, isPnpm := strings.CutPrefix(strings.ToLower(name), pnpmVariablePrefix)
		var auth pnpmAuth
		switch {
		case isPnpm && strings.HasPrefix(key, "//"):
			settings = append(settings, npmSetting{name[len(pnpmVariablePrefix):], value})
		case isPnpm && key == "_auth" && json.Unmarshal([]byte(value), &auth) == nil:
			f.readPnpmAuth(auth)
			text, _ := json.Marshal(auth)
			f.Env[name] = string(text)
		}
	}
	return settings
}

// pnpmStore returns the path of the store that pnpm uses outside the sandbox. pnpm records that path in node_modules,
// and refuses to add a package there with another, so the sandbox's private store has to have the same one.
func (s *System) pnpmStore() string {
	home := s.dirs.Home
	candidates := []string{s.env["PNPM_CONFIG_STORE_DIR"], s.env["pnpm_config_store_dir"], s.env["npm_config_store_dir"]}
	for _, file := range []string{home + "/.npmrc", s.pnpmConfigDir() + "/config.yaml", s.pnpmConfigDir() + "/rc"} {
		text, _ := safefile.ReadText(fspath.Abs(file, "/", home))
		for line := range strings.Lines(text) {
			if at := strings.IndexAny(line, "=:"); at > 0 && (strings.TrimSpace(line[:at]) == "store-dir" || line[:at] == "storeDir") {
				candidates = append(candidates, strings.Trim(line[at+1:], " \t\r\n\"'"))
			}
		}
	}
	candidates = append(candidates, filepath.Join(s.env["PNPM_HOME"], "store"), filepath.Join(s.env["XDG_DATA_HOME"], "pnpm/store"))
	for _, dir := range candidates {
		if filepath.IsAbs(dir) || strings.HasPrefix(dir, "~/") {
			return fspath.Abs(dir, "/", home)
		}
	}
	return filepath.Join(home, ".local/share/pnpm/store")
}
