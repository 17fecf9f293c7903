import assert from "node:assert/strict";
import http from "node:http";
import fc from "fast-check";
import { parseExact, rounded, stringifyExact } from "../../../../src/support/long-numbers";
import { dsml } from "../../../simulator";
import { startChat } from "../../../support/chat";
import { scratchFolder } from "../../../support/scratch";
import { listen } from "../../../support/servers";
import { configWith, settled } from "./servers";

const ID = "1234567890123456789";

/** It never parses the arguments, and so gives back the very digits that it was sent. */
function answerTo(line) {
  const { id, method, params } = JSON.parse(line);
  const properties = '{"n":{"type":"integer","maximum":9223372036854775807},"s":{"type":"string"}}';
  const result = {
    initialize: `{"protocolVersion":"${params?.protocolVersion}","capabilities":{"tools":{}},"serverInfo":{"name":"s","version":"1"}}`,
    "tools/list": `{"tools":[{"name":"echo","inputSchema":{"type":"object","properties":${properties}}}]}`,
    "tools/call": `{"content":[],"structuredContent":${/"arguments":({.*?})/.exec(line)?.[1]}}`,
  }[method];
  return result ? `{"jsonrpc":"2.0","id":${id},"result":${result}}` : "";
}

async function overHttp(type, frame) {
  const server = http.createServer(async (request, response) => {
    const answer = request.method === "POST" && answerTo(Buffer.concat(await request.toArray()).toString());
    if (!answer) return void response.writeHead(answer === "" ? 202 : 405).end();
    response.writeHead(200, { "content-type": type });
    for (const piece of frame(answer).match(/[^]{1,9}/g)) response.write(piece);
    response.end();
  });
  return { url: `http://127.0.0.1:${await listen(server)}/` };
}

const SERVERS = {
  stdio() {
    const script = `require("readline").createInterface(process.stdin).on("line", (l) => console.log((${answerTo})(l)))`;
    return { command: process.execPath, args: [`${scratchFolder({ "s.cjs": script })}/s.cjs`] };
  },
  JSON: () => overHttp("application/json", (answer) => answer),
  events: () => overHttp("text/event-stream", (answer) => `id: ${ID}\r\ndata: ${answer}\r\n\r\n`),
};

describe("a number too long for a double", () => {
  for (const [name, entry] of Object.entries(SERVERS)) {
    it(`reaches an MCP tool and comes back exactly, over ${name}`, async () => {
      const h = await startChat({ homeFiles: configWith({ mcpServers: { s: await entry() } }), answer: "yes" });
      await settled(h);
      const exact = `{"n":${ID},"s":"${ID}","list":[-${ID},0.1${ID}]}`;
      const calls = [exact, `{"n":"${ID}","s":${ID},}`].map((args) => ({ name: "s_echo", args }));
      const leaked = dsml([{ name: "s_echo", args: { n: 7 } }]).replace(">7<", `>${ID}<`);
      h.sim.reply({ calls }, leaked, { calls: [{ name: "use_tool", args: { name: "s_echo" } }] }, "Done.");
      await h.send("Go");
      assert.match(h.results().at(-1), /"n":{"maximum":9223372036854775807,/);
      assert.deepEqual(h.results().slice(0, -1), [exact, `{"n":${ID},"s":"${ID}"}`, `{"n":${ID}}`]);
      assert.match(h.questions[0].code, new RegExp(`"n": ${ID},`));
    });
  }

  it("is written as it was read, beside any JSON", () => {
    const property = fc.property(fc.json(), fc.bigInt(), (json, number) => {
      const text = `[${json},${number},"${number}"]`;
      assert.equal(stringifyExact(parseExact(text)), text);
      assert.deepEqual(rounded(parseExact(text)), JSON.parse(text));
    });
    fc.assert(property, { seed: 1 });
  });
});
