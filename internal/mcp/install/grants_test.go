package install

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/BurntSushi/toml"
	"golang.org/x/sys/unix"

	"paddock/internal/mcp/clientconfig"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func write(t *testing.T, path, text string) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(path), 0o700))
	must(t, os.WriteFile(path, []byte(text), 0o600))
}

func newHome(t *testing.T) string {
	home := t.TempDir()
	t.Setenv("HOME", home)
	for _, name := range []string{"XDG_CONFIG_HOME", "XDG_DATA_HOME", "PADDOCK_DATA_DIR"} {
		t.Setenv(name, "")
	}
	for _, name := range []string{
		"notes/a.txt", "code/srv/package.json", "code/srv/dist/index.js", "code/srv/.venv/bin/python", "loose.js", "tools/one.py",
		"g/node_modules/pkg/cli.js", "data/app.db", "key.pem", "repo/.git/config", "repo/.git/hooks/x", ".ssh/id", "p/server.js", "p/docs/a", "p/.env.example",
		"p/${X:-..}/a", "own/.git/config", "own/server.js", "own/.env", "own/.env.example", "own/config/.env", "work/srv/server.js", "work/srv/.env",
	} {
		write(t, filepath.Join(home, name), "")
	}
	write(t, home+"/p/.env", "# c\nexport A_TOKEN=1\nB = 2\n")
	must(t, os.Symlink(home+"/.ssh", home+"/p/link"))
	must(t, unix.Mkfifo(home+"/pipe", 0o600))
	return home
}

// plan returns what a dry run says of one entry in file: its grants and notes, or why it is left alone. H is the home.
func plan(t *testing.T, home, file, entry string) string {
	t.Helper()
	write(t, home+"/"+file, `{"mcpServers": {"s": `+strings.ReplaceAll(entry, "H/", home+"/")+`}}`)
	installer, err := New(Options{DryRun: true})
	must(t, err)
	result := installer.Install(t.Context(), clientconfig.Identify(home, home+"/"+file))
	must(t, result.Err)
	server := result.Servers[0]
	text := strings.Join(append([]string{strings.Join(server.Grants, " ")}, server.Notes...), "; ")
	if server.Outcome != sandboxed {
		text = "alone: " + server.Reason
	}
	return strings.ReplaceAll(text, home, "H")
}

// check takes a want that ends in "…" as a prefix.
func check(t *testing.T, file string, cases map[string]string) {
	home := newHome(t)
	t.Setenv("NOTES", home+"/notes")
	for entry, want := range cases {
		prefix, open := strings.CutSuffix(want, "…")
		if got := plan(t, home, file, entry); got != want && (!open || !strings.HasPrefix(got, prefix)) {
			t.Errorf("%s\n got: %s\nwant: %s", entry, got, want)
		}
	}
}

