package document

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/tailscale/hujson"
)

const maxJSONDepth = 1000

// ParseJSON reads an object in JSON that may have comments and trailing commas. Blank text is an empty object. The tree
// tells where each value is in text.
func ParseJSON(text string) (table Table, tree hujson.Value, err error) {
	if tooDeep(text) {
		return nil, tree, fmt.Errorf("it is nested deeper than the limit of %d levels", maxJSONDepth)
	}
	// The parser needs a newline after a final comment, and rejects a byte order mark. Spaces in its place keep the offsets.
	data := []byte(text)
	if !strings.HasSuffix(text, "\n") && strings.Contains(text[strings.LastIndexByte(text, '\n')+1:], "//") {
		data = append(data, '\n')
	}
	if strings.HasPrefix(text, "\ufeff") {
		copy(data, "   ")
	}
	if len(bytes.TrimSpace(data)) == 0 {
		return Table{}, tree, nil
	}
	tree, err = hujson.Parse(data)
	if err != nil {
		// The parser quotes a bad literal, which may be a secret.
		message, _, _ := strings.Cut(strings.TrimPrefix(err.Error(), "hujson: "), "invalid literal: ")
		if strings.HasSuffix(message, ": ") {
			message += "invalid value"
		}
		return nil, tree, errors.New(message)
	}
	if tree.Value.Kind() != '{' {
		return nil, tree, errors.New("it is not a JSON object")
	}
	standard := tree.Clone()
	standard.Standardize()
	decoder := json.NewDecoder(bytes.NewReader(standard.Pack()))
	decoder.UseNumber()
	err = decoder.Decode(&table)
	return table, tree, err
}

// tooDeep reports whether text is nested past maxJSONDepth. The parser recurses with no bound, so a hostile file could
// overflow the stack.
func tooDeep(text string) bool {
	skipTo := func(from int, end string) int {
		_, rest, _ := strings.Cut(text[from:], end)
		return len(text) - len(rest) - 1
	}
	depth := 0
	for i := 0; i < len(text) && depth <= maxJSONDepth; i++ {
		switch c := text[i]; {
		case c == '[' || c == '{':
			depth++
		case c == ']' || c == '}':
			depth--
		case c == '"':
			for i++; i < len(text) && text[i] != '"'; i++ {
				if text[i] == '\\' {
					i++
				}
			}
		case strings.HasPrefix(text[i:], "//"):
			i = skipTo(i+2, "\n")
		case strings.HasPrefix(text[i:], "/*"):
			i = skipTo(i+2, "*/")
		}
	}
	return depth > maxJSONDepth
}
