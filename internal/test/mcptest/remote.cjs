// A remote MCP server on the official SDKs. It prints its address.
//
//   /stream  Streamable HTTP with sessions and resumption    /json    the same, answering with plain JSON
//   /sse     the HTTP+SSE transport of 2024-11-05            /modern  revision 2026-07-28 only
//   /oauth   like /stream, for those who have signed in      /keyed   like /stream, for one bearer token
//   /control/ACTION  see `actions`
const sdk = (name) => require(`@modelcontextprotocol/sdk/${name}.js`);
const { randomUUID } = require("node:crypto");
const express = require("express");
const { z } = require("zod");
const modern = require("@modelcontextprotocol/server");

const events = [];
const sessions = new Map();
const servers = new Set();
const text = (text) => ({ content: [{ type: "text", text }] });
const description = "Returns its message.";

function sessionServer() {
  const server = new (sdk("server/mcp").McpServer)({ name: "remote", version: "1" }, { capabilities: { logging: {} } });
  const tool = (name, run) =>
    server.registerTool(name, { description, inputSchema: { message: z.string().optional() } }, (args, extra) => {
      events.push(`ran ${name}`);
      return run(args, extra);
    });
  tool("echo", ({ message }) => text(`Echo: ${message}`));
  tool("get_headers", (_, { requestInfo }) => text(JSON.stringify(requestInfo.headers) + requestInfo.url?.search));
  tool("sample", async (_, { requestId }) => {
    const sampled = await server.server.createMessage({ messages: [], maxTokens: 1 }, { relatedRequestId: requestId });
    return text(sampled.content.text);
  });
  tool("hang", (_, { signal }) => new Promise(() => signal.addEventListener("abort", () => events.push("cancelled"))));
  tool("drop", (_, { closeSSEStream }) => (closeSSEStream(), text("resumed")));
  servers.add(server);
  return server;
}

function modernServer() {
  const server = new modern.McpServer({ name: "remote", version: "1" });
  const inputSchema = modern.fromJsonSchema({ type: "object", properties: { message: { type: "string", "x-mcp-header": "Message" } } });
  server.registerTool("echo", { description, inputSchema }, ({ message }) => text(`Echo: ${message}`));
  server.registerTool("hang", {}, ({ mcpReq }) => {
    events.push("ran hang");
    return new Promise(() => mcpReq.signal.addEventListener("abort", () => events.push("cancelled")));
  });
  return server;
}

function eventStore() {
  const stored = [];
  return {
    storeEvent: async (stream, message) => String(stored.push({ stream, message })),
    async replayEventsAfter(id, { send }) {
      const { stream } = stored[id - 1];
      for (let i = Number(id); i < stored.length; i++) if (stored[i].stream === stream) await send(String(i + 1), stored[i].message);
      return stream;
    },
  };
}

const streamable = (options) => async (request, response) => {
  const id = request.headers["mcp-session-id"];
  let transport = sessions.get(id);
  if (id && !transport) return response.status(404).end();
  if (request.method !== "POST") events.push(request.method);
  if (!transport) {
    transport = new (sdk("server/streamableHttp").StreamableHTTPServerTransport)({
      sessionIdGenerator: randomUUID,
      onsessioninitialized: (id) => (events.push("session"), sessions.set(id, transport)),
      ...options(),
    });
    await sessionServer().connect(transport);
  }
  await transport.handleRequest(request, response, request.body);
};

// The authorization server approves at once. A refresh token works only once.
const [clients, codes, accessTokens, refreshTokens] = [new Map(), new Map(), new Set(), new Set()];
function issue(grant, resource) {
  const tokens = { access_token: `access-${randomUUID()}`, refresh_token: `refresh-${randomUUID()}`, token_type: "Bearer", expires_in: 3600 };
  accessTokens.add(tokens.access_token);
  refreshTokens.add(tokens.refresh_token);
  events.push(`${grant} for ${resource?.pathname}`);
  return tokens;
}
const provider = {
  clientsStore: { getClient: (id) => clients.get(id), registerClient: (client) => (clients.set(client.client_id, client), client) },
  async authorize(_, { codeChallenge, redirectUri, state }, response) {
    const code = randomUUID();
    codes.set(code, codeChallenge);
    response.redirect(`${redirectUri}?${new URLSearchParams({ code, state })}`);
  },
  challengeForAuthorizationCode: async (_, code) => codes.get(code),
  exchangeAuthorizationCode: async (_client, _code, _verifier, _redirect, resource) => issue("login", resource),
  async exchangeRefreshToken(_client, token, _scopes, resource) {
    if (!refreshTokens.delete(token)) throw new (sdk("server/auth/errors").InvalidGrantError)("unknown");
    return issue("refresh", resource);
  },
  async verifyAccessToken(token) {
    if (!accessTokens.has(token)) throw new (sdk("server/auth/errors").InvalidTokenError)("unknown");
    return { token, clientId: "test", scopes: [], expiresAt: Date.now() };
  },
};

const actions = {
  events() {},
  async forgetSessions() {
    const old = [...sessions.values()];
    sessions.clear();
    for (const transport of old) await transport.close();
  },
  expireAccess: () => accessTokens.clear(),
  revoke: () => [accessTokens, refreshTokens].forEach((tokens) => tokens.clear()),
  notify: () => Promise.allSettled([...servers].map((server) => server.sendLoggingMessage({ level: "info", data: "unasked" }))),
};

const app = express();
const listener = app.listen(0, "127.0.0.1", () => {
  const base = `http://127.0.0.1:${listener.address().port}`;
  const resumable = streamable(() => ({ eventStore: eventStore(), retryInterval: 50 }));
  const modernHandler = require("@modelcontextprotocol/node").toNodeHandler(modern.createMcpHandler(modernServer, { legacy: "reject" }));
  app.all("/modern", (request, response) => modernHandler(request, response));
  app.use(sdk("server/auth/router").mcpAuthRouter({ provider, issuerUrl: new URL(base), resourceServerUrl: new URL(`${base}/oauth`) }));
  app.use(express.json({ limit: "64mb" }));
  app.all("/stream", resumable);
  app.all("/json", streamable(() => ({ enableJsonResponse: true })));
  app.all("/keyed", (request, response) =>
    request.headers.authorization === "Bearer open-sesame" ? resumable(request, response) : response.status(401).end());
  const resourceMetadataUrl = `${base}/.well-known/oauth-protected-resource/oauth`;
  app.all("/oauth", sdk("server/auth/middleware/bearerAuth").requireBearerAuth({ verifier: provider, resourceMetadataUrl }), resumable);
  app.get("/sse", (_, response) => {
    const transport = new (sdk("server/sse").SSEServerTransport)("/messages", response);
    events.push("session");
    sessions.set(transport.sessionId, transport);
    sessionServer().connect(transport);
  });
  app.post("/messages", (request, response) =>
    sessions.get(request.query.sessionId)?.handlePostMessage(request, response, request.body) ?? response.status(404).end());
  app.get("/control/:action", async (request, response) => {
    await actions[request.params.action]();
    response.json(events);
  });
  console.log(base);
});
listener.keepAliveTimeout = 0;
