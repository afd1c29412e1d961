package project

import "strings"

// Text returns the content of a small regular file in the tree, without a byte order mark, or "".
func (t *Tree) Text(name string) string {
	text, whole := t.read(name)
	if !whole {
		return ""
	}
	return strings.TrimPrefix(text, "\ufeff")
}
