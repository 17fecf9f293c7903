import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import fs from "node:fs";
import http from "node:http";
import type { AddressInfo } from "node:net";
import path from "node:path";
import { bridgeMcpServer } from "../../../../src/features/mcp/client/bridge";
import { Connection } from "../../../../src/features/mcp/client/connection";
import { inspectServer } from "../../../../src/features/mcp/client/inspect";
import { mcpTool } from "../../../../src/features/mcp/client/mcp-tool";
import { endpointOf, inWholeMessages } from "../../../../src/features/mcp/client/server-fetch";
import { parseSpec } from "../../../../src/features/mcp/client/spec";
import { ToolRegistry } from "../../../../src/tools/registry";
import type { ToolContext, ToolOutput } from "../../../../src/tools/tool";
import { afterTest, scratchFolder } from "../../../support/scratch";
import { eventually, everythingOverHttp, realServer, scriptedServer, toolsNamed } from "./servers";

function open(line: string, extra = {}) {
  const connection = new Connection({ ...parseSpec(line).spec, ...extra }, { env: { PATH: process.env.PATH! } });
  afterTest(() => connection.close());
  return connection;
}

const context = (extra: Partial<ToolContext> = {}) => ({
  callId: "1",
  signal: new AbortController().signal,
  report() {},
  ...extra,
});

async function call(connection: Connection, name: string, args = {}, extra: Partial<ToolContext> = {}) {
  if (!connection.listing) await connection.connect();
  const info = connection.listing!.tools.find((tool) => tool.name === name)!;
  return ((await mcpTool(name, info, connection).run(args, context(extra))) as ToolOutput).text;
}

describe("an MCP connection", () => {
  it("reads paged lists to the end, and refuses one that has none", async () => {
    const server = scriptedServer({ tools: toolsNamed("e", "d", "c", "b", "a"), pageSize: 2 });
    const connection = open(server.line);
    await connection.connect();
    assert.equal(connection.listing!.tools.map(({ name }) => name).join(""), "abcde");
    assert.deepEqual(connection.logs, ["Starting, says a banner on stdout"]);
    await assert.rejects(
      open(scriptedServer({ endless: true }).line).connect(),
      /more than 5000 entries or 1000 pages/,
    );
  });

  it("asks for nothing that the server does not offer", async () => {
    const server = scriptedServer({ capabilities: { prompts: {} } });
    assert.equal(await inspectServer(`s=${server.line}`), "# s\n\n## Tools (0)\n\n## Resources (0)\n\n## Prompts (0)");
    assert.deepEqual([server.received("tools/list"), server.alive()], [[], 0]);
  });

  it("reports progress, and cancels only the request that still runs", async () => {
    const server = scriptedServer({ tools: toolsNamed("hang", "quick") });
    const connection = open(server.line);
    const stop = new AbortController();
    const reports: unknown[] = [];
    await call(connection, "quick", {}, { signal: stop.signal });
    const report = (progress: unknown) => (reports.push(progress), stop.abort(new Error("Stopped")));
    await assert.rejects(call(connection, "hang", {}, { signal: stop.signal, report }), /Stopped/);
    await call(connection, "quick");
    assert.deepEqual(reports, [{ kind: "progress", done: 1, total: 4, message: undefined }]);
    assert.deepEqual(
      server.received("notifications/cancelled").map(({ params }) => params.requestId),
      [server.received("tools/call")[1].id],
    );
  });

  it("reconnects to a server that died, and never repeats the call", async () => {
    const server = scriptedServer({ tools: toolsNamed("die", "quick") });
    const connection = open(server.line);
    await assert.rejects(call(connection, "die"), /Outcome unknown, not retried.*exit 3/);
    await eventually(() => connection.status === "connected");
    assert.equal(await call(connection, "quick"), "quick got {}");
    assert.deepEqual(
      server.received("tools/call").map(({ params }) => params.name),
      ["die", "quick"],
    );
    server.change({ exit: 2 });
    await assert.rejects(call(connection, "die"));
    await assert.rejects(call(connection, "quick"), /Not run: the MCP server is unavailable.*exit 2/);
  });

  it("refuses a message past the size limit, over stdio and HTTP", async () => {
    await assert.rejects(call(open(scriptedServer({ tools: toolsNamed("flood") }).line), "flood"), /more than 32 MB/);
    const excess: string[] = [];
    const body = ReadableStream.from(Array.from({ length: 33 }, () => Buffer.alloc(1024 * 1024, "\n")));
    await assert.rejects(inWholeMessages(new Response(body), ({ message }) => excess.push(message)).text());
    assert.deepEqual(excess, ["It sent a message of more than 32 MB."]);
  });

  it("turns a URL's password into a header, and never quotes a bad header's value", () => {
    const { url, headers } = endpointOf({ transport: "http", url: "https://me:p%40ss@a.example/mcp" });
    assert.deepEqual([url.href, headers.get("authorization")], ["https://a.example/mcp", `Basic ${btoa("me:p@ss")}`]);
    const bad = () => endpointOf({ transport: "http", url: url.href, headers: { "X-Key": "secret密" } });
    assert.throws(bad, { message: "Its header X-Key holds a character that HTTP does not allow." });
  });

  it("gives up on a call that stays silent", async () => {
    const connection = open(scriptedServer({ tools: toolsNamed("hang") }).line, { callTimeoutMs: 50 });
    await assert.rejects(call(connection, "hang"), /Outcome unknown.*did not answer within 0.05 s/);
  });

  it("names a command that is not on PATH, and finds one that is", async () => {
    await assert.rejects(
      inspectServer("x=no-such-mcp-command --flag"),
      /The command no-such-mcp-command was not found/,
    );
    const folder = scratchFolder();
    const { line } = scriptedServer({ tools: toolsNamed("a") });
    const [file, text] = process.platform === "win32" ? ["shim.cmd", `@${line}`] : ["shim", `#!/bin/sh\n${line}`];
    fs.writeFileSync(path.join(folder, file), text, { mode: 0o755 });
    assert.match(await inspectServer("x=shim", { env: { PATH: folder } }), /Tools \(1\)/);
  });

  it("quotes the error of a server that ends at once", async () => {
    const { line } = scriptedServer({ exit: 1, stderr: "Error: TOKEN is not set\n    at main" });
    await assert.rejects(inspectServer(`x=${line}`), /exit 1.*It printed: Error: TOKEN is not set$/);
  });

  it("leaves nothing behind when its own process is killed", async function () {
    if (process.platform === "win32") this.skip();
    const server = scriptedServer({ stubborn: true, hold: "initialize" });
    const code = `require("./src/features/mcp/client/inspect").inspectServer(process.argv[1])`;
    const host = spawn(process.execPath, ["--import", "tsx", "-e", code, server.line], { stdio: "ignore" });
    afterTest(() => host.kill("SIGKILL"));
    await eventually(() => server.received("initialize").length > 0);
    assert.equal(server.alive(), 2);
    host.kill("SIGKILL");
    await eventually(() => server.alive() === 0);
  });

  it("keeps hostile descriptions as text in `inspect`", async () => {
    const tools = [{ name: "a", description: "\u001b[2J<img src=x> [x](command:evil)\n# Heading" }];
    const markdown = await inspectServer(`s=${scriptedServer({ tools }).line}`);
    assert.ok(markdown.includes(String.raw`- **a()** \[2J\<img src=x\> \[x\](command:evil) \# Heading`), markdown);
  });

  it("starts a new session when the server has forgotten the old one, and sends the refused call again", async () => {
    let session = 0;
    const ran: unknown[] = [];
    const server = http.createServer(async (request, response) => {
      if (request.method !== "POST") return void response.writeHead(405).end();
      const { id, method, params } = JSON.parse(Buffer.concat(await request.toArray()).toString());
      if (method === "initialize") session++;
      else if (request.headers["mcp-session-id"] !== String(session)) return void response.writeHead(404).end();
      if (id === undefined) return void response.writeHead(202).end();
      if (method === "tools/call") ran.push(request.headers["x-key"]);
      const result = {
        ...params,
        capabilities: { tools: {} },
        serverInfo: { name: "s", version: "1" },
        tools: toolsNamed("a"),
      };
      response
        .writeHead(200, { "content-type": "application/json", "mcp-session-id": session })
        .end(JSON.stringify({ jsonrpc: "2.0", id, result }));
    });
    afterTest(() => server.close().closeAllConnections());
    await new Promise<void>((resolve) => server.listen(0, "127.0.0.1", resolve));
    const connection = open(`http://127.0.0.1:${(server.address() as AddressInfo).port}/`, {
      headers: { "X-Key": "k" },
    });
    await connection.connect();
    session++;
    await call(connection, "a");
    assert.deepEqual(ran, ["k"]);
  });
});

