package policy

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"paddock/internal/ui"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func judgeOf(t *testing.T, server, text string, options Options) *Judge {
	t.Helper()
	p, err := Parse("policy.yaml", text, options)
	must(t, err)
	judge, err := NewJudge(p, server)
	must(t, err)
	return judge
}

type example struct {
	tool, args string
	want       Action
}

func expect(t *testing.T, judge *Judge, examples ...example) {
	t.Helper()
	for _, e := range examples {
		if got := judge.Tool(e.tool, []byte(e.args)); got.Action != e.want {
			t.Errorf("%s %.200s: got %s (%s), want %s", e.tool, e.args, got.Action, got.Reason, e.want)
		}
	}
}

const sampleTOML = `default = "deny"
[[rules]]
tool = ["a", "b*"]
action = "confirm"
note = "why"
max_per_minute = 3
args = { repo = "acme/*", options.force = false }
`

func TestEverySpellingGivesOnePolicy(t *testing.T) {
	want := &Policy{Default: Deny, Rules: []Rule{{
		Tools: []string{"a", "b*"}, Action: Confirm, Note: "why", MaxPerMinute: 3,
		Args: []Arg{{[]string{"options", "force"}, []string{"false"}}, {[]string{"repo"}, []string{"acme/*"}}},
	}}}
	yaml := "---\nrules:\n  - tool: [a, b*]\n    action: Confirm\n    note: why\n    max_per_minute: 3\n" +
		"    args:\n      options: {force: False}\n      repo: acme/*\n"
	for name, text := range map[string]string{
		"plain.toml":   sampleTOML,
		"windows.toml": "\ufeff" + strings.ReplaceAll(sampleTOML, "\n", "\r\n"),
		"case.toml":    strings.NewReplacer("tool", "Tool", `"deny"`, `" DENY"`).Replace(sampleTOML),
		"plain.yaml":   yaml,
		"WINDOWS.YML":  "\ufeff" + strings.ReplaceAll(yaml, "\n", "\r\n"),
	} {
		file := filepath.Join(t.TempDir(), name)
		must(t, os.WriteFile(file, []byte(text), 0o600))
		got, err := Load(file, Options{})
		must(t, err)
		if diff := cmp.Diff(want, got, cmpopts.IgnoreFields(Policy{}, "File"), cmpopts.IgnoreFields(Rule{}, "Line")); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestAMistakeNamesFileLineAndFix(t *testing.T) {
	const first = "[[rules]]\ntool = 'a'\naction = 'allow'\n\n[[rules]]\n"
	const third = "\n[[rules]]\ntool = 'a'\naction = 'allow'\n"
	bomb := "a0: &a0 [x, x]\n"
	for i := range 30 {
		bomb += fmt.Sprintf("a%d: &a%d [*a%d, *a%d]\n", i+1, i+1, i, i)
	}
	for _, test := range []struct{ text, where, fix string }{
		{first + "tool = 'b'\nactoin = 'deny'" + third, "p.toml:7:", "did you mean action?"},
		{first + "tool = 'b'\naction = 'block'" + third, "p.toml:7:", `"deny"`},
		{first + "tool = 'b'" + third, "p.toml:5:", "add action"},
		{first + "action = 'deny'", "p.toml:5:", "add tool"},
		{first + "tool = 'b'\nTOOL = 'c'", "p.toml:6:", "remove one"},
		{first + "tool = '{b'", "p.toml:6:", "close each"},
		{first + "tool = 'b, c'", "p.toml:6:", "write a list"},
		{first + "tool = []", "p.toml:6:", `["text"`},
		{first + "tool = b", "p.toml:6:", `key = "text"`},
		{first + "default = 'allow'", "p.toml:6:", "above the first rule"},
		{first + "paths = ['safe/**']", "p.toml:6:", "add root"},
		{first + "method = 'tools/call'", "p.toml:6:", "write tool"},
		{first + "max_per_minute = 0", "p.toml:6:", "from 1 up"},
		{"\nroot = '/no/such/directory'", "p.toml:2:", "that exists"},
		{"version = 2", "p.toml:1:", "upgrade"},
		{"[rules]\ntool = 'a'", "p.toml:1:", "[[rules]]"},
		{"a = " + strings.Repeat("[", 100_000), "p.toml:1:", "few levels"},
		{"rules:\n  - tool: a\n    action: allow\n    action: deny", "p.yaml:4:", "remove one"},
		{"rules:\n  - tool: *_file\n    action: allow", "p.yaml:2:", "quotes around globs"},
		{"rules:\n\t- tool: a", "p.yaml:2:", "indent with spaces"},
		{"rules:\n  - tool: a\n    args:\n    action: allow", "p.yaml:3:", "write args"},
		{"default: deny\n---\ndefault: allow", "p.yaml:2:", "remove the ---"},
		{"rules: &loop [*loop]", "p.yaml:1:", "write the rules without YAML aliases"},
		{bomb, "p.yaml:", "write the rules without YAML aliases"},
	} {
		file, _, _ := strings.Cut(test.where, ":")
		_, err := Parse(file, test.text, Options{})
		if err == nil || !strings.HasPrefix(err.Error(), test.where) || !strings.Contains(strings.Join(ui.Hints(err), " "), test.fix) {
			t.Errorf("%.100q: got %v %q, want %s and %q", test.text, err, ui.Hints(err), test.where, test.fix)
		}
	}
}

func TestToolNames(t *testing.T) {
	judge := judgeOf(t, "files", `
rules:
  - {tool: "files.delete_*", action: deny, note: never automatic}
  - {tool: "other.*", action: allow}
  - {tool: ["file*", "{get,list}_?", "*_draft", "v[0-9]"], action: allow}
  - {tool: misspelt, action: confirm}`, Options{})
	expect(t, judge,
		example{"delete_draft", `{}`, Deny}, example{"DELETE_x_draft", `{}`, Deny}, example{"save_draft", `{}`, Allow},
		example{"list_a", `{}`, Allow}, example{"List_a", `{}`, Deny}, example{"v2", `{}`, Allow}, example{"format", `{}`, Deny})
	if got, want := judge.Tool("delete_x", nil).Reason, "the rule at policy.yaml:3 denies this call: never automatic"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	if unmatched := judge.Unmatched([]string{"delete_x", "get_a"}); len(unmatched) != 2 || unmatched[0].Line != 4 || unmatched[1].Line != 6 {
		t.Errorf("unmatched: %v", unmatched)
	}
}

func TestArguments(t *testing.T) {
	judge := judgeOf(t, "s", `
rules:
  - {tool: issue, args: {repo: acme/secret}, action: deny}
  - {tool: issue, args: {repo: "acme/*", labels: [bug, docs]}, action: allow}
  - {tool: issue, args: {repo: "acme/*"}, action: confirm}
  - {tool: push, args: {options: {force: true}}, action: deny}
  - {tool: push, args: {depth: 1}, action: deny}
  - {tool: push, args: {command: "*rm *"}, action: deny}
  - {tool: push, action: allow}`, Options{})
	many, _ := json.Marshal(strings.Split(strings.Repeat("x", 101), ""))
	expect(t, judge,
		example{"issue", `{"repo":"acme/site","labels":["bug","docs"]}`, Allow},
		example{"issue", `{"repo":"acme/site","labels":["bug","urgent"]}`, Confirm},
		example{"issue", `{"repo":"acme/site","labels":[]}`, Confirm},
		example{"issue", `{"repo":"acme/../evil/x","labels":"bug"}`, Confirm},
		example{"issue", `{"repo":["acme/site","evil/site"],"labels":"bug"}`, Deny},
		example{"issue", `{"repo":"acme/SECRET","labels":"bug"}`, Deny},
		example{"issue", `{"repo":"acme/site","Repo":"evil/x","labels":"bug"}`, Deny},
		example{"issue", `{"repo":{"x":"acme/site"}}`, Deny},
		example{"issue", fmt.Sprintf(`{"repo":%s,"labels":%s}`, many, many), Deny},
		example{"push", `{"options":{"force":false},"depth":2}`, Allow},
		example{"push", `{"options":[{"force":false},{"force":true}]}`, Deny},
		example{"push", `{"depth":10e-1}`, Deny},
		example{"push", `{"options":"{\"force\":true}"}`, Deny},
		example{"push", `{"depth":" [2, 1]"}`, Deny},
		example{"push", `{"depth":"[1] is a footnote","options":"{}"}`, Allow},
		example{"push", `{"command":"cd /a/b\nrm -r /"}`, Deny})
}

func linkedRoot(t *testing.T) Options {
	home, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	for _, dir := range []string{"real/safe/deep", "real/releases/v3", "outside"} {
		must(t, os.MkdirAll(filepath.Join(home, dir), 0o700))
	}
	for link, target := range map[string]string{
		"site[1]": "real", "real/prod": "releases/v3", "real/safe/to-prod": "../prod", "real/safe/out": home + "/outside",
		"real/safe/dangling": "../releases/v3/new", "real/safe/loop": "loop", "real/safe/inner": "deep",
	} {
		must(t, os.Symlink(target, filepath.Join(home, link)))
	}
	return Options{Home: home, Root: home + "/site[1]"}
}

func TestNoSpellingGetsAroundADeniedPath(t *testing.T) {
	options := linkedRoot(t)
	judge := judgeOf(t, "s", `{default: allow, rules: [{tool: "*", paths: ["prod/**", "**/.env"], action: deny}]}`, options)
	for _, path := range []string{
		"prod", "prod/x", "./prod//x", "safe/../prod/x", "releases/v3/x", "safe/to-prod/x", "safe/dangling", "safe/to-prod/../v3/x",
		"missing/../safe/to-prod/x", "../real/prod/x", options.Root + "/prod/x", "~/real/prod/x", "~/../prod/x",
		"file://" + options.Home + "/real/pro%64/x", "/proc/self/root" + options.Root + "/prod/x", "safe/loop/x",
		"safe/.env ", "'.env'", ".env\x00.txt", strings.Repeat("a/../", 1000) + "prod/x",
	} {
		encoded, _ := json.Marshal(path)
		for _, shape := range []string{`{"path":%s}`, `{"paths":["safe/x",%s]}`, `{"source":"safe/x","destination":%s}`, `{"edits":[{"filePath":%s}]}`} {
			expect(t, judge, example{"write", fmt.Sprintf(shape, encoded), Deny})
		}
	}
	expect(t, judge, example{"write", `{"path":"production/x"}`, Allow}, example{"write", `{"path":"x","profile":"prod","file_text":"prod"}`, Allow})
}

func TestARestrictionHoldsForEveryWayToItsFiles(t *testing.T) {
	options := linkedRoot(t)
	must(t, os.Symlink("../prod", options.Root+"/safe/caf\u00e9"))
	must(t, os.Symlink("outside", options.Home+"/linked"))
	const paths = `["priv\u00e9/**", "e\u0301te\u0301/*", Keys/, "**/.git", prod, "conf/app/*.key", "~/linked/vault/**"]`
	for _, action := range []Action{Deny, Confirm} {
		judge := judgeOf(t, "s", fmt.Sprintf(`{default: allow, rules: [{tool: "*", paths: %s, action: %s}]}`, paths, action), options)
		for _, args := range []string{
			`{"path":"prive\u0301/x"}`, `{"path":"\u00e9t\u00e9/x"}`, `{"path":"\u212aeys/x"}`, `{"path":"safe/cafe\u0301/x"}`,
			`{"path":"prod/a/b"}`, `{"path":"releases/v3/a"}`, `{"path":"safe/.git/config"}`,
			`{"path":"~/linked/vault/x"}`, `{"path":"~/outside/vault/x"}`,
			`{"source":"conf","destination":"x"}`, `{"oldPath":"conf/app/"}`, `{"source":"~/outside"}`, `{"source":"releases"}`,
			`{"paths":"[\"safe/x\", \"prod/x\"]"}`, `{"files":"[{\"path\":\"prod/x\"}]"}`,
		} {
			expect(t, judge, example{"any", args, action})
		}
		for _, args := range []string{
			`{"path":"prive/x"}`, `{"path":"safe/.github/x"}`, `{"path":"conf"}`, `{"path":"~/outside/x"}`, `{"source":""}`,
			`{"source":"conf/app/notes","destination":"conf"}`, `{"path":"[id]/x","content":"{\"files\":[\"prod\"]}"}`,
		} {
			expect(t, judge, example{"any", args, Allow})
		}
	}
	narrow := judgeOf(t, "s", `rules: [{tool: "*", paths: safe/deep, action: allow}, {tool: "*", paths: safe/new/, action: confirm}]`, options)
	expect(t, narrow, example{"any", `{"path":"safe/deep/x"}`, Deny}, example{"any", `{"source":"safe"}`, Deny})
}

func TestAllowedPaths(t *testing.T) {
	judge := judgeOf(t, "s", `
rules:
  - {tool: erase, paths: prod/, action: confirm}
  - {tool: copy, paths: "safe/**", path_args: to, action: allow}
  - {tool: [erase, write], paths: "safe/**", action: allow}
  - {tool: "re*", paths: "prod/**", action: deny}
  - {tool: read, action: allow}`, linkedRoot(t))
	expect(t, judge,
		example{"write", `{"path":"safe/new/x"}`, Allow},
		example{"write", `{"path":"~/site[1]/safe/inner/x"}`, Allow},
		example{"write", `{"path":"safe/out/x"}`, Deny},
		example{"write", `{"path":"safe/x","PATH":"other"}`, Deny},
		example{"write", `{"target":"safe/x"}`, Deny},
		example{"copy", `{"path":"safe/x","to":"safe/y"}`, Allow},
		example{"copy", `{"path":"safe/x","to":"y"}`, Deny},
		example{"erase", `{"target":"anything"}`, Confirm},
		example{"read", `{"query":"anything"}`, Allow})
	for tool, want := range map[string]bool{"erase": true, "write": true, "read": true, "rename": false, "other": false} {
		if judge.CouldPass(tool) != want {
			t.Errorf("CouldPass(%s) is not %t", tool, want)
		}
	}
}

func TestMethods(t *testing.T) {
	judge := judgeOf(t, "s", `
rules:
  - {method: resources/read, paths: "/srv/public/**", action: allow}
  - {method: "prompts/*", action: confirm}
  - {method: "*", action: deny}`, Options{})
	for _, e := range []example{
		{"resources/read", `{"uri":"file:///srv/public/a"}`, Allow},
		{"resources/read", `{"uri":"file:///srv/public/%2e%2e/b"}`, Deny},
		{"prompts/get", `{}`, Confirm}, {"sampling/createMessage", `{}`, Deny}, {"initialize", `{}`, Allow},
	} {
		if got := judge.Method(e.tool, []byte(e.args)); got.Action != e.want {
			t.Errorf("%s %s: got %s, want %s", e.tool, e.args, got.Action, e.want)
		}
	}
	if got := judgeOf(t, "s", "", Options{}).Method("resources/read", nil); got.Action != Allow {
		t.Errorf("with no rule: %s", got.Action)
	}
}

func FuzzParse(f *testing.F) {
	f.Add(sampleTOML, "a*[b]{c,d}\\é")
	f.Add("rules:\n- {tool: a, paths: [/a/**], action: deny}", "")
	f.Fuzz(func(t *testing.T, text, name string) {
		for _, file := range []string{"p.toml", "p.yaml"} {
			if p, err := Parse(file, text, Options{Home: "/home/user"}); err == nil {
				judge, err := NewJudge(p, "s")
				must(t, err)
				if judge.Tool(name, []byte(`{"path":"/a/b"}`)).Action != Deny && !judge.CouldPass(name) {
					t.Fatal("a tool that is left out of the list can be called")
				}
			}
		}
		if name = strings.ToValidUTF8(name, ""); name != "" {
			if g, err := compileGlob(Literal(name), false); err != nil || !g.matches(name) || g.matches(name+"x") {
				t.Fatalf("Literal(%q): %v", name, err)
			}
		}
	})
}
