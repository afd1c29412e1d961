package agenthome

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"paddock/internal/document"
	"paddock/internal/ui"
	"paddock/scanner/secrets"
)

// Settings is one of the user's files, and the agent's copy of it.
type Settings struct {
	From document.Part
	To   Copy
	// Defaults apply where the user has set nothing, or just what LeftOut has. Both are in the format of the file.
	Defaults, LeftOut string
}

// Import makes in each copy the changes that the user has made to their own file since the last import. What the agent
// has set meanwhile stays. It returns a notice for each file that has changed and holds credentials.
func (r Record) Import(all []Settings) (notices []string, err error) {
	err = r.update(func(last map[string]string) error {
		for _, settings := range all {
			withheld, err := settings.importChanges(last)
			if err != nil {
				return err
			}
			if len(withheld) > 0 {
				notices = append(notices, fmt.Sprintf("the agent's copy of %s lacks what looks secret: %s; pass a variable with --secret or --env if the agent needs it",
					settings.From.File, strings.Join(withheld, ", ")))
			}
		}
		return nil
	})
	return notices, err
}

func (s Settings) importChanges(last map[string]string) (withheld []string, err error) {
	now, err := document.Read(s.From.File)
	if err != nil {
		return nil, ui.Hint(fmt.Errorf("cannot read the agent's settings in %s: %s", s.From.File, secrets.Mask(err.Error())), "correct that file")
	}
	if key := s.From.Key; len(key) > 0 {
		value := document.Get(now, key)
		now = document.Table{}
		document.Set(now, key, value)
	}
	dropSecrets(now, "", &withheld)
	defaults, err := document.Parse(s.From.File, []byte(s.Defaults))
	leftOut, leftOutErr := document.Parse(s.From.File, []byte(s.LeftOut))
	if err := cmp.Or(err, leftOutErr); err != nil {
		return nil, err
	}
	maps.DeleteFunc(now, func(key string, value any) bool { return reflect.DeepEqual(value, leftOut[key]) })
	applyChanges(defaults, nil, now)
	now = defaults
	name := "settings " + s.To.String() + "#" + strings.Join(s.From.Key, ".")
	before, _ := document.Parse(s.From.File, []byte(last[name]))
	copied, err := s.To.read()
	if copied == nil && err == nil {
		before = document.Table{} // the copy has been removed, so it needs everything again
	}
	if reflect.DeepEqual(before, now) {
		return nil, nil
	}
	own, err := s.To.readTable()
	if err == nil {
		applyChanges(own, before, now)
		err = s.To.writeTable(own)
	}
	if err != nil {
		return nil, ui.Hint(fmt.Errorf("cannot update the agent's settings in %s: %w", s.To, err), "correct or remove that file")
	}
	text, err := document.Encode(s.From.File, now)
	last[name] = string(text)
	return withheld, err
}

// applyChanges edits own as before was edited into now.
func applyChanges(own, before, now document.Table) {
	for _, key := range slices.Concat(slices.Collect(maps.Keys(before)), slices.Collect(maps.Keys(now))) {
		ownTable, ownIsTable := own[key].(document.Table)
		nowTable, nowIsTable := now[key].(document.Table)
		beforeTable, _ := before[key].(document.Table)
		switch {
		case reflect.DeepEqual(before[key], now[key]):
		case ownIsTable && nowIsTable:
			applyChanges(ownTable, beforeTable, nowTable)
		default:
			document.Set(own, []string{key}, now[key])
		}
	}
}

// dropSecrets takes the credentials out of a value, and adds their keys to withheld.
func dropSecrets(value any, key string, withheld *[]string) {
	switch value := value.(type) {
	case document.Table:
		for _, name := range slices.Sorted(maps.Keys(value)) {
			inner := strings.TrimPrefix(key+"."+name, ".")
			if text, isText := value[name].(string); isText && isSecret(name, text) {
				delete(value, name)
				*withheld = append(*withheld, inner)
			}
			dropSecrets(value[name], inner, withheld)
		}
	case []document.Table:
		for _, table := range value {
			dropSecrets(table, key, withheld)
		}
	case []any:
		// A list may be a command line, in which an option's name shows that the next word is secret.
		words := make([]string, len(value))
		for i, element := range value {
			words[i], _ = element.(string)
			dropSecrets(element, key, withheld)
		}
		for i, masked := range secrets.MaskArgs(words) {
			// Masking would keep a rule that forbids something from matching, and --secret has only a variable's name.
			isRule := strings.HasSuffix(key, ".deny") || strings.HasSuffix(key, ".ask")
			if masked != words[i] && !isRule && !strings.HasPrefix(words[i], "--secret=") {
				value[i], *withheld = masked, append(*withheld, key)
			}
		}
	}
}

// refersToVariable accepts ${NAME} and a word that is $NAME, but not a password that has a $ in it.
func refersToVariable(value string) bool {
	return strings.Contains(value, "$") && regexp.MustCompile(`\$\{\w|(^|\s)\$[A-Za-z_]\w*($|\s)`).MatchString(value)
}

func isSecret(name, value string) bool {
	if len(secrets.Find(value)) > 0 {
		return true
	}
	if strings.HasSuffix(name, "_HEADERS") { // such as ANTHROPIC_CUSTOM_HEADERS, which has a header on each line
		for line := range strings.Lines(value) {
			if header, content, _ := strings.Cut(line, ":"); isSecret(header, strings.TrimSpace(content)) {
				return true
			}
		}
	}
	namesVariable := refersToVariable(value) && len(secrets.Find(name+"="+value)) == 0 || strings.Contains(value, "{env:") ||
		strings.HasSuffix(name, "env_key") || strings.HasSuffix(name, "env_var")
	return value != "" && !namesVariable && (secrets.IsSecretName(name) || strings.EqualFold(name, "Authorization"))
}
