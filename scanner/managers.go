package scanner

import (
	"cmp"
	"os"
	"path/filepath"
)

// dialectOf is the table of the tools whose settings paddock reads by itself.
func (s *System) dialectOf(tool string) (d dialect, known bool) {
	home := s.dirs.Home
	named := func(variable string) string { // a relative path would let the project speak
		if path := s.env[variable]; filepath.IsAbs(path) {
			return path
		}
		return ""
	}
	config := cmp.Or(named("XDG_CONFIG_HOME"), home+"/.config")
	switch tool {
	case "pip":
		sources := []string{"/etc/xdg/pip/pip.conf", "/etc/pip.conf", home + "/.pip/pip.conf", config + "/pip/pip.conf", named("PIP_CONFIG_FILE")}
		if s.env["PIP_CONFIG_FILE"] == os.DevNull {
			sources = nil
		}
		return dialect{
			prefix: "PIP_", files: []settingsFile{{".config/pip/pip.conf", sources, iniFormat}},
			registries: []string{"index-url", "find-links"}, reads: []string{"cert", "constraint"},
			hostOnly: []string{"client-cert", "config-file", "keyring-provider", "log", "target", "prefix"},
		}, true
	case "uv":
		sources := []string{"/etc/uv/uv.toml", config + "/uv/uv.toml", named("UV_CONFIG_FILE")}
		return dialect{
			prefix: "UV_", files: []settingsFile{{".config/uv/uv.toml", sources, tomlFormat}},
			registries: []string{"index", "index-url", "find-links"},
			hostOnly:   []string{"-dir", "config-file", "env-file", "keyring-provider", "link-mode", "python-downloads"},
		}, true
	case "poetry":
		source := cmp.Or(named("POETRY_CONFIG_DIR"), config+"/pypoetry") + "/config.toml"
		return dialect{
			prefix: "POETRY_", files: []settingsFile{{".config/pypoetry/config.toml", []string{source}, tomlFormat}},
			only:     []string{"virtualenvs", "installer", "solver", "requests", "no-interaction"},
			hostOnly: []string{"virtualenvs-path"},
		}, true
	case "cargo":
		dir := cmp.Or(named("CARGO_HOME"), home+"/.cargo")
		return dialect{
			prefix: "CARGO_", files: []settingsFile{{".cargo/config.toml", []string{dir + "/config.toml", dir + "/config"}, tomlFormat}},
			registries: []string{"-index", "-registry", "-directory"}, reads: []string{"cainfo"},
			only: []string{
				"alias", "build", "cargo-new", "http", "incremental", "net", "profile", "registries", "registry-default",
				"resolver", "source", "target", "term", "unstable",
			},
			hostOnly: []string{"-dir", "credential-provider"},
		}, true
	case "go":
		return dialect{
			prefix: "GO", files: []settingsFile{{".config/go/env", []string{s.goEnvFile()}, lineFormat("=")}},
			registries: []string{"proxy", "sumdb"},
			only:       goSettings(),
		}, true
	case "pnpm":
		return dialect{
			prefix: "pnpm_config_",
			files: []settingsFile{
				{".config/pnpm/rc", []string{config + "/pnpm/rc"}, lineFormat("=")},
				{".config/pnpm/config.yaml", []string{config + "/pnpm/config.yaml"}, yamlFormat},
			},
			registries: []string{"registry"}, reads: []string{"cafile"},
			hostOnly: []string{"-dir", "storedir", "cachedir", "key", "cert", "keyfile", "tokenhelper"},
		}, true
	case "yarn":
		return dialect{
			prefix: "YARN_",
			files: []settingsFile{
				{".yarnrc", []string{home + "/.yarnrc"}, lineFormat(" ")},
				{".yarnrc.yml", []string{home + "/.yarnrc.yml"}, yamlFormat},
			},
			registries: []string{"registry", "registryserver", "registry-server"}, reads: []string{"cafile", "cafilepath", "ca-file-path"},
			hostOnly: []string{"folder", "ident", "key", "cert", "keyfilepath", "key-file-path", "email"},
		}, true
	case "bun":
		return dialect{
			prefix: "BUN_CONFIG_", files: []settingsFile{{".bunfig.toml", []string{home + "/.bunfig.toml", config + "/.bunfig.toml"}, tomlFormat}},
			registries: []string{"registry", "url", "scopes-*"}, reads: []string{"cafile"}, hostOnly: []string{"dir"},
		}, true
	case "maven":
		return dialect{
			files:      []settingsFile{{".m2/settings.xml", []string{home + "/.m2/settings.xml"}, mavenFormat}},
			registries: []string{"url"},
		}, true
	case "gem":
		return dialect{
			files:      []settingsFile{{".gemrc", []string{"/etc/gemrc", config + "/gem/gemrc", home + "/.gemrc"}, yamlFormat}},
			registries: []string{":sources"}, only: []string{":sources", "gem", "install", "update"},
		}, true
	case "bundler":
		// Its credentials are keys named after hosts, so only known keys go in.
		return dialect{
			prefix: "BUNDLE_", files: []settingsFile{{".bundle/config", []string{home + "/.bundle/config"}, yamlFormat}},
			registries: []string{"/", "-all"},
			only:       withPrefix("bundle-", "mirror--http:", "mirror--https:", "mirror--all$", "jobs$", "without$", "frozen$"),
		}, true
	case "mise":
		source := cmp.Or(named("MISE_GLOBAL_CONFIG_FILE"), cmp.Or(named("MISE_CONFIG_DIR"), config+"/mise")+"/config.toml")
		return dialect{
			files: []settingsFile{{".config/mise/config.toml", []string{source}, tomlFormat}},
			only:  []string{"tools", "settings-idiomatic"}, // not [env]
		}, true
	}
	return dialect{}, false
}

// withPrefix returns each name as a variable has it, and as a file has it.
func withPrefix(prefix string, names ...string) []string {
	for _, name := range names {
		names = append(names, prefix+name)
	}
	return names
}
