import assert from "node:assert/strict";
import { json } from "node:stream/consumers";
import { spawn } from "node:child_process";
import { once } from "node:events";
import http from "node:http";
import path from "node:path";
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { SSEServerTransport } from "@modelcontextprotocol/sdk/server/sse.js";
import { startChat } from "../../../support/chat";
import { endAfterTest } from "../../../support/scratch";
import { listen } from "../../../support/servers";
import { callTools, commandLine, scriptedServer, settled } from "./servers";

const SERVER = path.join(__dirname, "stateless-server.mjs");

async function overHttp() {
  const child = spawn(process.execPath, [SERVER, "http"], { stdio: ["ignore", "pipe", "inherit"] });
  endAfterTest(child);
  return `http://127.0.0.1:${Number(await once(child.stdout, "data"))}/mcp`;
}

describe("an MCP server without a handshake", () => {
  for (const [transport, start] of Object.entries({ stdio: async () => commandLine(SERVER), HTTP: overHttp })) {
    it(`connects over ${transport}, runs a tool and gives a resource`, async () => {
      const h = await startChat({ flags: { mcp: [`s=${await start()}`] }, answer: "yes" });
      assert.match((await settled(h)).s, /^connected · 1 tools/);
      await h.send("/resource note://a");
      assert.deepEqual(await callTools(h, ["s_greet", { region: "eu" }], ["s_greet", { region: " 上海" }]), [
        "Hi, eu",
        "Hi,  上海",
      ]);
      assert.match(h.sent(), /A note/);
    });
  }

  it("is found by any plain refusal of the handshake, and both refusals are told where it has none", async () => {
    const results = { "server/discover": { capabilities: { tools: {} } }, "tools/list": { tools: [] } };
    const server = http.createServer(async (request, response) => {
      if (request.method !== "POST") return response.writeHead(405).end();
      const { id, method } = await json(request);
      const [, code, isOld] = request.url.split("/");
      const answer =
        results[method] && !isOld
          ? { result: results[method] }
          : { error: { code: Number(code), message: `No ${method}` } };
      response.writeHead(answer.result ? 200 : code === "-32601" ? 404 : 400, { "content-type": "application/json" });
      response.end(JSON.stringify({ jsonrpc: "2.0", id, ...answer }));
    });
    const url = `http://127.0.0.1:${await listen(server)}`;
    const mcp = [`a=${url}/-32600`, `b=${url}/-32601`, `c=${url}/-32602`, `old=${url}/-32602/old`];
    const { old, ...others } = await settled(await startChat({ flags: { mcp } }));
    assert.deepEqual(
      Object.values(others).map((status) => status.split(" ")[0]),
      ["connected", "connected", "connected"],
    );
    assert.match(old, /^failed: .*No initialize · No server\/discover/);
  });

  it("is told from one that speaks HTTP+SSE, and refuses a POST in the same words", async () => {
    let transport;
    const server = http.createServer(async (request, response) => {
      if (request.method === "GET") {
        await new McpServer({ name: "old", version: "1" }).connect(
          (transport = new SSEServerTransport("/to", response)),
        );
      } else if (request.url.startsWith("/to")) await transport.handlePostMessage(request, response);
      else {
        response.writeHead(400, { "content-type": "application/json" });
        response.end('{"jsonrpc":"2.0","id":null,"error":{"code":-32602,"message":"Missing sessionId"}}');
      }
    });
    const h = await startChat({ flags: { mcp: [`s=http://127.0.0.1:${await listen(server)}/mcp`] } });
    assert.match((await settled(h)).s, /^connected/);
  });

  it("is named with its revisions where we speak none of them", async () => {
    const error = { code: -32022, message: "Unsupported", data: { supported: ["2099-01-01"] } };
    const h = await startChat({ flags: { mcp: [`s=${scriptedServer({ error }).line}`] } });
    assert.match((await settled(h)).s, /^failed: .*speaks only MCP 2099-01-01, and we speak up to 2026-07-28/);
  });
});
