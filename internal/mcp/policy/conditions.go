package policy

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// maxCombinations bounds the combinations of paths and values in one call.
const maxCombinations = 10_000

// call is a tool call as the candidate rules see it. A call may name several paths, and an argument may be a list. So
// that one allowed value cannot carry a denied one through, the call is judged once for each combination of them.
type call struct {
	rules  []candidate
	axes   []axis    // axes[0] holds the paths, and each other the values of one argument
	checks [][]check // one list for each rule
}

// axis lists the values that a combination takes one of: the paths of the call, or the values of the argument at keys.
type axis struct {
	keys   []string
	values []value
}

// value is one path or one value of an argument. present is false for a missing argument, null and an object, which
// match no glob.
type value struct {
	text    string
	present bool
	subtree bool // the path is the source of a move or a copy, and so stands for all that is under it
}

// check is one condition of a rule, worked out for each value on an axis.
type check struct {
	axis int
	met  []bool
}

// combination picks one value on each axis.
type combination []int

func (p *Policy) evaluate(rules []candidate, encoded []byte) (*call, error) {
	c := &call{rules: rules, axes: []axis{{values: []value{{}}}}, checks: make([][]check, len(rules))}
	if len(rules) == 0 || rules[0].unconditional() {
		return c, nil
	}
	var arguments any
	if encoded != nil {
		decoder := json.NewDecoder(bytes.NewReader(encoded))
		decoder.UseNumber()
		if err := decoder.Decode(&arguments); err != nil {
			return nil, err
		}
	}
	if err := c.checkPaths(p, arguments); err != nil {
		return nil, err
	}
	return c, c.checkArgs(arguments)
}

func (c *call) checkPaths(p *Policy, arguments any) error {
	if !slices.ContainsFunc(c.rules, func(rule candidate) bool { return rule.Paths != nil }) {
		return nil
	}
	var pathArgs, restrictions []string
	for _, rule := range c.rules {
		pathArgs = append(pathArgs, rule.PathArgs...)
		if rule.Action != Allow {
			restrictions = append(restrictions, rule.PathPatterns...)
		}
	}
	paths, err := p.pathsIn(arguments, pathArgs, restrictions)
	if err != nil {
		return err
	}
	if len(paths) > 0 {
		c.axes[0].values = paths
	}
	for i, rule := range c.rules {
		if rule.Paths == nil {
			continue
		}
		c.addCheck(i, 0, func(path value) bool {
			if !path.present {
				// The path may be in an argument that paddock does not recognise, so a restriction that names this very tool applies.
				return rule.exact && rule.Action != Allow
			}
			return matchesPath(rule.PathPatterns, path.text) || path.subtree && rule.Action != Allow && containsAllMatches(rule.PathPatterns, path.text)
		})
	}
	return nil
}

func (c *call) checkArgs(arguments any) error {
	for i, rule := range c.rules {
		for k, arg := range rule.Args {
			at, err := c.axisOf(arg.Keys, arguments)
			if err != nil {
				return err
			}
			c.addCheck(i, at, func(v value) bool {
				return v.present && slices.ContainsFunc(rule.args[k], func(g glob) bool {
					return g.matches(v.text) && (rule.Action != Allow || !escapesByDotDot(g, v.text))
				})
			})
		}
	}
	return nil
}

// escapesByDotDot keeps "acme/*" from allowing "acme/../other", which a server would put in a URL or a path.
func escapesByDotDot(g glob, text string) bool {
	return g.wild != nil && strings.Contains(g.pattern, "/") && strings.Contains("/"+text+"/", "/../")
}

func (c *call) addCheck(rule, axis int, meets func(value) bool) {
	met := make([]bool, len(c.axes[axis].values))
	for i, v := range c.axes[axis].values {
		met[i] = meets(v)
	}
	c.checks[rule] = append(c.checks[rule], check{axis, met})
}

func (c *call) axisOf(keys []string, arguments any) (int, error) {
	if at := slices.IndexFunc(c.axes, func(a axis) bool { return slices.Equal(a.keys, keys) }); at >= 0 {
		return at, nil
	}
	values, err := valuesAt(nil, arguments, keys)
	if err != nil {
		return 0, err
	}
	c.axes = append(c.axes, axis{keys, values})
	combinations := 1
	for _, a := range c.axes {
		if combinations *= len(a.values); combinations > maxCombinations {
			return 0, fmt.Errorf("it has over %d combinations of paths and values", maxCombinations)
		}
	}
	return len(c.axes) - 1, nil
}

// valuesAt appends what lies under keys, looking through lists.
func valuesAt(values []value, tree any, keys []string) (_ []value, err error) {
	if items, ok := tree.([]any); ok && len(items) > 0 {
		for _, item := range items {
			if values, err = valuesAt(values, item, keys); err != nil {
				return nil, err
			}
		}
		return values, nil
	}
	if text, ok := tree.(string); ok {
		if inner := embeddedJSON(text); inner != nil {
			found, err := valuesAt(nil, inner, keys)
			if err != nil {
				return nil, err
			}
			values = append(values, slices.DeleteFunc(found, func(v value) bool { return !v.present })...)
		}
	}
	if len(keys) == 0 {
		return append(values, valueOf(tree)), nil
	}
	object, _ := tree.(map[string]any)
	for key := range object {
		if key != keys[0] && strings.EqualFold(key, keys[0]) {
			return nil, fmt.Errorf("a server could take the argument %q for %q", key, keys[0])
		}
	}
	return valuesAt(values, object[keys[0]], keys[1:])
}

func valueOf(leaf any) value {
	switch leaf := leaf.(type) {
	case string:
		return value{text: leaf, present: true}
	case bool:
		return value{text: strconv.FormatBool(leaf), present: true}
	case json.Number:
		// 1.0 and 1e0 are both 1 to a server.
		if number, err := leaf.Float64(); err == nil && strings.ContainsAny(string(leaf), ".eE") {
			return value{text: strconv.FormatFloat(number, 'f', -1, 64), present: true}
		}
		return value{text: string(leaf), present: true}
	}
	return value{}
}

// combinations yields every combination, counting like an odometer.
func (c *call) combinations(yield func(combination) bool) {
	current := make(combination, len(c.axes))
	for yield(current) {
		digit := 0
		for ; digit < len(current) && current[digit] == len(c.axes[digit].values)-1; digit++ {
			current[digit] = 0
		}
		if digit == len(current) {
			return
		}
		current[digit]++
	}
}

// firstMatch returns the index of the first rule whose conditions all hold for a combination, or -1.
func (c *call) firstMatch(picked combination) int {
	return slices.IndexFunc(c.checks, func(checks []check) bool {
		return !slices.ContainsFunc(checks, func(check check) bool { return !check.met[picked[check.axis]] })
	})
}

func (c *call) pathIn(picked combination) string { return c.axes[0].values[picked[0]].text }
