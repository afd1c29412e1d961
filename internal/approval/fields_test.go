package approval

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestFieldsLeaveNothingOut(t *testing.T) {
	got := write(`{"content":"a\nb","path":"x","path ":"y","a.b":{},"edits":[{"n":9007199254740993,"s":"1"}]}`).Fields()
	want := []Field{
		{Name: `"a.b"`, Value: "{}", Exact: true},
		{Name: "edits[0].n", Value: "9007199254740993", Exact: true},
		{Name: "edits[0].s", Value: "1", Text: true},
		{Name: "path", Value: "x", Text: true, Exact: true},
		{Name: `"path "`, Value: "y", Text: true},
		{Name: "content", Value: "a\nb", Text: true, Long: true},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatal(diff)
	}
}

func TestHostileShapesStaySmall(t *testing.T) {
	for _, args := range []string{
		strings.Repeat("[", 1000) + `"last"` + strings.Repeat("]", 1000),
		`{"` + strings.Repeat("k", 10_000) + `":[` + strings.Repeat("1,", 150) + `"last"]}`,
		`[` + strings.Repeat(`[`+strings.Repeat("1,", 150)+`1],`, 150) + `"last"]`,
	} {
		var shown strings.Builder
		Request{Call: write(args)}.Describe(&shown, true)
		if shown.Len() > 2*len(args) || !strings.Contains(shown.String(), "last") {
			t.Errorf("%.20s: %d bytes became %d", args, len(args), shown.Len())
		}
	}
}

func TestDescribeCannotDriveATerminal(t *testing.T) {
	var shown strings.Builder
	call := write(`{"path":"a\u001b[2J\u202e\u3164\ufe0f","content":"` + strings.Repeat(`x\r\n`, 20) + `"}`)
	Request{ID: "id", Call: call}.Describe(&shown, false)
	for _, want := range []string{`"a\x1b[2J\u202e\u3164\ufe0f"`, "| x\\r\n", "24 more bytes: paddock mcp pending id"} {
		if !strings.Contains(shown.String(), want) {
			t.Errorf("no %q in:\n%s", want, &shown)
		}
	}
}

func TestALongNameCannotBuryThePath(t *testing.T) {
	if first := write(`{"` + strings.Repeat("a", 10_000) + `":1,"path":"x"}`).Fields()[0]; first.Name != "path" {
		t.Fatalf("%.20s comes first", first.Name)
	}
}

func TestOnlyALetterThatPassesForLatinIsSpelt(t *testing.T) {
	for text, want := range map[string]string{
		"p\u0430ypal": `p\u0430ypal`, "\u03bfk": `\u03bfk`, "saf\u0435": `saf\u0435`,
		"Привет, naïve 日本go": "Привет, naïve 日本go", "5 μs": "5 μs",
	} {
		if got := escapeDeceptive(text, false); got != want {
			t.Errorf("%s, want %s", got, want)
		}
	}
}

func TestANameIsEscapedOnlyIfItCouldPassForAnother(t *testing.T) {
	for key, plain := range map[string]bool{
		"größe": true, "設定": true, "путь": true, "नाम": true, "ışık": true,
		"p\u0430th": false, "\u0441\u043e\u0440\u0443": false, "\uff50ath": false, "path\u3164": false, "path\ufe0f": false, "a b": false,
	} {
		if got := keyName(key); (got == key) != plain {
			t.Errorf("%+q is shown as %s", key, got)
		}
	}
}

func TestPathsHostsAndCommandsAreExact(t *testing.T) {
	for args, want := range map[string]bool{
		`{"paths":["a b"]}`: true, `{"edits":[{"fileName":"a b"}]}`: true, `{"host_name":"a"}`: true, `{"address":"a"}`: true,
		`{"command":"a b"}`: true, `{"args":["a"]}`: true, `{"what":"~/a b"}`: true,
		`{"directories":["a"]}`: true, `{"branches":["a"]}`: true, `{"addresses":["a"]}`: true, `{"fileNames":["a"]}`: true,
		`{"content":"a b"}`: false, `{"files":[{"text":"a b"}]}`: false, `{"transcript":"a b"}`: false, `{"name":"a b"}`: false,
	} {
		if got := write(args).Fields()[0].Exact; got != want {
			t.Errorf("%s: %v", args, got)
		}
	}
}
