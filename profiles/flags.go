package profiles

import (
	"cmp"
	"fmt"
	"strings"

	"paddock/internal/config"
)

// Flag describes a command-line flag that sets policy.
type Flag struct {
	Name   string
	Usage  string // the placeholder is in backquotes
	Toggle bool   // it takes no value
}

// Flags lists the policy flags.
func Flags() []Flag {
	var flags []Flag
	for _, key := range keys().user {
		if key.flag != "" {
			flags = append(flags, Flag{key.flag, key.usage, key.shape == config.Toggle})
		}
	}
	return flags
}

// FlagValue is one use of a policy flag. A toggle's value is "true" or "false".
type FlagValue struct{ Name, Value string }

func layerOfFlags(flags []FlagValue, workdir string) (*layer, error) {
	result := &layer{origin: Origin{Kind: FlagsLayer}, base: workdir}
	if len(flags) == 0 {
		return result, nil
	}
	byFlag := map[string]string{}
	for _, key := range keys().user {
		byFlag[key.flag] = key.name
	}
	result.settings = make([]config.Setting, 0, len(flags))
	for _, flag := range flags {
		key := byFlag[flag.Name]
		if key == "" || flag.Name == "" {
			return nil, fmt.Errorf("unknown flag --%s", flag.Name)
		}
		if flag.Name == "env" && strings.Contains(flag.Value, "=") {
			key = config.KeyEnvSet
		}
		result.settings = append(result.settings, config.Setting{Key: key, Value: flag.Value})
	}
	return result, nil
}

func flagError(s config.Setting, err error) error {
	return fmt.Errorf("--%s: %w", cmp.Or(keyOf(s).flag, "env"), err)
}
