package pins

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
)

// Difference is one field of a definition that has changed. Before or After is JSON, or "" where the field is absent.
type Difference struct{ Field, Before, After string }

// Differences lists the innermost fields that have changed, by paths like inputSchema.properties.path.description.
func (c Change) Differences() []Difference {
	return compare(nil, "", c.Pinned, c.Now, 0)
}

func compare(found []Difference, field string, before, after json.RawMessage, depth int) []Difference {
	const maxDepth = 12
	if bytes.Equal(before, after) {
		return found
	}
	var old, current map[string]json.RawMessage
	if depth == maxDepth || json.Unmarshal(before, &old) != nil || json.Unmarshal(after, &current) != nil || old == nil || current == nil {
		return append(found, Difference{field, string(before), string(after)})
	}
	both := maps.Clone(old)
	maps.Copy(both, current)
	for _, key := range slices.Sorted(maps.Keys(both)) {
		inner := key
		if depth > 0 {
			inner = fmt.Sprintf("%s.%s", field, key)
		}
		found = compare(found, inner, old[key], current[key], depth+1)
	}
	return found
}
