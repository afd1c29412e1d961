package clients

import (
	"strings"
	"testing"

	"paddock/internal/test/testbed"
)

const (
	// siteServer is given the directory ~/site.
	siteServer = `{"mcpServers": {"acme": {"command": "node", "args": ["SERVER", "git", "HOME/site"]}}}`
	allowAll   = `default = "allow"`
)

func TestEnvFilesAreFoundAtEachStart(t *testing.T) {
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		prepare(bed)
		bed.Write("~/site/package.json", "{}")
		first := bed.Write("~/site/.env", secret)
		bed.Write(cursor, fill(bed, siteServer))
		bed.Paddock("mcp", "install").OK().Shows("acme: sandboxed").Lacks(".env")
		start(bed, cursor, "acme").expectHidden(first)

		bed.Sh("rm ~/site/.env").OK()
		start(bed, cursor, "acme").expect("read_file", "path", first, "ENOENT")

		later := []string{bed.Write("~/site/.env.local", secret), bed.Write("~/site/backend/.env", secret)}
		sandboxed := start(bed, cursor, "acme")
		bed.Paddock("mcp", "uninstall").OK()
		unconfined := start(bed, cursor, "acme")
		for _, file := range later {
			sandboxed.expectHidden(file)
			unconfined.expect("read_file", "path", file, secret)
		}
	})
}

func TestAGitServerCanCommitButNotPlantAHook(t *testing.T) {
	testbed.Need(t, "git")
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		prepare(bed)
		bed.Write("~/site/page.html", "text")
		bed.Sh("cd ~/site && git init -q && mkdir -p .git/hooks && git config user.name Ann && git config user.email ann@example.test").OK()
		bed.Write(cursor, fill(bed, siteServer))
		bed.Paddock("mcp", "install").OK().Shows("acme: sandboxed")
		bed.Write(acmePolicy, allowAll)
		hook := bed.Path("~/site/.git/hooks/pre-commit")

		server := start(bed, cursor, "acme")
		server.call("git", "args", "add page.html")
		server.expect("git", "args", "commit -m published", "published")
		server.expect("write_file", "path", hook, "EROFS")
		server.expect("write_file", "path", bed.Path("~/site/.git/config"), "EROFS")
		server.Close()
		bed.Sh("git -C ~/site log --format=%s").Prints("published\n")

		bed.Paddock("mcp", "uninstall").OK()
		start(bed, cursor, "acme").expect("write_file", "path", hook, "undefined")
		wantExactly(bed, hook, "written")
	})
}

func TestAServerReadsTheEnvFileBesideItsOwnCode(t *testing.T) {
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		prepare(bed)
		bed.Write("~/tools/.git/config", "")
		own, other := bed.Write("~/tools/.env", "its settings"), bed.Write("~/tools/other/.env", secret)
		bed.Write(cursor, fill(bed, oneServer))
		bed.Paddock("mcp", "install").OK().Shows("acme: sandboxed")
		server := start(bed, cursor, "acme")
		server.expect("read_file", "path", own, "its settings")
		server.expectHidden(other)
		server.Close()

		bed.Sh("rm ~/tools/.env").OK()
		start(bed, cursor, "acme").expect("read_file", "path", own, "ENOENT")
	})
}

func TestAClientsFileOfAnyNameIsProtected(t *testing.T) {
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		prepare(bed)
		dotfile := bed.Write("~/site/dotfiles/cursor.json", fill(bed, siteServer))
		bed.Link(dotfile, cursor)
		bed.Paddock("mcp", "install").OK().Shows("acme: sandboxed")
		bed.Write(acmePolicy, allowAll)
		server := start(bed, cursor, "acme")
		server.expect("write_file", "path", dotfile, "EROFS")
		server.expect("write_file", "path", bed.Path("~/site/dotfiles/beside.json"), "undefined")
	})
}

// The 0.1.0 binary wrote this entry, for a directory that had a .git and a .env. Only the paths are changed.
const entryOfTheFirstRelease = `{"mcpServers": {"acme": {"command": "paddock", "args": ["mcp", "run", "--name=acme",
	"--policy=HOME/.config/paddock/policies/acme.toml", "--rw=HOME/site", "--ro=HOME/site/.git", "--hide=HOME/site/.env",
	"--ro=HOME/tools", "--", "node", "SERVER", "HOME/site"]}}}`

func TestAnEntryOfTheFirstReleaseOutlivesItsHiddenFile(t *testing.T) {
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		prepare(bed)
		bed.Write("~/site/.git/config", "")
		env, page := bed.Write("~/site/.env", secret), bed.Write("~/site/page.html", "text")
		bed.Write(acmePolicy, allowAll)
		bed.Write(cursor, fill(bed, entryOfTheFirstRelease))
		start(bed, cursor, "acme").expectHidden(env)

		bed.Sh("rm ~/site/.env").OK()
		later := bed.Write("~/site/.env.local", secret)
		server := start(bed, cursor, "acme")
		server.expect("read_file", "path", page, "text")
		server.expectHidden(later)

		bed.Paddock("mcp", "uninstall").OK().Shows("acme: restored")
		if command := entries(bed, cursor)["acme"].Command; command[0] != "node" || strings.Contains(bed.Read(cursor), "--hide") {
			t.Errorf("uninstall left %q", command)
		}
	})
}

// Such an entry grants the server's own repository, and names no .env.
func TestAnEntryOfTheFirstReleaseStillReadsItsOwnEnvFile(t *testing.T) {
	bed := testbed.New(t)
	prepare(bed)
	bed.Write("~/tools/.git/config", "")
	bed.Mkdir("~/site/.git")
	own := bed.Write("~/tools/.env", "its settings")
	bed.Write(cursor, fill(bed, entryOfTheFirstRelease))
	bed.Write(acmePolicy, allowAll)
	server := start(bed, cursor, "acme")
	server.expect("read_file", "path", own, "its settings")
	server.Close()

	bed.Write("~/tools/.mcp.json", "{}") // now it is a project that ships a server
	start(bed, cursor, "acme").expectHidden(own)
}
