package scanner

import (
	"cmp"
	"os"
)

// settingsRulesFor returns the rules for a tool whose settings paddock reads without running the tool.
func (s *System) settingsRulesFor(tool string) (rules settingsRules, known bool) {
	home := s.dirs.Home
	config := cmp.Or(s.absolutePathIn("XDG_CONFIG_HOME"), home+"/.config")
	switch tool {
	case "pip":
		sources := []string{"/etc/xdg/pip/pip.conf", "/etc/pip.conf", home + "/.pip/pip.conf", config + "/pip/pip.conf", s.absolutePathIn("PIP_CONFIG_FILE")}
		if s.env["PIP_CONFIG_FILE"] == os.DevNull {
			sources = nil
		}
		return settingsRules{
			prefix: "PIP_", files: []settingsFile{{".config/pip/pip.conf", sources, iniFormat}},
			registries: []string{"index-url", "find-links"}, reads: []string{"cert", "constraint"}, clientCertificates: []string{"client-cert"},
			dropped: []string{"client-cert", "config-file", "keyring-provider", "log"},
		}, true
	case "uv":
		sources := []string{"/etc/uv/uv.toml", config + "/uv/uv.toml", s.absolutePathIn("UV_CONFIG_FILE")}
		return settingsRules{
			prefix: "UV_", files: []settingsFile{{".config/uv/uv.toml", sources, tomlFormat}},
			registries: []string{"index", "index-url", "find-links"},
			dropped:    []string{"-dir", "config-file", "env-file", "keyring-provider", "link-mode", "python-downloads"},
		}, true
	case "poetry":
		source := cmp.Or(s.absolutePathIn("POETRY_CONFIG_DIR"), config+"/pypoetry") + "/config.toml"
		return settingsRules{
			prefix: "POETRY_", files: []settingsFile{{".config/pypoetry/config.toml", []string{source}, tomlFormat}},
			allowlist: []string{"virtualenvs", "installer", "solver", "requests", "no-interaction"},
			dropped:   []string{"virtualenvs-path"},
		}, true
	case "cargo":
		dir := cmp.Or(s.absolutePathIn("CARGO_HOME"), home+"/.cargo")
		return settingsRules{
			prefix: "CARGO_", files: []settingsFile{{".cargo/config.toml", []string{dir + "/config.toml", dir + "/config"}, tomlFormat}},
			registries: []string{"-index", "-registry", "-directory"}, reads: []string{"cainfo"},
			allowlist: []string{
				"alias", "build", "cargo-new", "http", "incremental", "net", "profile", "registries", "registry-default",
				"resolver", "source", "target", "term", "unstable",
			},
			dropped: []string{"-dir", "credential-provider"},
		}, true
	case "go":
		return settingsRules{
			prefix: "GO", files: []settingsFile{{".config/go/env", []string{s.goEnvFile()}, lineFormat("=")}},
			registries: []string{"proxy", "sumdb"},
			allowlist:  goSettings(),
		}, true
	case "pnpm":
		return settingsRules{
			prefix: "pnpm_config_",
			files: []settingsFile{
				{".config/pnpm/rc", []string{config + "/pnpm/rc"}, lineFormat("=")},
				{".config/pnpm/config.yaml", []string{config + "/pnpm/config.yaml"}, yamlFormat},
			},
			registries: []string{"registry"}, reads: []string{"cafile"},
			dropped: []string{"-dir", "storedir", "cachedir", "key", "cert", "keyfile", "tokenhelper", "enable-global-virtual-store", "enableglobalvirtualstore"},
		}, true
	case "yarn":
		return settingsRules{
			prefix: "YARN_",
			files: []settingsFile{
				{".yarnrc", []string{home + "/.yarnrc"}, lineFormat(" ")},
				{".yarnrc.yml", []string{home + "/.yarnrc.yml"}, yamlFormat},
			},
			registries: []string{"registry", "registryserver", "registry-server"}, reads: []string{"cafile", "cafilepath", "ca-file-path"},
			clientCertificates: []string{"httpscertfilepath", "https-cert-file-path"},
			dropped:            []string{"folder", "ident", "key", "cert", "keyfilepath", "key-file-path", "email", "enable-global-cache"},
		}, true
	case "bun":
		return settingsRules{
			prefix: "BUN_CONFIG_", files: []settingsFile{{".bunfig.toml", []string{home + "/.bunfig.toml", config + "/.bunfig.toml"}, tomlFormat}},
			registries: []string{"registry", "url", "scopes-*"}, reads: []string{"cafile"}, dropped: []string{"dir"},
		}, true
	case "maven":
		return settingsRules{
			files:      []settingsFile{{".m2/settings.xml", []string{home + "/.m2/settings.xml"}, mavenFormat}},
			registries: []string{"url"},
		}, true
	case "gem":
		return settingsRules{
			files:      []settingsFile{{".gemrc", []string{"/etc/gemrc", config + "/gem/gemrc", home + "/.gemrc"}, yamlFormat}},
			registries: []string{":sources"}, allowlist: []string{":sources", "gem", "install", "update"},
		}, true
	case "bundler":
		// Bundler keeps credentials under keys that are named after hosts, so only known keys are safe to keep.
		return settingsRules{
			prefix: "BUNDLE_", files: []settingsFile{{".bundle/config", []string{home + "/.bundle/config"}, yamlFormat}},
			registries: []string{"/", "-all"},
			allowlist:  withAndWithoutPrefix("bundle-", "mirror--http:", "mirror--https:", "mirror--all$", "jobs$", "without$", "frozen$"),
		}, true
	case "mise":
		source := cmp.Or(s.absolutePathIn("MISE_GLOBAL_CONFIG_FILE"), cmp.Or(s.absolutePathIn("MISE_CONFIG_DIR"), config+"/mise")+"/config.toml")
		return settingsRules{
			files:     []settingsFile{{".config/mise/config.toml", []string{source}, tomlFormat}},
			allowlist: []string{"tools", "settings-idiomatic"}, // the [env] table may hold secrets
		}, true
	}
	return settingsRules{}, false
}

// withAndWithoutPrefix returns both spellings of each name: the key in a file has the prefix, and the key that
// filterVariables takes from a variable's name does not.
func withAndWithoutPrefix(prefix string, names ...string) []string {
	for _, name := range names {
		names = append(names, prefix+name)
	}
	return names
}
