package profiles

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"paddock/internal/fspath"
)

// scratchRequest makes a project with programs, scripts and workspaces, and returns a request from its root.
func scratchRequest(t *testing.T) Request {
	t.Helper()
	home := fspath.Real(t.TempDir())
	for name, content := range map[string]string{
		"p/package.json":                   `{"workspaces": ["apps/*"], "scripts": {"build": "", "install": "", "add": ""}}`,
		"p/apps/web/package.json":          "\ufeff" + `{"scripts": {"dev": ""}}`,
		"p/apps/web/node_modules/.bin/tsc": "", "p/node_modules/.bin/vite": "", "p/node_modules/.bin/pnpm": "",
		"p/.venv/bin/celery": "", "p/.venv/bin/pip": "", "p/.venv/bin/python": "",
		"p/server.js": "", "p/app.py": "", "p/shop/__init__.py": "", "p/setup.sh": "", "other/x.js": "", "other/npm": "",
	} {
		path := filepath.Join(home, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(content), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	if err := os.Symlink("../other/x.js", home+"/p/door.js"); err != nil {
		t.Fatal(err)
	}
	return Request{Dir: home + "/p", Environ: []string{"HOME=" + home, "PATH=" + home + "/p/.venv/bin"}}
}

func resolveCommand(t *testing.T, request Request, command string, flags ...FlagValue) *Policy {
	t.Helper()
	request.Command, request.Flags = strings.Fields(command), flags
	policy, err := Resolve(request)
	if err != nil {
		t.Fatal(err)
	}
	return policy
}

func TestTasksAndInstalls(t *testing.T) {
	request := scratchRequest(t)
	for isTask, commands := range map[bool]string{
		true: `npm run build; npm test; npm -w web run dev; npm --silent start; npm exec vite; npx vite; npx -y vite --port 1
			pnpm build; pnpm --filter web dev; pnpm -r dev; pnpm -w build; pnpm vite; pnpm exec tsc; pnpm run install; yarn build
			yarn workspace web dev; bun server.js; node server.js; node server; node .; node --inspect -r dotenv/config server.js; node --test
			./node_modules/.bin/vite; apps/web/node_modules/.bin/tsc; node node_modules/.bin/vite; npx pnpm build
			python3.12 app.py; python -u app.py; python -m pytest; python -m shop.cli; python -m celery; pytest -x; celery; .venv/bin/celery
			uv run flask run; uv run --extra web app.py; poetry run pytest; go run .; go -C x test ./...; go generate; gofmt -w .
			pn build; yarnpkg build; corepack yarn workspace web run dev; python -umpytest; cargo fmt; cargo +nightly test; bundle exec rspec`,
		false: `npm; npm install; npm ci; npm run; npm install test; npm --tag test install; npm exec cowsay; npm exec --package x vite
			npx cowsay; npx vite@5; npx -p x vite; npx pnpm install; pnpm; pnpm install; pnpm add vite; pnpm --filter dev install; pnpm dlx vite
			pnpm unknown; yarn; yarn add x; yarn workspace web add x; bun install; node; node -e server.js; node ../other/x.js; node door.js
			node ../other/npm install; ./node_modules/.bin/pnpm install; pip install x; .venv/bin/pip install x; python -m pip install x
			python -m venv x; python -c app.py; uv sync; uvx ruff; uv run pip install x; uv run https://example.test/x.py
			pn add vite; pnx vite; python -Impip install x; pipx run app.py; go build; go get x; go run example.test/x@latest; cargo build; mvn test; make; ./setup.sh; sh setup.sh`,
	} {
		for _, command := range strings.FieldsFunc(commands, func(r rune) bool { return r == ';' || r == '\n' }) {
			request.Command = strings.Fields(command)
			m, err := newMerger(request)
			if err != nil {
				t.Fatal(err)
			}
			if m.recogniseCommand(); m.Task != isTask {
				t.Errorf("%s: task is %v", strings.TrimSpace(command), m.Task)
			}
		}
	}
}

func TestAllowCommandNamesTheCommand(t *testing.T) {
	request := scratchRequest(t)
	for command, want := range map[string]string{
		"npm install express": "npm install", "npm run build --watch": "npm run build", "pnpm -r dev": "pnpm -r dev",
		"/bin/sh -c x": "sh", "node ../other/npm ci": "npm ci", "npm --registry URL i x": "npm i", "pn add x": "pnpm add",
		"mvn -s settings.xml test": "mvn",
	} {
		if got := resolveCommand(t, request, command).AllowCommand("--rw src"); got != "paddock allow --rw src -- "+want {
			t.Errorf("%s: %s", command, got)
		}
	}
}

func TestVariablesOfInstallsAndTasks(t *testing.T) {
	const unset, withheld, passed = "unset", "withheld", "passed"
	for variable, want := range map[string][3]string{ // for an install, a task, and a task with dev
		"DATABASE_URL=sqlite:///app.db":                     {unset, passed, passed},
		"DATABASE_URL=postgres://app:pw@localhost/app":      {unset, withheld, passed},
		"SENTRY_DSN=redis://:pw@127.0.0.1:6379":             {unset, withheld, passed},
		"DATABASE_URL=postgres://app:pw@db.example.test/a":  {unset, withheld, withheld},
		"DATABASE_URL=postgres://a:pw@localhost.evil.test/": {unset, withheld, withheld},
		"DATABASE_URL=postgres://a:p#w@db.example.test/":    {unset, withheld, withheld},
		"NPM_TOKEN=short": {unset, withheld, withheld},
		"HARMLESS=ghp_" + strings.Repeat("aB3dE6gH9", 4): {unset, withheld, withheld},
		"VITE_API_KEY=public":                            {unset, passed, passed},
		"DOCKER_HOST=unix:///run/docker.sock":            {unset, withheld, withheld},
		"SSH_AUTH_SOCK=/run/agent":                       {unset, unset, unset},
		"GIT_INDEX_FILE=.git/index.lock":                 {unset, passed, passed},
		"NODE_ENV=test":                                  {passed, passed, passed},
	} {
		request := scratchRequest(t)
		request.Environ = append(request.Environ, variable)
		name, value, _ := strings.Cut(variable, "=")
		for i, policy := range []*Policy{
			resolveCommand(t, request, "npm install"),
			resolveCommand(t, request, "npm test"),
			resolveCommand(t, request, "npm test", FlagValue{"dev", "true"}),
		} {
			inside, isSet := policy.Env[name]
			got := map[bool]string{true: passed, false: inside.Value}[inside.Value == value]
			if !isSet {
				got = unset
			} else if strings.HasPrefix(inside.Value, WithheldPrefix) {
				got = withheld
			}
			if got != want[i] {
				t.Errorf("%s, column %d: %s, want %s", variable, i, got, want[i])
			}
		}
	}
}

func TestOnlyTheUserGivesACommandSecretsAndNetwork(t *testing.T) {
	request, dev := scratchRequest(t), FlagValue{"dev", "true"}
	hosts := func(command string, flags ...FlagValue) (names []string) {
		network := resolveCommand(t, request, command, flags...).Network
		for _, rule := range network.Allow {
			if network.Mode.Value == NetAllow {
				names = append(names, rule.Value.String())
			}
		}
		return names
	}
	if len(hosts("uv run app.py")) == 0 || len(hosts("uv sync", dev)) == 0 {
		t.Error("a task without dev, or an install that the user gave dev, lost its registry")
	}
	if got := hosts("uv run app.py", dev); len(got) > 0 {
		t.Errorf("a task with dev reaches %v", got)
	}
	if got := hosts("uv run app.py", dev, FlagValue{"domain", "api.example.test"}); len(got) != 1 || got[0] != "api.example.test" {
		t.Errorf("a task with dev and one host reaches %v", got)
	}
	if got := strings.Join(resolveCommand(t, request, "uv run --extra web app.py", dev).Fetch.Command, " "); got != "uv run --extra web true" {
		t.Errorf("its dependencies are fetched by %q", got)
	}
}

func TestEachSpellingGetsItsProfileAndItsTable(t *testing.T) {
	request := scratchRequest(t)
	for command, want := range map[string]string{
		"pn -F web run dev": "pnpm run dev -F web", "pnx cowsay": "pnpx cowsay", "yarnpkg workspace web dev": "yarn dev workspace web",
		"npm --prefix web run -s dev -- --host": "npm run dev --prefix web -s -- --host", "npm --registry URL i -g x": "npm i -g x --registry URL",
		"python3 -I -m pip install x": "python3 -m pip install x -I", "python3 -mpip list": "python3 -m pip list",
		"python3 -W ignore -Impip list": "python3 -m pip list -W ignore -I", "pipx run x": "pipx run x", "npx -p x vite": "npx -p x vite",
	} {
		policy := resolveCommand(t, request, command)
		if got := strings.Join(policy.PlainCommand(), " "); got != want || policy.Network.Mode.Value != NetAllow {
			t.Errorf("%s: got %q with network %s, want %q", command, got, policy.Network.Mode.Value, want)
		}
	}
}
