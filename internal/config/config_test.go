package config

import (
	"flag"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"
)

// An import is hostile: no value or command may turn into another key on its way through TOML.
func TestEncodeThenDecode(t *testing.T) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		t.Fatal(err)
	}
	schema := Schema{Keys: []Key{{"home", Text}, {"a.list", TextList}, {"a.ports", PortList}, {"b.set", TextTable}}}
	text := rapid.OneOf(rapid.String(), rapid.StringOf(rapid.SampledFrom([]rune("a\"'\\\n[]{}=#. "))))
	rapid.Check(t, func(t *rapid.T) {
		command, _ := CommandName(text.Draw(t, "command"))
		name := strings.ReplaceAll(text.Draw(t, "name"), "=", "")
		want := []Setting{
			{Key: "a.list", Value: text.Draw(t, "element")}, {Key: "a.ports", Value: "80"}, {Key: "a.ports", Value: "auto"},
			{Command: command, Key: "b.set", Value: name + "=" + text.Draw(t, "value")}, {Command: command, Key: "home", Value: text.Draw(t, "home")},
		}
		got, err := File{Text: schema.Encode(slices.Concat([]Setting{{Command: command, Key: "home", Value: "replaced"}}, want))}.Settings(schema)
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Fatal(err, diff)
		}
	})
}

func TestPortablePaths(t *testing.T) {
	for path, want := range map[string]string{
		"/home/me/site/lib/": "lib", "/home/me/site": ".", "/home/me/site-2": "~/site-2", "/home/me": "~", "/home/meg": "/home/meg",
		"./a/../b": "b", "../up": "../up", "~/a//b/": "~/a/b", "~/": "~", "./~": "./~", "/home/me/site/~/a": "./~/a",
	} {
		if got := (Setting{Key: KeyReadOnly, Value: path}).Portable("/home/me/site", "/home/me").Value; got != want {
			t.Errorf("%s: got %s, want %s", path, got, want)
		}
	}
}
