import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import http from "node:http";
import net from "node:net";
import path from "node:path";
import tls from "node:tls";
import { isExempt } from "../../../src/support/proxies";
import { proxyFetch } from "../../../src/cli/proxy";
import { quickPost } from "../../../src/cli/quick-post";
import { DeepSeekClient as Client } from "../../../src/deepseek/client";
import { DeepSeekClient } from "../../../src/library/client";
import { builtPackage, scratchCli } from "../../support/cli";
import { scratchFolder, scratchSimulator } from "../../support/scratch";
import { closedPort, forward, listen, proxyTo } from "../../support/servers";

describe("the CLI behind a proxy", () => {
  before(builtPackage);

  it("uses HTTPS_PROXY, for loopback too, and names an untrusted certificate", async () => {
    const cli = await scratchCli();
    const [key, cert] = ["key.pem", "cert.pem"].map((name) => path.join(scratchFolder(), name));
    const subject = ["-subj", "/CN=localhost", "-addext", "subjectAltName=DNS:localhost"];
    execFileSync(
      "openssl",
      ["req", "-x509", "-newkey", "rsa:2048", "-nodes", "-keyout", key, "-out", cert, ...subject],
      { stdio: "ignore" },
    );
    const credentials = { key: fs.readFileSync(key), cert: fs.readFileSync(cert) };
    const secure = tls.createServer(credentials, (socket) => forward(socket, new URL(cli.sim.url).port));
    const port = await listen(secure);
    const proxy = await proxyTo(port);
    const host = `localhost:${await closedPort()}`;
    const env = { DEEPSEEK_BASE_URL: `https://${host}`, HTTPS_PROXY: proxy.url };

    const trusted = await cli.run(["run", "hi"], [], { ...env, NODE_EXTRA_CA_CERTS: cert });
    assert.deepEqual([trusted.stdout, proxy.asked[0]], ["OK.\n", host]);
    const exempt = await cli.run(["run", "hi"], [], { HTTPS_PROXY: proxy.url, NO_PROXY: "example.com, 127.0.0.1" });
    assert.deepEqual([exempt.stdout, proxy.asked.length], ["OK.\n", 1]);
    const untrusted = await cli.run(["run", "hi"], [], env);
    assert.match(untrusted.stderr, /certificate of localhost:\d+ is not trusted \(DEPTH_ZERO_SELF_SIGNED_CERT\)/);
    const direct = { DEEPSEEK_BASE_URL: `https://localhost:${port}` };
    assert.equal((await cli.run(["run", "hi"], [], { ...direct, NODE_EXTRA_CA_CERTS: cert })).stdout, "OK.\n");
    assert.match((await cli.run(["run", "hi"], [], direct)).stderr, /is not trusted/);
  });
});

describe("the CLI's own way to the model", () => {
  const REQUEST = { choice: { model: "deepseek-flash", thinking: false }, messages: [], stream: true };
  const chunk = (delta, finish_reason?) => `data: ${JSON.stringify({ choices: [{ delta, finish_reason }] })}\n\n`;
  const begun = (response, then) => response.write(chunk({ content: "a" }), then);
  const SERVERS = {
    "a whole reply": [(response) => response.end(chunk({ content: "你好" }, "stop")), /^"你好"$/],
    "a redirect": [(response) => response.writeHead(308, { location: "/moved?a" }).end(), /on to \/moved\. Correct/],
    "a refusal": [(response) => response.writeHead(429, { "retry-after": "7" }).end("{}"), /"busy".*:7000/],
    "no content": [(response) => response.writeHead(204).end(), /"network"/],
    "a reset": [(response) => response.destroy(), /"network"/],
    "a cut stream": [(response) => begun(response, () => response.destroy()), /"network"/],
    "a stop": [(response) => response.write(chunk({ content: "stop" })), /^"stopped"$/],
  };

  for (const [name, [serve, expected]] of Object.entries(SERVERS)) {
    it(`takes ${name} as fetch does`, async () => {
      const server = http.createServer((request, response) => request.resume().on("end", () => serve(response)));
      const baseUrl = `http://127.0.0.1:${await listen(server)}`;
      const outcome = (fetch) => {
        const stopper = new AbortController();
        const onDelta = ({ text }) => void (text === "stop" && stopper.abort("stopped"));
        return new Client({ apiKey: "key", baseUrl, fetch })
          .complete(REQUEST, { signal: stopper.signal, onDelta })
          .then(
            ({ text }) => text,
            (error) => (error.kind ? [error.kind, error.details, error.message] : error),
          );
      };
      for (const way of [quickPost, fetch]) assert.match(JSON.stringify(await outcome(way)), expected);
    });
  }
});

