import assert from "node:assert/strict";
import { once } from "node:events";
import fs from "node:fs";
import net from "node:net";
import path from "node:path";
import { Authority } from "../../../../src/run/gate/certificates";
import { afterTest } from "../../../support/scratch";
import { closedPort, listen } from "../../../support/servers";
import { describeOnLinux, itWith, node, processesWith } from "../tree/support";
import { serveRegistry, TOKEN } from "./registry";
import { gated } from "./support";

const curl = (url, more = "") => `curl -sS -o /dev/null -w '%{http_code} ' ${more} '${url}'`;
const echo = () => net.createServer({ allowHalfOpen: true }, (socket) => socket.pipe(socket));
const say = (...address) =>
  node(`net.connect(${JSON.stringify(address).slice(1, -1)}).end("hello").pipe(process.stdout)`);

async function withIndex(files = {}, options = {}) {
  const registry = await serveRegistry("python", options);
  const env = { ...registry.env, UV_DEFAULT_INDEX: `${registry.withLogin}/simple` };
  return { registry, p: gated(files, {}, env) };
}

describeOnLinux("the gate", function () {
  this.timeout(30_000);
  const it = (title, body) => itWith(["curl", "python3"], title, body);

  it("opens a file host once the index has linked to it, and refuses every other host by name", async () => {
    const { p, registry } = await withIndex();
    const file = curl(`${registry.files}/f/left-1.2.3-py3-none-any.whl`);
    const refused = await p.run(`${file}; ${curl("https://other.test/")}`);
    assert.match(refused.output, /resolve host: files\.test[^]*resolve host: other\.test/);
    assert.deepEqual(
      refused.notes,
      ["files", "other"].map((it) => `the sandbox refused ${it}.test, which is no package registry`),
    );
    assert.deepEqual(registry.proxy.asked, []);
    assert.equal(await p.says(`${curl(`${registry.url}/simple/left/`)}; ${file}`), "200 200");
  });

  it("passes only downloads, to no other host than the door's, and gives the token only to the index", async () => {
    const { p, registry } = await withIndex();
    const page = `${registry.url}/simple/left/`;
    const tries = [
      ...["-d data", "-X DELETE", "-H 'Host: other.test'", "-I"].map((more) => curl(page, more)),
      ...["/api/user", "/simple/..%2fapi/user"].map((place) => curl(registry.url + place)),
    ];
    const { output, notes } = await p.ok(tries.join(";"));
    assert.equal(output, "403 403 403 200 401 401 ");
    assert.equal(notes.length, 3);
    assert.deepEqual(
      registry.requests.map(({ method }) => method),
      ["HEAD", "GET", "GET"],
    );
  });

  it("opens only the address of a redirect, and none on this machine for a registry elsewhere", async () => {
    const { p, registry } = await withIndex();
    const own = `http://127.0.0.1:${await listen(echo())}/`;
    Object.assign(registry.contents, {
      "/simple/a": new URL(`${registry.files}/f/left-1.2.3-py3-none-any.whl`),
      "/simple/b": new URL(own),
    });
    const tries = [
      curl(`${registry.url}/simple/a`, "-L"),
      curl(`${registry.files}/simple/pip/x`),
      curl(`${registry.url}/simple/b`, "-L"),
    ];
    assert.match((await p.run(tries.join(";"))).output, /^200 403 .*connect to 127\.0\.0\.1/s);
  });

  it("asks about a registry that only a pending edit names, and sends it nothing before a yes", async () => {
    const registry = await serveRegistry("npm", { named: false, isPublic: true });
    const p = gated({}, {}, registry.env);
    p.edit(".npmrc", `registry=${registry.url}/\n`);
    p.user.answer = false;
    const { output, notes } = await p.ok(curl(`${registry.url}/left`));
    assert.deepEqual([output, p.user.asked, registry.requests], ["403 ", [registry.url], []]);
    assert.match(notes.join(), /only the project names/);
    p.user.trusted.set(registry.url, true);
    assert.equal(await p.says(curl(`${registry.url}/left`)), "200");
  });

  it("shows settings that hold no credential as they are", async () => {
    assert.equal(await gated({}, { ".npmrc": "ignore-scripts=true" }).says("cat ~/.npmrc"), "ignore-scripts=true");
  });

  itWith(["curl", "python3", "ip"], "reaches a registry that has an IP address in place of a name", async () => {
    // An address that is kept for examples, and that only the test's proxy is asked for.
    const registry = await serveRegistry("python", { secure: false, isPublic: true });
    const p = gated({}, {}, { ...registry.env, UV_DEFAULT_INDEX: "http://192.0.2.1:8081/simple" });
    assert.equal(await p.says(curl("http://192.0.2.1:8081/simple/left/")), "200");
  });

  it("leaves a port that the project names to the chat's own registry", async () => {
    const port = await closedPort();
    const p = gated({ ".npmrc": `registry=http://localhost:${port}/\n` });
    await p.ok(node(`const s = net.createServer().listen(${port}, "127.0.0.1", () => s.close())`));
  });

  it("says so when the registry's certificate is not one that the user trusts", async () => {
    const { p, registry } = await withIndex();
    delete p.env.SSL_CERT_FILE;
    const { output, notes } = await p.ok(curl(`${registry.url}/simple/left/`));
    assert.deepEqual([output, registry.requests], ["502 ", []]);
    assert.match(notes.join(), /could not reach registry\.test: .*certificate/);
  });

  it("downloads nothing once that is switched off, and still keeps the token outside", async () => {
    const { p, registry } = await withIndex({}, { named: false, secure: false });
    assert.equal(await p.says(curl(`${registry.url}/simple/left/`)), "200");
    p.user.downloads = false;
    const { output } = await p.run(`${curl(`${registry.url}/simple/left/`)}; env`);
    assert.ok(output.includes("Failed to connect") && !output.includes(TOKEN), output);
  });

  it("goes on after a command has sent it nonsense", async () => {
    const { p, registry } = await withIndex({}, { named: false });
    const udp = `const u = dgram.createSocket("udp4"); u.send("x", 53, dns.getServers()[0], () => u.close())`;
    await p.ok(`${node(udp)}; ${say(registry.port, "127.0.0.1")}; true`);
    assert.equal(await p.says(curl(`${registry.url}/simple/left/`)), "200");
  });

  it("serves many downloads at once, and goes on after its proxy has died", async () => {
    const { p, registry } = await withIndex();
    const many = `curl --no-progress-meter -Z --parallel-immediate '${registry.url}/simple/left/?[1-200]' | grep -o '</a>' | wc -l`;
    assert.equal(await p.says(many), "200");
    const children = fs.readFileSync(`/proc/self/task/${process.pid}/children`, "utf8").split(" ");
    const [proxy] = processesWith("gate/proxy.ts").filter((pid) => children.includes(pid));
    // Stopped, it is handed a connection that it never takes.
    process.kill(Number(proxy), "SIGSTOP");
    const waiting = p.start(curl(`${registry.url}/simple/left/`, "-v"));
    await waiting.prints("Client hello");
    process.kill(Number(proxy), "SIGKILL");
    await waiting.done;
    assert.equal(await p.says(curl(`${registry.url}/simple/left/`)), "200");
  });

  it("goes through the proxy that is set in the editor", async () => {
    const { p, registry } = await withIndex();
    delete p.env.HTTPS_PROXY;
    p.user.proxies = { https_proxy: registry.proxy.url };
    assert.equal(await p.says(curl(`${registry.url}/simple/left/`)), "200");
  });

  itWith(["curl", "python3", "npm"], "shows a registry the user's certificate, whose key stays outside", async () => {
    const { cert, key } = new Authority().issue(["me.test"]);
    const npm = await serveRegistry("npm", { wantsCertificate: true });
    const npmrc = `registry=${npm.url}/\n//${npm.host}/:certfile=\${HOME}/me.crt\n//${npm.host}/:keyfile=\${HOME}/me.key\n`;
    const node = gated({}, { ".npmrc": npmrc, "me.crt": cert, "me.key": key }, npm.env);
    assert.equal(await node.says("npm view left version; grep -rl PRIVATE ~; true"), "1.2.3");

    const index = await serveRegistry("python", { wantsCertificate: true });
    const python = gated({}, { "me.pem": cert + key }, { ...index.env, UV_DEFAULT_INDEX: `${index.url}/simple` });
    python.env.SSL_CLIENT_CERT = `${python.home}/me.pem`;
    const tries = ["/simple/left/", "/api/user"].map((place) => curl(index.url + place));
    assert.equal(await python.says(`${tries.join(";")}; echo $SSL_CLIENT_CERT`), "200 401");
  });

  it("reaches one granted port beside the chat's own job, until it is revoked", async () => {
    const p = gated();
    const [port, other, own] = [await listen(echo()), await listen(echo()), await closedPort()];
    const stop = new AbortController();
    const serve = node(`net.createServer((c) => c.pipe(c)).listen(${own}, () => console.log("up"))`);
    const job = p.start(serve, { background: true, signal: stop.signal });
    await job.prints("up");
    p.user.services = [`localhost:${port}`];
    assert.equal(await p.says(`${say(port, "localhost")}; ${say(own, "127.0.0.1")}`), "hellohello");
    assert.match((await p.run(say(other, "127.0.0.1"))).output, /ECONNREFUSED/);
    p.user.services = [];
    assert.match((await p.run(say(port, "127.0.0.1"))).output, /ECONNREFUSED/);
    stop.abort();
    await job.done;
  });

  it("reaches a granted host with any method, through the user's proxy", async () => {
    const registry = await serveRegistry("npm", { isPublic: true });
    const p = gated({}, {}, registry.env);
    Object.assign(p.user, { services: ["registry.test"], downloads: false });
    assert.equal(await p.says(curl(`${registry.url}/left`, "-d data")), "200");
    assert.deepEqual(registry.proxy.asked, ["registry.test:443"]);
  });

  it("takes a granted host for the project's private registry, and adds its token", async () => {
    const registry = await serveRegistry("npm");
    const [named, login] = registry.npmrc.split("\n");
    const p = gated({ ".npmrc": named }, { ".npmrc": login }, registry.env);
    p.user.services = ["registry.test"];
    assert.deepEqual([await p.says(`: npm; ${curl(`${registry.url}/left`)}`), p.user.asked], ["200", []]);
  });

  it("reaches one granted socket, and not the one beside it", async () => {
    const p = gated();
    const [granted, other] = ["a.sock", "b.sock"].map((name) => path.join(p.home, name));
    for (const file of [granted, other]) {
      const server = echo().listen(file);
      await once(server, "listening");
      afterTest(() => new Promise((resolve) => server.close(resolve)));
    }
    p.user.services = [granted];
    assert.equal(await p.says(say(granted)), "hello");
    assert.notEqual((await p.run(say(other))).code, 0);
  });
});
