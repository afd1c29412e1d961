package policy

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// maxReadings bounds the combinations of paths and values in one call.
const maxReadings = 10_000

// call is what the candidate rules ask about one call.
type call struct {
	rules  []candidate
	axes   []axis // axes[0] holds the paths, and each other the values of one argument
	checks [][]check
}

// axis lists the alternatives of which a reading takes one.
type axis struct {
	keys   []string
	values []value
}

// value is absent for a missing argument, and for one that no glob can match: null or an object.
type value struct {
	text    string
	present bool
	whole   bool // a path that stands for all that is under it
}

// check is one condition of a rule, worked out for each value on an axis.
type check struct {
	axis int
	met  []bool
}

// reading picks one value on each axis.
type reading []int

func (p *Policy) examine(rules []candidate, encoded []byte) (*call, error) {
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
			restrictions = append(restrictions, rule.Anchored...)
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
				return rule.exact && rule.Action != Allow
			}
			return matchesPath(rule.Anchored, path.text) || path.whole && rule.Action != Allow && holdsMatches(rule.Anchored, path.text)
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
					return g.matches(v.text) && (rule.Action != Allow || !climbsOut(g, v.text))
				})
			})
		}
	}
	return nil
}

// climbsOut keeps "acme/*" from allowing "acme/../other", which a server would put in a URL or a path.
func climbsOut(g glob, text string) bool {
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
	readings := 1
	for _, a := range c.axes {
		if readings *= len(a.values); readings > maxReadings {
			return 0, fmt.Errorf("it has over %d combinations of paths and values", maxReadings)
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
		if inner := embedded(text); inner != nil {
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

// readings yields every combination, counting like an odometer.
func (c *call) readings(yield func(reading) bool) {
	current := make(reading, len(c.axes))
	for yield(current) {
		wheel := 0
		for ; wheel < len(current) && current[wheel] == len(c.axes[wheel].values)-1; wheel++ {
			current[wheel] = 0
		}
		if wheel == len(current) {
			return
		}
		current[wheel]++
	}
}

func (c *call) firstMatch(r reading) int {
	return slices.IndexFunc(c.checks, func(checks []check) bool {
		return !slices.ContainsFunc(checks, func(check check) bool { return !check.met[r[check.axis]] })
	})
}

func (c *call) pathIn(r reading) string { return c.axes[0].values[r[0]].text }
