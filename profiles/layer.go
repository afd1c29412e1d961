package profiles

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/BurntSushi/toml"

	"paddock/internal/ui"
)

// layer is one source of settings: a built-in file, a profile, the project's file or the flags.
type layer struct {
	Origin
	base     string // of relative paths; "" for the project's root
	settings []setting
}

// setting is one value of one key. A list has a setting for each element.
type setting struct {
	key     *key
	value   string
	command []string // applies only to commands that begin with these words
}

// values returns what the layer says of one key for a command.
func (l *layer) values(name string, command []string) []string {
	var values []string
	for _, s := range l.settings {
		if s.key.name == name && s.appliesTo(command) {
			values = append(values, s.value)
		}
	}
	return values
}

func (s setting) appliesTo(command []string) bool {
	return len(command) >= len(s.command) && slices.Equal(s.command, command[:len(s.command)])
}

// keyError is a mistake at one key of a file.
type keyError struct {
	path []string
	err  error
}

func (e keyError) Error() string { return toml.Key(e.path).String() + ": " + e.err.Error() }
func (e keyError) Unwrap() error { return e.err }

// table is decoded TOML. The library would match a struct's fields in any letter case, and drop unknown keys.
type table = map[string]any

// decode adds a table's settings: its own first, then those of its commands, shorter ones first, so that later wins.
func (l *layer) decode(document table) error {
	known := slices.DeleteFunc(keys(), func(k key) bool { return k.builtinOnly && !l.Builtin })
	own := maps.Clone(document)
	delete(own, "commands")
	if err := l.decodeTable(known, own, nil, nil); err != nil {
		return err
	}
	commands, isTable := document["commands"].(table)
	if !isTable && document["commands"] != nil {
		return keyError{[]string{"commands"}, notShaped(`tables such as [commands."npm run format"]`)}
	}
	for _, name := range slices.Sorted(maps.Keys(commands)) {
		body, isTable := commands[name].(table)
		if !isTable || strings.TrimSpace(name) == "" {
			return keyError{[]string{"commands", name}, notShaped(`a table such as [commands."npm run format"]`)}
		}
		if err := l.decodeTable(known, body, []string{"commands", name}, nil); err != nil {
			return err
		}
	}
	slices.SortStableFunc(l.settings, func(a, b setting) int { return len(a.command) - len(b.command) })
	return nil
}

func (l *layer) decodeTable(known []key, body table, scope, parents []string) error {
	var command []string
	if scope != nil {
		command = strings.Fields(scope[1])
	}
	for _, name := range slices.Sorted(maps.Keys(body)) {
		path := append(slices.Clone(parents), name)
		dotted := toml.Key(path).String()
		var values []string
		var err error
		at := slices.IndexFunc(known, func(k key) bool { return k.name == dotted })
		inner, isTable := body[name].(table)
		isSection := slices.ContainsFunc(known, func(k key) bool { return strings.HasPrefix(k.name, dotted+".") })
		switch {
		case at >= 0:
			values, err = spell(known[at].shape, body[name])
		case isSection && isTable:
			if err := l.decodeTable(known, inner, scope, path); err != nil {
				return err
			}
		case isSection:
			err = notShaped("a table: [" + dotted + "]")
		default:
			err = unknownKey(known, path)
		}
		if err != nil {
			return keyError{slices.Concat(scope, path), err}
		}
		for _, value := range values {
			l.settings = append(l.settings, setting{&known[at], value, command})
		}
	}
	return nil
}

func unknownKey(known []key, path []string) error {
	err := fmt.Errorf("unknown key")
	name, section := path[len(path)-1], strings.Join(path[:len(path)-1], ".")
	// What may stand in this table comes first; then a key that belongs in another.
	meant := map[string]string{}
	var here, elsewhere []string
	for _, k := range known {
		rest, inSection := strings.CutPrefix(k.name, section+".")
		if inSection || section == "" {
			first, _, _ := strings.Cut(rest, ".")
			here, meant[first] = append(here, first), first
		}
		if leaf := k.name[strings.LastIndex(k.name, ".")+1:]; meant[leaf] == "" {
			elsewhere, meant[leaf] = append(elsewhere, leaf), k.name
		}
	}
	if nearest := ui.Nearest(name, slices.Concat(here, elsewhere, []string{"commands"})); meant[nearest] != "" {
		return ui.Hint(err, "did you mean %s?", meant[nearest])
	} else if nearest != "" {
		return ui.Hint(err, "did you mean %s, at the top level?", nearest)
	}
	slices.Sort(here)
	return ui.Hint(err, "the keys here are %s", strings.Join(slices.Compact(here), ", "))
}

func notShaped(want string) error { return ui.Hint(fmt.Errorf("wrong type"), "it takes %s", want) }

// spell turns a TOML value of the right shape into the text that a flag would carry.
func spell(want shape, value any) ([]string, error) {
	switch value := value.(type) {
	case string:
		if want == text || want == textOrNumber {
			return []string{value}, nil
		}
	case int64, float64:
		if want == number || want == textOrNumber {
			return []string{fmt.Sprint(value)}, nil
		}
	case bool:
		if want == toggle {
			return []string{strconv.FormatBool(value)}, nil
		}
	case []any:
		if want == textList || want == portList {
			return spellList(want, value)
		}
	case table:
		if want == textTable {
			return spellTable(value)
		}
	}
	return nil, notShaped(want.String())
}

func spellList(want shape, elements []any) ([]string, error) {
	var values []string
	for _, element := range elements {
		_, isText := element.(string)
		_, isInteger := element.(int64)
		if !isText && (!isInteger || want != portList) {
			return nil, notShaped(want.String())
		}
		values = append(values, fmt.Sprint(element))
	}
	return values, nil
}

func spellTable(pairs table) ([]string, error) {
	var values []string
	for _, name := range slices.Sorted(maps.Keys(pairs)) {
		value, isText := pairs[name].(string)
		if !isText {
			return nil, notShaped(textTable.String())
		}
		if err := checkVariableName(name); err != nil {
			return nil, err
		}
		values = append(values, name+"="+value)
	}
	return values, nil
}

func (s shape) String() string {
	return [...]string{
		text:         "text in quotes",
		number:       "a number",
		textOrNumber: "text in quotes, or a number",
		toggle:       "true or false",
		textList:     `a list of quoted texts, such as ["a", "b"]`,
		portList:     "a list of ports, such as [3000]",
		textTable:    `a table of quoted texts, such as { CI = "1" }`,
	}[s]
}