describe("the proxy variables", () => {
  /** A SOCKS5 proxy that leads to one loopback port, whatever it is asked for. */
  async function socksTo(port, method = 0) {
    const asked: string[] = [];
    const server = net.createServer((socket) => {
      socket.on("error", () => {});
      socket.once("data", () => {
        socket.write(Buffer.of(5, method));
        socket.once("data", (request) => {
          asked.push(request.toString("latin1", 5, 5 + request[4]));
          socket.write(Buffer.of(5, 0, 0, 1, 0, 0, 0, 0, 0, 0));
          forward(socket, port);
        });
      });
    });
    return { address: `127.0.0.1:${await listen(server)}`, asked };
  }

  /** Only the proxy leads to the simulator: nothing listens at the address that is asked for. */
  async function ask(sim, env, baseUrl?) {
    const through = proxyFetch(env);
    let attempts = 0;
    const client = new DeepSeekClient({
      apiKey: sim.apiKey,
      baseUrl: baseUrl ?? `http://localhost:${await closedPort()}`,
      retry: { initialBackoffMs: 1 },
      fetch: (url, init) => (attempts++, through(url, init)),
    });
    const answer = await client.chat({ messages: [{ role: "user", content: "hi" }] }).catch((error) => error);
    return { said: answer.content ?? answer.message, kind: answer.kind, attempts };
  }

  /** A proxy that refuses every tunnel, and sends a plain request on to `port`. */
  async function refusing(status, port = 0) {
    const { url, server } = await proxyTo(port);
    server.removeAllListeners("connect").on("connect", (_, socket) => socket.end(`HTTP/1.1 ${status} No\r\n\r\n`));
    return new URL(url).host;
  }

  it("serve plain HTTP without a tunnel, which many proxies refuse", async () => {
    const sim = await scratchSimulator();
    assert.equal((await ask(sim, { HTTPS_PROXY: await refusing(403, new URL(sim.url).port) })).said, "OK.");
  });

  it("are named with the cause, without their password, and soon given up, where the proxy fails", async () => {
    const sim = await scratchSimulator();
    const plain = new URL((await proxyTo(0)).url).host;
    const hangingUp = net.createServer((socket) => socket.once("data", () => socket.end()));
    for (const [value, cause] of [
      [`me:hunter2@127.0.0.1:${await closedPort()}`, /ECONNREFUSED/],
      [`socks5://127.0.0.1:${await closedPort()}`, /ECONNREFUSED/],
      [`127.0.0.1:${await listen(hangingUp)}`, /closed/],
      [`https://${plain}`, /wrong version|packet/],
      [`socks5://${plain}`, /SOCKS version/],
      [await refusing(403), /\(403\)/],
      [`me:100%hunter2@${await refusing(407)}`, /\(407\)/],
      [`socks5://${(await socksTo(0, 0xff)).address}`, /authentication/],
    ]) {
      const { said, attempts } = await ask(sim, { HTTPS_PROXY: value }, `https://localhost:${await closedPort()}`);
      assert.match(said, /through the proxy 127.0.0.1:\d+ failed .*HTTPS_PROXY/);
      assert.match(said, cause);
      assert.deepEqual([attempts, said.includes("hunter2")], [3, false]);
    }
  });

  it("spare the hosts of NO_PROXY, however it spells them", async () => {
    const spellings = {
      "http://10.1.2.3:8000": [
        ["10.0.0.0/8", '"a, 10.1.2.3"', "a;10.*", "10.1.2.3:8000", "*"],
        ["10.0.0.0/16", "10.1.2.3:80", "1.2.3", "2.*", "10.1.2.3/", "10.1.2.3/99", "::/0", "<local>"],
      ],
      "https://GPU.corp.example.": [
        ["corp.example", ".CORP.example", "*.example", "gpu.corp.example.:443"],
        ["orp.example", "gpu", "gpu.corp.exampl(", ""],
      ],
      "http://[::1]:8000": [
        ["::1", "[::1]", "[::1]:8000", "::/64"],
        ["::2", "[::1]:80"],
      ],
      "http://gpu": [["<local>"], ["gpu.corp"]],
    };
    for (const [url, [exempt, others]] of Object.entries(spellings)) {
      assert.deepEqual(
        [...exempt, ...others].filter((list) => isExempt(list, new URL(url))),
        exempt,
      );
    }
    const sim = await scratchSimulator();
    assert.equal(
      (await ask(sim, { HTTPS_PROXY: "not a host", no_proxy: "", NO_PROXY: "127.0.0.0/8" }, sim.url)).said,
      "OK.",
    );
  });

  it("are used without a scheme, in quotes, and as ALL_PROXY", async () => {
    const sim = await scratchSimulator();
    const { url } = await proxyTo(new URL(sim.url).port);
    const bare = new URL(url).host;
    for (const env of [{ HTTPS_PROXY: bare }, { http_proxy: ` "${url}" ` }, { HTTP_PROXY: "", ALL_PROXY: bare }]) {
      assert.equal((await ask(sim, env)).said, "OK.");
    }
  });

  it("may name a SOCKS5 proxy, which resolves the host", async () => {
    const sim = await scratchSimulator();
    const { address, asked } = await socksTo(new URL(sim.url).port);
    for (const scheme of ["socks5h", "SOCKS5"]) {
      assert.equal((await ask(sim, { HTTPS_PROXY: `${scheme}://${address}` })).said, "OK.");
    }
    assert.deepEqual(asked, ["localhost", "localhost"]);
  });

  it("give a SOCKS5 proxy the password as it is meant", async () => {
    let login = "";
    const server = net.createServer((socket) =>
      socket.once("data", () => {
        socket.once("data", (bytes) => {
          login = bytes.toString("latin1");
          socket.end(Buffer.of(1, 1));
        });
        socket.write(Buffer.of(5, 2));
      }),
    );
    await ask({ apiKey: "key" }, { HTTPS_PROXY: `socks5://me:p%40ss$100%@127.0.0.1:${await listen(server)}` });
    assert.ok(login.endsWith("p@ss$100%"), login);
  });

  it("are refused at once, by name and without their password, where they cannot work", async () => {
    const sim = await scratchSimulator();
    for (const value of [`socks4://me:hunter2@127.0.0.1:${await closedPort()}`, "http://me:hunter2@not a host"]) {
      const { said, kind, attempts } = await ask(sim, { HTTPS_PROXY: value });
      assert.match(said, /^HTTPS_PROXY is not a proxy that can be used/);
      assert.deepEqual([kind, attempts, said.includes("hunter2")], ["proxy", 1, false]);
    }
    assert.equal((await ask(sim, { HTTPS_PROXY: "not a host", NO_PROXY: "*" }, sim.url)).said, "OK.");
  });
});
