package policy

import (
	"fmt"
	"slices"
	"strings"
)

// Verdict is the result of judging a call, with its reason.
type Verdict struct {
	Action  Action
	Rule    *Rule   // nil when no rule decided
	Reason  string  // for the agent and the audit; "" for Allow
	Limited []*Rule // the rules with MaxPerMinute that the call counts against
}

// Judge applies a policy to one server. It keeps no state, and is safe for concurrent use.
type Judge struct {
	Policy *Policy
	server string
	rules  []compiledRule
}

type compiledRule struct {
	*Rule
	names []glob   // Tools or Methods
	args  [][]glob // one list for each of Args
}

// NewJudge prepares p for the server with that name.
func NewJudge(p *Policy, server string) (*Judge, error) {
	j := &Judge{Policy: p, server: server}
	for i := range p.Rules {
		rule, err := compile(&p.Rules[i])
		if err != nil {
			return nil, fmt.Errorf("%s: %w", p.Where(&p.Rules[i]), err)
		}
		j.rules = append(j.rules, rule)
	}
	return j, nil
}

func compile(rule *Rule) (compiledRule, error) {
	lists := [][]string{slices.Concat(rule.Tools, rule.Methods)}
	for _, arg := range rule.Args {
		lists = append(lists, arg.Patterns)
	}
	globs := make([][]glob, len(lists))
	for i, patterns := range lists {
		for _, pattern := range patterns {
			// Many services ignore letter case, so a change of case must not get around a restriction.
			g, err := compileGlob(pattern, rule.Action != Allow)
			if err != nil {
				return compiledRule{}, err
			}
			globs[i] = append(globs[i], g)
		}
	}
	return compiledRule{Rule: rule, names: globs[0], args: globs[1:]}, nil
}

// Tool judges a call. Its arguments are a JSON object with no duplicate keys, or nil.
func (j *Judge) Tool(name string, arguments []byte) Verdict {
	return j.decide(j.toolRules(name), j.Policy.Default, arguments)
}

// Method judges any other request or notification, which passes unless a rule says otherwise.
func (j *Judge) Method(name string, params []byte) Verdict {
	var rules []candidate
	if !alwaysPasses(name) {
		rules = j.candidates(func(rule *compiledRule, g glob) bool { return rule.Methods != nil && g.matches(name) })
	}
	return j.decide(rules, Allow, params)
}

// alwaysPasses reports whether no method rule applies to a method, because the session needs it or the tool rules
// govern it.
func alwaysPasses(method string) bool {
	switch method {
	case "initialize", "server/discover", "ping", "tools/list", "notifications/initialized", "notifications/cancelled":
		return true
	}
	return false
}

// CouldPass reports whether any call to the tool could be allowed or confirmed.
func (j *Judge) CouldPass(tool string) bool {
	for _, rule := range j.toolRules(tool) {
		if rule.Action != Deny || rule.unconditional() {
			return rule.Action != Deny
		}
	}
	return j.Policy.Default != Deny
}

// Unmatched returns the rules that can match none of the tools.
func (j *Judge) Unmatched(tools []string) (unmatched []*Rule) {
	for _, rule := range j.rules {
		used := func(g glob) bool {
			return slices.ContainsFunc(tools, func(tool string) bool { return j.matchesTool(g, tool) })
		}
		if rule.Tools != nil && !slices.ContainsFunc(rule.names, used) {
			unmatched = append(unmatched, rule.Rule)
		}
	}
	return unmatched
}

// MeantFor reports whether the rule can apply to the server, which it cannot if all its globs name other servers.
func (r *Rule) MeantFor(server string) bool {
	return r.Tools == nil || slices.ContainsFunc(r.Tools, func(pattern string) bool {
		name, _, qualified := strings.Cut(pattern, ".")
		return !qualified || strings.EqualFold(name, server) || strings.ContainsAny(name, globSpecials)
	})
}

// matchesTool matches a glob against TOOL, and against SERVER.TOOL only if the glob has a dot. Otherwise "file*" would
// match every tool of a server named "files".
func (j *Judge) matchesTool(g glob, tool string) bool {
	return g.matches(tool) || strings.Contains(g.pattern, ".") && g.matches(j.server+"."+tool)
}

// candidate is a rule whose tool or method matches.
type candidate struct {
	*compiledRule
	exact bool // by a name with no wildcard
}

func (r *compiledRule) unconditional() bool { return r.Paths == nil && r.Args == nil }

func (j *Judge) toolRules(tool string) []candidate {
	return j.candidates(func(rule *compiledRule, g glob) bool { return rule.Tools != nil && j.matchesTool(g, tool) })
}

// candidates returns the matching rules in order, up to the first that has no condition, since no later one can apply.
func (j *Judge) candidates(matches func(*compiledRule, glob) bool) []candidate {
	var found []candidate
	for i := range j.rules {
		rule, matched := candidate{compiledRule: &j.rules[i]}, false
		for _, g := range rule.names {
			if matches(rule.compiledRule, g) {
				matched, rule.exact = true, rule.exact || !strings.ContainsAny(g.pattern, "*?[")
			}
		}
		if matched {
			if found = append(found, rule); rule.unconditional() {
				break
			}
		}
	}
	return found
}

// decide finds the first matching rule for each combination of the call's paths and values, and keeps the strictest
// verdict.
func (j *Judge) decide(rules []candidate, fallback Action, arguments []byte) Verdict {
	call, err := j.Policy.evaluate(rules, arguments)
	if err != nil {
		return Verdict{Action: Deny, Reason: "the call cannot be judged: " + err.Error()}
	}
	var verdict Verdict
	for combination := range call.combinations {
		action, rule := fallback, (*Rule)(nil)
		if i := call.firstMatch(combination); i >= 0 {
			action, rule = rules[i].Action, rules[i].Rule
		}
		if rule != nil && rule.MaxPerMinute > 0 && !slices.Contains(verdict.Limited, rule) {
			verdict.Limited = append(verdict.Limited, rule)
		}
		if verdict.Action == "" || action.strictness() > verdict.Action.strictness() {
			verdict.Action, verdict.Rule = action, rule
			verdict.Reason = j.explain(action, rule, call.pathIn(combination))
		}
	}
	return verdict
}

func (j *Judge) explain(action Action, rule *Rule, path string) string {
	if action == Allow {
		return ""
	}
	subject := "this call"
	if path != "" {
		subject += " on " + j.Policy.display(path)
	}
	if rule == nil {
		return fmt.Sprintf("no rule allows %s, and the default is %s", subject, action)
	}
	verb := "denies"
	if action == Confirm {
		verb = "asks a person to confirm"
	}
	reason := fmt.Sprintf("the rule at %s %s %s", j.Policy.Where(rule), verb, subject)
	if rule.Note != "" {
		reason += ": " + rule.Note
	}
	return reason
}
