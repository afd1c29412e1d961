package run_test

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"testing"

	"paddock/internal/stage"
	"paddock/internal/testbed"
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
		if stage.CanCloseAbstract() {
			refused(bed, []string{"--net=full"}, connect)
		} else {
			bed.Sandboxed(connect, "--net=full").OK() // the stated limit of a kernel before 6.12
		}
	})
}
