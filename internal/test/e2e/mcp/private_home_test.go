package mcp_test

import (
	"fmt"
	"testing"

	"paddock/internal/test/mcptest"
	"paddock/internal/test/testbed"
)

func TestRegistryServerDoesNotTakeAnOldMountPointForTheDirectory(t *testing.T) {
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		note := bed.Write("~/work/notes/a.txt", "a note")
		notes, other := bed.Path("~/work/notes"), bed.Mkdir("~/other")
		files := func(flags ...string) *mcptest.Process {
			flags = append(flags, "--name=files", "--rw", other, "--ro", mcptest.Packages(t))
			server := start(bed, mcpRun(bed, allowAll, flags, mcptest.Server(t, "filesystem", other, notes)...))
			server.Initialize()
			return server
		}
		refusesNotes := func(server *mcptest.Process) {
			server.Call("list_directory", fmt.Sprintf(`{"path": %q}`, notes))
			server.Expect(`"isError":true`)
			server.Call("write_file", fmt.Sprintf(`{"path": "%s/b.txt", "content": "lost"}`, notes))
			server.Expect(`"isError":true`)
			server.Close()
			server.Wait()
		}
		granted := files("--rw", notes)
		refusesNotes(files())
		granted.Call("read_text_file", fmt.Sprintf(`{"path": %q}`, note))
		granted.Expect("a note")
		granted.Close()
		granted.Wait()

		refusesNotes(files())
		if bed.Exists(dataDir + "/homes/mcp.files/work") {
			t.Error("the mount point is still there")
		}
	})
}

func TestOnlyMountPointsAreRemovedFromAPrivateHome(t *testing.T) {
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		// paddock 0.1.0 left these: an empty directory of mode 0700, and an empty read-only file.
		bed.Sh("mkdir ~/notes ~/mine ~/full && touch ~/file ~/own-file && mkdir -p " + dataDir + "/homes/h && cd " + dataDir + "/homes/h && " +
			"mkdir -m 700 notes full private && mkdir -m 755 mine && touch file own-file full/data && chmod 444 file").OK()
		key := bed.Write("~/key", "k")
		bed.Sandboxed("cat ~/key", "--home", "h", "--ro", key).OK().Prints("k")
		bed.Sandboxed("ls ~ | grep -v project", "--home", "h").OK().Prints("full\nmine\nown-file\nprivate\n")
	})
}

func TestTheToolsThatAPolicyHidesAreNamed(t *testing.T) {
	bed := testbed.New(t)
	server := start(bed, mcpRun(bed, "rules: [{tool: echo, action: allow}]", nil, mcptest.Sample(t)))
	server.Initialize()
	server.Request("tools/list", "{}")
	server.Expect(`"echo"`)
	server.Close()
	server.Wait()
	contains(t, server.Stderr(), "policy.yaml hides these tools", "append")
}
