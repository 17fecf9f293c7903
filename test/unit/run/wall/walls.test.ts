import assert from "node:assert/strict";
import { once } from "node:events";
import fs from "node:fs";
import http from "node:http";
import net from "node:net";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { BUBBLEWRAP } from "../../../../src/run/wall/binds";
import { proofsClearedAway, proveWall } from "../../../../src/run/wall/proof";
import { MACOS, seatbelt } from "../../../../src/run/wall/seatbelt";
import { runChild } from "../../../../src/workspace/processes/child";
import { afterTest } from "../../../support/scratch";
import { listen } from "../../../support/servers";
import { serveRegistry, TOKEN } from "../gate/registry";
import { describeOnLinux, itWith, node, project } from "../tree/support";
import { SEATBELT_ON_LINUX } from "./linux-back-end";
import { LIKE_UBUNTU, standIn, walled } from "./support";

const withBubblewrap = (title, body) => describeOnLinux(title, body, false);
const answering = () => net.createServer((socket) => socket.end("reached"));
const connect = (...address) => node(`net.connect(${JSON.stringify(address).slice(1, -1)}).pipe(process.stdout)`);

async function listenAt(socket) {
  const server = answering();
  await once(server.listen(socket), "listening");
  afterTest(() => new Promise((resolve) => server.close(resolve)));
}

/** What every wall around a copy does. */
function behavesAsAWall(maker, open, it) {
  it("passes its proof", async () => {
    const { options } = open();
    assert.equal(await proveWall(maker, options, options.stateFolder).finally(proofsClearedAway), undefined);
  });

  it("keeps what is written to the project, the home and the temp folder in the tree", async () => {
    const p = open({ a: "a" });
    await p.says('printf b >> a; echo home > ~/made; echo temp > "${TMPDIR:-/tmp}/pair-made"');
    assert.equal(await p.says('cat ~/made "${TMPDIR:-/tmp}/pair-made" a'), "home\ntemp\nab");
    assert.equal(fs.readFileSync((await p.wall()).view(`${p.home}/made`), "utf8"), "home\n");
    assert.deepEqual([fs.readFileSync(`${p.root}/a`, "utf8"), fs.existsSync(`${p.home}/made`)], ["a", false]);
  });

  it("shows toolchains and settings less the credentials, and the rest of the home only to a command that may", async () => {
    const home = { "sdk/lib/word": "sdk ", "sdk/bin/one": "#!/bin/sh\ncat ~/sdk/lib/word", notes: "plum-secret" };
    const p = open(
      {},
      { ...home, ".npmrc": "save-exact=true\n//x/:_authToken=plum-secret\n", ".ssh/id": "plum-secret" },
    );
    p.real("chmod +x ~/sdk/bin/one");
    p.env.PATH += `:${p.home}/sdk/bin`;
    const script = `one; git config user.name; head -1 ~/.npmrc; grep -Rls --exclude-dir=node_modules --exclude-dir=.tools 'plum-secre[t]' ~ ${p.home}; true`;
    assert.equal(await p.says(script), "sdk Test\nsave-exact=true");
    const { isKeptFrom } = await p.run("true");
    assert.deepEqual([`${p.home}/notes`, `${p.home}/sdk/lib/word`].map(isKeptFrom), [true, false]);
    assert.equal(await p.says("cat ~/notes", { reveal: [`${p.home}/notes`] }), "plum-secret");
    assert.equal(await p.says("cat ~/notes 2>&-; true"), "");
  });

  it("gives tools caches that they can write to, with what builds expect to find there", async () => {
    const kept = { ".m2/repository/a/a.jar": "jar ", ".m2/repository/a/a.pom": "pom ", ".cache/pip/old": "" };
    const p = open({ "pom.xml": "" }, { ...kept, ".local/lib/python3/site-packages/a/b.py": "py" });
    const write =
      "for f in .cache/pip/new .m2/repository/a/a.pom .local/lib/python3/site-packages/c; do echo >> $f; done";
    const script = `set -e; cd; cat .m2/repository/a/* .local/lib/*/*/a/b.py; mkdir -p .cache/pip; ${write}`;
    assert.equal(await p.says(script), "jar pom py");
    assert.equal(p.real("cd; cat .m2/repository/a/a.pom; ls .cache/pip"), "pom old\n");
  });

  it("writes nothing through a link that a command has left in its home", async () => {
    const p = open({}, { ".m2/repository/a.pom": "", "target/.keep": "" });
    await p.says(`rm -rf ~/.m2; ln -s ${p.home}/target ~/.m2`);
    await p.says(": mvn");
    assert.deepEqual(fs.readdirSync(`${p.home}/target`), [".keep"]);
  });

  it("installs from a private registry with a token that is never inside, and refuses other hosts", async function () {
    this.timeout(30_000);
    const registry = await serveRegistry("npm");
    const p = open({ "package.json": "{}" }, { ".npmrc": registry.npmrc }, registry.env);
    const other = "curl -s https://other.test/";
    const { output, notes } = await p.run(`npm install -s left; ls node_modules; grep -rls ${TOKEN} ~; ${other}`);
    assert.deepEqual([output, notes], ["left\n", ["the sandbox refused other.test, which is no package registry"]]);
    assert.match(fs.readFileSync(`${p.copy}/package-lock.json`, "utf8"), /https:\/\/files\.test\/left/);
  });

  it("reaches the user's servers when the network is allowed", async () => {
    assert.equal(await open().says(connect(await listen(answering()), "127.0.0.1"), { network: true }), "reached");
  });

  it("ends the larger of a job and a command that are too large together", async () => {
    const p = open();
    p.options.ceilings = { memoryBytes: 2 ** 40, processes: 40, reservedBytes: 0 };
    const sleepers = (count) => `for i in $(seq ${count}); do sleep 60 & done; echo up; wait`;
    const job = p.start(sleepers(28), { isJob: true });
    await job.prints("up");
    p.start(sleepers(14));
    assert.match((await job.done).notes.join(), /40 processes, with the other commands and jobs/);
  });
}