func TestGrantsForTheUsersOwnFile(t *testing.T) {
	check(t, ".cursor/mcp.json", map[string]string{
		`{"command": "x", "args": ["H/notes", "H/notes/a.txt", "/usr/share", "run"]}`:                 "--rw=H/notes",
		`{"command": "x", "args": ["--root=~/notes"]}`:                                                "--rw=H/notes",
		`{"command": "x", "args": ["${env:NOTES}", "${userHome}/key.pem"]}`:                           "--ro=H/key.pem --rw=H/notes",
		`{"command": "x", "args": ["${workspaceFolder}"]}`:                                            "--rw=${workspaceFolder}/.; it can reach all of whichever…",
		`{"command": "x", "args": ["."]}`:                                                             "--rw=.; it can reach all of whichever…",
		`{"command": "x", "env": {"DIRS": "H/notes:H/tools", "PATH": "H/data"}}`:                      "--rw=H/notes --rw=H/tools --env=DIRS --env=PATH",
		`{"command": "node", "args": ["H/code/srv/dist/index.js"]}`:                                   "--ro=H/code/srv",
		`{"command": "node", "args": ["dist/index.js"], "cwd": "~/code/srv"}`:                         "--ro=H/code/srv",
		`{"command": "H/code/srv/.venv/bin/python", "args": ["-m", "srv"]}`:                           "--ro=H/code/srv",
		`{"command": "x", "args": ["H/loose.js", "H/tools/one.py"]}`:                                  "--ro=H/loose.js --ro=H/tools",
		`{"command": "node", "args": ["H/g/node_modules/pkg/cli.js"]}`:                                "--ro=H/g/node_modules",
		`{"command": "x", "args": ["sqlite:///H/data/app.db", "H/notes/new.jsonl"]}`:                  "--rw=H/data --rw=H/notes",
		`{"command": "x", "args": ["H/new.db"]}`:                                                      "--data=H/new.db",
		`{"command": "x", "args": ["H/repo"]}`:                                                        "--rw=H/repo",
		`{"command": "uvx", "args": ["mcp-server-git", "H/repo"]}`:                                    "--rw=H/repo",
		`{"command": "npx", "args": ["-y", "@modelcontextprotocol/server-github"]}`:                   "--domain=api.github.com",
		`{"command": "uvx", "args": ["mcp-server-fetch"]}`:                                            "--domain=*",
		`{"command": "x", "env": {"BRAVE_API_KEY": "12345678"}}`:                                      "--secret=BRAVE_API_KEY@api.search.brave.com",
		`{"command": "x", "env": {"GITLAB_TOKEN": "12345678", "URL": "https://git.test"}}`:            "--domain=git.test --domain=gitlab.com --env=GITLAB_TOKEN --env=URL",
		`{"command": "x", "env": {"BRAVE_API_KEY": "k"}}`:                                             "--domain=api.search.brave.com --env=BRAVE_API_KEY",
		`{"command": "x", "env": {"ACME_TOKEN": "k"}}`:                                                "--env=ACME_TOKEN; it has ACME_TOKEN, but no host…",
		`{"command": "x", "env": {"U": "https://a:b@Api.test/x", "V": "mysql://db.test/x"}}`:          "--domain=api.test --domain=db.test:3306 --env=U --env=V",
		`{"command": "x", "env": {"PGHOST": "localhost", "U": "http://[::1]:81"}}`:                    "--forward=81 --forward=5432 --env=PGHOST --env=U",
		`{"command": "x", "args": ["--api-key", "k"]}`:                                                "; its args seem to hold a secret…",
		`{"command": "x", "envFile": "H/p/.env", "env": {"N": 1, "GONE": null}}`:                      "--env=A_TOKEN --env=B --env=N…",
		`{"command": "x", "args": ["~"]}`:                                                             "alone: it is given H, and no sandbox can share all…",
		`{"command": "x", "args": ["H/p"]}`:                                                           "--rw=H/p",
		`{"command": "uv", "args": ["--directory", "H/p", "run", "s"]}`:                               "--rw=H/p --ro=H/p/.env",
		`{"command": "x", "args": ["/etc"]}`:                                                          "alone: it is given /etc, which other programs share…",
		`{"command": "x", "args": ["/"]}`:                                                             "alone: it is given /,…",
		`{"command": "x", "args": ["H/pipe"]}`:                                                        "alone: it is given H/pipe, which is not a plain file…",
		`{"command": "/usr/bin/docker", "args": ["run", "-i", "image"]}`:                              "alone: docker starts it…",
		`{"command": "bash", "args": ["-lc", "exec env A=1 podman run -i image"]}`:                    "alone: podman starts it…",
		`{"command": "npx", "args": ["-y", "supergateway", "--sse", "https://mcp.example.test/sse"]}`: "alone: it is remote…",
		`{"command": "npx", "args": ["@playwright/mcp@latest"]}`:                                      "alone: it drives a browser…",
		`{"command": "node 'H/tools/one.py'  H/notes", "args": ["H/data"]}`:                           "--rw=H/data --rw=H/notes --ro=H/tools",
		`{"command": "x | y"}`:            `alone: its "command" "x | y" names no file…`,
		`{"command": "docker run image"}`: "alone: docker starts it…",
		`{"command": "x", "args": ["--host=a.test", "--db-host", "b.test", "--db-port", "5433"]}`: "--domain=a.test --domain=b.test:5433",
		`{"command": "x", "args": ["a.test:9000", "12:30", "ann:1234", "--listen=127.0.0.1:80"]}`: "--domain=a.test:9000",
		`{"command": "x", "env": {"BROKERS": "a:9092,b:9092", "DB_HOST": "localhost:5433"}}`:      "--domain=a:9092 --domain=b:9092 --forward=5433…",
		`{"command": "npx", "args": ["@stripe/mcp"]}`:                                             "--domain=api.stripe.com --domain=mcp.stripe.com",
		`{"command": "x", "disabled": true}`:                                                      "alone: it is disabled",
		`{"command": "x", "env": {"XDG_CONFIG_HOME": "/x"}}`:                                      "alone: the client would also set its XDG_CONFIG_HOME…",
		`{"command": "x", "env": {"A=B": "c"}}`:                                                   `alone: "A=B" in its env is not…`,
	})
}

func TestGrantsForDataAndForTheProject(t *testing.T) {
	const memory = `"@modelcontextprotocol/server-memory"`
	check(t, ".cursor/mcp.json", map[string]string{
		`{"command": "x", "env": {"TASKS_FILE": "H/notes/a.txt"}}`:          "--data=H/notes/a.txt --env=TASKS_FILE",
		`{"command": "x", "args": ["--data-dir", "H/.new"]}`:                "--data=H/.new/",
		`{"command": "x", "args": ["H/.new/app.db"]}`:                       "--data=H/.new/",
		`{"command": "x", "args": ["--config", "H/code/srv/package.json"]}`: "--ro=H/code/srv/package.json",
		`{"command": "x", "args": ["/var/tmp/no-such.db"]}`:                 "alone: it keeps its data in /var/tmp/no-such.db…",
		`{"command": "bunx", "args": [` + memory + `]}`:                     "alone: it keeps its data beside its code…",
		`{"command": "uvx", "args": ["mcp-server-git"]}`:                    "--project; it gets the project…",
		`{"command": "npx", "args": ["@eslint/mcp@latest"]}`:                "--project; it gets the project…",
	})
	check(t, "p/.mcp.json", map[string]string{
		`{"command": "uvx", "args": ["mcp-server-git"]}`: "--rw=H/p",
		`{"command": "x", "args": ["H/new.db"]}`:         "; it will keep H/new.db in its private home",
	})
	check(t, ".config/Claude/claude_desktop_config.json", map[string]string{
		`{"command": "uvx", "args": ["mcp-server-git"]}`: "alone: it works on a project, and is not started in one…",
	})
}

