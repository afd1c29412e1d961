package scanner

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"paddock/internal/environ"
	"paddock/internal/fspath"
	"paddock/internal/registry"
	"paddock/internal/test/testbed"
	"paddock/internal/xdg"
)

func TestLoginsAreReadAsEachToolReadsThem(t *testing.T) {
	const at, mePw = "https://mirror.test/a/", "bWU6cHc="
	bearer, basic := registry.Token("Bearer ", "tok"), registry.Basic("me", "pw")
	for name, value := range map[string]string{"T": "tok", "UV_INDEX_MY_WORK_USERNAME": "me", "UV_INDEX_MY_WORK_PASSWORD": "pw", "NETRC": "", "XDG_DATA_HOME": ""} {
		t.Setenv(name, value)
	}
	const netrc = "# old\nmachine other.test login no password no\nmacdef x\nmachine mirror.test login no password no\n\n" +
		"machine Mirror.test\n  login me\n  password pw\ndefault login no password no\n"
	for _, c := range []struct {
		tool, file, content, variable string
		want                          registry.Login
	}{
		{"npm", ".npmrc", "registry=" + at + "\n//mirror.test/:_authToken=no\n//mirror.test/a/:_authToken = \"tok\"\n", "", bearer},
		{"npm", ".npmrc", "@acme:registry=" + at + "\n//MIRROR.test:443/:_authToken=${T}\n", "", bearer},
		{"npm", ".npmrc", "registry=" + at + "\n//mirror.test/a/:username=me\n//mirror.test/a/:_password=cHc=\n", "", basic},
		{"npm", ".npmrc", "registry=" + at + "\n_auth=" + mePw + "\n", "", basic},
		{"npm", ".npmrc", "registry=" + at, "npm_config_//mirror.test/a/:_authToken=tok", bearer},
		{"pnpm", ".config/pnpm/rc", "registry=" + at + "\n//mirror.test/a/:_authToken=tok\n", "", bearer},
		{"yarn", ".yarnrc", "registry \"" + at + "\"\n\"//mirror.test/a/:_authToken\" \"tok\"\n", "", bearer},
		{"yarn", ".yarnrc.yml", "npmRegistryServer: " + at + "\nnpmAuthToken: ${UNSET:-tok}\n", "", bearer},
		{"yarn", ".yarnrc.yml", "npmRegistryServer: " + at + "\nnpmRegistries:\n  //mirror.test/a:\n    npmAuthIdent: me:pw\n", "", basic},
		{"yarn", ".yarnrc.yml", "npmScopes:\n  acme:\n    npmRegistryServer: " + at + "\n    npmAuthToken: tok\n", "", bearer},
		{"bun", ".bunfig.toml", "[install]\nregistry = { url = '" + at + "', token = '$T' }\n", "", bearer},
		{"bun", ".bunfig.toml", "[install.scopes]\nacme = 'https://me:pw@mirror.test/a'\n", "", basic},
		{"pip", ".config/pip/pip.conf", "[global]\nindex-url = https://me:p%77@mirror.test/a/\n", "", basic},
		{"pip", ".netrc", netrc, "PIP_INDEX_URL=" + at, basic},
		{"uv", ".config/uv/uv.toml", "[[index]]\nname = 'my-work'\nurl = '" + at + "'\n", "", basic},
		{"uv", ".local/share/uv/credentials/credentials.toml", "[[credential]]\nservice = 'https://mirror.test'\nusername = 'me'\npassword = 'pw'\n", "UV_INDEX=" + at, basic},
		{"cargo", ".cargo/credentials.toml", "[registries.my-work]\ntoken = 'tok'\n", "CARGO_REGISTRIES_MY_WORK_INDEX=sparse+" + at, registry.Token("", "tok")},
	} {
		t.Run(c.tool+" "+c.file, func(t *testing.T) {
			if name, value, isSet := strings.Cut(c.variable, "="); isSet {
				t.Setenv(name, value)
			}
			found, err := registryFrom(t, c.tool, c.file, "\ufeff"+strings.ReplaceAll(c.content, "\n", "\r\n"))
			endpoints := registry.Combine(found.URLs, found.Logins)
			isWanted := func(e registry.Endpoint) bool { return e.Scheme+"://"+e.Host+e.Path == at && e.Login == c.want }
			if err != nil || !slices.ContainsFunc(endpoints, isWanted) {
				t.Errorf("got %v, %v", endpoints, err)
			}
			if shown := fmt.Sprintf("%v %#v", endpoints, endpoints); strings.Contains(shown, "Bearer") || strings.Contains(shown, mePw) {
				t.Errorf("a login can be printed: %s", shown)
			}
		})
	}
}

