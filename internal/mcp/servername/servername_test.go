package servername

import (
	"os"
	"strings"
	"testing"
)

func TestDefault(t *testing.T) {
	for command, want := range map[string]string{
		"npx -y @modelcontextprotocol/server-github":               "github",
		"/usr/bin/npx @modelcontextprotocol/server-github@1.2.3 x": "github",
		"npx -y @playwright/mcp@latest":                            "playwright",
		"npx --registry http://mirror.test -y mcp-remote":          "remote",
		"pnpm dlx @upstash/context7-mcp":                           "context7",
		"uvx mcp-server-git==0.6 --repository .":                   "git",
		"uvx --from somewhere mcp-server-fetch":                    "fetch",
		"python3.12 -m mcp_server_time":                            "time",
		"node /opt/server-memory/dist/index.js":                    "memory",
		"python /opt/weather/server.py":                            "weather",
		"/opt/bin/github-mcp-server stdio":                         "github",
		"go run example.test/notes/cmd/notes-mcp@v1":               "notes",
		"npx": "npx",
		"日本語": "server",
	} {
		if got := Default(strings.Fields(command)); got != want || Check(got) != nil {
			t.Errorf("%s: got %q, want %q", command, got, want)
		}
	}
}

func TestANameHoldsNoSecret(t *testing.T) {
	token := "ghp" + "_" + "Rb5Km9Jd2Hs6Gf4Pc0YaUeWoZq8Lw3Xv7Tn1"
	for _, command := range [][]string{{"sh", "-c", "PASSWORD=short ./start"}, {"sh", "-c", "PASSWORD=short start"}, {"npx", "--token", token, "notes"}} {
		if name := Default(command); name != command[0] {
			t.Errorf("%q is named %s", command, name)
		}
	}
}

func TestTwoPackagesNeverShareAKey(t *testing.T) {
	seen := map[string]string{Key("github", nil): "--name github"}
	for _, command := range []string{
		"npx -y @modelcontextprotocol/server-github",
		"npx -y @other/server-github",
		"npx -y github",
		"uvx github",
		"npx -y @modelcontextprotocol/server-github@npm:other",
		"npx -y -p other @modelcontextprotocol/server-github",
		"npx --registry=http://other.test @modelcontextprotocol/server-github",
		"npx --unknown value one",
		"npx --unknown value two",
		"env A=1 npx one",
		"env A=1 npx two",
	} {
		key := Key("", strings.Fields(command))
		if other, shared := seen[key]; shared {
			t.Errorf("%q and %q share %s", command, other, key)
		}
		seen[key] = command
	}
	for range 2 {
		t.Chdir(t.TempDir())
		if err := os.WriteFile("notes.js", nil, 0o600); err != nil {
			t.Fatal(err)
		}
		key := Key("", []string{"node", "notes.js"})
		if _, shared := seen[key]; shared {
			t.Errorf("scripts in two directories share %s", key)
		}
		seen[key] = "node notes.js"
	}
}

func TestAnUpgradeKeepsItsKey(t *testing.T) {
	before := Key("", strings.Fields("npx -y @scope/server-notes@1.0.0 --verbose"))
	if after := Key("", strings.Fields("npx @scope/server-notes@latest")); after != before {
		t.Errorf("got %s, then %s", before, after)
	}
}

func TestCheck(t *testing.T) {
	for _, name := range []string{"", "..", "a/b", "a.b", "a b", "-a", "a\n", strings.Repeat("a", 49)} {
		if Check(name) == nil || Check(Clean(name)) != nil {
			t.Errorf("%q: want it refused, and %q accepted", name, Clean(name))
		}
	}
}

// Users' private homes and pins are stored under these keys, which release 0.1.0 computed.
func TestKeysAreThoseOfTheFirstRelease(t *testing.T) {
	for command, want := range map[string]string{
		"npx -y @acme/server-notes -u ann:opensesame": "notes.95a92526ec65a10f",
		"acme-server -u ann:opensesame":               "acme.fdfef807dcc2d5c1",
	} {
		if got := Key("", strings.Fields(command)); got != want {
			t.Errorf("%s has the key %s, want %s", command, got, want)
		}
	}
}
