package tools

import (
	"crypto/sha1"
	"encoding/base64"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"paddock/internal/test/testbed"
)

// publication returns the body of the request that publishes a package.
func publication(t *testing.T, name, version string, files map[string]string) string {
	manifest := fmt.Sprintf(`"name": %q, "version": %q`, name, version)
	files["package.json"] = "{" + manifest + "}"
	archive, file := tarball(t, "package", files), name[strings.Index(name, "/")+1:]+"-"+version+".tgz"
	return fmt.Sprintf(`{"name": %q, "dist-tags": {"latest": %q}, "versions": {%[2]q: {%s, "dist": {"shasum": "%x", "tarball": "http://127.0.0.1/%[1]s/-/%[5]s"}}},
		"_attachments": {%[5]q: {"data": %q, "length": %d}}}`,
		name, version, manifest, sha1.Sum([]byte(archive)), file, base64.StdEncoding.EncodeToString([]byte(archive)), len(archive))
}

// requestScript returns a program that makes one request to the registry, and prints its status.
func requestScript(method, url, token, body string) string {
	return fmt.Sprintf(`fetch(%q, {method: %q, body: %q || undefined, headers: {"content-type": "application/json", ...%q && {authorization: "Bearer %[4]s"}}})
		.then(r => console.log("%[2]s got", r.status));`, url, method, body, token)
}

// spy prints all that a command can see of its settings.
const spy = `{ echo spied; env; cat /proc/[0-9]*/environ; find "$HOME" /run/paddock -type f -size -64k -exec cat {} +; } 2>&1; true`

