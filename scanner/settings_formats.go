package scanner

import (
	"maps"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"
	"go.yaml.in/yaml/v3"
)

// Each format function parses a tool's settings files, filters them and writes one new file. That also drops the
// comments, where people leave old tokens.

// iniFormat reads what Python's configparser does: sections, "=" or ":", and indented continuation lines.
func iniFormat(f *filter, texts []string) (string, error) {
	sections := map[string]map[string]string{}
	for _, text := range texts {
		section, key, keyIndent := "", "", 0
		for line := range strings.Lines(text) {
			indent := len(line) - len(strings.TrimLeft(line, " \t"))
			line = strings.TrimSpace(line)
			switch at := strings.IndexAny(line, "=:"); {
			case line == "" || line[0] == '#' || line[0] == ';':
			case key != "" && indent > keyIndent:
				sections[section][key] += "\n  " + line
			case line[0] == '[':
				section, key = line, ""
			case at > 0 && section != "":
				if sections[section] == nil {
					sections[section] = map[string]string{}
				}
				key, keyIndent = strings.ReplaceAll(strings.ToLower(strings.TrimSpace(line[:at])), "_", "-"), indent
				sections[section][key] = strings.TrimSpace(line[at+1:])
			}
		}
	}
	var out strings.Builder
	for _, section := range slices.Sorted(maps.Keys(sections)) {
		out.WriteString(section + "\n")
		for _, key := range slices.Sorted(maps.Keys(sections[section])) {
			if safe, keep := f.filterValue([]string{key}, sections[section][key]); keep {
				out.WriteString(key + " = " + safe + "\n")
			}
		}
	}
	return out.String(), nil
}

// lineFormat reads files in which each line is a key, the separator and a value.
func lineFormat(separator string) func(*filter, []string) (string, error) {
	return func(f *filter, texts []string) (string, error) {
		var out strings.Builder
		for line := range strings.Lines(strings.Join(texts, "\n")) {
			key, value, found := strings.Cut(strings.TrimSpace(line), separator)
			if !found || key == "" || key[0] == '#' || key[0] == ';' {
				continue
			}
			if safe, keep := f.filterValue([]string{strings.Trim(key, `" `)}, strings.TrimSpace(value)); keep {
				out.WriteString(key + separator + safe + "\n")
			}
		}
		return out.String(), nil
	}
}

func tomlFormat(f *filter, texts []string) (string, error) {
	return f.rewrite(texts, toml.Unmarshal, toml.Marshal)
}

func yamlFormat(f *filter, texts []string) (string, error) {
	return f.rewrite(texts, yaml.Unmarshal, yaml.Marshal)
}

func (f *filter) rewrite(texts []string, decode func([]byte, any) error, encode func(any) ([]byte, error)) (string, error) {
	merged := map[string]any{}
	for _, text := range texts {
		var document map[string]any
		if err := decode([]byte(text), &document); err != nil {
			return "", err
		}
		maps.Copy(merged, document)
	}
	safe, keep := f.filterTree(nil, merged)
	if !keep {
		return "", nil
	}
	text, err := encode(safe)
	return string(text), err
}

// filterTree filters a decoded TOML or YAML document, and drops the tables and lists that end up empty.
func (f *filter) filterTree(path []string, node any) (safe any, keep bool) {
	switch node := node.(type) {
	case string:
		return f.filterValue(path, node)
	case map[string]any:
		for key, child := range node {
			if node[key], keep = f.filterTree(append(slices.Clip(path), key), child); !keep || withoutUserinfo(key) != key {
				delete(node, key)
			} else if len(path) > 0 && slices.Contains(f.registries, path[len(path)-1]+"-*") { // the key itself may be the URL
				f.Hosts = append(f.Hosts, hostsOf(key)...)
				loginReader{Registry: &f.Registry, env: f.env}.addURL(key)
			}
		}
		return node, len(node) > 0
	case []map[string]any:
		return keepEach(f, path, node)
	case []any:
		return keepEach(f, path, node)
	case bool, int, int64, float64:
		_, keep = f.filterValue(path, "") // a password may be all digits
		return node, keep
	}
	return nil, false
}

func keepEach[T any](f *filter, path []string, list []T) (kept []any, keep bool) {
	for _, element := range list {
		if safe, keep := f.filterTree(path, element); keep {
			kept = append(kept, safe)
		}
	}
	return kept, len(kept) > 0
}