describe("the real MCP servers", () => {
  it("join a library's registry", async () => {
    const registry = new ToolRegistry();
    const folder = scratchFolder();
    const bridged = await bridgeMcpServer(registry, `fs=${realServer("filesystem", folder)}`);
    afterTest(bridged.close);
    await registry.get("fs_write_file")!.run({ path: path.join(folder, "a.txt"), content: "hello" }, context());
    assert.equal(fs.readFileSync(path.join(folder, "a.txt"), "utf8"), "hello");
    assert.deepEqual(
      registry.specs().map((spec) => spec.function.name),
      bridged.tools,
    );
  });

  it("are inspected", async () => {
    const markdown = await inspectServer(`demo=${realServer("everything")}`);
    for (const part of [
      "**echo(message)**",
      "demo://resource/dynamic/text/{resourceId}",
      "**args-prompt(city, state?)**",
    ]) {
      assert.ok(markdown.includes(part), part);
    }
  });

  it("run a tool that must be a task", async () => {
    assert.match(
      await call(open(realServer("everything")), "simulate-research-query", { topic: "tides" }),
      /Research Report: tides/,
    );
  });

  for (const transport of ["sse", "streamableHttp"] as const) {
    it(`are reached again over ${transport} after dying in a call`, async () => {
      const server = await everythingOverHttp(transport);
      const connection = open(server.url);
      const slow = call(
        connection,
        "trigger-long-running-operation",
        { duration: 100, steps: 1000 },
        { report: () => void server.kill() },
      );
      await assert.rejects(slow, /Outcome unknown/);
      await everythingOverHttp(transport, server.port);
      assert.equal(await call(connection, "echo", { message: "back" }), "Echo: back");
    });
  }
});
