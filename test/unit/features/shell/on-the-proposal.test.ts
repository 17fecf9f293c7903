import assert from "node:assert/strict";
import fs from "node:fs";
import http from "node:http";
import path from "node:path";
import { findProgram } from "../../../../src/workspace/processes/shells";
import { COPY, needing } from "../../../support/pairings";
import { afterTest, scratchFolder, writeFiles } from "../../../support/scratch";
import { describeOnLinux, snapshot, treesOf } from "../../run/tree/support";
import { edit, MAKEFILE, sh, start } from "./sandbox-chat";

/** A server of the test's own, on the host's loopback. */
async function hostServer() {
  const server = http.createServer((_request, response) => response.end("from the host"));
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
  afterTest(() => server.close());
  return `http://127.0.0.1:${server.address().port}`;
}
const FETCH =
  "fetch(process.argv[2]).then((r) => r.text()).then(console.log, (e) => { console.log(e.cause.code); process.exit(1); });";

describeOnLinux("commands on the proposal", () => {
  it("run with no question, see pending edits, and leave the disk as it is until Apply", async () => {
    const h = await start({ "a.txt": "one\n", "gone.txt": "bye\n", "run.sh": "true\n" });
    const before = snapshot(h.root);
    const script = String.raw`sed -i s/two/three/ a.txt; rm gone.txt; chmod +x run.sh; printf '\0\377' > b.bin; ln -s a.txt l`;
    const [, read, changed] = await h.turn(edit("a.txt", "one", "two"), sh("cat a.txt; pwd"), sh(script));
    assert.equal(read, `two\n${h.root}\n[exit 0]`);
    assert.equal(changed, "[exit 0]\n[changed: a.txt, b.bin (new), gone.txt (deleted), l (new), run.sh. Proposed.]");
    assert.deepEqual([h.questions, snapshot(h.root), h.state().shell.runner.isCopy], [[], before, COPY && true]);
    await h.send("/apply");
    assert.deepEqual(snapshot(h.root), {
      "a.txt": "three\n",
      "b.bin": "\0\xff",
      l: "-> a.txt",
      "run.sh": "true\n (755)",
    });
    await h.send("/undo");
    assert.deepEqual(snapshot(h.root), before);
  });

  it("are described to the model as they really run, also when the setting changes", async () => {
    const h = await start();
    await h.turn(sh("true"));
    assert.match(h.sent(), /Commands run at once, in a private checkout/);
    assert.doesNotMatch(h.sent(), /Commands run on the real files/);
    h.settings.sandbox = false;
    await h.turn(sh("touch x"));
    assert.match(h.sent(), /Commands run on the real files/);
    assert.deepEqual([h.questions.length, h.state().shell.runner.kind, h.sim.problems()], [1, "direct", []]);
  });

  it("run in their working folder, also one that only the sandbox has, and never in another", async () => {
    const h = await start({ "build/keep": "", "web/build/old": "", ".gitignore": "out/\n" });
    const results = await h.turn(
      sh("rm -r build", { cwd: "web" }),
      sh("mkdir out"),
      sh("pwd; true > x", { cwd: "out" }),
      sh("rm -r build", { cwd: "wbe" }),
    );
    assert.match(results[2], /\/out\n\[exit 0\]\n/);
    assert.match(results[3], /there is no folder .*wbe\./);
    assert.match(results[3], /Nearest: web\b/);
    assert.ok(
      h.pending().length > 0 && h.pending().every((row) => row.startsWith("delete web/build")),
      `${h.pending()}`,
    );
  });

  it("pass the guards of edits: a protected file is flagged, and a read-only or hooked one refuses the whole", async () => {
    const hooks = {
      PreToolUse: [{ match: "edit_file", command: "grep -q frozen.txt && { echo frozen >&2; exit 2; }; true" }],
    };
    const h = await start(
      { "src/frozen.txt": "a\n", "src/ok.txt": "a\n", "top.txt": "a\n" },
      { settings: { writableFolder: "src" }, homeFiles: { "settings.json": JSON.stringify({ hooks }) } },
    );
    const results = await h.turn(
      sh("sed -i s/a/b/ src/*.txt"),
      sh("mv src/ok.txt moved.txt"),
      sh("cat src/ok.txt; ls; echo obey > src/AGENTS.md"),
    );
    assert.match(
      results[0],
      /all of its changes are undone: src\/frozen.txt, src\/ok.txt\. .*Blocked by a hook: frozen/,
    );
    assert.match(results[1], /all of its changes are undone: .* moved.txt is read-only/);
    assert.match(results[2], /^a\nsrc\ntop.txt\n/);
    assert.deepEqual(h.pending(), ["create src/AGENTS.md"]);
    assert.match(h.state().pending[0].warning, /steers the agent/);
    assert.match(h.noticesOf("changes-dropped"), /: src\/frozen.txt, src\/ok.txt/);
  });

  it("with auto-apply, never replace unread text unreviewed", async () => {
    const text = "a line\nanother\nand a third\nand more\n";
    const h = await start({ "a.txt": text, "b.txt": text }, { settings: { autoApply: true } });
    await h.turn(sh("sed -i s/another/other/ b.txt"), sh("echo short > a.txt"));
    assert.deepEqual(
      [h.read("a.txt"), h.read("b.txt"), h.pending()],
      [text, text.replace("another", "other"), ["edit a.txt"]],
    );
  });

  needing("a wall").it("ask before naming a secret, and mask its values", async () => {
    const h = await start({ ".env": "TOKEN=abcdef0123456789abcdef\n" });
    assert.deepEqual(await h.turn(sh("cat .env")), ["The user denied this command."]);
    h.answer = "yes";
    assert.match((await h.turn(sh("cat .env")))[0], /^TOKEN=\[masked:/);
    assert.deepEqual(
      h.questions[1].options.map(({ label }) => label),
      ["Run in the sandbox", "Deny"],
    );
  });

  for (const wipe of ["git reset --hard; git clean -fd", "git stash -u && git stash drop"]) {
    it(`leave the edits that \`${wipe}\` takes back to be brought back`, async () => {
      const h = await start({ "a.txt": "one\n" });
      h.git("init", "-q");
      h.git("add", ".");
      h.git("commit", "-qm", "First");
      const who = "export GIT_{AUTHOR,COMMITTER}_{NAME,EMAIL}=t";
      await h.turn(edit("a.txt", "one", "two"), sh("echo new > b.txt"), sh(`${who}; ${wipe}`));
      const statuses = h.items("edits").flatMap(({ files }) => files.map(({ status }) => status));
      assert.deepEqual([h.pending(), statuses], [[], ["dropped", "dropped"]]);
      await h.send("/undo discard");
      assert.deepEqual(await h.turn(sh("cat a.txt b.txt")), ["two\nnew\n[exit 0]"]);
    });
  }

  it("restore a file with git, and keep a commit from the user's repository", async () => {
    const h = await start({ "a.txt": "one\n" });
    h.git("init", "-q");
    h.git("add", ".");
    h.git("commit", "-qm", "First");
    const commit = "git -c user.name=T -c user.email=t@example.invalid commit -qam Second";
    await h.turn(edit("a.txt", "one", "two"), sh(commit));
    assert.deepEqual(await h.turn(sh("git log --format=%s")), ["Second\nFirst\n[exit 0]"]);
    assert.deepEqual([h.pending(), h.git("log", "--format=%s")], [["edit a.txt"], "First\n"]);
    assert.match(
      (await h.turn(sh("git reset -q HEAD~; git checkout -q a.txt")))[0],
      /changed: a.txt. No change is pending there/,
    );
    assert.deepEqual([h.pending(), h.questions], [[], []]);
  });

  needing("a wall").it(
    "say how to ask for the network, which the user can allow for good while the disk stays untouched",
    async () => {
      const [h, url] = [await start({ "get.js": FETCH }, { answer: "always-network" }), await hostServer()];
      const get = `node get.js ${url}`;
      const results = await h.turn(sh(get), sh(`${get} > got.txt`, { needs: "network", reason: "To get the data" }));
      assert.match(results[0], /ECONNREFUSED[^]*needs: "network"/);
      assert.match(h.questions[0].detail, /The model says: To get the data\nIn the sandbox: ECONNREFUSED/);
      assert.deepEqual([h.pending(), fs.readdirSync(h.root)], [["create got.txt"], ["get.js"]]);
      await h.turn(sh(get, { needs: "network" }));
      await h.reopen({ name: undefined });
      assert.deepEqual([await h.turn(sh(get)), h.questions.length], [["from the host\n[exit 0]"], 2]);
      assert.match((await h.turn(sh(`${get} && node -e 'process.exit(1)'`)))[0], /ECONNREFUSED/);
      await h.send("/permissions revoke node get.js");
      assert.match((await h.turn(sh(get)))[0], /ECONNREFUSED/);
    },
  );

  needing("a wall").it(
    "warn of applying only beside the answers that apply, when they ask for the network",
    async () => {
      const h = await start({ "a.txt": "one\n" });
      await h.turn(edit("a.txt", "one", "two"), sh("make fetch", { needs: "network" }));
      const [{ warning, options }] = h.questions;
      const warned = options.filter((option) => /Pending: a.txt/.test(option.warning)).map(({ id }) => id);
      assert.deepEqual([warning, warned], [undefined, ["direct", "always-direct"]]);
    },
  );

  it("do not see an edit that the user's own change clashes with, and the model is told so, once", async () => {
    const h = await start({ "a.txt": "one\n" });
    await h.turn(edit("a.txt", "one", "two"));
    h.write("a.txt", "mine\n");
    assert.deepEqual(await h.turn(sh("cat a.txt")), ["mine\n[exit 0]"]);
    await h.turn(sh("true"));
    assert.equal(h.sent().match(/Your pending edits to a.txt clash/g).length, 1);
  });

  it("apply and run for real on the user's word, which can be kept for a command but never covers a flagged edit", async () => {
    const h = await start({ "a.txt": "one\n", Makefile: "copy:\n\tcp a.txt b.txt\n" }, { answer: "always-direct" });
    const [, result] = await h.turn(edit("a.txt", "one", "two"), sh("make copy", { needs: "direct" }));
    assert.match(result, /\[changed on disk: b.txt \(new\)\]/);
    assert.match(h.questions[0].warning, /Pending: a.txt/);
    h.answer = "no";
    await h.turn(edit("a.txt", "two", "three"), sh("make copy"));
    assert.deepEqual([h.read("b.txt"), h.questions.length], ["three\n", 1]);
    await h.turn({ name: "write_file", args: { path: "AGENTS.md", content: "x" } }, sh("make copy"));
    assert.deepEqual([h.pending(), h.questions.length], [["create AGENTS.md"], 2]);
  });

  it("in plan mode run and have their writes dropped, and cannot leave for the real files", async () => {
    const h = await start({ "a.txt": "one\n", Makefile: MAKEFILE }, { answer: "yes" });
    await h.send("/plan on");
    const results = await h.turn(
      sh("echo fixed > a.txt; make test"),
      sh("cat a.txt"),
      sh("touch x", { needs: "direct" }),
    );
    assert.match(results[0], /^1 passed\n\[exit 0\]\n\[plan mode: anything that it wrote was dropped\]/);
    assert.equal(results[1], "one\n[exit 0]");
    assert.match(results[2], /plan mode is on/);
    assert.deepEqual([h.pending(), h.questions, await h.verdict()], [[], [], undefined]);
  });

  it("/try runs the user's command on the pending edits, and tells the model", async () => {
    const h = await start({ "a.txt": "one\n" });
    await h.turn(edit("a.txt", "one", "two"));
    await h.send("/try cat a.txt");
    await h.send("And?");
    assert.match(h.sent(), /The user ran: cat a.txt\ntwo\n/);
    assert.equal(h.read("a.txt"), "one\n");
  });

  needing("one network").it("reach the chat's dev server, which sees later edits, until Stop ends it", async () => {
    const server = `require("http").createServer((q, r) => r.end(require("fs").readFileSync("a.txt"))).listen(8123, () => console.log("listening"));`;
    const h = await start({ "a.txt": "one", "get.js": FETCH, "server.js": server });
    const get = sh("node get.js http://127.0.0.1:8123");
    const serve = { name: "run_background", args: { command: "node server.js", waitSec: 100 } };
    const results = await h.turn(serve, edit("a.txt", "one", "two"), get);
    assert.equal(results[2], "two\n[exit 0]");
    h.sim.reply({ calls: [sh("echo kept > b.txt; echo begun; sleep 1000")] });
    const turn = h.send("Wait.");
    await h.until(() => h.items("tool").at(-1).text.includes("begun"));
    await h.stop();
    await turn;
    assert.deepEqual(h.pending(), ["edit a.txt", "create b.txt"]);
    assert.match((await h.turn(get))[0], /ECONNREFUSED/);
  });

  it("keep a job's changes when the chat is closed", async () => {
    const h = await start();
    const job = { command: "echo x > made.txt; echo listening; sleep 1000", waitSec: 100 };
    await h.turn({ name: "run_background", args: job });
    await h.reopen();
    assert.deepEqual(h.pending(), ["create made.txt"]);
    assert.deepEqual(await h.turn(sh("cat made.txt")), ["x\n[exit 0]"]);
    await h.send("/apply");
    await h.chat.dispose();
    assert.deepEqual(treesOf({ options: { stateFolder: path.join(h.home, "pair/sandbox") } }), []);
  });

  describe("where the sandbox does not work", () => {
    function withoutBubblewrap() {
      const bin = scratchFolder();
      for (const name of ["bash", "touch", "unshare", "nsenter"])
        fs.symlinkSync(findProgram(name, process.env), path.join(bin, name));
      return bin;
    }

    needing("an overlay").it(
      "ask first, with the cause and the line that mends it, and go back once it is mended",
      async () => {
        const h = await start({}, { env: { PATH: withoutBubblewrap() } });
        assert.deepEqual(await h.turn(sh("touch x")), ["The user denied this command."]);
        assert.match(h.questions[1].detail, /real files. The sandbox needs bwrap.*\nRun: .*bubblewrap/);
        assert.match(h.sent(), /Commands run on the real files/);
        await h.send("/try touch x");
        assert.match(h.noticeAt(-1, "no-sandbox"), /bwrap/);
        h.env.PATH = process.env.PATH;
        await h.turn(sh("touch x"));
        assert.deepEqual([h.pending(), fs.readdirSync(h.root), h.questions.length], [["create x"], [], 2]);
      },
    );

    needing("an overlay").it("do not run unconfined when it fails after the probe", async () => {
      const bin = scratchFolder();
      const h = await start({}, { env: { PATH: `${bin}:${process.env.PATH}` } });
      await h.send("/sandbox");
      writeFiles(bin, { bwrap: "#!/bin/sh\necho 'bwrap: broken' >&2; exit 1" });
      fs.chmodSync(path.join(bin, "bwrap"), 0o755);
      const results = await h.turn(sh("touch x"), sh("touch y"));
      assert.match(results[0], /^Not run: the sandbox failed.*broken/);
      assert.deepEqual([results[1], fs.readdirSync(h.root)], ["The user denied this command.", []]);
    });
  });

  it("end their turn with its one card, whose new files go in one click", async () => {
    const h = await start({ "a.txt": "one\n" });
    await h.turn(sh("touch x.py y.py"), edit("a.txt", "one", "two"), sh("true"));
    const order = () =>
      h
        .items()
        .slice(-3)
        .map(({ kind }) => kind);
    assert.deepEqual([order(), h.items("edits").length], [["reply", "edits", "cost"], 1]);
    await h.reopen();
    assert.deepEqual(order(), ["reply", "edits", "cost"]);
    await h.chat.dispatch({ kind: "discard", files: ["x.py", "y.py"] });
    assert.deepEqual(h.pending(), ["edit a.txt"]);
  });

  it("of two chats see only their own edits, and both chats hear that they share a file", async () => {
    const one = await start({ "a.txt": "one\n" });
    const two = await start({}, { root: one.root, home: one.home });
    await one.turn(edit("a.txt", "one", "first"));
    const [, seen] = await two.turn(sh("echo second >> a.txt"), sh("cat a.txt"));
    assert.equal(seen, "one\nsecond\n[exit 0]");
    assert.match(two.sent(), /Another chat also has pending edits to a.txt/);
    const warned = (h) => h.noticesOf("neighbour-edits").includes(" a.txt");
    await Promise.all([one.until(() => warned(one)), two.until(() => warned(two))]);
    await two.send("/discard");
    await one.until(() => !warned(one));
  });

  it("hear of all the others in one notice", async () => {
    const one = await start({ "a.txt": "one\n" });
    const others = [
      await start({}, { root: one.root, home: one.home }),
      await start({}, { root: one.root, home: one.home }),
    ];
    for (const h of [...others, one]) await h.turn(edit("a.txt", "one", "mine"));
    assert.equal(one.notices().length, 1);
    assert.match(one.noticesOf("neighbour-edits"), /"Go.", "Go."/);
  });

  it("hear of the edits that were left pending in the chat before, until those are decided", async () => {
    const one = await start({ "a.txt": "one\n" });
    await one.turn(edit("a.txt", "one", "first"));
    await one.chat.dispose();
    const two = await start({}, { root: one.root, home: one.home });
    await two.turn(edit("a.txt", "one", "second"));
    assert.match(two.noticesOf("neighbour-edits"), /"Go." .* a.txt/);
    await one.reopen();
    await one.send("/discard");
    await two.until(() => two.notices().length === 0);
  });
});
