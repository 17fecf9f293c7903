import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import { needing } from "../../../support/pairings";
import { writeFiles } from "../../../support/scratch";
import { describeOnLinux, file, node, processesWith, project, snapshot, treesOf } from "./support";

// It answers with the output of the shell command that it is sent.
const SERVER = node(
  'net.createServer((s) => s.on("data", (c) => s.end(child_process.execSync(c + "")))).listen(8080, "127.0.0.1", () => console.log("up"))',
);
const ask = (command) =>
  node(`const s = net.connect(8080, "127.0.0.1"); s.write("${command}"); s.pipe(process.stdout)`);
const daemon = (word) =>
  `rm -f /dev/shm/up; mkfifo /dev/shm/up; (setsid sh -c 'trap "" TERM; echo > /dev/shm/up; sleep 60; : ${word}' >&- 2>&- &); read _ < /dev/shm/up`;

async function serve(p, script = SERVER) {
  const stop = new AbortController();
  const job = p.start(script, { background: true, signal: stop.signal });
  await job.prints("up");
  return { ...job, stop: () => (stop.abort(), job.done) };
}

describeOnLinux("sandbox: jobs and endings", () => {
  it("hands out changes in the order in which it found them, and lets no older layer take one back", async () => {
    const p = project({ a: "old" }, () => ({ proposed: async () => ({ layer: new Map(p.layer), git: [] }) }));
    const order = [];
    const onChanges = async ({ changes }) => {
      for (const change of changes) p.layer.set(change.file, change.after);
      order.push("written anew");
    };
    const script = "echo up; while [ -e a ] || [ ! -e go ]; do sleep 0.01; done; printf new > a; echo again; sleep 60";
    const job = p.start(script, { background: true, onChanges });
    job.done.catch(() => {});
    await job.prints("up");
    let settle;
    await p.ok("rm a", { taken: new Promise((resolve) => (settle = resolve)) });
    p.edit("go", "");
    const older = new Map(p.layer);
    await p.sandbox.update(older);
    await job.prints("again");
    const caughtUp = p.sandbox.catchUp();
    await p.sandbox.update(older);
    settle(order.push("deleted"));
    await caughtUp;
    await p.sandbox.update(older);
    assert.deepEqual([order, await p.sandbox.read(p.at("a"))], [["deleted", "written anew"], p.layer.get(p.at("a"))]);
    assert.equal(String(p.layer.get(p.at("a")).bytes), "new");
  });

  needing("namespaces").it(
    "lets later commands reach a server and read its logs, and hands out its changes as it goes",
    async () => {
      const p = project({ ".gitignore": "*.log" });
      const job = await serve(p, `echo 1 > dev.log; echo 2 > ${p.base}-log; printf x > made; ${SERVER}`);
      const during = await p.ok(`${ask("echo hello")}; cat dev.log ${p.base}-log`);
      assert.deepEqual([during.output, during.changes], ["hello\n1\n2\n", []]);
      assert.equal((await project().run(ask("true"))).code, 1);
      assert.deepEqual([...p.layer], [[p.at("made"), file("x")]]);
      assert.deepEqual((await job.stop()).changed, {});
      assert.equal(await p.says("cat dev.log"), "1");
    },
  );

  needing("one network").it(
    "shows later edits and rejections to a job, and does not count them as its changes",
    async () => {
      const p = project({ a: "a", b: "b", gone: "", own: "own" });
      p.edit("b", "rejected");
      p.edit("new/rejected", "");
      const job = await serve(p, `cat a b; printf job > own; ${SERVER}`);
      p.layer.clear();
      p.edit("a", "edit");
      p.edit("deep/c", "c");
      p.edit("gone", undefined);
      assert.equal(await p.says(ask("cat a b deep/c own; ls")), "editbcjoba\nb\ndeep\nown");
      fs.writeFileSync(p.at("b"), "saved");
      assert.equal(await p.says(`${ask("cat b")}; cat b`), "savedsaved");
      const { changed, leftOut } = await job.stop();
      assert.deepEqual([changed, leftOut], [{}, []]);
      assert.deepEqual(p.layer.get(p.at("own")), file("job"));
    },
  );

  it("wakes a job's file watcher for an edit and for its rejection", async () => {
    const p = project({ a: "a", ".gitignore": "out" });
    const build = 'fs.copyFileSync("a", "out"); console.log("saw", fs.readFileSync("a") + "")';
    const job = await serve(
      p,
      node(`fs.watch(".", (_, name) => { try { if (name == "a") { ${build} } } catch {} }); console.log("up")`),
    );
    p.edit("a", "edit");
    await p.sandbox.update(p.layer);
    await job.prints("saw edit");
    p.layer.clear();
    await p.sandbox.update(p.layer);
    await job.prints("saw a");
    assert.deepEqual((await job.stop()).changes, []);
  });

  it("writes no edit through a link that a job has put in a folder's place", async () => {
    const p = project({ "d/a": "a" });
    writeFiles(p.base, { "other/a": "other" });
    const job = await serve(p, `rm -r d; ln -s ${p.base}/other d; echo up; sleep 60`);
    p.edit("d/a", "edit");
    p.edit("d/b", "new");
    await p.sandbox.update(p.layer);
    await job.stop();
    assert.deepEqual(snapshot(path.join(p.base, "other")), { a: "other" });
  });

  it("runs commands side by side, and gives each change once", async () => {
    const p = project();
    const results = await Promise.all([..."abc"].map((name) => p.ok(`touch ${name}; mkdir -p node_modules/${name}`)));
    assert.deepEqual(results.flatMap(({ changed }) => Object.keys(changed)).sort(), ["a", "b", "c"]);
    assert.equal(await p.says("ls node_modules"), "a\nb\nc");
  });

  needing("one network").it(
    "shares files, Unix sockets and shared memory between a job and later commands",
    async () => {
      const p = project({ ".gitignore": "*.db" });
      const sockets = JSON.stringify(["s.sock", `${p.base}-s.sock`, "/dev/shm/s.sock"]);
      const listen = `const db = fs.openSync("a.db", "w+"); Promise.all(${sockets}.map((s) => events.once(net.createServer((c) => c.end(fs.readFileSync("/dev/fd/" + db))).listen(s), "listening"))).then(() => console.log("up"))`;
      await serve(p, node(listen));
      const { output, leftOut } = await p.ok(
        `printf x >> a.db; ${node(`for (const s of ${sockets}) net.connect(s).pipe(process.stdout)`)}`,
      );
      assert.deepEqual([output, leftOut], ["xxx", []]);
    },
  );

  needing("one network").it(
    "lets a command signal a job by its process id, and leaves the job alone otherwise",
    async () => {
      const p = project();
      const job = await serve(p, `echo $$ > ${p.base}-pid; trap 'echo asked; exit 3' TERM; echo up; sleep 60 & wait`);
      await p.ok("sleep 60 &");
      await p.ok(`kill $(cat ${p.base}-pid)`);
      const { output, code } = await job.done;
      assert.deepEqual([output, code], ["up\nasked\n", 3]);
    },
  );

  needing("namespaces").it("goes on after a command has ended every process that it can", async () => {
    const p = project();
    await p.run("kill -9 -1");
    assert.equal(await p.says("echo again"), "again");
  });

  needing("namespaces").it("reaches its own job whatever proxy is set", async () => {
    const p = project();
    await serve(
      p,
      node('http.createServer((_, r) => r.end("own")).listen(8080, "127.0.0.1", () => console.log("up"))'),
    );
    assert.equal(await p.says("curl -s 127.0.0.1:8080", { env: { http_proxy: "http://127.0.0.1:8081" } }), "own");
  });

  needing("namespaces").it("ends daemons when the command ends, is stopped, times out or is disposed of", async () => {
    const p = project();
    const word = randomUUID();
    const ended = await p.ok(daemon(word));
    assert.deepEqual([ended.ending, ended.output], [{ kind: "exit", code: 0, endedLeftovers: true }, ""]);
    assert.deepEqual(processesWith(word), []);

    const lasting = `${daemon(word)}; echo up; sleep 60`;
    const job = await serve(p, lasting);
    assert.notDeepEqual(processesWith(word), []);
    assert.deepEqual([(await job.stop()).ending, processesWith(word)], [{ kind: "stopped" }, []]);
    assert.deepEqual(
      [(await p.run(lasting, { timeoutMs: 50 })).ending, processesWith(word)],
      [{ kind: "timeout" }, []],
    );

    await serve(p, lasting);
    await p.sandbox.dispose();
    assert.deepEqual([...processesWith(word), ...processesWith(p.options.stateFolder)], []);
    assert.deepEqual((await p.run("true")).ending, { kind: "stopped" });
    assert.deepEqual(treesOf(p), []);
  });
});
