package profiles

import (
	"slices"
	"strings"
	"testing"

	"paddock/internal/mcp/clientconfig"
)

func TestTheRunLaterTablesAgree(t *testing.T) {
	policy := resolveCommand(t, scratchRequest(t), "true")
	d := policy.Defaults
	_, mcpFiles := clientconfig.Patterns("/", nil)
	for _, file := range mcpFiles {
		if !slices.ContainsFunc(d.Quarantine, func(pattern string) bool { return strings.HasPrefix(file, strings.TrimSuffix(pattern, "*")) }) {
			t.Errorf("%s starts MCP servers, and a new one is not renamed", file)
		}
	}
	for _, pattern := range d.Quarantine {
		protected, path := pattern == "HEAD", ""
		for part := range strings.SplitSeq(strings.ReplaceAll(pattern, "?", "c"), "/") {
			path += "/" + strings.ReplaceAll(part, "*", "a")
			protected = protected || d.Protects(path)
		}
		if !protected {
			t.Errorf("a new %s is renamed, but one that exists can be changed", pattern)
		}
	}
	for name := range d.Triggers {
		if !d.RunsLater(name) {
			t.Errorf("runs_only_with names %s, which no table has", name)
		}
	}
	for _, name := range append(builtinNames(), "mcp/server") {
		profile := builtinLayer(name)
		written := profile.values("project.writes")
		for line := range strings.Lines(strings.Join(profile.values("project.writers"), "")) {
			_, patterns, _ := strings.Cut(line, ":")
			written = append(written, strings.Fields(patterns)...)
		}
		for _, pattern := range written {
			if !slices.Contains(d.RunLater, pattern) {
				t.Errorf("%s writes %s, which is not a pattern of project.run_later", name, pattern)
			}
		}
	}
}