withBubblewrap("plain bubblewrap, where nothing else may make a namespace or mount", () => {
  const open = (...given) => {
    const p = walled(BUBBLEWRAP, ...given);
    standIn(p, { ...LIKE_UBUNTU, mount: "exit 1" });
    return p;
  };
  behavesAsAWall(BUBBLEWRAP, open, it);

  it("shares loopback, sockets, /tmp and processes between a job and commands, and lets the user in", async () => {
    const p = open();
    const serve = `const serve = (at) => new Promise((up) => net.createServer((c) => c.end("job ")).listen(at, up));
      fs.writeFileSync("/tmp/job.pid", String(process.pid)); serve(8123).then(() => serve("/tmp/job.sock")).then(() => console.log("up"))`;
    const job = p.start(node(serve), { isJob: true });
    await job.prints("up");
    const crossing = (await p.wall()).crossing();
    afterTest(() => crossing.close());
    assert.deepEqual((await (await crossing.connect("127.0.0.1", 8123)).toArray()).map(String), ["job "]);
    const script = `pwd; ${connect(8123)}; ${connect("/tmp/job.sock")}; kill $(cat /tmp/job.pid)`;
    assert.equal(await p.says(script), `${p.root}\njob job`);
    await job.done;
  });

  it("reaches a port and a socket once they are granted", async () => {
    const p = open();
    const [port, socket] = [await listen(answering()), path.join(p.home, "db.sock")];
    await listenAt(socket);
    assert.doesNotMatch((await p.run(`${connect(port)}; ${connect(socket)}`)).output, /reached/);
    p.user.services = [`localhost:${port}`, socket];
    assert.equal(await p.says(`${connect(port, "127.0.0.1")}; ${connect(socket)}`), "reachedreached");
  });

  for (const [machine, programs] of [
    ["the guard", {}],
    ["no guard", { perl: "exit 1" }],
  ] as const) {
    it(`never lets a job that keeps trying reach a socket that the user opens in a shown folder, with ${machine}`, async () => {
      const p = open({}, { "shown/deep/.keep": "" });
      standIn(p, programs);
      p.options.shown = () => [`${p.home}/shown`];
      const socket = `${p.home}/shown/deep/late`;
      const tries = `process.chdir("${p.home}/shown"); fs.symlinkSync("${socket}", "/tmp/link"); console.log("up"); let left = 30;
        const again = () => net.connect(["${socket}", "deep/late", "/tmp/link"][left % 3])
          .on("error", () => (fs.existsSync("${socket}") && --left === 0 ? console.log("refused") : again())).on("data", () => console.log("reached"));
        again()`;
      const job = p.start(node(tries), { isJob: true });
      await job.prints("up");
      await listenAt(socket);
      const { output, notes } = await job.done;
      assert.deepEqual([output, notes], ["up\nrefused\n", []]);
    });
  }

  itWith(
    ["python3"],
    "sends no datagram to a socket of the user's, and lets threads wait for one another's",
    async () => {
      const script = `
import socket, threading
for make in socket.socket, socket.socketpair:
    try: make(socket.AF_UNIX, socket.SOCK_DGRAM)
    except OSError as error: print(error.errno)
for family, address in (socket.AF_UNIX, "own"), (socket.AF_UNIX, b"\\0own"), (socket.AF_INET, ("127.0.0.1", 8124)):
    server = socket.socket(family); server.bind(address); server.listen(0 if family == socket.AF_UNIX else 9)
    clients = [socket.socket(family) for _ in range(4)]
    threads = [threading.Thread(target=it.connect, args=[address]) for it in clients]
    for it in threads: it.start()
    print(socket.socket(socket.AF_UNIX).connect_ex("absent"), len([server.accept() for _ in threads]))`;
      assert.equal(await open({ "a.py": script }).says("python3 a.py"), "97\n97\n2 4\n2 4\n2 4");
    },
  );

  it("lets a command write over a temp file of the user's that it names", async () => {
    const p = open();
    const file = `/tmp/${path.basename(p.base)}.log`;
    fs.writeFileSync(file, "user's ");
    afterTest(() => fs.rmSync(file));
    assert.equal(await p.says(`echo ours >> ${file}; cat ${file}`), "user's ours");
    assert.equal(fs.readFileSync(file, "utf8"), "user's ");
  });

  itWith(["python3"], "connects by way of /proc/self and for an agent, and lets a signal end a wait", async () => {
    const script = `
import ctypes, os, signal, socket
server = socket.socket(socket.AF_UNIX); server.bind("own"); server.listen(1)
connect = lambda path: socket.socket(socket.AF_UNIX).connect_ex(path)
print(connect("/proc/self/fd/%d/own" % os.open(".", os.O_RDONLY)))
ctypes.CDLL(None).prctl(4, 0)  # Not dumpable, as ssh-agent is.
print(connect("own"), flush=True)
signal.signal(signal.SIGALRM, lambda *_: os._exit(0)); signal.setitimer(signal.ITIMER_REAL, 0.2)
print(connect("own"))`;
    assert.equal(await open({ "a.py": script }).says("python3 a.py"), "0\n0");
  });

  it("shows a temp folder that a command names as it is now, but no socket that appears there", async () => {
    const p = open();
    const folder = fs.mkdtempSync("/tmp/pair-named-");
    afterTest(() => fs.rmSync(folder, { recursive: true }));
    fs.writeFileSync(`${folder}/a`, "one");
    const job = p.start(`cat ${folder}/a; until [ -e go ]; do sleep 0.01; done; ls ${folder}`, { isJob: true });
    await job.prints("one");
    await listenAt(`${folder}/late`);
    await p.says("touch go");
    assert.deepEqual([(await job.done).output.trim(), (await job.done).notes], ["onea", []]);
    fs.writeFileSync(`${folder}/a`, "two");
    assert.equal(await p.says(`echo new > ${folder}/b; cat ${folder}/*`), "twonew");
  });

  it("covers and shows a file that was replaced while the next command's confinement stood ready", async () => {
    const p = open({}, { ".nvm/login": "plum-secret" });
    p.options.hidden = [`${p.home}/.nvm/login`];
    await p.says("true");
    // No event tells that it is built. Too short a wait only weakens the test.
    await sleep(100);
    p.real("cd ~/.nvm; cp login new; mv new login; git config --global user.name Other");
    assert.equal(await p.says("cat ~/.nvm/login; git config user.name"), "Other");
  });
});

