package policy

import (
	"strings"
	"testing"
)

func TestAStandingRuleIsAddedAndRemovedInEachLayout(t *testing.T) {
	rule := StandingFor("files", `odd "*, name`, "abc")
	for file, texts := range map[string][]string{
		"/p.toml": {
			"", "default = 'confirm' # why\n", "# rules = [\r\n[[rules]]\r\ntool = 'a' # why\r\naction = 'confirm'\r\n[rules.args]\r\nx = 'y'\r\n",
			"rules = [\n  # why\n  {tool = 'a', action = 'confirm'},\n]\n", "rules = []\n",
		},
		"/p.yaml": {
			"rules: # why\n\n    # why\n    - tool: a\n      action: confirm\ndefault: deny\n", "rules:\r\n- {tool: a, action: confirm}\r\n",
			"{default: confirm, rules: [{tool: a, action: deny}]}", "default: confirm\nrules:\n",
		},
	} {
		for _, text := range texts {
			added, shown, err := rule.Add(file, text, Options{})
			if err != nil || !strings.Contains(added, shown) || !strings.Contains(shown, "abc") {
				t.Errorf("%q became %q: %v", text, added, err)
			}
			if again, _, _ := rule.Add(file, added, Options{}); again != added {
				t.Errorf("it was added twice: %q", again)
			}
			if removed, err := rule.Remove(file, added, Options{}); removed != text || err != nil {
				t.Errorf("%q became %q and then %q: %v", text, added, removed, err)
			}
		}
	}
	for _, text := range []string{"default: confirm", "{default: confirm}"} {
		added, _, err := rule.Add("/p.yaml", text, Options{})
		if _, removeErr := rule.Remove("/p.yaml", added, Options{}); err != nil || removeErr != nil {
			t.Errorf("%q: %v, %v", added, err, removeErr)
		}
	}
}

func TestARuleWithAPinAllowsNothingByItself(t *testing.T) {
	p, err := Parse("p.yaml", "rules: [{tool: files.write, action: allow, pin: abc}]", Options{})
	if err != nil {
		t.Fatal(err)
	}
	if judge, _ := NewJudge(p, "files"); judge.Tool("write", nil).Action != Deny {
		t.Error("it overrode the default")
	}
	if _, err := Parse("p.yaml", "rules: [{tool: write, action: deny, pin: abc}]", Options{}); err == nil {
		t.Error("a rule that denies would be ignored")
	}
}
