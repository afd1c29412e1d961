package advice

import (
	"strings"
	"testing"

	"github.com/BurntSushi/toml"

	"paddock/profiles"
	"paddock/sandbox"
)

func TestRulesHaveOnlyKnownKeys(t *testing.T) {
	var file struct{ Rules []rule }
	if meta, err := toml.Decode(rulesText, &file); err != nil || len(meta.Undecoded()) > 0 {
		t.Fatal(err, meta.Undecoded())
	}
}

func TestOnlyLostWorkIsRefused(t *testing.T) {
	for line, refused := range map[string]bool{
		"npm install -g x": true, "npm -g i x": true, "/usr/bin/npm rm x --location=global": true, "pnpm add --global x": true,
		"yarn global add x": true, "cargo +nightly install x": true, "go install x@latest": true, "uv python install": true,
		"npm login": true, "pip3.12 config set a b": true, "go env -w A=b": true,

		"npm": false, "npm -g": false, "npm install": false, "npm ls -g": false, "npm run install -g": false,
		"npm install -- -g": false, "npm install login": false, "npm i -g --prefix=./here x": false, "npm i -g --help": false,
		"cargo install --list": false, "cargo run install": false, "uv pip install x": false, "go env": false, "sh install -g": false,
	} {
		_, err := For(&sandbox.Plan{Workdir: "/", Policy: &profiles.Policy{Command: strings.Fields(line)}}, nil)
		if (err != nil) != refused {
			t.Errorf("%s: got %v, want refused = %v", line, err, refused)
		}
	}
}

func TestTheRemedyKeepsTheGivenFlagsButNoSecret(t *testing.T) {
	given := []profiles.FlagValue{{Name: "domain", Value: "localhost:9418"}, {Name: "env", Value: "API_TOKEN=hunter2hunter2"}, {Name: "env", Value: "PASSWORD=hunter2"}}
	got := rule{Flags: "--profile git"}.remedy(&profiles.Policy{Command: []string{"git", "fetch"}}, given)
	if !strings.HasPrefix(got, "paddock run --domain=localhost:9418 ") || !strings.HasSuffix(got, " --profile git -- git fetch") || strings.Contains(got, "hunter2") {
		t.Error(got)
	}
}
