package approvals

import (
	"os"
	"testing"

	"paddock/internal/test/mcptest"
	"paddock/internal/test/testbed"
)

const typeScriptAgent = `
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
const client = new Client({ name: "test", version: "0" });
await client.connect(new StdioClientTransport({ command: "paddock", args: ["mcp", "serve", "--root", "~/project"], env: process.env }));
console.log((await client.listTools()).tools.length, "tools");
for (const path of ["safe/yes.txt", "safe/no.txt"]) {
  console.log((await client.callTool({ name: "write_file", arguments: { path, content: "hi" } })).content[0].text);
}
await client.close();
`

func TestTheTypeScriptClientFromTheRegistry(t *testing.T) {
	u := newUser(t, testbed.New(t))
	u.Link(mcptest.Packages(t)+"/node_modules", "~/node_modules")
	agent := u.Command("node", u.Write("~/agent.mjs", typeScriptAgent))
	stdout, err := agent.StdoutPipe()
	check(t, err)
	agent.Stderr = os.Stderr
	check(t, agent.Start())
	printed := linesUntil(t, stdout)
	printed("8 tools")
	u.Paddock("mcp", "approve", u.pendingID("safe/yes.txt")).OK()
	printed("Wrote 2 bytes")
	u.Paddock("mcp", "reject", u.pendingID("safe/no.txt"), "--reason", "one is enough").OK()
	printed("one is enough")
	if check(t, agent.Wait()); u.Read("safe/yes.txt") != "hi" || u.Exists("safe/no.txt") {
		t.Fatal("the files do not match the decisions")
	}
}