(process.platform === "darwin" ? describe : withBubblewrap)("a Mac's policy", () => {
  const isMac = process.platform === "darwin";
  const maker = isMac ? seatbelt(MACOS) : SEATBELT_ON_LINUX;
  const open = (...given) => walled(maker, ...given);
  const it = (title, body) => itWith(isMac ? [] : ["bwrap", "socat"], title, body);
  behavesAsAWall(maker, open, it);

  it("keeps the user's project unreadable, also where a folder around it is shown", async () => {
    const p = open({ a: "mine" }, { beside: "beside" });
    p.options.shown = () => [p.base];
    assert.equal(await p.says(`cat a ${p.home}/beside; cat '${p.root}/a' 2>&-; true`), "minebeside");
  });

  it("passes requests of any kind to a granted host, and none without the proxy's login", async () => {
    const port = await listen(http.createServer((request, response) => request.pipe(response)));
    const p = open();
    const post = `curl -s --noproxy '' -w ' %{http_code}' -d said http://localhost:${port}/`;
    assert.equal(await p.says(post), "403");
    p.user.services = [`localhost:${port}`];
    assert.equal(await p.says(`${post}; ${post} -p; ${post} -x "\${http_proxy#*@}"`), "said 200said 200 407");
  });
});

(process.platform === "win32" ? describe.skip : describe)("a Mac's profile", () => {
  const policy = {
    command: "true",
    denied: ["/Users"],
    readable: ["/Users/me/[sdk]"],
    writable: ["/t"],
    sockets: ["/t"],
  };

  it("opens loopback, or with the network every address, but never every Unix socket", async () => {
    const [closed, open] = await Promise.all([false, true].map((network) => MACOS.lineFor({ ...policy, network })));
    assert.deepEqual(
      [closed, open].map((line) => line.match(/(?<=outbound \(remote )[^)]*/g)),
      [
        ['ip "localhost:*"', 'unix-socket (subpath "/t"'],
        ['ip "*:*"', 'unix-socket (subpath "/t"', 'unix-socket (subpath "/private/var/run/mDNSResponder"'],
      ],
    );
    assert.match(closed, /\/usr\/bin\/sandbox-exec -p [^]*\(deny default[^]*deny file-read\*\s+\(subpath "\/Users"\)/);
    assert.ok(closed.includes('(regex "^/Users/me/[^/]sdk[^/]/.*$")'));
  });
});

withBubblewrap("a wall's proof", () => {
  const leaking = (change) => ({
    ...BUBBLEWRAP,
    async open(options, site) {
      const wall = await BUBBLEWRAP.open(options, site);
      const run = wall.run.bind(wall);
      return Object.assign(wall, { run: (program) => change(run, program) });
    },
  });
  const causeOf = async (maker) => {
    const { options } = project();
    return (await proveWall(maker, options, options.stateFolder).finally(proofsClearedAway))?.cause;
  };

  it("names all that gets through where nothing confines", async () => {
    const none = leaking(async (_, program) => ({ ending: await runChild(program) }));
    assert.match((await causeOf(none))!, /could write outside.*your own files.*not shown.*hidden.*socket.*loopback/);
  });

  it("fails for a single leak, and for a command that did not run", async () => {
    assert.match(
      (await causeOf(leaking((run, it) => run(it, { network: true }))))!,
      /could connect to a server on loopback\.$/,
    );
    assert.match((await causeOf(leaking((run, it) => run({ ...it, args: ["-c", "true"] }))))!, /could not be set up/);
  });
});
