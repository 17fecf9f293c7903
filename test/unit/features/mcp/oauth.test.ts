import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import http from "node:http";
import type { AddressInfo } from "node:net";
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import { startChat } from "../../../support/chat";
import { afterTest } from "../../../support/scratch";
import { callTools, configWith, settled } from "./servers";

async function listen(handle: http.RequestListener) {
  const server = http.createServer(handle);
  afterTest(() => server.close().closeAllConnections());
  await new Promise<void>((resolve) => server.listen(0, "127.0.0.1", resolve));
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
}

const reply = (response, body, status = 200) =>
  void response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(body));

/** An MCP server behind OAuth, with its authorization server on another port. */
async function protectedServer(
  options: { page?: string; refuse?: boolean; iss?: (own: string) => string; claims?: string } = {},
) {
  const state = {
    access: "",
    refresh: "",
    issued: 0,
    registered: 0,
    headersSeen: [] as unknown[],
    asked: new URLSearchParams(),
  };
  const issuer = await listen(async (request, response) => {
    const { pathname, searchParams } = new URL(request.url!, issuer);
    const body = Buffer.concat(await request.toArray()).toString();
    if (request.headers["x-team"]) state.headersSeen.push(pathname);
    if (pathname === "/register" && JSON.parse(body).application_type !== "native")
      return reply(response, { error: "invalid_redirect_uri" }, 400);
    if (pathname === "/register")
      return reply(response, { ...JSON.parse(body), client_id: `client-${++state.registered}` }, 201);
    if (pathname === "/authorize") {
      state.asked = searchParams;
      const outcome = options.refuse ? "error=access_denied" : "code=the-code";
      const from = options.iss?.(issuer) ? `&iss=${options.iss(issuer)}` : "";
      return void response
        .writeHead(302, {
          location: `${searchParams.get("redirect_uri")}?${outcome}${from}&state=${searchParams.get("state")}`,
        })
        .end();
    }
    if (pathname !== "/token") {
      const endpoints = {
        authorization_endpoint: options.page ?? `${issuer}/authorize`,
        token_endpoint: `${issuer}/token`,
        registration_endpoint: `${issuer}/register`,
      };
      return reply(response, {
        issuer: options.claims ?? issuer,
        authorization_response_iss_parameter_supported: Boolean(options.iss),
        ...endpoints,
        response_types_supported: ["code"],
        code_challenge_methods_supported: ["S256"],
      });
    }
    const form = new URLSearchParams(body);
    const challenge = createHash("sha256")
      .update(form.get("code_verifier") ?? "")
      .digest("base64url");
    const byCode = form.get("code") === "the-code" && challenge === state.asked.get("code_challenge");
    if (!byCode && form.get("refresh_token") !== state.refresh) return reply(response, { error: "invalid_grant" }, 400);
    [state.access, state.refresh] = [`access-${++state.issued}`, `refresh-${state.issued}`];
    reply(response, { access_token: state.access, refresh_token: state.refresh, token_type: "Bearer" });
  });
  const origin = await listen(async (request, response) => {
    if (request.url === "/about")
      return reply(response, { resource: `${origin}/mcp`, authorization_servers: [issuer] });
    if (request.method !== "POST") return void response.writeHead(405).end();
    if (request.headers.authorization !== `Bearer ${state.access}`) {
      return void response
        .writeHead(401, { "www-authenticate": `Bearer resource_metadata="${origin}/about", scope="notes"` })
        .end();
    }
    const server = new McpServer({ name: "guarded", version: "1" });
    server.registerTool("team", {}, () => ({ content: [{ type: "text", text: String(request.headers["x-team"]) }] }));
    const transport = new StreamableHTTPServerTransport({ sessionIdGenerator: undefined });
    await server.connect(transport);
    await transport.handleRequest(request, response);
  });
  return { url: `${origin}/mcp`, state };
}

