package scanner

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"
	"go.yaml.in/yaml/v3"

	"paddock/internal/environ"
)

// ProjectRegistries reads the registries, logins and CA files that a project's own files name. read returns the text of one, or "".
// The project is hostile, so the caller decides which of them count.
func (s *System) ProjectRegistries(read func(name string) string) Registry {
	r := s.newLoginReader(&Registry{})
	r.ofProject = true
	settings, yarn := append(parseNpmrc(read(".npmrc")), parseYarnrc(read(".yarnrc"))...), read(".yarnrc.yml")
	r.readNpmrc(settings)
	r.readYarnrcYml(yarn, nil)
	r.readBunfig(read("bunfig.toml"))
	found := Registry{URLs: r.URLs, Logins: r.Logins}
	overrides := map[string]string{"cafile": npmCAFile, "caFilePath:": "YARN_CA_FILE_PATH", "httpsCaFilePath:": "YARN_HTTPS_CA_FILE_PATH"}
	for _, setting := range append(settings, parseYarnrc(yarn)...) {
		if variable := overrides[setting.key]; variable != "" {
			found.CAOverrides, found.Reads = append(found.CAOverrides, variable), append(found.Reads, strings.Trim(setting.value, `"'`))
		}
	}
	return found
}

// parseYarnrc reads Yarn 1's file, which has npm's keys with a space for the equals sign.
func parseYarnrc(text string) (settings []npmSetting) {
	for line := range strings.Lines(text) {
		if key, value, found := strings.Cut(strings.TrimSpace(line), " "); found && key[0] != '#' {
			settings = append(settings, npmSetting{key, strings.TrimSpace(value)})
		}
	}
	return settings
}

type yarnRegistry struct {
	Server  string `yaml:"npmRegistryServer"`
	Publish string `yaml:"npmPublishRegistry"`
	Token   string `yaml:"npmAuthToken"`
	Ident   string `yaml:"npmAuthIdent"`
}

// readYarnrcYml reads the file of Yarn 2 and later, and the variables that override it.
func (r loginReader) readYarnrcYml(text string, overrides environ.Map) {
	var file struct {
		yarnRegistry `yaml:",inline"`
		Registries   map[string]yarnRegistry `yaml:"npmRegistries"`
		Scopes       map[string]yarnRegistry `yaml:"npmScopes"`
	}
	if text != "" {
		_ = yaml.Unmarshal([]byte(text), &file) // yarn will report the mistake
	}
	server := cmp.Or(overrides["YARN_NPM_REGISTRY_SERVER"], file.Server)
	file.Token, file.Ident = cmp.Or(overrides["YARN_NPM_AUTH_TOKEN"], file.Token), cmp.Or(overrides["YARN_NPM_AUTH_IDENT"], file.Ident)
	add := func(address, scope string, settings yarnRegistry) {
		r.addURL(address)
		r.addURL(settings.Publish)
		a := account{token: settings.Token, pair: settings.Ident}
		r.addLogin(cmp.Or(address, "https://"+yarnDefault), scope, a)
		r.addLogin(settings.Publish, scope, a)
	}
	add(server, "", file.yarnRegistry)
	for _, address := range slices.Sorted(maps.Keys(file.Registries)) {
		settings := file.Registries[address]
		r.addLogin(address, "", account{token: settings.Token, pair: settings.Ident})
	}
	for _, scope := range slices.Sorted(maps.Keys(file.Scopes)) {
		add(cmp.Or(file.Scopes[scope].Server, server), "@"+scope, file.Scopes[scope])
	}
}

// readBunfig reads bun's file, in which a registry is a URL, or a table with a URL and a login.
func (r loginReader) readBunfig(text string) {
	var file struct {
		Install struct {
			Registry toml.Primitive
			Scopes   map[string]toml.Primitive
		}
	}
	decoder, err := toml.Decode(text, &file)
	if err != nil {
		return // bun will report the mistake
	}
	add := func(value toml.Primitive, scope, defaultURL string) string {
		var table struct{ URL, Token, Username, Password string }
		if decoder.PrimitiveDecode(value, &table.URL) != nil {
			_ = decoder.PrimitiveDecode(value, &table)
		}
		r.addURL(table.URL)
		r.addNpmLogin(cmp.Or(table.URL, defaultURL), scope, account{token: table.Token, name: table.Username, password: table.Password})
		return cmp.Or(table.URL, defaultURL)
	}
	address := add(file.Install.Registry, "", "")
	for _, scope := range slices.Sorted(maps.Keys(file.Install.Scopes)) {
		add(file.Install.Scopes[scope], "@"+strings.TrimPrefix(scope, "@"), address)
	}
}
