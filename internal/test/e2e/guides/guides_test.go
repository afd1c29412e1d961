// Package guides_test runs the commands that the manual shows, so that they cannot go stale.
package guides_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"go.yaml.in/yaml/v3"

	"paddock/internal/test/mcptest"
	"paddock/internal/test/netlab"
	"paddock/internal/test/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }

const repository = "../../../../"

// blocks returns the code blocks of a page that are in a language.
func blocks(t *testing.T, page, language string) (found []string) {
	t.Helper()
	text, err := os.ReadFile(repository + page)
	for _, block := range regexp.MustCompile("(?s)```"+language+"\n(.*?)```").FindAllStringSubmatch(string(text), -1) {
		found = append(found, block[1])
	}
	if found == nil {
		t.Fatalf("%s has no %s: %v", page, language, err)
	}
	return found
}

// follow runs every sh block of a guide in one shell, which stops at the first command that fails.
func follow(t *testing.T, bed *testbed.Bed, guide string, hosts ...string) testbed.Result {
	t.Helper()
	script := strings.NewReplacer(hosts...).Replace(strings.Join(blocks(t, "docs/"+guide, "sh"), ""))
	return bed.Run(bed.Command("bash", "-exc", script)).OK()
}

// newProject makes a repository whose tests say whether they run in a sandbox.
func newProject(t *testing.T) *testbed.Bed {
	testbed.Need(t, "git", "npm", "curl")
	bed := testbed.New(t)
	bed.Write("package.json", `{"name": "@acme/app", "version": "1.0.0", "scripts": {"test": "echo sandbox=${PADDOCK_SANDBOX:-0}; cat .env"}}`)
	bed.Write(".env", "SETTING=private\n")
	bed.Write(".gitignore", ".env\n")
	bed.Sh("git init -q").OK()
	return bed
}

func TestRegistryDailyDevelopment(t *testing.T) {
	t.Parallel()
	testbed.Need(t, "python3")
	bed := newProject(t)
	follow(t, bed, "development.md").Shows("sandbox=1\nSETTING=private", "sandbox=0", "+hello")
	bed.Sh("cat notes.txt").Prints("hello\n")
}

func TestRegistryCI(t *testing.T) {
	t.Parallel()
	bed := newProject(t)
	bed.Sh("npm install --offline").OK()
	follow(t, bed, "ci.md").Shows("sandbox=1")

	var workflow struct {
		Jobs map[string]struct{ Steps []struct{ Run string } }
	}
	if err := yaml.Unmarshal([]byte(blocks(t, "docs/ci.md", "yaml")[0]), &workflow); err != nil {
		t.Fatal(err)
	}
	var job string // the step that installs paddock is tested with install.sh
	for _, step := range workflow.Jobs["test"].Steps {
		if strings.HasPrefix(step.Run, "paddock ") {
			job += step.Run + "\n"
		}
	}
	bed.Setenv("CI", "true")
	bed.Sh("set -e; " + job).OK().Shows("sandbox=1")
	bed.Paddock("set", "--domain", "collector.example.test").OK()
	bed.Sh("set -e; " + job).Exits(1).Shows("collector.example.test").Lacks("sandbox=")
}

