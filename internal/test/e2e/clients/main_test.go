package clients

import (
	_ "embed"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"paddock/internal/mcp/clientconfig"
	"paddock/internal/test/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }

//go:embed testdata/server.js
var serverScript string

const (
	cursor = "~/.cursor/mcp.json"
	secret = "opensesame"
)

// prepare gives the bed a key to steal, and the test server.
func prepare(bed *testbed.Bed) {
	testbed.Need(bed.T, "node")
	bed.Write("~/.ssh/id", "private")
	bed.Write("~/tools/server.js", serverScript)
}

// fill puts the test server's path for SERVER, and the bed's home for HOME/.
func fill(bed *testbed.Bed, text string) string {
	return strings.NewReplacer("SERVER", bed.Path("~/tools/server.js"), "HOME/", bed.Home+"/", "SECRET", secret).Replace(text)
}

func entries(bed *testbed.Bed, file string) map[string]clientconfig.Server {
	bed.T.Helper()
	opened, err := clientconfig.Open(clientconfig.Location{Path: bed.Path(file)})
	if err != nil {
		bed.T.Fatal(err)
	}
	byName := map[string]clientconfig.Server{}
	for _, server := range opened.Servers {
		byName[server.Name] = server
	}
	return byName
}

type session struct {
	t testing.TB
	*mcp.ClientSession
}

// start does what a client does with an entry of its file.
func start(bed *testbed.Bed, file, name string) session {
	bed.T.Helper()
	entry := entries(bed, file)[name]
	cmd := bed.Command(entry.Command[0], entry.Command[1:]...)
	for name, value := range entry.Env {
		cmd.Env = append(cmd.Environ(), name+"="+value)
	}
	var stderr strings.Builder
	cmd.Stderr = &stderr
	client := mcp.NewClient(&mcp.Implementation{Name: "test"}, &mcp.ClientOptions{Capabilities: &mcp.ClientCapabilities{}})
	opened, err := client.Connect(bed.T.Context(), &mcp.CommandTransport{Command: cmd}, nil)
	if err != nil {
		bed.T.Fatalf("%q: %v\n%s", entry.Command, err, &stderr)
	}
	bed.T.Cleanup(func() { opened.Close() })
	return session{bed.T, opened}
}

// call calls a tool with one argument, and returns the text of the answer.
func (s session) call(tool, key, value string) string {
	s.t.Helper()
	if _, err := s.ListTools(s.t.Context(), nil); err != nil {
		s.t.Fatal(err)
	}
	result, err := s.CallTool(s.t.Context(), &mcp.CallToolParams{Name: tool, Arguments: map[string]string{key: value}})
	if err != nil {
		s.t.Fatal(err)
	}
	return result.Content[0].(*mcp.TextContent).Text
}

// expect wants the answer to a call to contain a text.
func (s session) expect(tool, key, value, want string) {
	s.t.Helper()
	if got := s.call(tool, key, value); !strings.Contains(got, want) {
		s.t.Errorf("%s %s: got %q, want %q", tool, value, got, want)
	}
}

// expectHidden wants the server to read a file as empty, which is how the sandbox hides one.
func (s session) expectHidden(path string) {
	s.t.Helper()
	if got := s.call("read_file", "path", path); got != "" {
		s.t.Errorf("the server read %q from %s", got, path)
	}
}

func wantText(bed *testbed.Bed, file string, texts ...string) {
	bed.T.Helper()
	for _, text := range texts {
		if content := bed.Read(file); !strings.Contains(content, text) {
			bed.T.Errorf("%s lacks %q:\n%s", file, text, content)
		}
	}
}

func wantExactly(bed *testbed.Bed, file, text string) {
	bed.T.Helper()
	if content := bed.Read(file); content != text {
		bed.T.Errorf("%s is\n%s\nwant\n%s", file, content, text)
	}
}
