package scanner

import (
	"cmp"
	"os"
	"slices"

	"paddock/internal/environ"
	"paddock/internal/xdg"
)

// CredentialFiles lists the user's files in which a package manager may keep credentials. It reads none of them.
func CredentialFiles(dirs xdg.Dirs, env environ.Map) []string {
	s := System{dirs: dirs, env: env}
	paths := []string{dirs.Home + "/.npmrc", s.absolutePathIn("NPM_CONFIG_USERCONFIG"), s.absolutePathIn("npm_config_userconfig")}
	for _, rules := range s.settingsRules() {
		paths = append(paths, rules.logins...)
		for _, file := range rules.files {
			paths = append(paths, file.sources...)
		}
	}
	slices.Sort(paths)
	return slices.DeleteFunc(slices.Compact(paths), func(path string) bool { return path == "" || path == os.DevNull })
}

func (s *System) configHome() string {
	return cmp.Or(s.absolutePathIn("XDG_CONFIG_HOME"), s.dirs.Home+"/.config")
}

// settingsRules returns the rules for each tool whose settings paddock reads without running the tool.
func (s *System) settingsRules() map[string]settingsRules {
	home, config := s.dirs.Home, s.configHome()
	dirIn := func(variable, usual string) string { return cmp.Or(s.absolutePathIn(variable), usual) }
	pip := []string{"/etc/xdg/pip/pip.conf", "/etc/pip.conf", home + "/.pip/pip.conf", config + "/pip/pip.conf", s.absolutePathIn("PIP_CONFIG_FILE")}
	if s.env["PIP_CONFIG_FILE"] == os.DevNull {
		pip = nil
	}
	netrc := dirIn("NETRC", home+"/.netrc")
	poetry, cargo, pnpm := dirIn("POETRY_CONFIG_DIR", config+"/pypoetry"), dirIn("CARGO_HOME", home+"/.cargo"), s.pnpmConfigDir()
	mise := dirIn("MISE_GLOBAL_CONFIG_FILE", dirIn("MISE_CONFIG_DIR", config+"/mise")+"/config.toml")
	return map[string]settingsRules{
		"pip": {
			prefix: "PIP_", files: []settingsFile{{".config/pip/pip.conf", pip, iniFormat}}, logins: []string{netrc},
			registries: []string{"index-url", "find-links"}, reads: []string{"cert", "constraint"}, clientCertificates: []string{"client-cert"},
			dropped: []string{"client-cert", "config-file", "keyring-provider", "log"},
		},
		"uv": {
			prefix:     "UV_",
			files:      []settingsFile{{".config/uv/uv.toml", []string{"/etc/uv/uv.toml", config + "/uv/uv.toml", s.absolutePathIn("UV_CONFIG_FILE")}, tomlFormat}},
			logins:     []string{netrc, dirIn("UV_CREDENTIALS_DIR", dirIn("XDG_DATA_HOME", home+"/.local/share")+"/uv/credentials") + "/credentials.toml"},
			registries: []string{"index", "index-url", "find-links"},
			dropped:    []string{"-dir", "config-file", "env-file", "keyring-provider", "link-mode", "python-downloads"},
		},
		"poetry": {
			prefix: "POETRY_", files: []settingsFile{{".config/pypoetry/config.toml", []string{poetry + "/config.toml"}, tomlFormat}},
			logins:    []string{poetry + "/auth.toml"},
			allowlist: []string{"virtualenvs", "installer", "solver", "requests", "no-interaction"},
			dropped:   []string{"virtualenvs-path"},
		},
		"cargo": {
			prefix: "CARGO_", files: []settingsFile{{".cargo/config.toml", []string{cargo + "/config.toml", cargo + "/config"}, tomlFormat}},
			logins:     []string{cargo + "/credentials.toml", cargo + "/credentials"},
			registries: []string{"-index", "-registry", "-directory"}, reads: []string{"cainfo"},
			allowlist: []string{
				"alias", "build", "cargo-new", "http", "incremental", "net", "profile", "registries", "registry-default",
				"resolver", "source", "target", "term", "unstable",
			},
			dropped: []string{"-dir", "credential-provider"},
		},
		"go": {
			prefix: "GO", files: []settingsFile{{".config/go/env", []string{s.goEnvFile()}, lineFormat("=")}}, logins: []string{netrc},
			registries: []string{"proxy", "sumdb"},
			allowlist:  goSettings(),
		},
		"pnpm": {
			prefix: pnpmVariablePrefix, reference: "${",
			files: []settingsFile{
				{".config/pnpm/rc", []string{pnpm + "/rc"}, npmrcFormat},
				{".config/pnpm/auth.ini", []string{pnpm + "/auth.ini"}, npmrcFormat}, // from version 11
				{".config/pnpm/config.yaml", []string{pnpm + "/config.yaml"}, pnpmFormat},
			},
			registries: []string{"registry", "registries-*", "namedRegistries-*"}, reads: []string{"cafile"},
			dropped: []string{
				"-dir", "storedir", "cachedir", "home", "key", "cert", "keyfile", "tokenhelper", "authtoken", "userconfig", "auth-file", "authfile",
				"enable-global-virtual-store", "enableglobalvirtualstore",
			},
		},
		"yarn": {
			prefix: "YARN_", reference: "${",
			files: []settingsFile{
				{".yarnrc", []string{home + "/.yarnrc"}, lineFormat(" ")},
				{".yarnrc.yml", []string{home + "/.yarnrc.yml"}, yamlFormat},
			},
			registries: []string{"registry", "registryserver", "registry-server"}, reads: []string{"cafile", "cafilepath", "ca-file-path"},
			clientCertificates: []string{"httpscertfilepath", "https-cert-file-path"},
			dropped:            []string{"folder", "ident", "key", "cert", "keyfilepath", "key-file-path", "email", "enable-global-cache"},
		},
		"bun": {
			prefix: "BUN_CONFIG_", files: []settingsFile{{".bunfig.toml", []string{home + "/.bunfig.toml", config + "/.bunfig.toml"}, tomlFormat}},
			registries: []string{"registry", "url", "scopes-*"}, reads: []string{"cafile"}, dropped: []string{"dir"},
		},
		"corepack": {
			prefix: "COREPACK_", registries: []string{"npm-registry"},
			allowlist: []string{"npm-registry", "enable-", "default-to-latest", "integrity-keys", "env-file"},
		},
		"maven": {
			files: []settingsFile{{".m2/settings.xml", []string{home + "/.m2/settings.xml"}, mavenFormat}}, reference: mavenReference,
			logins:     []string{home + "/.m2/settings-security.xml", home + "/.mavenrc"},
			registries: []string{"mirror-url", "repository-url"}, shows: javaPaths(), dropped: javaDropped(),
		},
		"gradle": {
			files: []settingsFile{{".gradle/gradle.properties", []string{s.gradleHome() + "/gradle.properties"}, propertiesFormat}},
			shows: javaPaths(), dropped: javaDropped(),
		},
		"gem": {
			files:      []settingsFile{{".gemrc", []string{"/etc/gemrc", config + "/gem/gemrc", home + "/.gemrc"}, yamlFormat}},
			logins:     []string{home + "/.gem/credentials", dirIn("XDG_DATA_HOME", home+"/.local/share") + "/gem/credentials"},
			registries: []string{":sources"}, allowlist: []string{":sources", "gem", "install", "update"},
		},
		// Bundler keeps credentials under keys that are named after hosts, so only known keys are safe to keep.
		"bundler": {
			prefix: "BUNDLE_", files: []settingsFile{{".bundle/config", []string{home + "/.bundle/config"}, yamlFormat}},
			registries: []string{"/", "-all"},
			allowlist:  withAndWithoutPrefix("bundle-", "mirror--http:", "mirror--https:", "mirror--all$", "jobs$", "without$", "frozen$"),
		},
		"mise": {
			files:     []settingsFile{{".config/mise/config.toml", []string{mise}, tomlFormat}},
			allowlist: []string{"tools", "settings-idiomatic"}, // the [env] table may hold secrets
		},
	}
}

// withAndWithoutPrefix returns both spellings of each name: the key in a file has the prefix, and the key that
// filterVariables takes from a variable's name does not.
func withAndWithoutPrefix(prefix string, names ...string) []string {
	for _, name := range names {
		names = append(names, prefix+name)
	}
	return names
}
