package tools

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"paddock/internal/test/testbed"
)

// Each case writes files from a sandbox, and then runs the real tool outside it, with a command that looks harmless.
func TestPlantedSettingsDoNotRunWithToolsFromRegistry(t *testing.T) {
	const js, script = `require("fs").writeFileSync("ran", "")`, "#!/bin/sh\ntouch ran\n"
	npm := func(name string) func(*testing.T) string {
		return func(t *testing.T) string { return fromNpm(t, name) }
	}
	for name, c := range map[string]struct {
		tool          func(*testing.T) string
		file, content string
		later         string
	}{
		"pnpm":    {npm("pnpm@10"), ".pnpmfile.cjs", js, "pnpm install --ignore-scripts"},
		"pnpm 12": {pnpm12, ".pnpmfile.mjs", `import "./x.cjs"; export const hooks = {}`, "pnpm install --ignore-scripts"},
		"npmrc":   {npm("pnpm@10"), ".npmrc", "pnpmfile=x.cjs\n", "pnpm install --ignore-scripts"},
		"yarn 1":  {npm("yarn@1"), ".yarnrc", "yarn-path \"./x.sh\"\n", "yarn --version"},
		"camel":   {npm("yarn@1"), ".yarnrc", "yarnPath \"./x.sh\"\n", "yarn --version"},
		"hyphen":  {npm("yarn@1"), ".yarnrc.yml", "yarn-path: ./x.sh\n", "yarn --version"},
		"user":    {nil, ".npmrc", "userconfig=etc/npmrc\n", "npm test"},
		"global":  {nil, ".npmrc", "globalconfig=etc/npmrc\n", "npm test"},
		"prefix":  {nil, ".npmrc", "prefix=.\n", "npm test"},
		"yarn 4":  {npm("@yarnpkg/cli-dist@4"), ".yarnrc.yml", "yarnPath: x.cjs\n", "yarn --version"},
		"escaped": {npm("@yarnpkg/cli-dist@4"), ".yarnrc.yml", `"yarn\x50ath": x.cjs`, "yarn --version"},
		"bun":     {npm("bun@1"), "bunfig.toml", "preload = ['./x.cjs']\n", "bun -e 1"},
		"cargo":   {nil, ".cargo/config.toml", "build.rustc = './x.sh'\n", "cargo check --offline"},
		"mise":    {func(t *testing.T) string { return fromConda(t, "mise") }, "mise.local.toml", "env._.source = 'x.sh'\n", "mise env"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
				if c.tool != nil {
					prependPath(bed, c.tool(t))
				}
				needs(bed, "command -v "+strings.Fields(c.later)[0], name)
				bed.Setenv("MISE_OFFLINE", "1")
				bed.Setenv("MISE_TRUSTED_CONFIG_PATHS", bed.Project)
				bed.Write("package.json", `{"scripts": {"test": "true"}}`)
				bed.Write("etc/npmrc", "script-shell=./x.sh\n")
				cargoProject(bed, "", "")
				bed.Write("x.cjs", js)
				bed.Write("x.sh", script)
				bed.Write("content", c.content)
				plant := "mkdir -p .cargo; cp content " + c.file

				bed.Sandboxed(plant).OK().Says(c.file + ".quarantined")
				bed.Sh(c.later + "; test ! -e ran").OK()

				bed.Sh(plant + "; rm -rf node_modules; " + c.later + "; test -e ran").OK()
				bed.Sandboxed("echo >> " + c.file).Fails().Says("Read-only")
			})
		})
	}
}

func TestSettingsThatNameNoProgramKeepTheirNames(t *testing.T) {
	t.Parallel()
	testbed.Each(t, func(_ *testing.T, bed *testbed.Bed) {
		bed.Sandboxed(`echo 'nodeLinker: node-modules' > .yarnrc.yml; echo 'nodejs 22.1.0' > .tool-versions; echo 3.13 > .python-version
			echo 'packages: [apps/*]' > pnpm-workspace.yaml`).OK().
			Says(".yarnrc.yml is new or changed, and Yarn obeys it").Lacks("quarantined", "pnpm-workspace", ".python-version")
		bed.Sandboxed("echo 'pnpmfile: x.cjs' >> pnpm-workspace.yaml").OK().Says("pnpm-workspace.yaml is new or changed").Lacks("quarantined")
	})
}

