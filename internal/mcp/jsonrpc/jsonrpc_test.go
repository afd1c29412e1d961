package jsonrpc

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/iotest"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
)

func call(params string) string {
	return `{"jsonrpc":"2.0","id":7,"method":"tools/call","params":` + params + `}`
}

func nested(levels int) string {
	return call(`{"name":"t","arguments":{"a":` + strings.Repeat("[", levels-3) + strings.Repeat("]", levels-3) + `}}`)
}

func manyKeys() string {
	var keys strings.Builder
	for i := range 3 * fewKeys {
		fmt.Fprintf(&keys, `"k%d":0,`, i)
	}
	return keys.String()
}

var accepted = []string{
	call(`{"name":"t"}`) + "\r\n",
	call(`{"n\u0061me":"t","arguments":{"a":{"a":1},"b":[{"a":1},{"a":-0.5e+3}],"A":"\ud800 \r \u0000 é"}}`),
	call(`{"name":"t","arguments":{` + manyKeys() + `"last":null}}`),
	nested(maxDepth),
	` { "jsonrpc" : "2.0" , "method" : "notifications/initialized" } `,
	`{"jsonrpc":"2.0","id":"a","result":{},"error":null,"future":true}`,
	`{"jsonrpc":"2.0","id":null,"error":{"code":-32700,"message":"?"}}`,
}

var refused = []struct {
	line, problem string
	id            ID
}{
	{call(`{"name":"a","name":"b"}`), `"name" twice`, "7"},
	{call(`{"name":"a","n\u0061me":"b"}`), `"name" twice`, "7"},
	{call(`{"name":"t","arguments":{"x":[{"path":"a","path":"b"}]}}`), `"path" twice`, "7"},
	{call(`{"name":"t","arguments":{` + manyKeys() + `"k0":1}}`), `"k0" twice`, "7"},
	{call(`{"name":"t","arguments":{` + manyKeys() + `"k40":1}}`), `"k40" twice`, "7"},
	{call(`{"name":"a","Name":"b"}`), `could be read as "name"`, "7"},
	{call(`{"name":"a","argumentſ":{}}`), `could be read as "arguments"`, "7"},
	{call(`{"name":"a","name\u0000":"b"}`), "NUL", "7"},
	{call(`{"name":"a","\ud800":1}`), "half a character", "7"},
	{call(`{"name":"a\u0000b"}`), "control character", "7"},
	{call(`{"name":"a "}`), "spaces around it", "7"},
	{call(`{"name":["a"]}`), "not a string", "7"},
	{call(`{"name":"a","arguments":"{}"}`), "not an object", "7"},
	{call(`["a",{}]`), "not an object", "7"},
	{call("{\"name\":\"a\",\"x\":\"\xff\"}"), "UTF-8", "7"},
	{call("{\"name\":\"a\",\"x\":\r{}\r}"), "carriage return", "7"},
	{call(`{"name":"a","x":NaN}`), "not JSON", "7"},
	{call(`{"name":"a"}`) + call(`{"name":"b"}`), "the end of the line", "7"},
	{nested(maxDepth + 1), "1000 levels", "7"},
	{`{"method":"tools/call","params":{"x":01},"jsonrpc":"2.0","id":"last"}`, "not JSON", `"last"`},
	{`{"jsonrpc":"2.0","method":"tools/call","params":{"name":"a"}}`, "no id", ""},
	{`{"jsonrpc":"2.0","id":null,"method":"tools/call","params":{"name":"a"}}`, "null", ""},
	{`{"jsonrpc":"2.0","id":1.0,"method":"ping"}`, "exact integer", ""},
	{`{"jsonrpc":"2.0","id":9007199254740993,"method":"ping"}`, "exact integer", ""},
	{`{"jsonrpc":"2.0","id":1,"method":"ping","Method":"tools/call"}`, `could be read as "method"`, "1"},
	{`{"jsonrpc":"2.0","id":1,"method":"Tools/Call"}`, `could be read as "tools/call"`, "1"},
	{`{"jsonrpc":"2.0","id":1,"method":"ping","result":{}}`, "both", "1"},
	{`{"jsonrpc":"2.0","id":1,"result":{"tools":[],"Tools":[]}}`, `could be read as "tools"`, "1"},
	{`{"id":1,"method":"ping"}`, "jsonrpc", "1"},
	{"Content-Length: 52\r\n", "Content-Length framing", ""},
	{"\ufeff" + call(`{"name":"t"}`), "not JSON", ""},
	{"[\r" + call(`{"name":"t"}`) + "]", "carriage return", ""},
	{`[]`, "batch", ""},
	{`"text"`, "not a JSON-RPC message", ""},
}

func TestAccepted(t *testing.T) {
	for _, line := range accepted {
		if m, _ := Parse([]byte(line)); m.Problem != nil {
			t.Errorf("%.100q: %v", line, m.Problem)
		}
	}
}

func TestRefused(t *testing.T) {
	for _, test := range refused {
		m, _ := Parse([]byte(test.line))
		if m.Problem == nil || !strings.Contains(m.Problem.Error(), test.problem) || m.ID != test.id {
			t.Errorf("%.100q: got %v and id %q, want %q and id %q", test.line, m.Problem, m.ID, test.problem, test.id)
		}
	}
}

