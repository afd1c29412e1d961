package run_test

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"testing"

	"paddock/internal/launch/pid1"
	"paddock/internal/test/testbed"
)

func TestNewRunLaterFilesAreReportedOrQuarantined(t *testing.T) {
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		bed.Sandboxed(`mkdir -p staged .github/workflows; echo planted | tee staged/tasks.json .mcp.json .envrc .github/workflows/x.yml
			mv staged .vscode; mkdir -p .mcp.json.quarantined/taken; chmod 100 .vscode`).OK().
			Says(".vscode/tasks.json.quarantined", ".mcp.json is new", ".envrc is new", ".github/workflows is new")
		if bed.Exists(".vscode/tasks.json") || bed.Exists(".mcp.json") || !bed.Exists(".envrc") {
			t.Error("the wrong files were moved")
		}
		if got := bed.Read(".vscode/tasks.json.quarantined"); got != "planted\n" {
			t.Errorf("the quarantined file holds %q", got)
		}
		bed.Sandboxed("true").OK().Silent()
	})
}

func TestQuarantineFollowsNoLink(t *testing.T) {
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		bed.Write("~/other/tasks.json", "the user's")
		bed.Sandboxed("ln -s ../other .vscode", "--quiet").OK().Says(".vscode.quarantined")
		if !bed.Exists("~/other/tasks.json") || bed.Exists(".vscode") {
			t.Error("the link, and nothing behind it, should have been moved")
		}
	})
}

func TestNewRepositoryRunsNothingLater(t *testing.T) {
	testbed.Need(t, "git")
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		bed.Sandboxed("git init -q plain && git -C plain remote add origin https://example.test/a.git").OK().Silent()
		const plant = `git init -q "$1" && git -C "$1" config core.fsmonitor "touch ~/ran #" && echo x > "$1/.git/hooks/pre-commit"`
		bed.Paddock("run", "--", "sh", "-c", plant, "sh", "inside").OK().Says("inside/.git/config.quarantined", "pre-commit.quarantined")
		bed.Sh("git -C inside status; test ! -e ~/ran").OK()
		bed.Run(bed.Command("sh", "-c", plant, "sh", "outside")).OK()
		bed.Sh("git -C outside status; test -e ~/ran").OK()
	})
}

func TestGrantedRunLaterFileStays(t *testing.T) {
	bed := testbed.New(t)
	bed.Mkdir(".vscode")
	bed.Sandboxed("echo {} > .vscode/tasks.json", "--rw", ".vscode").OK().Says(".vscode/tasks.json is new").Lacks("quarantined")
}

func TestNetworkModes(t *testing.T) {
	testbed.Need(t, "curl")
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "served") }))
		defer server.Close()
		get := "curl -fsS " + server.URL
		refused(bed, nil, get)
		refused(bed, []string{"--domain", "*"}, get)
		bed.Sandboxed(get, "--net=full").OK().Prints("served")
		bed.Sandboxed(get, "--domain", server.Listener.Addr().String()).OK().Prints("served").Silent()

		const unlisted = "curl -si http://unlisted.example.test/"
		bed.Sandboxed(unlisted, "--domain", "listed.example.test").Shows(" 403 ", "--domain unlisted.example.test").
			Says("blocked unlisted.example.test", "--domain unlisted.example.test")
		bed.Sandboxed(unlisted, "--domain", "listed.example.test", "--quiet").Silent()
	})
}

func TestFullNetworkClosesAbstractSockets(t *testing.T) {
	testbed.Need(t, "curl")
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		listener, err := net.Listen("unix", "@"+bed.Root)
		if err != nil {
			t.Fatal(err)
		}
		server := &httptest.Server{Listener: listener, Config: &http.Server{Handler: http.NotFoundHandler()}}
		server.Start()
		defer server.Close()
		connect := "curl -s --abstract-unix-socket " + bed.Root + " http://localhost/"
		refused(bed, nil, connect)
		if pid1.CanBlockAbstractSockets() {
			refused(bed, []string{"--net=full"}, connect)
		} else {
			bed.Sandboxed(connect, "--net=full").OK() // the stated limit of a kernel before 6.12
		}
	})
}

func TestWhatRunLaterFilesLeadToIsProtected(t *testing.T) {
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		bed.Write(".git/config", "[include]\n\tpath = ../shared.gitconfig\n[core]\n\thooksPath = tools/hooks\n")
		bed.Write(".gitmodules", "[submodule \"lib\"]\n\tpath = vendor/lib\n")
		bed.Link("../../scripts/pre-commit", ".git/hooks/pre-commit")
		bed.Link("../settings/mcp.json", ".vscode/mcp.json")
		bed.Link("generated/mcp.json", ".mcp.json")
		protected := []string{"scripts/pre-commit", "settings/mcp.json", "shared.gitconfig", "vendor/lib/.git", "~/lib/.git/config"}
		for _, name := range protected {
			refused(bed, []string{"--rw", bed.Mkdir("~/lib")}, "echo planted > "+bed.Write(name, ""))
		}
		bed.Sandboxed("mkdir -p tools/hooks generated objects; echo planted | tee tools/hooks/pre-commit generated/mcp.json HEAD").OK().
			Says("tools/hooks.quarantined", "generated/mcp.json.quarantined", "HEAD.quarantined")
	})
}

func TestDroppedWorkspaceIsReported(t *testing.T) {
	bed := testbed.New(t)
	bed.Write("package.json", `{"workspaces": ["packages/*"]}`)
	bed.Write("packages/a/src/x", "text")
	bed.Write("backend/src/x", "text")
	bed.Write("backend/go.mod", "")
	bed.Sandboxed("echo {} > package.json; rm backend/go.mod").OK().Says("packages/a is no longer a package", "backend is no longer a package")
}

func TestRootIsToldOfAnotherUsersProject(t *testing.T) {
	if os.Getuid() != 0 {
		t.Skip("needs root")
	}
	bed := testbed.New(t)
	bed.UID = 0
	bed.Sandboxed("touch made").Exits(125).Says("is another user's", "as that user")
	bed.Sh("chmod o+x " + bed.Root).OK()
	bed.Sandboxed("touch made").Fails().Says("cannot write there", "chown")
}

func TestRootIsToldOfAnotherUsersPaddock(t *testing.T) {
	if os.Getuid() != 0 {
		t.Skip("needs root")
	}
	bed := testbed.New(t)
	bed.Sh("cp " + testbed.Binary + " ~/paddock").OK()
	bed.UID, bed.Dir = 0, "/"
	bed.Sh("~/paddock run -- true").Exits(125).Says("is another user's", "--prefix /usr/local")
	bed.Sh("chmod o+x " + bed.Root + " && ~/paddock run -- true").OK()
}
