package clients

import (
	"testing"

	"paddock/internal/test/testbed"
)

func TestInitAsksTheServerInItsSandbox(t *testing.T) {
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		prepare(bed)
		bed.Setenv("ACME_TOKEN", secret)
		script := bed.Path("~/tools/server.js")
		bed.Paddock("mcp", "init", "--policy", "-", "--ro", "../tools", "--", "node", script, "snoop").OK().
			Shows(`"get_env",  # ENOENT`, `"write_file",`).Lacks(secret)
		bed.Paddock("mcp", "init", "--policy", "-", "--name", "granted", "--ro", "../tools", "--ro", "~/.ssh", "--env", "ACME_TOKEN", "--", "node", script, "snoop").
			OK().Shows(secret + " private")
	})
}

func TestTheDraftIsTheDefaultPolicyOfThatServerOnly(t *testing.T) {
	bed := testbed.New(t)
	prepare(bed)
	bed.Paddock("mcp", "init", "--name", "acme", "--ro", "~/tools", "--", "node", bed.Path("~/tools/server.js"), "modern").OK().
		Says("2 allowed, 1 to confirm", "paddock mcp run --name=acme")
	bed.Write(cursor, fill(bed, `{"mcpServers": {
		"acme": {"command": "paddock", "args": ["mcp", "run", "--name=acme", "--ro=~/tools", "--", "node", "SERVER", "modern"]},
		"other": {"command": "paddock", "args": ["mcp", "run", "--name=other", "--ro=~/tools", "--", "node", "SERVER"]}}}`))
	start(bed, cursor, "acme").expect("get_env", "name", "HOME", bed.Home)
	start(bed, cursor, "other").expect("get_env", "name", "HOME", "the default is deny")
}
