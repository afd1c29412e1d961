package policy

import (
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"paddock/internal/ui"
)

const (
	formatVersion = "1"
	maxRules      = 5000
	globFix       = `close each [ and {, or write \[ and \{ for the characters themselves`
)

func (p *Policy) decode(document node, root string) error {
	fields, err := document.fields("a policy", "version", "default", "root", "rules")
	if err != nil {
		return err
	}
	if n, ok := fields["version"]; ok && n.text != formatVersion {
		return n.errorf("upgrade paddock", "this paddock reads policies of version %s, not %q", formatVersion, n.text)
	}
	if n, ok := fields["default"]; ok {
		if p.Default, err = n.action(); err != nil {
			return err
		}
	}
	if root != "" {
		err = p.setRoot(root)
	} else if n, ok := fields["root"]; ok {
		err = p.decodeRoot(n)
	}
	if err != nil {
		return err
	}
	rules := fields["rules"]
	if rules.kind != list && rules.kind != empty {
		return rules.errorf(`start each rule with [[rules]] in TOML, or with "- " in YAML`, "rules is not a list")
	}
	if len(rules.children) > maxRules {
		return rules.errorf("one rule can list many tools and paths", "the policy is over the limit of %d rules", maxRules)
	}
	for _, n := range rules.children {
		rule, err := p.decodeRule(n)
		if err != nil {
			return err
		}
		if rule.Pin != "" {
			p.Standing = append(p.Standing, Standing{Tool: rule.Tools[0], Pin: rule.Pin})
		} else {
			p.Rules = append(p.Rules, rule)
		}
	}
	return nil
}

func (p *Policy) decodeRoot(n node) error {
	const fix = `name a directory that exists, as in root = "~/code/site"`
	if n.text == "" {
		return n.errorf(fix, "root is not a path")
	}
	root := expandHome(n.text, p.Options.Home)
	if !filepath.IsAbs(root) {
		root = filepath.Join(filepath.Dir(p.File), root)
	}
	if err := p.setRoot(root); err != nil {
		return n.errorf(fix, "%v", err)
	}
	return nil
}

func (p *Policy) decodeRule(n node) (Rule, error) {
	rule := Rule{Line: n.line()}
	fields, err := n.fields("a rule", "tool", "method", "paths", "path_args", "args", "action", "note", "max_per_minute", "pin")
	if err != nil {
		return rule, err
	}
	for _, field := range n.children {
		if err := p.decodeField(&rule, field); err != nil {
			return rule, err
		}
	}
	switch {
	case rule.Tools == nil && rule.Methods == nil:
		err = n.errorf(`add tool = "NAME", or tool = "*" for every tool`, "this rule has no tool and no method")
	case rule.Tools != nil && rule.Methods != nil:
		err = n.errorf("split it into two rules", "this rule has both tool and method")
	case rule.Action == "":
		err = n.errorf(`add action = "allow", "confirm" or "deny"`, "this rule has no action")
	case rule.PathArgs != nil && rule.Paths == nil:
		err = fields["path_args"].errorf("add paths, or remove path_args", "path_args has no effect without paths")
	case rule.MaxPerMinute > 0 && rule.Action == Deny:
		err = fields["max_per_minute"].errorf(`use action = "allow": calls over the limit are denied`, "max_per_minute has no effect on a deny rule")
	case rule.Pin != "" && (len(rule.Tools) != 1 || rule.Action != Allow || rule.Paths != nil || rule.Args != nil || rule.MaxPerMinute > 0):
		err = fields["pin"].errorf("remove pin to make it an ordinary rule, and move it above the rule that confirms",
			"a rule with a pin is a standing approval, which allows one tool and has no conditions")
	}
	rule.PathPatterns = p.pathPatterns(rule)
	return rule, err
}

func (p *Policy) decodeField(rule *Rule, n node) (err error) {
	switch strings.ToLower(n.key) {
	case "tool":
		rule.Tools, err = n.names()
	case "method":
		rule.Methods, err = n.methods()
	case "paths":
		rule.Paths, err = p.decodePaths(n)
	case "path_args":
		rule.PathArgs, err = n.texts()
	case "args":
		rule.Args, err = n.args(nil)
	case "action":
		rule.Action, err = n.action()
	case "pin":
		if rule.Pin = strings.TrimSpace(n.text); rule.Pin == "" {
			err = n.errorf("remove the rule; `paddock mcp approve --always` writes such rules", "pin is empty")
		}
	case "note":
		if rule.Note = strings.TrimSpace(n.text); n.children != nil {
			err = n.errorf("put it in quotes", "note is not text")
		}
	case "max_per_minute":
		if rule.MaxPerMinute, err = strconv.Atoi(n.text); err != nil || rule.MaxPerMinute < 1 {
			err = n.errorf("write a whole number from 1 up, as in max_per_minute = 10", "max_per_minute cannot be %q", n.text)
		}
	}
	return err
}