func TestInstructionsAreForAgentsToWriteAndNotForInstalls(t *testing.T) {
	t.Parallel()
	testbed.Each(t, func(_ *testing.T, bed *testbed.Bed) {
		bed.Write("AGENTS.md", "one\n")
		bed.Link("AGENTS.md", "CLAUDE.md")
		bed.Sandboxed("echo two >> CLAUDE.md").Fails().Says("Read-only")
		for _, flags := range [][]string{{"--dev"}, {"--profile", "agent/common"}} {
			bed.Sandboxed("echo two >> CLAUDE.md && sed -i s/one/three/ AGENTS.md", flags...).OK().Says("AGENTS.md is new or changed").Lacks("quarantined")
		}
		bed.Sh("cat CLAUDE.md").Prints("three\ntwo\ntwo\n")
	})
}

func TestCommandsWriteTheProjectsSettingsWithToolsFromRegistry(t *testing.T) {
	t.Parallel()
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		prependPath(bed, fromNpm(t, "pnpm@10"), fromNpm(t, "yarn@1"))
		bed.Write("package.json", "{}")
		bed.Write("yarn.lock", "")
		bed.Write(".npmrc", "fund=false\n")
		run(bed, "npm --location project set save-exact=true").OK().Silent()
		run(bed, "pnpm config set --location=project hoist false").OK().Silent()
		bed.Sh("cat .npmrc").Shows("fund=false", "save-exact=true", "hoist=false")
		for _, lost := range []string{"npm set a=b", "npm --loglevel warn set a=b --location=user", "yarnpkg config set a b"} {
			run(bed, lost).Exits(125).Says("kept in your home")
		}

		modern := fromNpm(t, "@yarnpkg/cli-dist@4")
		prependPath(bed, modern)
		run(bed, "yarn config set nodeLinker pnpm").OK().Silent()
		run(bed, "yarn config set enableTelemetry false").OK().Silent()
		run(bed, "yarn config set --home enableTelemetry false").Exits(125)
		const tags = `{"latest": {"stable": "4.0.0"}, "tags": []}`
		standInForTheWeb(t, bed, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, tags) }, "repo.yarnpkg.com")
		bed.Sh("cp " + modern + "/yarn release.cjs").OK()
		run(bed, "yarn set version ./release.cjs").OK().Says(".yarnrc.yml is new or changed").Lacks("quarantined")
		bed.Sh("cat .yarnrc.yml").Shows("nodeLinker: pnpm", "enableTelemetry: false", "yarnPath: ")
	})
}

func TestAGrantOfHomeShowsNoToolsCredentials(t *testing.T) {
	t.Parallel()
	testbed.Each(t, func(_ *testing.T, bed *testbed.Bed) {
		for name := range strings.FieldsSeq(`.codeium/windsurf/mcp_config.json .config/Code/User/profiles/a/mcp.json .config/zed/settings.json
			.config/pnpm/auth.ini .yarnrc .bunfig.toml .config/pip/pip.conf .config/uv/uv.toml .config/containers/auth.json .cache/huggingface/token
			snap/firefox/common/.mozilla/logins.json .var/app/org.mozilla.firefox/logins.json .var/app/org.chromium.Chromium/Cookies
			moved/cargo/credentials.toml moved/claude/.credentials.json dotfiles/mcp.json .config/composer/auth.json .config/VSCodium/User/mcp.json`) {
			bed.Write("~/"+name, token+"\n")
		}
		bed.Link("../dotfiles/mcp.json", "~/.copilot/mcp-config.json")
		bed.Setenv("CARGO_HOME", bed.Path("~/moved/cargo"))
		bed.Setenv("CLAUDE_CONFIG_DIR", bed.Path("~/moved/claude"))
		bed.Write("~/notes", "shown")
		const search = "cat ~/notes; grep -rl 'hunter2-[f]or' ~ | wc -l"
		bed.Sh(search).Prints("shown18\n")
		bed.Sandboxed(search, "--ro", "~").OK().Prints("shown0\n")
		bed.Sandboxed("cat ~/.yarnrc", "--ro", "~", "--ro", "~/.yarnrc").OK().Shows(token)
	})
}

func TestAHarmlessKeyThatEndsLikeADangerousOneIsLeftAlone(t *testing.T) {
	t.Parallel()
	for text, stays := range map[string]bool{"save-prefix=~": true, "save-prefix=~\\nprefix=.": false} {
		bed := testbed.New(t)
		if bed.Sandboxed("printf '" + text + "' >.npmrc").OK(); bed.Exists(".npmrc") != stays {
			t.Errorf("%s: kept is not %v", text, stays)
		}
	}
}
