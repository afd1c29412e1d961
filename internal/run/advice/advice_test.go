package advice

import (
	"strings"
	"testing"

	"paddock/profiles"
	"paddock/sandbox"
)

func TestOnlyLostWorkIsRefused(t *testing.T) {
	for line, refused := range map[string]bool{
		"git config --global a.b c": true, "poetry config a b": true, "bundle config set a b": true, "npm set a=b": true, "uv tool update-shell": true,
		"npm set a=b --location=user": true, "npm c set a=b": true, "yarn config set a b": true, "npm set a=b --location project": false,
		"git config --global a.b": false, "poetry config --list": false, "bundle config set --local a b": false,
		"uv python install": true, "npm login": true, "cargo +nightly login": true, "pip3.12 config set a b": true, "/usr/bin/go env -w A=b": true,

		"npm": false, "npm install -g x": false, "npm install login": false, "npm login --help": false, "go env": false, "go env -- -w": false,
		"npm config set a b --location=project": false, "uv pip install x": false, "sh login": false,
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

func TestTheRemedyIsAPersonalGrantUnlessOneRunNeedsIt(t *testing.T) {
	format, prepare := rule{Flags: "--rw src", Dev: true}, rule{Flags: "--rw .git", Instead: "run prepare", Once: true}
	for _, c := range []struct {
		rule rule
		task bool
		want string
	}{
		{format, true, "paddock allow --dev"},
		{format, false, "paddock allow --rw src -- npm x"},
		{prepare, true, "paddock run --rw .git -- npm run prepare"},
	} {
		command := []string{"npm", "x"}
		policy := &profiles.Policy{Command: command, CommandName: command, Project: "/app", TakesGrants: true, Task: c.task}
		if got := c.rule.remedy(policy, nil); got != c.want {
			t.Errorf("got %q, want %q", got, c.want)
		}
	}
}