func (p *Policy) decodePaths(n node) ([]string, error) {
	patterns, err := n.texts()
	for _, pattern := range patterns {
		if !doublestar.ValidatePattern(pattern) || pattern == "" {
			return nil, n.errorf(globFix, "%q is not a valid glob", pattern)
		}
		if p.Root == "" && !filepath.IsAbs(expandHome(pattern, "/")) && !strings.HasPrefix(pattern, "**") {
			return nil, n.errorf(`add root = "DIRECTORY" above the rules, or write an absolute path`, "%q is relative, and the policy has no root", pattern)
		}
	}
	return patterns, err
}

// fields returns a table's children by their keys, in lower case.
func (n node) fields(what string, known ...string) (map[string]node, error) {
	all := what + " has the keys " + strings.Join(known, ", ")
	if n.kind != table && n.kind != empty {
		return nil, n.errorf(all, "this is not %s", what)
	}
	fields := map[string]node{}
	for _, child := range n.children {
		key := strings.ToLower(child.key)
		if _, twice := fields[key]; twice {
			return nil, child.errorf("remove one of them", "%s is set twice", key)
		}
		if !slices.Contains(known, key) {
			fix := all
			if key == "default" || key == "root" {
				fix = "move it above the first rule"
			} else if nearest := ui.Nearest(key, known); nearest != "" {
				fix = fmt.Sprintf("did you mean %s?", nearest)
			}
			return nil, child.errorf(fix, "unknown key %q in %s", child.key, what)
		}
		fields[key] = child
	}
	return fields, nil
}

func (n node) action() (Action, error) {
	actions := []string{string(Allow), string(Confirm), string(Deny)}
	word := strings.ToLower(strings.TrimSpace(n.text))
	if !slices.Contains(actions, word) {
		return "", n.errorf(`write "allow", "confirm" or "deny"`, "%s cannot be %q", n.key, n.text)
	}
	return Action(word), nil
}

// texts reads one value or a list of them.
func (n node) texts() ([]string, error) {
	items := n.children
	if n.kind != list {
		items = []node{n}
	}
	var texts []string
	for _, item := range items {
		if item.kind == scalar {
			texts = append(texts, item.text)
		}
	}
	if len(texts) == 0 || len(texts) < len(items) {
		return nil, n.errorf(`write "text" or ["text", "text"]`, "%s needs a text or a list of texts", n.key)
	}
	return texts, nil
}

func (n node) globs() ([]string, error) {
	patterns, err := n.texts()
	for _, pattern := range patterns {
		if _, err := compileGlob(pattern, false); err != nil {
			return nil, n.errorf(globFix, "%q is not a valid glob", pattern)
		}
	}
	return patterns, err
}

func (n node) names() ([]string, error) {
	patterns, err := n.globs()
	for i, pattern := range patterns {
		if patterns[i] = strings.TrimSpace(pattern); patterns[i] == "" {
			return nil, n.errorf(`write a name, or "*" for all`, "%s is empty", n.key)
		}
		if strings.Contains(pattern, ",") && !strings.ContainsAny(pattern, `{\`) {
			return nil, n.errorf(`write a list, as in ["one", "two"]`, "%q has a comma in it", pattern)
		}
	}
	return patterns, err
}

func (n node) methods() ([]string, error) {
	patterns, err := n.names()
	for _, pattern := range patterns {
		if strings.HasPrefix(pattern, "tools/") {
			return nil, n.errorf(`write tool = "*"`, "tools are covered by tool rules, not by method %q", pattern)
		}
		if alwaysPasses(pattern) {
			return nil, n.errorf("remove it", "%s always passes, because the protocol needs it", pattern)
		}
	}
	return patterns, err
}

func (n node) args(above []string) ([]Arg, error) {
	if n.kind != table || len(n.children) == 0 {
		return nil, n.errorf(`write args = { name = "glob" }`, "%s needs a table of argument names and globs", n.key)
	}
	var args []Arg
	seen := map[string]bool{}
	for _, child := range n.children {
		if seen[child.key] {
			return nil, child.errorf("write its globs as one list", "%s is set twice", child.key)
		}
		seen[child.key] = true
		keys := append(slices.Clip(above), child.key)
		found := []Arg{{Keys: keys}}
		var err error
		if child.kind == table {
			found, err = child.args(keys)
		} else {
			found[0].Patterns, err = child.globs()
		}
		if err != nil {
			return nil, err
		}
		args = append(args, found...)
	}
	return args, nil
}
