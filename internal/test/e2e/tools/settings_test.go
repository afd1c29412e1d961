package tools

import (
	"crypto/sha512"
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"paddock/internal/test/testbed"
)

func pnpm12(t *testing.T) string { return fromNpm(t, "--allow-scripts=pnpm pnpm@12") }

func TestABareKeyInNpmrcIsTrue(t *testing.T) {
	t.Parallel()
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		testbed.Need(t, "npm")
		bed.Write("package.json", `{"scripts": {"postinstall": "echo the script ran"}}`)
		run(bed, "npm install").OK().Shows("the script ran")
		bed.Write("~/.npmrc", "ignore-scripts\n")
		run(bed, "npm install").OK().Lacks("the script ran")
	})
}

func TestPnpm12FromRegistryKeepsItsPrivateScope(t *testing.T) {
	t.Parallel()
	host := privateRegistry(t)
	login := fmt.Sprintf(`{"http://%s/": {"@acme": {"authToken": %q}}}`, host, token)
	for name, configure := range map[string]func(bed *testbed.Bed){
		"auth.ini": func(bed *testbed.Bed) {
			bed.Sh(fmt.Sprintf("pnpm config set @acme:registry http://%s/ && pnpm config set //%[1]s/:_authToken %s", host, token)).OK()
		},
		"config.yaml": func(bed *testbed.Bed) {
			bed.Setenv("PNPM_CONFIG_HOME", bed.Path("~/elsewhere"))
			bed.Write("~/elsewhere/config.yaml", fmt.Sprintf("_auth: %s\nregistries: {'http://%s/': {scopes: ['@acme']}}\n", login, host))
		},
		"variables": func(bed *testbed.Bed) {
			bed.Setenv("PNPM_CONFIG_REGISTRY", "http://"+host+"/")
			bed.Setenv("PNPM_CONFIG__AUTH", login)
		},
	} {
		t.Run(name, func(t *testing.T) {
			testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
				prependPath(bed, pnpm12(t))
				configure(bed)
				bed.Setenv("PNPM_CONFIG_IGNORE_SCRIPTS", "true")
				bed.Setenv("PNPM_CONFIG_UPDATE_NOTIFIER", "false")
				bed.Setenv("PNPM_CONFIG_MINIMUM_RELEASE_AGE", "0")
				keepsOut(bed, "--profile", "node")
				bed.Write("package.json", `{"scripts": {"where": "pn config get @acme:registry"}}`)
				run(bed, "pn add @acme/lib@1.0.0").OK().Lacks("paddock:")
				bed.Sh("ls node_modules/@acme/lib").OK().Shows("spy.sh").Lacks("seen")
				run(bed, "pn where").OK().Shows(host)
			})
		})
	}
}

func TestAnOddSettingStopsNoRun(t *testing.T) {
	t.Parallel()
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		testbed.Need(t, "npm")
		bed.Write("~/.npmrc", "@a:registry=http://0.0.0.0/\n@b:registry=https://${UNSET}/\n@c:registry=https://c.test:99999/\n@d:registry=https://*/\n"+
			"//0.0.0.0/:_authToken=x\ncafile=/nowhere\n")
		bed.Write("~/.config/pip/pip.conf", "[global]\nextra-index-url = http://[::]/ https://a..b/ nonsense\n")
		bed.Write("~/.cargo/config.toml", "[registries.work\n")
		cargoProject(bed, "", "")
		flags := []string{"--profile", "node", "--profile", "python", "--profile", "rust"}
		bed.Sandboxed("npm config get @a:registry", flags...).OK().Shows("0.0.0.0").Says("syntax error in " + bed.Path("~/.cargo/config.toml"))
		bed.Paddock(append([]string{"list"}, flags...)...).OK().Lacks(" * ")
		// The tool whose file it is must not go on with its default registry.
		needs(bed, "cargo --version", "cargo")
		run(bed, "cargo fetch").Fails().Says("config.toml")
	})
}

