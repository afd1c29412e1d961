package policy

import (
	"encoding/json"
	"slices"
	"strings"
)

// mention is a path as a call writes it.
type mention struct {
	path   string
	source bool // of a move or a copy, which takes along all that is under it
}

// mentionsIn appends the paths in tree, which is the value of the argument name.
func mentionsIn(found []mention, tree any, name string, pathArgs []string) []mention {
	switch tree := tree.(type) {
	case string:
		named := isPathArg(name) || slices.ContainsFunc(pathArgs, func(arg string) bool { return strings.EqualFold(arg, name) })
		if named || isFileURL(tree) {
			found = append(found, mention{tree, tree != "" && isSourceArg(name)})
		}
		if named {
			found = mentionsIn(found, embedded(tree), name, pathArgs)
		}
	case []any:
		for _, item := range tree {
			found = mentionsIn(found, item, name, pathArgs)
		}
	case map[string]any:
		for key, item := range tree {
			found = mentionsIn(found, item, key, pathArgs)
		}
	}
	return found
}

// embedded returns the list or object that text spells as JSON, or nil. Servers on the Python SDK decode such arguments.
func embedded(text string) (tree any) {
	if text = strings.TrimSpace(text); !strings.HasPrefix(text, "[") && !strings.HasPrefix(text, "{") {
		return nil
	}
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	if decoder.Decode(&tree) != nil || decoder.InputOffset() < int64(len(text)) {
		return nil
	}
	return tree
}

// foldName also folds the letters that a server's JSON library may fold.
func foldName(name string) string { return strings.ToLower(strings.ToUpper(name)) }

func isPathArg(name string) bool {
	name = foldName(name)
	for _, suffix := range []string{"content", "contents", "text", "type", "encoding"} {
		if strings.HasSuffix(name, suffix) {
			return false
		}
	}
	for _, lookalike := range []string{"profile", "direction", "directive", "redirect"} {
		name = strings.ReplaceAll(name, lookalike, " ")
	}
	return name == "source" || name == "destination" ||
		strings.Contains(name, "path") || strings.Contains(name, "file") || strings.Contains(name, "dir")
}

func isSourceArg(name string) bool {
	name = foldName(name)
	return slices.ContainsFunc([]string{"source", "src", "from", "old"}, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}

func isFileURL(text string) bool {
	const prefix = "file:/"
	return len(text) >= len(prefix) && strings.EqualFold(text[:len(prefix)], prefix)
}
