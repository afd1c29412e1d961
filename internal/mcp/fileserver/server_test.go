package fileserver

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"golang.org/x/sys/unix"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// serve starts the server, with no sandbox and no policy, on a directory that has secret.txt beside it.
func serve(t *testing.T) (root string, call func(tool, path string) (text string, ok bool)) {
	root = filepath.Join(t.TempDir(), "root")
	check(t, os.MkdirAll(root+"/prod", 0o755))
	check(t, os.WriteFile(root+"/prod/app.conf", []byte("live"), 0o640))
	check(t, os.WriteFile(root+"/../secret.txt", []byte("hidden"), 0o644))
	serverEnd, clientEnd := mcp.NewInMemoryTransports()
	go func() { _ = Serve(t.Context(), serverEnd, "0", root, "/alias") }()
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(), clientEnd, nil)
	check(t, err)
	return root, func(tool, path string) (string, bool) {
		args := map[string]string{"path": path}
		if tool == "write_file" {
			args["content"] = "new é\r\n"
		}
		result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: tool, Arguments: args})
		check(t, err)
		return result.Content[0].(*mcp.TextContent).Text, !result.IsError
	}
}

func TestTheFourTools(t *testing.T) {
	root, call := serve(t)
	check(t, os.Symlink("prod", root+"/link"))
	for _, step := range [][3]string{
		{"write_file", "a/b/c.txt", "Wrote 8 bytes to a/b/c.txt."},
		{"read_file", root + "/a/./b/c.txt", "new é\r\n"},
		{"read_file", "/alias/prod/app.conf", "live"},
		{"list_dir", "", "a/\nlink@\nprod/"},
		{"read_file", "link/app.conf", "live"},
		{"delete_file", "a/b/c.txt", "Deleted a/b/c.txt."},
		{"list_dir", "a/b", "(the directory is empty)"},
		{"write_file", "prod/app.conf", "Wrote 8 bytes to prod/app.conf."},
	} {
		if text, ok := call(step[0], step[1]); !ok || text != step[2] {
			t.Fatalf("%q: got %q", step, text)
		}
	}
	if info, err := os.Stat(root + "/prod/app.conf"); err != nil || info.Mode().Perm() != 0o640 {
		t.Errorf("the mode was lost: %v, %v", info, err)
	}
}

func TestPipedRequestsAreAnswered(t *testing.T) {
	const requests = `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"t","version":"0"}}}
{"jsonrpc":"2.0","method":"notifications/initialized"}
{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"list_dir","arguments":{}}}
`
	answers, out := io.Pipe()
	go func() {
		_ = Serve(t.Context(), &mcp.IOTransport{Reader: io.NopCloser(strings.NewReader(requests)), Writer: out}, "0", t.TempDir())
	}()
	if got, _ := io.ReadAll(answers); !strings.Contains(string(got), "is empty") {
		t.Fatalf("got %s", got)
	}
}

func TestNoToolLeavesTheRoot(t *testing.T) {
	root, call := serve(t)
	outside := filepath.Dir(root)
	for name, target := range map[string]string{"up": "..", "abs": outside, "file": "../secret.txt", "dangling": "../new.txt"} {
		check(t, os.Symlink(target, filepath.Join(root, name)))
	}
	if data, _ := os.ReadFile(root + "/up/secret.txt"); string(data) != "hidden" {
		t.Fatal("the links do not lead outside")
	}
	for _, tool := range []string{"list_dir", "read_file", "write_file", "delete_file"} {
		for _, path := range []string{
			"..", "../secret.txt", "prod/../../secret.txt", outside, outside + "/secret.txt", root + "/../secret.txt", root + "x/a",
			"up", "up/secret.txt", "up/new/a", "abs/secret.txt", "file", "dangling", "~/a", "file://" + root + "/a", "a\x00",
		} {
			if text, ok := call(tool, path); ok {
				t.Errorf("%s %q: %s", tool, path, text)
			}
		}
	}
	entries, _ := os.ReadDir(outside)
	if data, _ := os.ReadFile(outside + "/secret.txt"); string(data) != "hidden" || len(entries) != 2 {
		t.Fatalf("outside there is now %q and %v", data, entries)
	}
}

func TestChangesReachOnlyTheFileNamed(t *testing.T) {
	root, call := serve(t)
	check(t, os.Symlink("prod", root+"/dir"))
	check(t, os.Symlink("prod/app.conf", root+"/soft"))
	check(t, os.Link(root+"/prod/app.conf", root+"/hard"))
	for _, tool := range []string{"write_file", "delete_file"} {
		for path, want := range map[string]bool{"dir/app.conf": false, "soft": false, "prod": false, "": false, "hard": true} {
			if text, ok := call(tool, path); ok != want {
				t.Errorf("%s %q: %s", tool, path, text)
			}
		}
	}
	if text, _ := call("read_file", "prod/app.conf"); text != "live" {
		t.Fatal(text)
	}
}

func TestWhatCannotBeReadSaysWhy(t *testing.T) {
	root, call := serve(t)
	check(t, unix.Mkfifo(root+"/pipe", 0o600))
	check(t, os.WriteFile(root+"/binary", []byte{0xff}, 0o600))
	check(t, os.WriteFile(root+"/large", make([]byte, maxRead+1), 0o600))
	for path, want := range map[string]string{"pipe": "not a regular", "prod": "not a regular", "binary": "UTF-8", "large": "4 MiB", "absent": "no such file"} {
		if text, ok := call("read_file", path); ok || !strings.Contains(text, want) {
			t.Errorf("%s: %s", path, text)
		}
	}
}