async function chatWith(url: string, entry = {}) {
  const visits: string[] = [];
  const open = async ({ url: page }) => {
    visits.push(page);
    const forged = await fetch(`${new URL(page).searchParams.get("redirect_uri")}?code=forged&state=wrong`);
    assert.equal(forged.status, 400);
    await fetch(page);
  };
  const homeFiles = configWith({ mcpServers: { s: { url, headers: { "X-Team": "blue" }, ...entry } } });
  return { h: await startChat({ homeFiles, answer: "yes", frontEnd: { open } }), visits };
}

describe("OAuth for MCP servers", () => {
  it("signs in only when asked to, keeps and refreshes the tokens, and forgets them", async () => {
    const { url, state } = await protectedServer({ iss: (own) => own });
    const { h, visits } = await chatWith(url);
    assert.match((await settled(h)).s, /asks you to sign in/);
    assert.deepEqual([visits, state.registered], [[], 0]);

    await h.chat.dispatch(h.items("notice")[0].actions[0].intent);
    assert.match((await settled(h)).s, /^connected/);
    assert.deepEqual([state.asked.get("scope"), state.asked.get("resource")], ["notes", url]);

    await h.reopen();
    await settled(h);
    state.access = "expired";
    assert.deepEqual(await callTools(h, ["s_team"]), ["blue"]);
    assert.match([...h.secrets.values()].join(), /access-2/);
    assert.deepEqual([visits.length, state.headersSeen], [1, []]);

    await h.send("/mcp logout s");
    assert.match((await settled(h)).s, /asks you to sign in/);
    assert.deepEqual([...h.secrets.values()], [undefined]);
  });

  it("uses a configured client, and asks again when the grant is withdrawn", async () => {
    const { url, state } = await protectedServer();
    const { h } = await chatWith(url, { oauth: { clientId: "ours", scopes: "read write" } });
    await h.send("/mcp login s");
    await settled(h);
    assert.deepEqual([state.asked.get("client_id"), state.registered], ["ours", 0]);
    assert.match(
      `${state.asked.get("scope")} ${state.asked.get("redirect_uri")}`,
      /^read write http:..localhost:\d+.callback$/,
    );
    state.access = state.refresh = "withdrawn";
    assert.match((await callTools(h, ["s_team"]))[0], /^Not run.*sign in/);
    assert.match((await settled(h)).s, /asks you to sign in/);
  });

  it("redeems no code from another issuer, or from none where one was promised", async () => {
    const other = "https://other.example";
    for (const options of [{ iss: () => other }, { iss: () => "" }, { iss: () => other, claims: other }]) {
      const { url, state } = await protectedServer(options);
      const { h } = await chatWith(url);
      await h.send("/mcp login s");
      assert.deepEqual([h.notices().at(-1), state.issued, h.secrets.size], ["mcp-login-refused", 0, 0]);
    }
  });

  it("is answered at the address that the file gives, if that is on this machine", async () => {
    const { url, state } = await protectedServer();
    const { h } = await chatWith(url, { oauth: { redirectUri: "http://127.0.0.1/oauth/back" }, scopes: ["a", "b"] });
    await h.send("/mcp login s");
    assert.match(`${state.asked.get("scope")} ${state.asked.get("redirect_uri")}`, /^a b http:.*\/oauth\/back$/);
    const away = await chatWith(url, { oauth: { redirectUri: "https://other.example/back" } });
    await away.h.send("/mcp login s");
    assert.deepEqual([away.visits, /redirectUri/.test(away.h.noticesOf())], [[], true]);
  });

  it("stores nothing when refused, and opens nothing but a web page", async () => {
    const refused = await chatWith((await protectedServer({ refuse: true })).url);
    await refused.h.send("/mcp login s");
    assert.match(refused.h.noticeAt(-1, "mcp-login-refused"), /: access_denied$/);
    assert.equal(refused.h.secrets.size, 0);
    const odd = await chatWith((await protectedServer({ page: "command:workbench.action.quit" })).url);
    await odd.h.send("/mcp login s");
    assert.equal(odd.h.notices().at(-1), "mcp-login-page");
    assert.deepEqual(odd.visits, []);
  });
});
