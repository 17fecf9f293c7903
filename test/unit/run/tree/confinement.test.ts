import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import net from "node:net";
import os from "node:os";
import path from "node:path";
import { needing } from "../../../support/pairings";
import { afterTest, writeFiles } from "../../../support/scratch";
import { standIn } from "../wall/support";
import { node, project } from "./support";

async function listen(...address) {
  const server = net.createServer((socket) => socket.end("reached"));
  await once(server.listen(...address), "listening");
  afterTest(() => new Promise((resolve) => server.close(resolve)));
  return server.address() as net.AddressInfo;
}

const showingHome = ({ home }) => ({ shown: () => [home] });

const connect = (...address) => node(`net.connect(${JSON.stringify(address).slice(1, -1)}).pipe(process.stdout)`);

needing("namespaces").describe("sandbox: confinement", () => {
  it("reaches the host's loopback only when the network is allowed, and then stays on the overlay", async () => {
    const p = project();
    const { port } = await listen(0, "127.0.0.1");
    const refused = await p.run(connect(port, "127.0.0.1"));
    assert.deepEqual([refused.code, refused.obstacle?.kind], [1, "network"]);
    const allowed = await p.ok(`${connect(port, "127.0.0.1")} > got`, { network: true });
    assert.deepEqual([allowed.changed, allowed.obstacle], [{ got: [undefined, "reached"] }, undefined]);
    assert.deepEqual(fs.readdirSync(p.root), []);
  });

  it("reaches none of the host's Unix sockets, with or without the network", async () => {
    const p = project({}, showingHome);
    const sockets = [p.root, p.home, p.base].map((folder) => path.join(folder, "s.sock"));
    sockets.push(`\0${p.base}`);
    for (const socket of sockets) await listen(socket);
    const each = `for (const s of ${JSON.stringify(sockets)}) net.connect(s).on("error", (e) => console.log(e.code)).pipe(process.stdout)`;
    assert.equal((await p.ok(node(each))).output, "ECONNREFUSED\n".repeat(4));
    assert.equal((await p.ok(node(each), { network: true })).output, "EAFNOSUPPORT\n".repeat(4));
    assert.equal((await p.run(connect(sockets[1]))).obstacle?.kind, "socket");
  });

  needing("an overlay").it("cannot reach a socket that appears in a folder that one command may read", async () => {
    const p = project();
    writeFiles(p.home, { "named/a": "a" });
    const socket = path.join(p.home, "named/late");
    const job = p.start(`cat ~/named/a; until test -e go; do sleep 0.01; done; ${connect(socket)}`, {
      reveal: [path.dirname(socket)],
      background: true,
    });
    await job.prints("a");
    await listen(socket);
    await p.ok("touch go");
    const { output, notes } = await job.done;
    assert.match(output, /ECONNREFUSED/);
    assert.doesNotMatch(notes.join(), /appeared/);
  });

  it("gives commands no Unix socket where the guard cannot start", async () => {
    const p = project();
    standIn(p, { perl: "exit 1" });
    assert.match(
      (await p.run(node(`net.createServer().listen("/tmp/own.sock", process.exit)`))).output,
      /EAFNOSUPPORT/,
    );
  });

  it("lets a command use its own sockets and pipes", async () => {
    const p = project();
    const own = `const s = net.createServer((c) => c.end("own", () => s.close())).listen("/tmp/own.sock", () => net.connect(s.address()).pipe(process.stdout))`;
    assert.equal(await p.says(node(own)), "own");
    assert.equal(
      await p.says(node('console.log(child_process.execSync("echo piped") + "")'), { network: true }),
      "piped",
    );
  });

  it("runs tsx with the network allowed, although that listens on a Unix socket", async () => {
    const p = project({ "a.ts": "console.log(1 as number)" });
    fs.symlinkSync(path.resolve("node_modules"), p.at("node_modules"));
    assert.equal(await p.says(`'${process.execPath}' '${require.resolve("tsx/cli")}' a.ts`, { network: true }), "1");
  });

  it("lets a command open its output by name", async () => {
    assert.equal(await project().says("echo a > /dev/stdout; echo a > /dev/stderr"), "a\na");
  });

  it("hides a credential that appears between two commands", async () => {
    const p = project({}, showingHome);
    await p.ok("test ! -e ~/.aws");
    writeFiles(p.home, { ".aws/credentials": "secret" });
    assert.equal(await p.says("ls ~/.aws"), "");
  });

  it("cannot see or signal the user's processes", async () => {
    const p = project();
    const victim = spawn("cat");
    afterTest(() => (victim.stdin.end(), once(victim, "close")));
    await p.ok(`! kill ${victim.pid} && test ! -e /proc/${victim.pid}`);
    victim.stdin.write("alive");
    assert.equal(String(await once(victim.stdout, "data")), "alive");
  });

  it("cannot look into the processes that hold the wall up", async () => {
    const others = "for p in /proc/[0-9]*; do [ $p = /proc/$$ ] || ls -d $p/root/ $p/cwd/ $p/fd/0/ 2>&-; done; true";
    assert.equal(await project().says(others), "");
  });

  it("keeps its user, and has no capability with which to take a mount away", async () => {
    const p = project({}, showingHome);
    writeFiles(p.home, { ".ssh/id": "secret" });
    const output = await p.says("id -u; grep CapEff /proc/self/status; umount ~/.ssh 2>&-; ls ~/.ssh");
    assert.equal(output, `${process.getuid!()}\nCapEff:\t0000000000000000`);
  });

  it("shows nothing else of the home or the temp folder, however it is spelled", async () => {
    const p = project({ "find.sh": 'grep -Rls secret "${HOME%/*}" .; true' });
    writeFiles(p.base, { "other/.env": "secret" });
    const names = [".ssh/id", "snap/firefox/logins.json", ".config/Cursor/state", "code/other/.env", ".cache/other/a"];
    writeFiles(p.home, Object.fromEntries([...names, ".bashrc"].map((name) => [name, "secret"])));
    fs.symlinkSync(path.join(p.home, ".ssh/id"), p.at("link"));
    assert.equal(await p.says("sh find.sh"), `${p.at("find.sh")}\n./find.sh`);
    assert.deepEqual((await p.run("cat ~/.ssh/id")).obstacle, {
      kind: "hidden",
      evidence: path.join(p.home, ".ssh/id"),
    });
    p.edit("read.sh", "cat $HOME/code/other/.env");
    assert.equal((await p.run("sh read.sh")).obstacle?.evidence, path.join(p.home, "code/other/.env"));
  });

  it("covers our data and the usual credentials in a folder that is shown", async () => {
    const p = project({}, ({ base, home }) => ({ shown: () => [home], hidden: [path.join(base, "data")] }));
    writeFiles(p.base, { "data/chat": "secret", "vault/credentials": "secret" });
    writeFiles(p.home, { ".ssh/id": "secret", ".netrc": "secret", ".config/gh/hosts.yml": "secret", plain: "secret" });
    writeFiles(p.home, { ".reasonix/config.json": "secret" });
    fs.symlinkSync(path.join(p.base, "vault"), path.join(p.home, ".aws"));
    assert.equal(await p.says(`grep -Rls secret ${p.base}; true`), `${p.home}/plain`);
  });

  it("shows the toolchains that PATH leads to, with their caches and settings less the credentials", async () => {
    const p = project();
    const tool = '#!/bin/sh\ncat "$(dirname "$(readlink -f "$0")")/../lib/word"';
    writeFiles(p.home, { "sdk/lib/word": "sdk ", "apps/x/lib/word": "linked ", ".cache/ms-playwright/word": "cache " });
    writeFiles(p.home, { "sdk/bin/one": tool, "apps/x/bin/two": tool, "dotfiles/other": "secret" });
    writeFiles(p.home, { "dotfiles/git": '[user]\nname=Me\n[url "https://me:secret@x/"]\ninsteadOf=x:\n' });
    writeFiles(p.home, { ".npmrc": "save-exact=true\n//x/:_authToken=secret\n" });
    p.real(
      "cd; chmod +x sdk/bin/one apps/x/bin/two; mkdir bin; ln -s ../apps/x/bin/two bin; ln -sf dotfiles/git .gitconfig",
    );
    p.env.PATH = `${p.home}/sdk/bin:${p.home}/bin:${p.env.PATH}`;
    const script =
      "one; two; cat ~/.cache/ms-playwright/word; git config user.name; head -1 ~/.npmrc; grep -Rls secret ~; true";
    assert.equal(await p.says(script), "sdk linked cache Me\nsave-exact=true");
  });

  it("runs the hooks that the user's git settings name, and says that it cannot sign a commit", async () => {
    const p = project();
    const signs = "[commit]\ngpgsign=true\n[gpg]\nformat=ssh\n[user]\nsigningkey=~/.ssh/id.pub\nname=Me\nemail=me@x\n";
    writeFiles(p.home, { ".gitconfig": `${signs}[core]\nhooksPath=~/hooks\n`, ".ssh/id.pub": "key" });
    writeFiles(p.home, { "hooks/pre-commit": "#!/bin/sh\necho ran > /tmp/hook" });
    p.real("chmod +x ~/hooks/pre-commit");
    const { obstacle } = await p.run("git init -q /tmp/made-here; cd /tmp/made-here; git commit -S --allow-empty -m a");
    assert.deepEqual([obstacle?.kind, await p.says("cat /tmp/hook")], ["signing", "ran"]);
  });

  it("ends a command that takes too much memory, too many processes or the last of the disk, and yields the processor", async () => {
    const p = project({}, () => ({ ceilings: { memoryBytes: 100 * 2 ** 20, processes: 30, reservedBytes: 0 } }));
    const floods = {
      memory: node("b = Buffer.alloc(2e8, 1); setTimeout(() => b, 6e4)"),
      processes: "for i in $(seq 40); do sleep 60 & done; wait",
    };
    for (const [ceiling, script] of Object.entries(floods)) {
      const { ending, notes } = await p.run(script);
      assert.deepEqual(ending, { kind: "signal", signal: "SIGKILL" });
      assert.match(notes.join(), new RegExp(`ended for taking.*${ceiling}`));
    }
    assert.equal(Number(await p.says("nice")), Math.min(os.getPriority() + 5, 19));
    p.options.ceilings.reservedBytes = 2 ** 50;
    assert.notEqual((await p.run("head -c 20M /dev/zero > /tmp/large")).code, 0);
  });

  it("lets one command read the hidden paths that it was granted, and no others", async () => {
    const p = project();
    writeFiles(p.home, { ".ssh/config": "1", ".ssh/id": "2", ".aws/credentials": "3", ".netrc": "4", ".pgpass": "5" });
    const read =
      "cd; cat .ssh/config .ssh/id .aws/credentials .netrc .pgpass 2>&-; ls .reasonix/pair/sandbox 2>&-; true";
    const reveal = [".ssh/config", ".aws", ".netrc", ".reasonix"].map((name) => path.join(p.home, name));
    assert.equal(await p.says(read, { reveal }), "134");
    assert.equal(await p.says(read), "");
  });

  it("works on a project inside a hidden folder, and shows nothing beside it", async () => {
    const p = project({}, ({ home }) => {
      writeFiles(home, { ".reasonix/skills/a": "a", ".reasonix/config.json": "secret" });
      return { roots: [path.join(home, ".reasonix/skills")] };
    });
    const { output, changed } = await p.ok("ls ..; printf b >> a");
    assert.deepEqual([output, changed], ["skills\n", { a: ["a", "ab"] }]);
  });

  it("names no obstacle for a command that fails by itself", async () => {
    const p = project({ "notes.txt": "retry when the Network is unreachable" });
    assert.equal((await p.run("echo '1 test failed'; exit 1")).obstacle, undefined);
    assert.equal((await p.ok("cat notes.txt")).obstacle, undefined);
    assert.equal((await p.run("", { file: "no-such-program" })).code, 127);
  });
});
