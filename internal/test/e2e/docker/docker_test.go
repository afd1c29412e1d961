//go:build vm

// Package docker tries the Dockerfile and the compose file with a real engine: scripts/vm/test -image docker docker
package docker

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"testing"

	"paddock/internal/test/mcptest"
	"paddock/internal/test/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }

// The client starts it from anywhere.
const serve = "docker compose -f ~/docker/compose.yaml run --rm -T --service-ports --name paddock-files files"

func TestCompose(t *testing.T) {
	testbed.Need(t, "docker")
	bed := testbed.New(t)
	check(t, os.CopyFS(bed.Path("~/docker"), os.DirFS("testdata/docker")))
	bed.Setenv("PADDOCK_BASE", "base")
	bed.Setenv("PADDOCK_ROOT", bed.Project)
	bed.Setenv("PADDOCK_USER", fmt.Sprintf("%d:%d", bed.UID, bed.UID))
	bed.Write("notes.txt", "from the host")
	bed.Mkdir("safe")
	t.Log(bed.Sh("docker version --format 'Docker {{.Server.Version}}' && docker compose version && docker import /base.tar base").OK().Stdout)
	bed.Sh("cp " + testbed.Binary + " ~/docker/paddock && docker compose -f ~/docker/compose.yaml build").OK()

	t.Run("serves, and asks on the host's loopback", func(t *testing.T) {
		bed.T = t
		server := mcptest.Start(t, bed.Command("/bin/sh", "-c", serve))
		server.Initialize()
		server.Call("read_file", `{"path":"notes.txt"}`)
		server.Expect("from the host")
		server.Call("write_file", `{"path":"prod/a.txt","content":"no"}`)
		server.Expect(`"isError":true`)
		bed.Sh("ss -Hltn 'sport = 8787' | awk '{ print $4 }'").Prints("127.0.0.1:8787\n")
		bed.Sh("docker exec paddock-files cat /proc/1/status").Shows("CapBnd:\t0000000000000000", "NoNewPrivs:\t1", "Seccomp:\t2")

		link := bed.Sh("docker exec paddock-files paddock mcp ui --no-open").OK().Shows("http://127.0.0.1:8787/?token=").Stdout
		server.Call("write_file", `{"path":"safe/a.txt","content":"approved"}`)
		approveOnThePage(t, strings.TrimSpace(link))
		server.Expect(`"result"`)
		bed.Sh("test -O safe/a.txt && cat safe/a.txt").OK().Prints("approved")
		server.Close()
		if code := server.Wait(); code != 0 {
			t.Errorf("exit code %d", code)
		}
		bed.Sh(serve+" mcp report").OK().Shows("read_file", "write_file")
	})

	for _, option := range []string{"seccomp=", "apparmor=", "systempaths="} {
		t.Run("needs "+option, func(t *testing.T) {
			bed.T = t
			bed.Sh("sed /" + option + "/d ~/docker/compose.yaml >~/docker/less.yaml").OK()
			refused := bed.Sh("docker compose -f ~/docker/less.yaml run --rm -T files run -- true").Exits(125).Says("paddock:")
			t.Log(refused.Stderr)
		})
	}
	bed.T = t
	bed.Sh(serve + " run -- echo inside").OK().Prints("inside\n")
}

func approveOnThePage(t *testing.T, link string) {
	page, token, _ := strings.Cut(link, "/?token=")
	request := func(method, path, token string) (int, []byte) {
		req, err := http.NewRequest(method, page+path, nil)
		check(t, err)
		req.Header.Set("Authorization", "Bearer "+token)
		response, err := http.DefaultClient.Do(req)
		check(t, err)
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		check(t, err)
		return response.StatusCode, body
	}
	var answer struct{ Pending []struct{ ID string } }
	testbed.Eventually(t, "a pending call", func() bool {
		_, body := request("GET", "/api/pending", token)
		check(t, json.Unmarshal(body, &answer))
		return len(answer.Pending) > 0
	})
	approve := "/api/calls/" + answer.Pending[0].ID + "/approve"
	if status, body := request("POST", approve, "wrong"); status != http.StatusUnauthorized {
		t.Errorf("with a wrong token: %d %s", status, body)
	}
	if status, body := request("POST", approve, token); status != http.StatusOK {
		t.Fatalf("with the token: %d %s", status, body)
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