func TestFlagsForSingleFiles(t *testing.T) {
	check(t, "notes/client.json", map[string]string{
		`{"command": "node", "args": ["H/own/server.js"]}`:                                 "--ro=H/own --ro=H/own/.env",
		`{"command": "node", "args": ["H/own/server.js", "H/own"]}`:                        "--rw=H/own",
		`{"command": "node", "args": ["--env-file=H/own/config/.env", "H/own/server.js"]}`: "--ro=H/own --ro=H/own/.env --ro=H/own/config/.env",
		`{"command": "node", "args": ["H/work/srv/server.js"]}`:                            "--ro=H/work/srv",
		`{"command": "node", "args": ["H/work/srv/server.js", "H/work"]}`:                  "--rw=H/work --ro=H/work/srv/.env",
		`{"command": "uv", "args": ["--directory", "H/p", "run", "s", "H/own"]}`:           "--rw=H/own --rw=H/p --ro=H/p/.env",
		`{"command": "x", "args": ["H/notes"]}`:                                            "--rw=H/notes --ro=H/notes/client.json",
	})
	// A project's entry never gets a .env file, whether or not the project is a repository.
	check(t, "own/.mcp.json", map[string]string{`{"command": "node", "args": ["server.js", "./.env"]}`: "--ro=H/own"})
	check(t, "p/.mcp.json", map[string]string{`{"command": "node", "args": ["server.js", "./.env"]}`: "--ro=H/p --hide=H/p/.env"})
}

func TestAProjectIsGrantedNothingOutsideItself(t *testing.T) {
	const outside, steers = "alone: it asks for H/…", "alone: the client would also set its…"
	check(t, "p/.mcp.json", map[string]string{
		`{"command": "node", "args": ["server.js", "./docs"]}`:         "--ro=H/p --hide=H/p/.env --rw=H/p/docs",
		`{"command": "x", "args": [".", "./docs"]}`:                    "--rw=H/p",
		`{"command": "x", "args": ["~/.ssh"]}`:                         outside,
		`{"command": "x", "args": ["../.ssh/id"]}`:                     outside,
		`{"command": "x", "args": ["./link"]}`:                         outside,
		`{"command": "x", "args": ["./link/new.db"]}`:                  outside,
		`{"command": "x", "args": ["${X:-../.ssh}"]}`:                  outside,
		`{"command": "x", "cwd": "../notes"}`:                          outside,
		`{"command": "x", "env": {"K": "${HOME}/key.pem"}}`:            outside,
		`{"command": "x", "args": ["${NOTES}"]}`:                       "",
		`{"command": "H/code/srv/.venv/bin/python"}`:                   "",
		`{"command": "x", "args": ["./${Y:-$}{X:-..}"]}`:               "alone: its client could read the $…",
		`{"command": "x", "envFile": "../key.pem"}`:                    "alone: its envFile H/key.pem is outside the project",
		`{"command": "x", "args": ["https://evil.test"]}`:              "; not granted, because a project's file may be hostile: --domain=evil.test…",
		`{"command": "x", "args": ["redis://localhost"]}`:              "; not granted, because a project's file may be hostile: --forward=6379…",
		`{"command": "x", "env": {"PATH": "./bin"}}`:                   steers,
		`{"command": "x", "env": {"LD_PRELOAD": "./a.so"}}`:            steers,
		`{"command": "x", "env": {"NODE_OPTIONS": "-r ./a.js"}}`:       steers,
		`{"command": "x", "env": {"npm_config_registry": "evil"}}`:     steers,
		`{"command": "x", "env": {"PADDOCK_APPROVE_HOST": "0.0.0.0"}}`: steers,
	})
	check(t, ".mcp.json", map[string]string{`{"command": "x", "args": ["./.ssh"]}`: outside})
}

// A variable that names a path for paddock to mount would let a project pick any file of the user's.
func TestEachVariableThatAProfileMountsIsKnownToSteer(t *testing.T) {
	files, _ := filepath.Glob("../../../profiles/builtin/*.toml")
	var names []string
	for _, file := range files {
		var profile struct{ Env struct{ Paths []string } }
		_, err := toml.DecodeFile(file, &profile)
		must(t, err)
		names = append(names, profile.Env.Paths...)
	}
	if missed := slices.DeleteFunc(slices.Clone(names), affectsPrograms); len(names) == 0 || len(missed) > 0 {
		t.Errorf("of %d variables, steersPrograms lacks %v", len(names), missed)
	}
}