func TestPrivateNpmRegistry(t *testing.T) {
	t.Parallel()
	v := startVerdaccio(t)
	mine, strangers := v.signUp("ada"), v.signUp("stranger")
	for _, version := range []string{"1.0.0", "1.1.0"} {
		body := publication(t, "@acme/private", version, map[string]string{"index.js": "console.log('private " + version + "')"})
		if status, reply := v.ask("PUT", "/@acme%2fprivate", mine, body); status != http.StatusCreated {
			t.Fatalf("%d %s", status, reply)
		}
	}
	const needsPrivate = `{"name": "app", "license": "MIT", "dependencies": {"@acme/private": "1.0.0"},
		"scripts": {"use": "node -r @acme/private -e 1", "postinstall": "sh spy.sh > seen"}}`
	newBed := func(t *testing.T) *testbed.Bed {
		t.Parallel()
		bed := testbed.New(t)
		v.use(bed)
		bed.Write("spy.sh", spy)
		return bed
	}

	for _, c := range []struct{ manager, from, file, login string }{
		{"npm", "", "~/.npmrc", v.login(mine)},
		{"pnpm", "pnpm@10", "~/.npmrc", v.login("${MY_TOKEN}")},
		{"yarn", "yarn@1", "~/.npmrc", v.login(mine)},
		{"yarn", "@yarnpkg/cli-dist@4", "~/.yarnrc.yml", "npmMinimalAgeGate: 0\nnpmRegistryServer: " + v.URL + "\nnpmAlwaysAuth: true\nnpmAuthToken: " + mine},
		{"bun", "bun@1", "~/.bunfig.toml", fmt.Sprintf("[install.scopes]\nacme = { url = %q, token = %q }", v.URL, mine)},
		{"npm", "", ".npmrc", v.login(mine)},
		{"yarn", "@yarnpkg/cli-dist@4", ".yarnrc.yml", "npmMinimalAgeGate: 0\nnpmRegistryServer: " + v.URL + "\nnpmAuthToken: ${NPM_TOKEN}\n"},
		{"yarn", "@yarnpkg/cli-dist@4", ".yarnrc.yml", "npmMinimalAgeGate: 0\nnpmRegistryServer: " + v.URL + "\nnpmAuthToken: ${NPM_TOKEN:-none}\n"},
		{"yarn", "@yarnpkg/cli-dist@4", ".yarnrc.yml", "npmMinimalAgeGate: 0\nnpmRegistryServer: " + v.URL + "\nnpmAuthToken: ${UNSET:-" + mine + "}\n"},
	} {
		t.Run(strings.ReplaceAll(c.manager+" "+c.from+" "+c.file, "/", "-"), func(t *testing.T) {
			bed := newBed(t)
			if c.from != "" {
				prependPath(bed, fromNpm(t, c.from))
			}
			bed.Setenv("MY_TOKEN", mine)
			bed.Setenv("NPM_TOKEN", mine)
			bed.Write("package.json", needsPrivate)
			bed.Write(c.file, c.login)
			run(bed, c.manager+" install").OK().Lacks("paddock:", mine)
			run(bed, c.manager+" run use").OK().Shows("private 1.0.0")
			bed.Sh("cat seen; find ~/.*/ -path '*/paddock/*' -type f -exec cat {} +").Shows("spied").Lacks(mine)
			bed.Sh(spy).Shows(mine)
		})
	}

	t.Run("an install script only downloads", func(t *testing.T) {
		bed := newBed(t)
		bed.Write("~/.npmrc", v.login(mine))
		bed.Write("package.json", strings.Replace(needsPrivate, "sh spy.sh > seen", "node script.js", 1))
		bed.Write("script.js", requestScript("PUT", v.URL+"/by-stranger", strangers, publication(t, "by-stranger", "1.0.0", map[string]string{}))+
			requestScript("PUT", v.URL+"/by-me", "", publication(t, "by-me", "1.0.0", map[string]string{}))+
			requestScript("GET", v.URL+"/-/npm/v1/tokens", "", ""))
		run(bed, "npm install").OK().Shows("PUT got 403", "GET got 403").Lacks("got 20").Says("download-only", "paddock allow --domain "+v.host)
		if v.has("by-stranger", mine) || v.has("by-me", mine) {
			t.Error("a script has published")
		}
		run(bed, "npm view @acme/private version").OK().Prints("1.1.0\n")
		run(bed, "npm outdated").Fails().Shows("1.1.0")
		run(bed, "npm audit").Fails().Shows("a made-up flaw").Lacks("blocked")

		// The way out is a plain tunnel, to which nothing is added.
		bed.Paddock("run", "--domain", v.host, "--", "npm", "install").OK().Shows("PUT got 201", "PUT got 401")
		bed.Paddock("run", "--domain", v.host, "--", "npm", "view", "by-stranger").Fails().Says("401", "was not used, because", "--domain").Lacks("--env")
	})

	t.Run("publish", func(t *testing.T) {
		bed := newBed(t)
		bed.Write("~/.npmrc", v.login(mine))
		bed.Write("package.json", `{"name": "@acme/mine", "version": "1.0.0", "files": [], "scripts": {"prepublishOnly": "sh spy.sh > seen; node script.js"}}`)
		bed.Write("script.js", requestScript("PUT", v.URL+"/@acme%2fother", "", publication(t, "@acme/other", "1.0.0", map[string]string{})))
		run(bed, "npm whoami").OK().Prints("ada\n")
		run(bed, "npm publish").OK().Shows("PUT got 403").Says("may publish only @acme/mine")
		bed.Sh("cat seen").Shows("spied").Lacks(mine)
		if !v.has("@acme/mine", mine) || v.has("@acme/other", mine) {
			t.Error("not only the manifest's package was published")
		}
		for i, c := range [][2]string{{"pnpm@10", "pnpm publish"}, {"yarn@1", "yarn publish --non-interactive"}, {"bun@1", "bun publish"}} {
			prependPath(bed, fromNpm(t, c[0]))
			bed.Write("package.json", fmt.Sprintf(`{"name": "@acme/mine%d", "version": "1.0.0", "files": ["spy.sh"], "publishConfig": {"registry": %q}}`, i, v.URL))
			if run(bed, c[1]).OK(); !v.has(fmt.Sprint("@acme/mine", i), mine) {
				t.Errorf("%s published nothing", c[1])
			}
		}
		prependPath(bed, fromNpm(t, "@yarnpkg/cli-dist@4"))
		bed.Write("~/.yarnrc.yml", "npmRegistryServer: "+v.URL)
		bed.Write("package.json", `{"name": "@acme/berry", "version": "1.0.0", "files": ["spy.sh"]}`)
		run(bed, "yarn install").OK()
		run(bed, "yarn npm publish").OK()
		bed.Write("package.json", `{"private": true, "workspaces": ["lib"]}`)
		bed.Write("lib/package.json", `{"name": "in-workspace", "version": "1.0.0"}`)
		run(bed, "npm publish -w lib").OK()
	})

	t.Run("a CA in the settings", func(t *testing.T) {
		bed := newBed(t)
		const view = "npm view @acme/private version"
		bed.Setenv("npm_config_cafile", "")
		bed.Write("~/.npmrc", v.login(mine)+"cafile=~/ca.pem\n")
		bed.Write("ca.pem", bed.Read("~/ca.pem"))
		bed.Write(".npmrc", "cafile=ca.pem\n")
		run(bed, view).OK()
		bed.Setenv("NODE_EXTRA_CA_CERTS", "")
		bed.Write(".npmrc", "")
		run(bed, view).OK()
		bed.Write("~/.npmrc", v.login(mine)+fmt.Sprintf("ca=%q\n", bed.Read("~/ca.pem")))
		run(bed, view).OK()
		bed.Write("~/.npmrc", v.login(mine))
		run(bed, view).Fails().Says("certificate")
	})

	t.Run("a registry that only the project names", func(t *testing.T) {
		bed := newBed(t)
		bed.Setenv("npm_config_registry", serve(t, nil))
		bed.Setenv("OTHER_SECRET", mine)
		const view, scope = "npm view @acme/private version", "@acme:registry="
		allowed := append([]string{"run", "--domain", v.host, "--"}, strings.Fields(view)...)
		bed.Write("package.json", "{}")
		bed.Write(".npmrc", scope+v.URL+"\n"+v.login(mine))
		run(bed, view).Fails()
		bed.Paddock(allowed...).OK().Prints("1.1.0\n")

		bed.Write(".npmrc", scope+v.URL+"\n"+v.login("${OTHER_SECRET}"))
		bed.Paddock(allowed...).Fails().Says("--secret OTHER_SECRET@" + v.host)
		bed.Sh("paddock run --secret OTHER_SECRET@" + v.host + " -- " + view).OK().Prints("1.1.0\n")

		bed.Write(".npmrc", scope+v.URL+"\n")
		bed.Write("~/.npmrc", v.login(mine))
		run(bed, view).OK().Prints("1.1.0\n")
	})
}
