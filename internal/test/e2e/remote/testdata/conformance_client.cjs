// Usage: node conformance_client.cjs PACKAGES PADDOCK POLICY URL
// Calls each tool through paddock. When paddock asks for a login, it does what the user would.
const { spawn } = require("node:child_process");
const { once } = require("node:events");
const [packages, paddock, policy, url] = process.argv.slice(2);
const sdk = (name) => require("node:module").createRequire(packages + "/")(`@modelcontextprotocol/sdk/${name}.js`);
const context = JSON.parse(process.env.MCP_CONFORMANCE_CONTEXT ?? "{}");

async function useTools() {
  const client = new (sdk("client/index").Client)({ name: "test", version: "1" }, { capabilities: { elicitation: { form: { applyDefaults: true } } } });
  client.setRequestHandler(sdk("types").ElicitRequestSchema, async () => ({ action: "accept", content: {} }));
  const args = ["mcp", "run", "--name=suite", "--policy", policy, "--url", url];
  try {
    await client.connect(new (sdk("client/stdio").StdioClientTransport)({ command: paddock, args, env: process.env }));
    for (const { name } of (await client.listTools()).tools) {
      const result = await client.callTool({ name, arguments: { a: 1, b: 2 } });
      if (result.isError) throw new Error(result.content[0].text);
    }
  } finally {
    await client.close();
  }
}

async function login() {
  const id = process.env.MCP_CONFORMANCE_SCENARIO === "auth/basic-cimd" ? "https://conformance-test.local/client-metadata.json" : context.client_id;
  const env = { ...process.env, PADDOCK_CLIENT_SECRET: context.client_secret ?? "" };
  const child = spawn(paddock, ["mcp", "login", "suite", ...(id ? ["--client-id", id] : [])], { env, stdio: ["ignore", "pipe", "inherit"] });
  child.stdout.once("data", (link) => fetch(String(link).trim()));
  const [code] = await once(child, "exit");
  if (code !== 0) throw new Error("the login failed");
}

async function main() {
  for (let logins = 0; ; logins++) {
    try {
      return await useTools();
    } catch (error) {
      if (logins === 2 || !error.message.includes("paddock mcp login suite")) throw error;
      await login();
    }
  }
}

main();
