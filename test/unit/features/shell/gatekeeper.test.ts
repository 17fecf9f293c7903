import assert from "node:assert/strict";
import fs from "node:fs";
import net from "node:net";
import path from "node:path";
import { listen } from "../../../support/servers";
import { serveRegistry } from "../../run/gate/registry";
import { describeOnLinux, itWith, node } from "../../run/tree/support";
import { sh, start } from "./sandbox-chat";

const database = () => listen(net.createServer((socket) => socket.end("one row")));
const query = (port, more = {}) => sh(node(`net.connect(${port}, "127.0.0.1").pipe(process.stdout)`), more);
const lastCard = (h) => h.items().findLast(({ kind }) => kind === "card");
const asked = (h) => h.questions.map(({ title }) => title);

describeOnLinux("what passes the sandbox's gate", function () {
  this.timeout(30_000);

  it("asks once for a service, tells the model, remembers it for the project, and lets it be revoked", async () => {
    const port = await database();
    const h = await start({}, { answer: "always" });
    const [refused, ...granted] = await h.turn(query(port), query(port, { reach: String(port) }), query(port));
    assert.match(refused, /ECONNREFUSED[^]*reach:/);
    assert.deepEqual(
      [granted.map((it) => it.includes("one row")), asked(h)],
      [[true, true], [`Let commands reach localhost:${port}?`]],
    );
    assert.ok(h.sent().includes(`may reach: localhost:${port}`));

    const next = await start({}, { root: h.root, home: h.home, name: "next" });
    assert.match((await next.turn(query(port)))[0], /one row/);
    await next.send("/permissions");
    assert.deepEqual(
      lastCard(next).rows.map(({ label }) => label),
      [`localhost:${port}`],
    );
    await next.send(`/permissions revoke localhost:${port}`);
    assert.match((await next.turn(query(port)))[0], /ECONNREFUSED/);
  });

  it("keeps a yes for this chat to this chat, and runs nothing after a no or for what is no service", async () => {
    const port = await database();
    const h = await start({}, { answer: () => (h.questions.length === 1 ? "deny" : "chat") });
    const results = await h.turn(...["*", port, port].map((it) => query(port, { reach: String(it) })));
    [/not a port/, /denied/, /one row/].forEach((pattern, index) => assert.match(results[index], pattern));
    const next = await start({}, { root: h.root, home: h.home, name: "next" });
    assert.match((await next.turn(query(port)))[0], /ECONNREFUSED/);
  });

  it("gives a script the services of its flags, and says so from the first request", async () => {
    const port = await database();
    const h = await start({}, { flags: { reach: [String(port)] } });
    assert.match((await h.turn(query(port, { reach: `127.0.0.1:${port}` })))[0], /one row/);
    assert.ok(h.sent(0).includes(`may reach: localhost:${port}`));
  });

  itWith(["npm"], "asks once about the project's own registry, installs, and lists the package", async () => {
    const registry = await serveRegistry("npm");
    const files = { "package.json": "{}", ".npmrc": `registry=${registry.url}/\n` };
    const h = await start(files, { answer: "always", env: registry.env, settings: { downloads: true } });
    fs.writeFileSync(path.join(h.env.HOME, ".npmrc"), registry.npmrc.replace(/^registry.*/, "update-notifier=false"));
    await h.turn(sh("npm install left"), sh("npm view left"));
    assert.deepEqual(h.pending().sort(), ["create package-lock.json", "edit package.json"]);
    assert.deepEqual(
      [asked(h), lastCard(h).rows],
      [[`Download packages from ${registry.url}?`], [{ label: "left 1.2.3" }]],
    );
  });
});
