package scanner

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"paddock/internal/environ"
	"paddock/internal/fspath"
	"paddock/internal/xdg"
)

// registryFrom reads a tool's settings from a home with one file, on a machine with no tool to ask.
func registryFrom(t *testing.T, tool, name, content string) (Registry, error) {
	home := t.TempDir()
	t.Setenv("HOME", home)
	for _, variable := range []string{"XDG_CONFIG_HOME", "CARGO_HOME", "GOENV", "PIP_CONFIG_FILE", "GRADLE_USER_HOME", "PNPM_CONFIG_HOME"} {
		t.Setenv(variable, "")
	}
	path := filepath.Join(home, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	system := Load(xdg.Dirs{Home: home, Config: home}, environ.Parse(os.Environ()), fspath.Search{})
	return system.Registry(tool, func(variable string) bool { return variable == "PASSED" })
}

func TestSettingsKeepTheirRegistryAndLoseTheirCredentials(t *testing.T) {
	const url = "https://me:8675309@mirror.test"
	t.Setenv("MIRROR", "mirror.test")
	t.Setenv("HARMLESS", "8675309")
	t.Setenv("MY_TOKEN", "8675309")
	for _, c := range []struct{ tool, file, content, kept string }{
		{"npm", ".npmrc", "registry=" + url + "\n//a/:_authToken=8675309\n;_auth=8675309\n//b/:_authToken=${PASSED}\n", "${PASSED}"},
		{"pip", ".pip/pip.conf", "[install]\n# 8675309\nExtra_Index_URL:\n  https://other.test\n  " + url + "/simple\nclient-cert = /8675309\n", "other.test"},
		{"pip", ".config/pip/pip.conf", "[global]\nindex-url = https://me:x/8675309@mirror.test/simple\ntimeout = 7\n", "timeout = 7"},
		{"uv", ".config/uv/uv.toml", "native-tls = true\n[[index]]\nname = 'work'\nurl = '" + url + "'\n", "native-tls = true"},
		{"cargo", ".cargo/config", "[env]\nDB = '8675309'\n[registries.work]\nindex = 'sparse+" + url + "/'\ntoken = '8675309'\n", "sparse+https://mirror"},
		{"yarn", ".yarnrc", "registry \"" + url + "\"\n\"//mirror.test/:_authToken\" \"8675309\"\n", `registry "https://mirror.test"`},
		{"yarn", ".yarnrc.yml", "npmAuthIdent: me:8675309\nnpmAuthToken: ${PASSED}\nnpmScopes:\n  acme:\n    npmRegistryServer: " + url +
			"\n    npmAuthToken: 8675309\n", "${PASSED}"},
		{"bun", ".bunfig.toml", "[install.scopes]\nacme = { url = 'https://mirror.test', token = '8675309' }\n", "acme"},
		{"bun", ".bunfig.toml", "[install.scopes]\nacme = '" + url + "'\n", "acme"},
		{"pnpm", ".config/pnpm/rc", "registry=" + url + "\n//a/:_authToken=8675309\n//a/:_password=8675309\n", "store-dir="},
		{"pnpm", ".config/pnpm/auth.ini", "@acme:registry=" + url + "\n//a/:_authToken=8675309\nx8675309\nignore-scripts # always\n", "ignore-scripts=true"},
		{"pnpm", ".config/pnpm/config.yaml", "_auth:\n  " + url + ":\n    '@acme': {authToken: '8675309'}\n", "@acme"},
		{"pnpm", ".config/pnpm/config.yaml", "registries:\n  https://mirror.test/:\n    scopes: ['@acme']\n", "@acme"},
		{"npm", ".npmrc", "registry=https://${MIRROR}/\n_auth=${HARMLESS}\nuser-agent=${MY_TOKEN}\n", "registry=https://mirror.test/"},
		{"yarn", ".yarnrc.yml", "npmRegistryServer: ${UNSET:-https://mirror.test}\nnpmAuthIdent: ${HARMLESS}\n", "Server: https://mirror.test"},
		{"maven", ".m2/settings.xml", "<settings><servers><server><password>${env.HARMLESS}</password></server></servers><profiles><profile>" +
			"<properties><base>https://${env.MIRROR}</base><gpg.passphrase>8675309</gpg.passphrase><sonar.login>8675309</sonar.login></properties>" +
			"<repositories><repository><url>${base}/libs</url></repository></repositories></profile></profiles></settings>", "https://mirror.test/libs"},
		{"gradle", ".gradle/init.gradle", "// 8675309\nallprojects { repositories { maven { url 'https://mirror.test/m2' } } }\n", "allprojects"},
		{"gradle", ".gradle/init.d/a.gradle.kts", "maven(\"https://mirror.test\") { credentials.password = \"8675309\" }\n", "paddock allow --ro"},
		{"gem", ".gemrc", ":sources:\n- " + url + "\n:rubygems_api_key: 8675309\n", ":sources:"},
		{"bundler", ".bundle/config", "BUNDLE_MIRROR__ALL: " + url + "\nBUNDLE_GEMS__TEST: me:8675309\nBUNDLE_JOBS__TEST: me:8675309\n", "MIRROR"},
		{"maven", ".m2/settings.xml", "<settings><mirrors><mirror><url>" + url + "</url></mirror></mirrors><!-- 8675309 --></settings>", "<mirror>"},
	} {
		for saved, content := range map[string]string{"clean": c.content, "on Windows": "\ufeff" + strings.ReplaceAll(c.content, "\n", "\r\n")} {
			t.Run(c.file+" "+saved, func(t *testing.T) {
				registry, err := registryFrom(t, c.tool, c.file, content)
				inside := fmt.Sprint(registry.Files, registry.Env, registry.Reads)
				if err != nil || !slices.Contains(registry.Hosts, "mirror.test") || !strings.Contains(inside, c.kept) || strings.Contains(inside, "8675309") {
					t.Errorf("hosts %q, error %v, inside:\n%s", registry.Hosts, err, inside)
				}
			})
		}
	}
}

func TestVariablesAreSettingsToo(t *testing.T) {
	t.Setenv("UV_INDEX", "work=https://me:pw@one.test/simple https://two.test:8443")
	t.Setenv("UV_FIND_LINKS", "file:///srv/wheels")
	t.Setenv("UV_PUBLISH_TOKEN", "pw")
	t.Setenv("UV_CACHE_DIR", "/real/cache")
	registry, err := registryFrom(t, "uv", "unused", "")
	got := fmt.Sprint(registry.Hosts, registry.Reads, registry.Env["UV_INDEX"], registry.Env["UV_PUBLISH_TOKEN"], registry.Env["UV_CACHE_DIR"])
	if want := "[one.test two.test:8443] [/srv/wheels]work=https://one.test/simple https://two.test:8443"; err != nil || got != want {
		t.Errorf("got %s, %v\nwant %s", got, err, want)
	}
}

func TestAToolsProxyIsUsedFromOutside(t *testing.T) {
	const proxy = "http://me:pw@proxy.test:3128"
	registry, err := registryFrom(t, "cargo", ".cargo/config.toml", "[http]\nproxy = '"+proxy+"'\n")
	if err != nil || !slices.Contains(registry.Upstream, "HTTPS_PROXY="+proxy) || strings.Contains(fmt.Sprint(registry.Files), "proxy.test") {
		t.Errorf("got %+v, %v", registry, err)
	}
}

func TestBrokenSettingsAreNamedAndNotQuoted(t *testing.T) {
	registry, err := registryFrom(t, "cargo", ".cargo/config.toml", "token = hunter\n")
	if said := fmt.Sprint(registry.Notices); err != nil || !strings.Contains(said, "config.toml") || strings.Contains(fmt.Sprint(registry), "hunter") {
		t.Errorf("got %v, %v", registry, err)
	}
}

func TestJavaPropertiesLoseTheirCredentialsAndTheirProxy(t *testing.T) {
	t.Setenv("GRADLE_OPTS", `-Xmx1g -Ddb.password="8675309 8675309" -Dname='a b' -Djavax.net.ssl.trustStore=/srv/ca.jks`)
	registry, err := registryFrom(t, "gradle", ".gradle/gradle.properties", "org.gradle.caching : true\ngpr.key=8675309\n"+
		"signingKey=a\\\n  b8675309=\nsystemProp.https.proxyHost=proxy.test\nsystemProp.https.proxyPort=3128\n")
	got := fmt.Sprint(slices.Collect(maps.Values(registry.Files)), registry.Env["GRADLE_OPTS"], registry.Shows, registry.Upstream[:1])
	want := "[org.gradle.caching=true\n]-Xmx1g -Dname='a b' -Djavax.net.ssl.trustStore=/srv/ca.jks[/srv/ca.jks] [HTTPS_PROXY=http://proxy.test:3128]"
	if err != nil || got != want {
		t.Errorf("got %s, %v\nwant %s", got, err, want)
	}
}
