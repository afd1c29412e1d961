package seccomp

import (
	"fmt"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// Description is a preset's table as it applies on this architecture.
type Description struct {
	Preset       Preset  `json:"preset"`
	Architecture string  `json:"architecture"`
	Refused      []Group `json:"refused"`
	// Allowed is empty for None, which allows all that it does not refuse.
	Allowed []Group `json:"allowed"`
	// Unlisted is what any other call gets: "allow", or the name of an errno.
	Unlisted string `json:"unlisted"`
}

// Group is one rule's calls. Only a refused group has more than Name and Calls.
type Group struct {
	Name   string   `json:"name"`
	Calls  []string `json:"calls"`
	When   string   `json:"when,omitempty"`
	Errno  string   `json:"errno,omitempty"`
	Reason string   `json:"reason,omitempty"`
	// AllowedBy is the flag that lifts the rule and the least else, if there is one.
	AllowedBy string `json:"allowed_by,omitempty"`
}

// Describe lists what preset refuses and allows in a run that has a terminal.
func Describe(preset Preset) (Description, error) {
	machine, err := findMachine(runtime.GOARCH, preset)
	if err != nil {
		return Description{}, err
	}
	description := Description{Preset: preset, Architecture: machine.native.Name, Allowed: []Group{}, Unlisted: "ENOSYS"}
	if preset == None {
		description.Unlisted = "allow"
	}
	for _, rule := range rules {
		group := Group{Name: rule.name, Calls: slices.DeleteFunc(strings.Fields(rule.calls), func(name string) bool {
			_, exists := machine.native.SyscallNames[name]
			return !exists
		})}
		if len(group.Calls) == 0 {
			continue
		}
		if rule.refuses(Options{Preset: preset, Root: true}) {
			group.When, group.Errno = rule.describeWhen(), unix.ErrnoName(rule.errno)
			group.Reason, group.AllowedBy = rule.reason, rule.allowedBy()
			description.Refused = append(description.Refused, group)
		} else if preset != None {
			description.Allowed = append(description.Allowed, group)
		}
	}
	return description, nil
}

func (r *rule) allowedBy() string {
	switch {
	case r.liftedByUserns:
		return "--optional userns"
	case r.from == None:
		return ""
	}
	return "--seccomp " + string(presets[slices.Index(presets, r.from)-1])
}

func (r *rule) describeWhen() string {
	var parts []string
	if r.onlyRoot {
		parts = append(parts, "root started paddock")
	}
	for _, condition := range r.conditions() {
		parts = append(parts, condition.String())
	}
	if r.unlessDirectory {
		parts = append(parts, "the target is not a directory")
	}
	return strings.Join(parts, " and ")
}

func (c *condition) String() string {
	names := make([]string, len(c.values))
	for i, constant := range c.values {
		names[i] = constant.name
	}
	return fmt.Sprintf("argument %d %s %s", c.argument+1, c.test, strings.Join(names, " or "))
}