func TestAClientCertificateIsNoticed(t *testing.T) {
	for _, c := range [][3]string{
		{"npm", ".npmrc", "registry=https://mirror.test\n//mirror.test/:certfile=/me.pem\n"},
		{"pip", ".config/pip/pip.conf", "[global]\nindex-url = https://mirror.test\nclient-cert = /me.pem\n"},
		{"yarn", ".yarnrc.yml", "npmRegistryServer: https://mirror.test\nhttpsCertFilePath: /me.pem\n"},
	} {
		if found, err := registryFrom(t, c[0], c[1], c[2]); err != nil || !slices.Contains(found.ClientCertificates, "mirror.test") {
			t.Errorf("%s: got %v, %v", c[0], found.ClientCertificates, err)
		}
	}
}

func TestProjectFilesLoseTheirTokensAndNothingElse(t *testing.T) {
	const p = registry.Placeholder
	for text, want := range map[string]string{
		"//a.test:4873/:_authToken=hush\r\nfund=false\r\n": "//a.test:4873/:_authToken=" + p + "\r\nfund=false\r\n",
		"; _auth = aHVzaA==":            "; _auth = " + placeholderFor("_auth"),
		`"//a.test/:_authToken" "hush"`: `"//a.test/:_authToken" "` + p + `"`,
		"npmScopes: {acme: {npmAuthToken: hush}, b: {npmAuthIdent: 'a:b'}}": "npmScopes: {acme: {npmAuthToken: " + p + "}, b: {npmAuthIdent: '" + p + "'}}",
		"npmAuthToken: >-\n  hush\nnodeLinker: pnp\n":                       "npmAuthToken: >-\n  " + p + "\nnodeLinker: pnp\n",
		`acme = { url = "https://a.test", token = "hush" }`:                 `acme = { url = "https://a.test", token = "` + p + `" }`,
		"export API_KEY='hush hush' PORT=1":                                 "export API_KEY='" + p + "' PORT=1",
		"\textraheader = AUTHORIZATION: basic aHVzaA==\n":                   "\textraheader = \n",
		`[url "https://hush@a.test/"]`:                                      `[url "https://a.test/"]`,
		"# ghp_" + strings.Repeat("a1B", 12):                                "# " + p,
		"export PASSWORD=hush,hush} PORT=1":                                 "export PASSWORD=" + p + " PORT=1",
		`export TOKEN="${TOKEN:-hushhushhushhush}"`:                         `export TOKEN="${TOKEN:-` + p + `}"`,
		"\tproxy = me:hush@proxy.test:8080\n":                               "\tproxy = proxy.test:8080\n",

		"npmAuthToken: ${T:-none}\nexport TOKEN=${T:-$THE_OTHER_VARIABLE}\nproxy = a.test:80":   "",
		"//a.test/:_authToken=${NPM_TOKEN}\nalways-auth=true\nauth-type=web\n":                  "",
		"npmAlwaysAuth: true\nnpmAuthToken: \"${T:-}\"\nnpmScopes:\n  auth:\n    x: y\n":        "",
		"[remote \"origin\"]\n\turl = ssh://git@auth:22/a\n[user]\n\tsigningKey = ~/.ssh/a.pub": "",
		"use flake\nexport TOKEN=$(pass show a)\n":                                              "",
	} {
		if got := WithoutTokens(text); got != want && (want != "" || got != text) {
			t.Errorf("%q became %q", text, got)
		}
	}
}

func TestAProjectCannotSmuggleAVariable(t *testing.T) {
	system := &System{env: environ.Map{"SECRET": "aHVzaA==", "NPM_TOKEN": "tok"}}
	for _, npmrc := range []string{
		"//a.test/:_authToken=${SECRET}${NPM_TOKEN}", "//a.test/:_authToken=${SECRET}${UNSET}", "//a.test/${SECRET}/:_authToken=x",
		"//a.test/:_authToken=${NPM_UNSET}\n//a.test/:_auth=${SECRET}", "//a.test/:username=${SECRET}\n//a.test/:_password=eA==",
		"//a.test/:username=me\n//a.test/:_password=${SECRET}", "registry=https://${SECRET}@a.test",
		"//a.test/:_authToken=${SECRET:-none}", "//a.test/:_authToken=${UNSET:-${SECRET}}",
	} {
		found := system.ProjectRegistries(func(name string) string { return map[string]string{".npmrc": npmrc}[name] })
		for _, e := range append(found.URLs, found.Logins...) {
			if e.Variable != "SECRET" {
				t.Errorf("%q gives %v, which does not name the variable", npmrc, e)
			}
		}
	}
}

func TestLoginWithNoAddressIsForNpmsOwnDefaultAndYarns(t *testing.T) {
	testbed.Need(t, "npm")
	home := t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("npm_config_registry", "https://mirror.test/")
	system := Load(xdg.Dirs{Home: home, Config: home}, environ.Parse(os.Environ()), fspath.Search{PATH: os.Getenv("PATH")})
	defer system.unlockQueries()
	found := system.ProjectRegistries(func(name string) string { return map[string]string{".npmrc": "_authToken=tok"}[name] })
	if len(found.Logins) != 2 || found.Logins[0].Host == "mirror.test" || found.Logins[1].Host != yarnDefault {
		t.Errorf("logins: %v", found.Logins)
	}
}
