package installs

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestParseFindsTheAction(t *testing.T) {
	for line, want := range map[string]Action{
		"npm install -g x": Add, "npm -g i x": Add, "/usr/bin/npm rm x --location global": Remove, "node /usr/bin/npm up -g": Upgrade,
		"npm link": Add, "npm link x": Link, "yarn global add x": Add, "bun pm ls -g": List, "cargo +nightly install x": Add,
		"cargo install --list": List, "go install x@latest": Add, "uv tool upgrade --all": Upgrade, "python3.12 -m pip install x": Add,

		"npm": 0, "npm -g": 0, "npm install": 0, "npm run install -g": 0, "npm install -- -g": 0, "npm i -g --dry-run x": 0,
		"npm i -g --help": 0, "bun pm bin -g": 0, "yarn add global": 0, "cargo run install": 0, "uv pip install x": 0, "sh install -g": 0,
	} {
		if command, isGlobal := Parse(strings.Fields(line)); command.Action != want || isGlobal != (want != 0) {
			t.Errorf("%s: got action %d, want %d", line, command.Action, want)
		}
	}
}

func TestJobsNameTheirPackages(t *testing.T) {
	dir := t.TempDir()
	if err := os.Mkdir(filepath.Join(dir, "lib"), 0o700); err != nil {
		t.Fatal(err)
	}
	for line, want := range map[string][]string{ // each job's words, and then the name and spec of each package
		"npm i -g --tag next a @s/b@2": {"npm i -g --tag next a", "a a", "npm i -g --tag next @s/b@2", "@s/b @s/b@2"},
		"npm i -g ./lib":               {"npm i -g DIR/lib", "DIR/lib DIR/lib"},
		"npm i -g lib":                 {"npm i -g lib", "lib lib"},
		"cargo install --path=lib":     {"cargo install --path=DIR/lib", "DIR/lib --path=DIR/lib"},
		"pip install A_b>=1 -e lib":    {"pip install A_b>=1 -e DIR/lib", "a-b A_b>=1", "DIR/lib -eDIR/lib"},
		"pip install -e./lib":          {"pip install -eDIR/lib", "DIR/lib -eDIR/lib"},
	} {
		command, _ := Parse(strings.Fields(line))
		var got []string
		for _, job := range command.Jobs(dir) {
			got = append(got, strings.ReplaceAll(strings.Join(job.Words, " "), dir, "DIR"))
			for _, p := range job.Packages {
				got = append(got, strings.ReplaceAll(p.Name+" "+p.Spec, dir, "DIR"))
			}
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s:\n%s", line, diff)
		}
	}
}
