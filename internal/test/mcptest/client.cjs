// Usage: node client.cjs PACKAGES 1|2 CALLS COMMAND...
// Lists the tools and makes the calls, a JSON list of [tool, arguments], with an official TypeScript client.
const [packages, major, calls, command, ...args] = process.argv.slice(2);
const load = require("node:module").createRequire(packages + "/");
const [clientModule, stdioModule] = major === "1" ? ["sdk/client/index.js", "sdk/client/stdio.js"] : ["client", "client/stdio"];
const { Client } = load("@modelcontextprotocol/" + clientModule);
const { StdioClientTransport } = load("@modelcontextprotocol/" + stdioModule);

async function main() {
  const client = new Client({ name: "test", version: "1" }, { capabilities: { sampling: {} }, versionNegotiation: { mode: "auto" } });
  client.onerror = (error) => console.log("protocol error:", error.message);
  client.setRequestHandler(
    major === "1" ? load("@modelcontextprotocol/sdk/types.js").CreateMessageRequestSchema : "sampling/createMessage",
    async () => ({ model: "test", role: "assistant", content: { type: "text", text: "sampled by the client" } }),
  );
  await client.connect(new StdioClientTransport({ command, args, env: process.env }), { timeout: 180_000 });
  console.log("revision:", client.getNegotiatedProtocolVersion?.());
  const { tools } = await client.listTools();
  console.log("tools:", tools.map((tool) => tool.name).sort().join(" ") + ".");
  for (const [name, input] of JSON.parse(calls)) {
    const result = await client.callTool({ name, arguments: input });
    console.log(result.isError ? "error:" : "ok:", result.content[0].text);
  }
  await client.close();
}

main();
