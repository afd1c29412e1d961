package headstart

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"pgregory.net/rapid"

	"paddock/internal/launch"
)

func TestRecipeSurvivesStorageWholeOrNotAtAll(t *testing.T) {
	text := rapid.Map(rapid.SliceOfN(rapid.SampledFrom([]byte("a.\"\\\n\x00\xff ")), 1, 6), func(b []byte) string { return string(b) })
	input := rapid.Custom(func(t *rapid.T) launch.Input {
		if rapid.Bool().Draw(t, "generated") {
			return launch.Input{For: text.Draw(t, "for"), Content: text.Draw(t, "content")[1:]}
		}
		return launch.Input{For: text.Draw(t, "for"), Path: text.Draw(t, "path"), Copied: rapid.Bool().Draw(t, "copied")}
	})
	for seed := range 200 {
		recipe := Recipe{
			launch.Spec{Argv: rapid.SliceOfN(text, 1, 4).Example(seed), Inputs: rapid.SliceOfN(input, 0, 4).Example(seed)},
			Files{rapid.SliceOfN(text, 0, 3).Example(seed), rapid.SliceOfN(text, 0, 2).Example(seed + 1)}, text.Example(seed),
		}
		stored := recipe.encode()
		decoded, ok := decode(stored)
		if diff := cmp.Diff(recipe, decoded, cmpopts.EquateEmpty(), cmp.AllowUnexported(Recipe{})); !ok || diff != "" {
			t.Fatalf("%q: %v\n%s", stored, ok, diff)
		}
		for length := range stored {
			if _, ok := decode(stored[:length]); ok {
				t.Fatalf("%q was taken for a whole recipe", stored[:length])
			}
		}
	}
}
