package scanner

import (
	"encoding/xml"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"
	"go.yaml.in/yaml/v3"
)

// Each format rewrites a file from its settings, and so drops the comments, in which old tokens linger.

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
			if safe, keep := f.setting([]string{key}, sections[section][key]); keep {
				out.WriteString(key + " = " + safe + "\n")
			}
		}
	}
	return out.String(), nil
}

// lineFormat reads one key a line, then separator, then its value.
func lineFormat(separator string) func(*filter, []string) (string, error) {
	return func(f *filter, texts []string) (string, error) {
		var out strings.Builder
		for line := range strings.Lines(strings.Join(texts, "\n")) {
			key, value, found := strings.Cut(strings.TrimSpace(line), separator)
			if !found || key == "" || key[0] == '#' || key[0] == ';' {
				continue
			}
			if safe, keep := f.setting([]string{strings.Trim(key, `" `)}, strings.TrimSpace(value)); keep {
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
	safe, keep := f.tree(nil, merged)
	if !keep {
		return "", nil
	}
	text, err := encode(safe)
	return string(text), err
}

// tree filters a decoded document. What has nothing left in it goes, too.
func (f *filter) tree(path []string, node any) (safe any, keep bool) {
	switch node := node.(type) {
	case string:
		return f.setting(path, node)
	case map[string]any:
		for key, child := range node {
			if node[key], keep = f.tree(append(slices.Clip(path), key), child); !keep {
				delete(node, key)
			}
		}
		return node, len(node) > 0
	case []map[string]any:
		return keepEach(f, path, node)
	case []any:
		return keepEach(f, path, node)
	case bool, int, int64, float64:
		_, keep = f.setting(path, "") // a password may be all digits
		return node, keep
	}
	return nil, false
}

func keepEach[T any](f *filter, path []string, list []T) (kept []any, keep bool) {
	for _, element := range list {
		if safe, keep := f.tree(path, element); keep {
			kept = append(kept, safe)
		}
	}
	return kept, len(kept) > 0
}

// mavenFormat keeps only the mirrors of a settings.xml.
func mavenFormat(f *filter, texts []string) (string, error) {
	var settings struct {
		XMLName struct{} `xml:"settings"`
		Mirrors []struct {
			ID  string `xml:"id"`
			Of  string `xml:"mirrorOf"`
			URL string `xml:"url"`
		} `xml:"mirrors>mirror"`
	}
	for _, text := range texts {
		decoder := xml.NewDecoder(strings.NewReader(text))
		decoder.CharsetReader = asIs
		if err := decoder.Decode(&settings); err != nil {
			return "", err
		}
	}
	for i, mirror := range settings.Mirrors {
		safe, keep := f.setting([]string{"url"}, strings.TrimSpace(mirror.URL))
		if !keep {
			safe = ""
		}
		settings.Mirrors[i].URL = safe
	}
	text, err := xml.MarshalIndent(settings, "", "  ")
	return string(text), err
}

// asIs ignores a declared encoding: the text is already decoded.
func asIs(_ string, text io.Reader) (io.Reader, error) { return text, nil }
