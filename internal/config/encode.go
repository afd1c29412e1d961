package config

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/BurntSushi/toml"

	"paddock/internal/textedit/tomledit"
)

// Value converts one checked value, or one element of a list, to TOML.
func (s Shape) Value(text string) tomledit.Value {
	trimmed := strings.TrimSpace(text)
	if s == Number || s == PortList || s == TextOrNumber {
		if whole, err := strconv.ParseInt(trimmed, 10, 64); err == nil {
			return tomledit.Of(whole)
		}
	}
	if number, err := strconv.ParseFloat(trimmed, 64); s == Number && err == nil {
		return tomledit.Of(number)
	}
	if on, err := strconv.ParseBool(trimmed); s == Toggle && err == nil {
		return tomledit.Of(on)
	}
	return tomledit.Of(text)
}

// Encode writes checked settings as the TOML of a table at prefix. If a key that is not a list is set twice, the later value wins.
func (s Schema) Encode(settings []Setting, prefix ...string) string {
	values := map[string]map[string][]string{"": {}} // by command, then by key
	for _, setting := range settings {
		if values[setting.Command] == nil {
			values[setting.Command] = map[string][]string{}
		}
		values[setting.Command][setting.Key] = append(values[setting.Command][setting.Key], setting.Value)
	}
	var tables []string
	for _, command := range slices.SortedFunc(maps.Keys(values), shorterFirst) {
		header := toml.Key(prefix)
		if command != "" {
			header = slices.Concat(header, toml.Key{"commands", command})
		}
		tables = append(tables, s.encodeTables(header, values[command])...)
	}
	return strings.Join(tables, "\n")
}

// encodeTables gives each section a table of its own at a file's top level, and uses dotted keys elsewhere.
func (s Schema) encodeTables(header toml.Key, values map[string][]string) []string {
	lines, sections := map[string]string{}, []string{""}
	if len(header) > 0 {
		lines[""] = "[" + header.String() + "]\n"
	}
	for _, key := range s.Keys {
		if len(values[key.Name]) == 0 {
			continue
		}
		section, name, inSection := strings.Cut(key.Name, ".")
		if !inSection || len(header) > 0 {
			section, name = "", key.Name
		}
		if !slices.Contains(sections, section) {
			sections, lines[section] = append(sections, section), "["+section+"]\n"
		}
		lines[section] += name + " = " + key.Shape.encode(values[key.Name]) + "\n"
	}
	var tables []string
	for _, section := range sections {
		if lines[section] != "" {
			tables = append(tables, lines[section])
		}
	}
	return tables
}

func (s Shape) encode(values []string) string {
	if !s.IsList() {
		return s.Value(values[len(values)-1]).String()
	}
	var elements []string
	place := map[string]int{}
	for _, value := range values {
		identity, element := value, s.Value(value).String()
		if name, text, _ := strings.Cut(value, "="); s == TextTable {
			identity, element = name, toml.Key{name}.String()+" = "+s.Value(text).String()
		}
		if at, seen := place[identity]; seen {
			elements[at] = element
		} else {
			place[identity], elements = len(elements), append(elements, element)
		}
	}
	if s == TextTable {
		return "{ " + strings.Join(elements, ", ") + " }"
	}
	return "[" + strings.Join(elements, ", ") + "]"
}