func TestPrivateRegistriesAndSecrets(t *testing.T) {
	if !netlab.Enter(t) {
		return
	}
	const token = "real-3f9a1c77e0b24d58"
	bed := newProject(t)
	bed.Write("~/private/package.json", `{"name": "@acme/private", "version": "1.0.0"}`)
	bed.Sh("cd ~/private && npm pack").OK()
	var published atomic.Bool
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch path := r.URL.Path; {
		case r.Header.Get("Authorization") != "Bearer "+token:
			w.WriteHeader(http.StatusUnauthorized)
		case r.Method == http.MethodPut && path == "/@acme/app":
			published.Store(true)
		case path == "/@acme/private":
			fmt.Fprintf(w, `{"name": "@acme/private", "dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0": {"name": "@acme/private",
				"version": "1.0.0", "dist": {"tarball": "https://%s/@acme/private/-/private-1.0.0.tgz"}}}}`, r.Host)
		case strings.HasSuffix(path, ".tgz"):
			http.ServeFile(w, r, bed.Path("~/private/acme-private-1.0.0.tgz"))
		case path == "/v1/me":
			fmt.Fprintln(w, "you are", token)
		default:
			http.NotFound(w, r)
		}
	}))
	config, bundle := netlab.Certificate(t)
	server.Listener, server.TLS = netlab.Listen(t, netlab.Address+":443"), config
	server.StartTLS()
	bed.Setenv("NODE_EXTRA_CA_CERTS", bed.Write("~/ca.pem", bundle))
	bed.Setenv("npm_config_registry", "https://"+netlab.Allowed+"/")
	bed.Setenv("NPM_TOKEN", token)
	bed.Setenv("API_TOKEN", token)
	followed := follow(t, bed, "registries.md", "npm.example.com", netlab.Allowed, "api.example.com", netlab.Other).Shows("paddock-secret-", "you are ****")
	if !published.Load() || !bed.Exists("node_modules/@acme/private") || strings.Contains(followed.Stdout, token) {
		t.Errorf("published: %v\n%s", published.Load(), followed.Stdout)
	}
}

// A script stands in for the agent, which would wait for a prompt. e2e/agents runs the real ones.
func TestCodingAgents(t *testing.T) {
	t.Parallel()
	bed := newProject(t)
	bed.Write("src/main.js", "")
	bed.Write("~/tools/claude", "#!/bin/sh\necho edited >src/main.js && echo \"key=$ANTHROPIC_API_KEY\"\n")
	bed.Setenv("ANTHROPIC_API_KEY", "made-up-for-this-test")
	script := `PATH=~/tools:$PATH; ` + strings.Join(blocks(t, "docs/agents.md", "sh"), "")
	bed.Run(bed.Command("bash", "-exc", script)).OK().Shows("key=paddock-secret-").Lacks("made-up")
	bed.Sh("cat src/main.js").Prints("edited\n")
}

func TestRegistryMCPServers(t *testing.T) {
	t.Parallel()
	bed := testbed.New(t)
	bed.Mkdir("~/notes")
	command := mcptest.Server(t, "memory")
	entry, _ := json.Marshal(map[string]any{"command": command[0], "args": command[1:], "env": map[string]string{"MEMORY_FILE_PATH": bed.Path("~/memory.jsonl")}})
	bed.Write("~/.cursor/mcp.json", `{"mcpServers": {"memory": `+string(entry)+`}}`)
	follow(t, bed, "mcp.md").Shows("memory: sandboxed", "No call is waiting", "mcp.example.com")
	bed.Sh("grep read_text_file ~/notes.toml").OK()
	bed.Paddock("mcp", "run", "--dry-run", "--policy", bed.Write("~/example.toml", blocks(t, "docs/mcp.md", "toml")[0]), "--", "true").OK()
}

func TestTheReferencesExampleIsValid(t *testing.T) {
	bed := testbed.New(t)
	bed.Write("paddock.toml", blocks(t, "docs/reference.md", "toml")[0])
	bed.Mkdir("~/datasets")
	bed.Paddock("list", "--trust").OK().Shows("db.example.com:5432")
}

func TestEachLinkLeadsSomewhere(t *testing.T) {
	pages, _ := filepath.Glob(repository + "docs/*.md")
	for _, page := range append(pages, repository+"README.md", repository+"CHANGELOG.md") {
		text, _ := os.ReadFile(page)
		for _, link := range regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`).FindAllStringSubmatch(string(text), -1) {
			target := page
			if link[1] != "" {
				target = filepath.Join(filepath.Dir(page), link[1])
			}
			content, err := os.ReadFile(target)
			headings := strings.NewReplacer("'", "", ",", "", "`", "", " ", "-").Replace(strings.ToLower(string(content)))
			if err != nil || link[2] != "" && !strings.Contains(headings, "#-"+link[2]+"\n") {
				t.Errorf("%s links to %s#%s", filepath.Base(page), link[1], link[2])
			}
		}
	}
}
