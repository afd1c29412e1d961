package policy

import (
	"fmt"
	"slices"
	"strings"
)

// Decision is a policy's answer, with its reason.
type Decision struct {
	Action  Action
	Rule    *Rule   // nil when no rule decided
	Reason  string  // for the agent and the audit; "" for Allow
	Limited []*Rule // the rules with MaxPerMinute that the call counts against
}

// Judge applies a policy to one server. It keeps no state, and is safe for concurrent use.
type Judge struct {
	policy *Policy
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
	j := &Judge{policy: p, server: server}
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
func (j *Judge) Tool(name string, arguments []byte) Decision {
	return j.decide(j.toolRules(name), j.policy.Default, arguments)
}

// Method judges any other request or notification, which passes unless a rule says otherwise.
func (j *Judge) Method(name string, params []byte) Decision {
	var rules []candidate
	if !essential(name) {
		rules = j.candidates(func(rule *compiledRule, g glob) bool { return rule.Methods != nil && g.matches(name) })
	}
	return j.decide(rules, Allow, params)
}

// essential methods carry the session itself, or are governed by the tool rules.
func essential(method string) bool {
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
	return j.policy.Default != Deny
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

// MeantFor reports whether the rule does not single out other servers by name.
func (r *Rule) MeantFor(server string) bool {
	return r.Tools == nil || slices.ContainsFunc(r.Tools, func(pattern string) bool {
		name, _, qualified := strings.Cut(pattern, ".")
		return !qualified || strings.EqualFold(name, server) || strings.ContainsAny(name, globSpecials)
	})
}

// matchesTool tries NAME.TOOL only for a glob with a dot, or "file*" would match all of a server named "files".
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

// candidates stops at the first rule with no condition, which hides all later ones.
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

// decide judges each reading of a call, and keeps the strictest answer.
func (j *Judge) decide(rules []candidate, fallback Action, arguments []byte) Decision {
	call, err := j.policy.examine(rules, arguments)
	if err != nil {
		return Decision{Action: Deny, Reason: "the call cannot be judged: " + err.Error()}
	}
	var decision Decision
	for reading := range call.readings {
		action, rule := fallback, (*Rule)(nil)
		if i := call.firstMatch(reading); i >= 0 {
			action, rule = rules[i].Action, rules[i].Rule
		}
		if rule != nil && rule.MaxPerMinute > 0 && !slices.Contains(decision.Limited, rule) {
			decision.Limited = append(decision.Limited, rule)
		}
		if decision.Action == "" || action.strictness() > decision.Action.strictness() {
			decision.Action, decision.Rule = action, rule
			decision.Reason = j.explain(action, rule, call.pathIn(reading))
		}
	}
	return decision
}

func (j *Judge) explain(action Action, rule *Rule, path string) string {
	if action == Allow {
		return ""
	}
	subject := "this call"
	if path != "" {
		subject += " on " + j.policy.display(path)
	}
	if rule == nil {
		return fmt.Sprintf("no rule allows %s, and the default is %s", subject, action)
	}
	verb := "denies"
	if action == Confirm {
		verb = "asks a person to confirm"
	}
	reason := fmt.Sprintf("the rule at %s %s %s", j.policy.Where(rule), verb, subject)
	if rule.Note != "" {
		reason += ": " + rule.Note
	}
	return reason
}
