package tomledit

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/BurntSushi/toml"
	"github.com/google/go-cmp/cmp"
)

func path(dotted string) []string { return strings.Split(dotted, ".") }

func parse(t *testing.T, text string) *Document {
	t.Helper()
	d, err := Parse(text)
	if err != nil {
		t.Fatalf("%v in\n%s", err, text)
	}
	return d
}

func TestChangesKeepTheLayout(t *testing.T) {
	set := func(key string) func(*Document) error {
		return func(d *Document) error { return d.Set(path(key), Of(7)) }
	}
	add := func(d *Document) error { return d.Append(path("a"), Of("x"), Of("z"), Of("z")) }
	remove := func(d *Document) error { _, err := d.Remove(path("a"), Of("x")); return err }
	deleteT := func(d *Document) error { return d.Delete(path("t")) }
	for _, c := range []struct {
		before string
		change func(*Document) error
		after  string
	}{
		{"a  = 1979-05-27 07:32:00  # why\n", set("a"), "a  = 7  # why\n"},
		{"", set("t.a"), "[t]\na = 7\n"},
		{"a = 1\n", set("t.a"), "a = 1\n\n[t]\na = 7\n"},
		{"# top\n\n# about t\n[t]\n", set("a"), "# top\n\na = 7\n\n# about t\n[t]\n"},
		{"[t]\n  b = 1 # b\n\n# about u\n[u]\n", set("t.a"), "[t]\n  b = 1 # b\n  a = 7\n\n# about u\n[u]\n"},
		{"[t] # t\n[u]", set("t.a"), "[t] # t\na = 7\n[u]"},
		{"t.b = 1\nc = 2\n", set("t.a"), "t.b = 1\nt.a = 7\nc = 2\n"},
		{"t = { b = 1 }\n", set("t.a"), "t = { b = 1, a = 7 }\n"},
		{"[[r]]\na = 1\n[[r]]\na = 2\n", set("r.1.a"), "[[r]]\na = 1\n[[r]]\na = 7\n"},
		{"b = '''\n[t]\na = 1'''''\n", set("t.a"), "b = '''\n[t]\na = 1'''''\n\n[t]\na = 7\n"},
		{"", add, "a = [\"x\", \"z\"]\n"},
		{"a = ['x']\n", add, "a = ['x', \"z\"]\n"},
		{"a = [\n  'x' # x\n]\n", add, "a = [\n  'x', # x\n  \"z\"\n]\n"},
		{"a = [\n\t'x',\n\t# 'y',\n]\n", add, "a = [\n\t'x',\n\t\"z\",\n\t# 'y',\n]\n"},
		{"a = [ 'x', 'y', 'x' ]\n", remove, "a = [ 'y' ]\n"},
		{"a = [\n  'y', # y\n  'x' # x\n]\n", remove, "a = [\n  'y' # y\n]\n"},
		{"a = 1\n\n[t]\nb = 1\n\n# about u\n[u]\n\n[t.v]\nc = 1\n", deleteT, "a = 1\n\n# about u\n[u]\n"},
		{"t.a = 1\nb = 2 # b\n\"t\".c = [\n1]\n", deleteT, "b = 2 # b\n"},
	} {
		for _, save := range []func(string) string{strings.Clone, func(text string) string {
			return byteOrderMark + strings.ReplaceAll("# saved on Windows\n\n"+text, "\n", "\r\n")
		}} {
			d := parse(t, save(c.before))
			if err := c.change(d); err != nil || d.String() != save(c.after) {
				t.Errorf("%q became %q (%v), want %q", save(c.before), d, err, save(c.after))
			}
		}
	}
}

func TestAChangeThatWouldLoseSomethingIsRefused(t *testing.T) {
	const text = "a = 1\ni = { x = 1 }\n[t]\nb = 2\n"
	d := parse(t, text)
	for i, err := range []error{
		d.Set(path("t"), Of(1)), d.Set(path("i"), Of(1)), d.Set(path("a.b"), Of(1)), d.Append(path("a"), Of(1)),
		d.Set(path("a"), Of("\xff")),
	} {
		if err == nil || d.String() != text {
			t.Errorf("change %d gave %v and %q", i, err, d)
		}
	}
}

func TestLine(t *testing.T) {
	d := parse(t, "s = \"\"\"\nt.a = 1\"\"\"\n[t]\n'a' = [\n1,\n{ b = 2 }]\n[[r]]\n[[r]]\nx.y = 1\n")
	for key, want := range map[string]int{"s": 1, "t": 3, "t.a": 4, "t.a.1.b": 6, "r": 7, "r.1": 8, "r.1.x": 9, "r.0.x": 0} {
		if got := d.Line(path(key)...); got != want {
			t.Errorf("Line(%s) = %d, want %d", key, got, want)
		}
	}
}

