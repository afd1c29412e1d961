package policy

import (
	"encoding/json"
	"slices"
	"strings"
)

// pathArgument is a path as a call writes it.
type pathArgument struct {
	path   string
	source bool // of a move or a copy, which takes along all that is under it
}

// findPathArguments appends the paths in tree, which is the value of the argument name.
func findPathArguments(found []pathArgument, tree any, name string, pathArgs []string) []pathArgument {
	switch tree := tree.(type) {
	case string:
		named := isPathArg(name) || slices.ContainsFunc(pathArgs, func(arg string) bool { return strings.EqualFold(arg, name) })
		if named || isFileURL(tree) {
			found = append(found, pathArgument{tree, tree != "" && isSourceArg(name)})
		}
		if named {
			found = findPathArguments(found, embeddedJSON(tree), name, pathArgs)
		}
	case []any:
		for _, item := range tree {
			found = findPathArguments(found, item, name, pathArgs)
		}
	case map[string]any:
		for key, item := range tree {
			found = findPathArguments(found, item, key, pathArgs)
		}
	}
	return found
}

// embedded returns the list or object that text spells as JSON, or nil. Servers on the Python SDK decode such arguments.
func embeddedJSON(text string) (tree any) {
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

// foldName lowers the case of a name. Going through upper case also folds letters such as the long s, as a server's
// JSON library may.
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