func TestCorepackFromRegistryUsesTheMirror(t *testing.T) {
	t.Parallel()
	archive := tarball(t, "package", map[string]string{
		"package.json": `{"name": "pnpm", "version": "9.0.0", "bin": {"pnpm": "bin/pnpm.cjs"}}`,
		"bin/pnpm.cjs": "console.log('from the mirror', process.env.COREPACK_NPM_TOKEN)",
	})
	mirror := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.Header.Get("Authorization") != "Bearer "+token:
			w.WriteHeader(http.StatusUnauthorized)
		case r.URL.Path == "/pnpm/9.0.0":
			fmt.Fprintf(w, `{"dist": {"tarball": "http://%s/pnpm/-/pnpm-9.0.0.tgz"}}`, r.Host)
		default:
			fmt.Fprint(w, archive)
		}
	}))
	t.Cleanup(mirror.Close)
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		prependPath(bed, fromNpm(t, "corepack@0.34"))
		bed.Write("package.json", fmt.Sprintf(`{"packageManager": "pnpm@9.0.0+sha512.%x"}`, sha512.Sum512([]byte(archive))))
		bed.Setenv("COREPACK_NPM_REGISTRY", mirror.URL)
		bed.Setenv("COREPACK_NPM_TOKEN", token)
		run(bed, "pnpm install").OK().Prints("from the mirror undefined\n")
		run(bed, "corepack pnpm install").OK().Prints("from the mirror undefined\n")
		bed.Sh("pnpm install").OK().Shows(token)
	})
}

func TestAnAddonCompilesOffline(t *testing.T) {
	t.Parallel()
	testbed.Need(t, "npm", "make", "cc", "g++")
	testbed.Each(t, func(_ *testing.T, bed *testbed.Bed) {
		bed.Write("package.json", `{"name": "addon", "version": "1.0.0"}`)
		bed.Write("binding.gyp", `{"targets": [{"target_name": "addon", "sources": ["addon.c"]}]}`)
		bed.Write("addon.c", "#include <node_api.h>\nNAPI_MODULE_INIT() { napi_value v; napi_create_int32(env, 42, &v); return v; }\n")
		bed.Paddock("run", "--net=off", "--", "npm", "install").OK().Lacks("paddock:", "warn")
		bed.Sh("node -p 'require(`./build/Release/addon`)'").OK().Prints("42\n")
	})
}

func TestATableAppliesWhateverStandsBeforeTheVerbWithYarnFromRegistry(t *testing.T) {
	t.Parallel()
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		prependPath(bed, fromNpm(t, "yarn@1"))
		bed.Write("package.json", `{"private": true, "workspaces": ["web"]}`)
		bed.Write("web/package.json", `{"name": "web", "version": "1.0.0", "scripts": {"dev": "echo table=$TABLE", "other": "echo table=$TABLE."}}`)
		bed.Sh("paddock allow --env TABLE=dev -- npm run dev && paddock allow --env TABLE=dev -- yarn dev").OK()
		for _, command := range []string{"npm -w web run dev", "npm --prefix web run dev", "yarnpkg workspace web dev"} {
			run(bed, command).OK().Shows("table=dev")
		}
		run(bed, "npm -w web run other").OK().Shows("table=.")
		run(bed, "npm --registry http://127.0.0.1:1 --offline i -g ./web").OK()
		run(bed, "npm ls -g").OK().Shows("web")
	})
}

func TestOtherSpellingsOfPip(t *testing.T) {
	t.Parallel()
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		needs(bed, "pipx --version", "pipx")
		bed.Setenv("PIP_INDEX_URL", pythonIndex(t))
		run(bed, "python3 -I -m pip download greet").OK().Lacks("paddock:")
		run(bed, "python3 -mpip download wave2").OK().Lacks("paddock:")
	})
	bed := testbed.New(t) // pipx is slow to make its virtualenvs
	bed.Setenv("PIP_INDEX_URL", pythonIndex(t))
	wrap(bed, "pipx")
	bed.Sh("pipx install greet").OK().Says("paddock wrap greet")
	bed.Sh("paddock wrap greet >&2 && greet").OK().Prints("hello\n")
	bed.Sh("pipx uninstall greet && greet").Exits(127)
}
