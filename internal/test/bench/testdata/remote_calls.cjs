// Usage: node remote_calls.cjs PACKAGES URL PADDOCK POLICY
// Prints the median time of a call in microseconds, for a direct connection and for one through paddock. They take turns.
const [packages, url, command, policy] = process.argv.slice(2);
const sdk = (name) => require("node:module").createRequire(packages + "/")(`@modelcontextprotocol/sdk/client/${name}.js`);
const [warmUps, rounds, calls] = [5, 21, 100];

async function main() {
  const transports = {
    direct: new (sdk("streamableHttp").StreamableHTTPClientTransport)(new URL(url)),
    relayed: new (sdk("stdio").StdioClientTransport)({ command, args: ["mcp", "run", "--policy", policy, "--url", url], env: process.env }),
  };
  const routes = Object.entries(transports).map(([name, transport]) => ({ name, transport, times: [], client: new (sdk("index").Client)({ name, version: "1" }) }));
  for (const { client, transport } of routes) await client.connect(transport);
  for (let round = -warmUps; round < rounds; round++) {
    for (const { client, times } of routes) {
      const start = performance.now();
      for (let i = 0; i < calls; i++) {
        const { content } = await client.callTool({ name: "echo", arguments: { message: "hello" } });
        if (content[0].text !== "Echo: hello") throw new Error(content[0].text);
      }
      if (round >= 0) times.push(((performance.now() - start) * 1000) / calls);
    }
  }
  console.log(JSON.stringify(Object.fromEntries(routes.map(({ name, times }) => [name, times.sort((a, b) => a - b)[rounds >> 1]]))));
  for (const { client } of routes) await client.close();
}

main();
