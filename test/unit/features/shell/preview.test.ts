import assert from "node:assert/strict";
import { once } from "node:events";
import http from "node:http";
import net from "node:net";
import { text } from "node:stream/consumers";
import { needing } from "../../../support/pairings";
import { startChat, startOnRealFiles } from "../../../support/chat";
import { afterTest } from "../../../support/scratch";
import { call, posixOnly, turn } from "./support";

const SERVER = `const [port, host, says] = process.argv.slice(2);
const server = require("http").createServer((request, response) => response.end(says + request.url));
server.on("upgrade", (_, socket) => socket.write("HTTP/1.1 101 OK\\r\\nConnection: Upgrade\\r\\nUpgrade: websocket\\r\\n\\r\\n") && socket.pipe(socket));
server.listen(port, host, () => says === "silent" || console.log("http://localhost:" + server.address().port + "/app"));`;
const get = async (url) => (await fetch(url, { headers: { connection: "close" } })).text();

async function ownServer() {
  const server = http.createServer((_, response) => response.end("the user's"));
  afterTest(() => server.close());
  await once(server.listen(0, "127.0.0.1"), "listening");
  return server;
}

async function serve(h, command) {
  const known = h.state().shell.previews.length;
  await turn(h, call("run_background", { command, waitSec: 0 }));
  await h.until(() => h.state().shell.previews.length > known);
}

async function preview(h, args = "") {
  await h.send(`/preview ${args}`);
  assert.equal(h.opened.at(-1)?.kind, "url", h.noticesOf());
  return h.opened.at(-1).url;
}

describe("/preview", () => {
  const inSandbox = () => startChat({ files: { "server.js": SERVER } });

  needing("one network").it("reaches a server behind the wall, by WebSocket too, until its job ends", async () => {
    const h = await inSandbox();
    const free = await ownServer();
    const { port } = free.address();
    await once(free.close(), "close");
    await serve(h, `node server.js ${port} 127.0.0.1 page; true`);
    assert.deepEqual(h.state().shell.previews, [{ job: 1, row: h.items("tool")[0].id }]);
    const url = await preview(h);
    assert.deepEqual([url, await get(url), await preview(h)], [`http://127.0.0.1:${port}/app`, "page/app", url]);
    const [, socket] = await once(
      http.get(url, { headers: { connection: "Upgrade", upgrade: "websocket" } }),
      "upgrade",
    );
    socket.write("ping");
    assert.equal(String(await once(socket, "data")), "ping");
    await Promise.all([once(socket.resume(), "close"), h.send("/jobs stop 1")]);
    await assert.rejects(get(url));
    assert.deepEqual(h.state().shell.previews, []);
  });

  needing("one network").it("serves nothing at code-server's own address, but in its domain for the port", async () => {
    const h = await inSandbox();
    afterTest(() => delete process.env.VSCODE_PROXY_URI);
    process.env.VSCODE_PROXY_URI = "http://box.test:8443/proxy/{{port}}/";
    await serve(h, "node server.js 8443 127.0.0.1 page");
    const url = await preview(h);
    const { port } = new URL(url);
    const statuses = async (template, hosts) => {
      process.env.VSCODE_PROXY_URI = template;
      const ask = (host) => once(http.get(url, { agent: false, headers: { host } }), "response");
      return (await Promise.all(hosts.map(ask))).map(([response]) => response.resume().statusCode);
    };
    const hosts = [`preview.localhost:${port}`, `${port}.code.test`, "box.test:8443", `${port}.localhost:1`];
    assert.deepEqual(await statuses("https://code.test/proxy/{{port}}/", hosts), [200, 421, 421, 421]);
    assert.deepEqual(await statuses("https://{{port}}.code.test/", hosts), [200, 200, 421, 421]);
    assert.deepEqual(await statuses("https://{{port}}.{{host}}/", hosts), [200, 200, 421, 200]);
  });

  needing("namespaces").it(
    "takes another port where the user has that one, and finds a daemon that prints nothing",
    async () => {
      const h = await inSandbox();
      const { port } = (await ownServer()).address();
      await serve(h, `(setsid node server.js ${port} 0.0.0.0 silent &); sleep 100`);
      assert.equal(await get(await preview(h)), "silent/");
      assert.equal(await get(`http://127.0.0.1:${port}`), "the user's");
    },
  );

  needing("one network").it("opens the job that is named, and says what else is served", async () => {
    const h = await inSandbox();
    await serve(h, "node server.js 0 localhost first");
    await serve(h, "node server.js 0 127.0.0.1 second");
    assert.equal(await get(await preview(h, "1")), "first/app");
    assert.equal(await get(/http\S+/.exec(h.noticeAt(-1, "also-served"))[0]), "second/app");
  });

  needing("one network").it(
    "passes on a server's first words, and its answer to a client that has finished",
    async () => {
      const h = await inSandbox();
      const script = `require("net").createServer({ allowHalfOpen: true }, (s) => s.write("hi ") && s.pipe(s)).listen(0, "127.0.0.1")`;
      await serve(h, `node -e '${script}'`);
      const { port } = new URL(await preview(h));
      assert.equal(await text(net.connect(Number(port), "127.0.0.1").end("there")), "hi there");
    },
  );

  it("opens a server on the real files where it is, and refuses what serves nothing", async function () {
    posixOnly(this);
    const h = await startOnRealFiles({ files: { "server.js": SERVER }, answer: "yes" });
    await h.send("/preview");
    await turn(h, call("run_background", { command: "sleep 100", waitSec: 0 }));
    for (const args of ["1", "x"]) await h.send(`/preview ${args}`);
    assert.deepEqual(h.notices(), ["no-server", "no-server", "usage"]);
    await serve(h, "node server.js 0 127.0.0.1 real");
    assert.equal(await get(await preview(h)), "real/app");
  });
});
