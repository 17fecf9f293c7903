// A server from the official SDK that speaks only the stateless revision: stateless-server.mjs [http]
import http from "node:http";
import { Readable } from "node:stream";
import { createMcpHandler, McpServer } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";
import * as z from "zod";

function makeServer() {
  const server = new McpServer({ name: "stateless", version: "1" });
  const inputSchema = z.object({ region: z.string().meta({ "x-mcp-header": "Region" }) });
  server.registerTool("greet", { inputSchema }, ({ region }) => ({
    content: [{ type: "text", text: `Hi, ${region}` }],
  }));
  server.registerResource("note", "note://a", {}, ({ href }) => ({ contents: [{ uri: href, text: "A note" }] }));
  return server;
}

if (process.argv[2] === "http") {
  const handler = createMcpHandler(makeServer, { legacy: "reject" });
  const server = http.createServer(async (request, response) => {
    const { method, headers, url } = request;
    const body = method === "POST" ? Readable.toWeb(request) : undefined;
    const answer = await handler.fetch(
      new Request(`http://127.0.0.1${url}`, { method, headers, body, duplex: "half" }),
    );
    response.writeHead(answer.status, Object.fromEntries(answer.headers));
    for await (const bytes of answer.body ?? []) response.write(bytes);
    response.end();
  });
  server.listen(0, "127.0.0.1", () => console.log(server.address().port));
} else serveStdio(makeServer, { legacy: "reject" });