func TestDeepNestingIsRefused(t *testing.T) {
	for _, unit := range []string{"[", "{a="} {
		if _, err := Parse("a=" + strings.Repeat(unit, 1<<18)); err == nil || !strings.Contains(err.Error(), "limit of 100") {
			t.Errorf("%s: %v", unit, err)
		}
	}
}

// arrays is the model: tables named by the first part of a key, each holding arrays of text.
type arrays map[string]map[string][]string

func pick[T any](rng *rand.Rand, choices ...T) T { return choices[rng.IntN(len(choices))] }

func randomWord(rng *rand.Rand) string { return pick(rng, "x", "y", "# ]", `"\`, "a,b\n", "") }

// write spells the model in a layout chosen at random.
func (model arrays) write(rng *rand.Rand) string {
	var top, sections string
	for _, table := range slices.Sorted(maps.Keys(model)) {
		var pairs []string
		for _, name := range slices.Sorted(maps.Keys(model[table])) {
			gap := pick(rng, "", " ", "\n  ", " # note, [\n\t")
			elements := strings.Join(sources(Each(model[table][name])), pick(rng, ","+gap, gap+","))
			if elements != "" {
				elements += pick(rng, "", ",")
			}
			pairs = append(pairs, fmt.Sprintf("%s = [%s%s%s]", toml.Key{name}, gap, elements, gap))
		}
		switch name := (toml.Key{table}).String(); rng.IntN(3) {
		case 0:
			top += "# keep\n" + name + " = {" + strings.Join(pairs, ", ") + "}\n"
		case 1:
			top += "# keep\n" + name + " . " + strings.Join(pairs, " # note\n"+name+".") + "\n"
		default:
			sections += "\n# keep\n[ " + name + " ]\n" + strings.Join(pairs, "\n\n") + "\n"
		}
	}
	text := strings.TrimSuffix(top+sections, pick(rng, "", "\n"))
	return pick(rng, "", byteOrderMark) + strings.ReplaceAll(text, "\n", pick(rng, "\n", "\r\n"))
}

// change makes one random change to the model, and the same to d unless it is nil.
func (model arrays) change(rng *rand.Rand, d *Document) (err error) {
	table, name, word := pick(rng, "a", "b", "c.d"), pick(rng, "p", "q", "r s"), randomWord(rng)
	key, old := []string{table, name}, model[table][name]
	if model[table] == nil {
		model[table] = map[string][]string{}
	}
	switch action := rng.IntN(6); {
	case d == nil || action == 0:
		model[table][name] = []string{word, randomWord(rng), randomWord(rng)}[:rng.IntN(4)]
		if d != nil {
			err = d.Set(key, Of(model[table][name]))
		}
	case action <= 2:
		index := rng.IntN(len(old) + 1)
		model[table][name], err = slices.Insert(old, index, word, "w"), d.Insert(key, index, Of(word), Of("w"))
	case action == 3 && old != nil:
		model[table][name] = slices.DeleteFunc(old, func(other string) bool { return other == word })
		_, err = d.Remove(key, Of(word))
	case action == 4:
		delete(model[table], name)
		err = d.Delete(key)
	default:
		delete(model, table)
		err = d.Delete(key[:1])
	}
	return err
}

func (model arrays) withoutEmptyTables() arrays {
	maps.DeleteFunc(model, func(_ string, table map[string][]string) bool { return len(table) == 0 })
	return model
}

func TestRandomChangesToRandomLayouts(t *testing.T) {
	for seed := range uint64(400) {
		rng, model := rand.New(rand.NewPCG(seed, 0)), arrays{}
		for range rng.IntN(7) {
			_ = model.change(rng, nil)
		}
		d := parse(t, model.write(rng))
		for range 8 {
			before, got := d.String(), arrays{}
			err := model.change(rng, d)
			if err == nil {
				_, err = toml.Decode(d.String(), &got)
			}
			diff := cmp.Diff(model.withoutEmptyTables(), got.withoutEmptyTables())
			if err != nil || diff != "" || strings.Count(before, "# keep") != strings.Count(d.String(), "# keep") {
				t.Fatalf("seed %d: %v\n%s\nbefore:\n%s\nafter:\n%s", seed, err, diff, before, d)
			}
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add("a.b = [1, {c = '''x'''}]\n[[r]]\n\"k\\n\" = { x = \"\\\"\" } # c\n[r.t]\nd = 1979-05-27 07:32:00")
	f.Fuzz(func(t *testing.T, text string) {
		d, err := Parse(text)
		if err != nil {
			return
		}
		for _, s := range d.sections {
			for _, pair := range s.pairs {
				if pair.end > len(text) || d.Line(pair.key...) == 0 {
					t.Errorf("%v is misplaced", pair.key)
				}
			}
		}
	})
}
