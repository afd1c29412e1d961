package profiles

import (
	"fmt"
	"strings"
)

const flagsLayer = "flags"

// Flag describes a command-line flag that sets policy.
type Flag struct {
	Name   string
	Usage  string // the placeholder is in backquotes
	Toggle bool   // it takes no value
	Repeat bool   // its values add up
}

// Flags lists the policy flags.
func Flags() []Flag {
	var flags []Flag
	for _, key := range keys() {
		if key.flag != "" {
			flags = append(flags, Flag{key.flag, key.usage, key.shape == toggle, key.shape.isList()})
		}
	}
	return flags
}

// FlagValue is one use of a policy flag. A toggle's value is "true" or "false".
type FlagValue struct{ Name, Value string }

func layerOfFlags(flags []FlagValue, workdir string) (*layer, error) {
	byFlag, byName := map[string]*key{}, map[string]*key{}
	for _, key := range keys() {
		byFlag[key.flag], byName[key.name] = &key, &key
	}
	result := &layer{Origin: Origin{Layer: flagsLayer}, base: workdir}
	for _, flag := range flags {
		key := byFlag[flag.Name]
		if key == nil || flag.Name == "" {
			return nil, fmt.Errorf("unknown flag --%s", flag.Name)
		}
		if flag.Name == "env" && strings.Contains(flag.Value, "=") {
			key = byName["env.set"]
		}
		result.settings = append(result.settings, setting{key: key, value: flag.Value})
	}
	return result, nil
}