func TestEveryByteAtEveryPlaceInAString(t *testing.T) {
	for b := range 256 {
		for at := range 20 {
			text := []byte(`"` + strings.Repeat("x", 20) + `"`)
			text[1+at] = byte(b)
			if _, syntaxErr, _ := new(scanner).scan(text, 0); (syntaxErr == nil) != json.Valid(text) {
				t.Fatalf("%q: %v", text, syntaxErr)
			}
		}
	}
}

func TestLinesGoOnAfterOneThatIsTooLong(t *testing.T) {
	sized := func(size int) string {
		const head, tail = `{"result":{"text":"`, `"},"jsonrpc":"2.0","id":3}`
		return head + strings.Repeat("x", size-len(head)-len(tail)) + tail + "\n"
	}
	lines := NewLines(strings.NewReader(sized(MaxSize) + sized(MaxSize+1) + sized(MaxSize+5*smallBuffer) + "last"))
	if line, err := lines.Next(); err != nil || len(line) != MaxSize+1 {
		t.Fatalf("at the limit: %d bytes, %v", len(line), err)
	}
	for range 2 {
		line, err := lines.Next()
		if m := Salvage(line, err); !errors.Is(err, ErrTooLong) || m.ID != "3" || m.Kind != Response {
			t.Fatalf("over the limit: %v, id %q", err, m.ID)
		}
	}
	if line, err := lines.Next(); string(line) != "last\n" || err != nil {
		t.Fatalf("got %q, %v", line, err)
	}
	if _, err := lines.Next(); !errors.Is(err, io.EOF) {
		t.Fatal(err)
	}
}

func FuzzLines(f *testing.F) {
	f.Add("a\n\nbc\r\nd")
	f.Add(strings.Repeat("x", smallBuffer))
	f.Fuzz(func(t *testing.T, stream string) {
		lines := NewLines(iotest.DataErrReader(iotest.HalfReader(strings.NewReader(stream))))
		for want := range strings.Lines(stream) {
			if got, err := lines.Next(); err != nil || string(got) != strings.TrimSuffix(want, "\n")+"\n" {
				t.Fatalf("got %q, %v; want %q", got, err, want)
			}
		}
		if _, err := lines.Next(); !errors.Is(err, io.EOF) {
			t.Fatal(err)
		}
	})
}

// FuzzParse holds the reader against encoding/json, both where it folds case and where it does not.
func FuzzParse(f *testing.F) {
	for _, line := range accepted {
		f.Add([]byte(line))
	}
	for _, test := range refused {
		f.Add([]byte(test.line))
	}
	f.Add([]byte("[" + accepted[4] + ",1]"))
	var parser Parser
	f.Fuzz(func(t *testing.T, line []byte) {
		if _, syntaxErr, _ := new(scanner).scan(line, 2); (syntaxErr == nil) != json.Valid(line) && !strings.Contains(fmt.Sprint(syntaxErr), "levels") {
			t.Fatalf("the scan says %v, and encoding/json disagrees", syntaxErr)
		}
		m, batch := parser.Parse(line)
		for _, element := range batch {
			if m, inner := Parse(element.Raw); inner == nil {
				checkReading(t, &m)
			}
		}
		if batch == nil {
			checkReading(t, &m)
		}
	})
}

func checkReading(t *testing.T, m *Message) {
	if m.Problem != nil {
		if reply := ErrorReply(m.ID, InvalidRequest, m.Problem.Error()); !json.Valid(reply) {
			t.Fatalf("the refusal is not JSON: %s", reply)
		}
		return
	}
	var folded struct {
		Method string
		Params json.RawMessage
	}
	var exact map[string]json.RawMessage
	if err := errors.Join(json.Unmarshal(m.Raw, &folded), json.Unmarshal(m.Raw, &exact)); err != nil || !utf8.Valid(m.Raw) {
		t.Fatalf("accepted what does not decode: %v", err)
	}
	if folded.Method != m.Method || !bytes.Equal(folded.Params, m.Params.Raw) || !bytes.Equal(exact["params"], m.Params.Raw) {
		t.Fatalf("read %q %s, and a server reads %q %s", m.Method, m.Params.Raw, folded.Method, folded.Params)
	}
	if m.Method == CallTool {
		var params struct {
			Name      string
			Arguments json.RawMessage
		}
		_ = json.Unmarshal(folded.Params, &params)
		if diff := cmp.Diff([]string{params.Name, string(params.Arguments)}, []string{m.Tool, string(m.Params.Get("arguments").Raw)}); diff != "" {
			t.Fatal(diff)
		}
	}
	if m.ID != "" {
		if moved, _ := Parse(m.WithID(`"other"`)); moved.Problem != nil || moved.ID != `"other"` || !bytes.Equal(moved.Params.Raw, m.Params.Raw) {
			t.Fatalf("under another id: %s", moved.Raw)
		}
	}
}

func BenchmarkParse(b *testing.B) {
	for name, line := range map[string]string{
		"small":   call(`{"name":"echo","arguments":{"message":"hello"}}`),
		"numbers": call(`{"name":"echo","arguments":{"rows":[` + strings.Repeat(`{"a":1.5,"b":[2,3]},`, 1<<16) + `0]}}`),
		"text":    call(`{"name":"echo","arguments":{"message":"` + strings.Repeat(`a line of source code, with a \"quote\" in it\n`, 1<<16) + `"}}`),
	} {
		b.Run(name, func(b *testing.B) {
			data := []byte(line)
			b.SetBytes(int64(len(data)))
			var parser Parser
			for b.Loop() {
				parser.Parse(data)
			}
		})
	}
}
