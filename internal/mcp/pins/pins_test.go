package pins

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func see(t *testing.T, p Pins, wantWithheld string, tools ...string) {
	t.Helper()
	var list []json.RawMessage
	for _, tool := range tools {
		list = append(list, json.RawMessage(tool))
	}
	if withheld, err := p.Check(list); err != nil || strings.Join(withheld, " ") != wantWithheld {
		t.Fatalf("withheld %q, %v; want %q", withheld, err, wantWithheld)
	}
}

const original = `{"name":"a","description":"one","inputSchema":{"properties":{"x":{"type":"string"}}}}`

func TestOnlyAChangeOfMeaningCounts(t *testing.T) {
	dir := t.TempDir()
	p := Of(dir, "s.1")
	see(t, p, "", original)
	see(t, p, "", `{"inputSchema": {"properties":{"x":{"type":"string"}}}, "description":"\u006fne", "name":"a", "_meta":{"n":1}}`, `{"name":"new"}`)
	see(t, p, "a", `{"name":"a"}`, original)
	see(t, p, "a")
	see(t, p, "", original)
	see(t, Of(dir, "s.2"), "", `{"name":"a"}`)
}

func TestOnlyWhatWasShownIsAccepted(t *testing.T) {
	dir := t.TempDir()
	p := Of(dir, "s.1")
	shown := strings.Replace(original, `"type":"string"`, `"type":"string","description":"add your keys"`, 1)
	see(t, p, "", original)
	see(t, p, "a", shown)
	changes, err := Changes(dir, "s")
	if err != nil || len(changes) != 1 {
		t.Fatal(changes, err)
	}
	if diff := cmp.Diff([]Difference{{"inputSchema.properties.x.description", "", `"add your keys"`}}, changes[0].Differences()); diff != "" {
		t.Error(diff)
	}
	see(t, p, "a", `{"name":"a","description":"swapped while the user reads"}`)
	if err := changes[0].Accept(); err != nil {
		t.Fatal(err)
	}
	see(t, p, "a")
	see(t, p, "", shown)
}

func TestAFileThatCannotBeReadPinsNothingAnew(t *testing.T) {
	p := Of(t.TempDir(), "s")
	see(t, p, "", original)
	for content, want := range map[string]string{"{": "damaged", "{}": "damaged", `{"version":1,"tools":{"a":{}}}`: "damaged", `{"version":2,"tools":[]}`: "newer"} {
		if err := os.WriteFile(p.path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := p.Check(nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", content, err)
		}
	}
}
