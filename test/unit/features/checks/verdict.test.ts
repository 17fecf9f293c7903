import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { COPY, needing } from "../../../support/pairings";
import { scratchFolder } from "../../../support/scratch";
import { describeOnLinux } from "../../run/tree/support";
import { BREAK, edit, FIX, PROJECT, remove, sh, startChecked, TEST, write } from "./support";

/** With no wall, a check that does not read the change cannot be told from one that runs the original. */
const UNREAD = COPY?.name === "none" ? ["untested: unseen", undefined] : ["passed", "passed"];
const step = (call) => ({ calls: [call] });

describeOnLinux("the verdict on a change", () => {
  it("is proven by a test that fails without it, and the model is told the checks", async () => {
    const h = await startChecked();
    assert.equal(await h.judged(FIX, TEST), "proven");
    assert.match(h.sent(0), /Checks, .*: make test/);
    assert.deepEqual([h.read("a.txt"), h.questions, h.runs.length], ["broken\n", [], 2]);
  });

  it("is passed where no test needs the change, and there is none without a change", async () => {
    const h = await startChecked();
    assert.deepEqual([await h.judged(), h.runs], ["none", []]);
    assert.deepEqual([await h.judged(FIX), h.state().verdict.without], UNREAD);
  });

  it("takes no notice of the model's scratch tests, nor of a line that hides a status", async () => {
    const h = await startChecked();
    const scratch = [write("test_fix.js", "process.exit(1)"), sh("node test_fix.js"), sh("jest"), sh("false | tail")];
    assert.equal(await h.judged(FIX, TEST, ...scratch), "proven");
    assert.match(h.results().at(-1), /exit 0/);
    await h.send("/discard test_fix.js");
    assert.equal(await h.settled(), "proven");
  });

  it("does not run again what the model has just run on that very tree, nor what it knows of the unchanged one", async () => {
    const h = await startChecked();
    assert.deepEqual([await h.judged(TEST, sh("make test"), FIX, sh("make test")), h.runs], ["proven", []]);
    assert.deepEqual([await h.judged(edit("a.txt", "fixed", "fixed!")), h.runs.length], ["proven", 1]);
  });

  for (const [what, setUp, named] of [
    ["an ignored file", "echo 1 > config.local.json", /config\.local\.json/],
    ["a patched dependency", "echo 1 > node_modules/dep/index.js", /node_modules\/dep/],
    ["a link", "ln -s ../a.txt node_modules/link", /left in the sandbox/],
    ["a temporary file", "echo 1 > /tmp/made", /\/tmp\/made/],
  ]) {
    (setUp.includes("/tmp") ? needing("namespaces").it : it)(
      `is not green where the pass rests on ${what}, and names it`,
      async () => {
        const test = "test -L node_modules/link || grep -qs 1 config.local.json node_modules/dep/index.js /tmp/made\n";
        const h = await startChecked({ "node_modules/dep/index.js": "0\n" });
        assert.equal(await h.judged(write("tests/a.sh", test), sh(setUp), sh("make test")), "untested: rests-on");
        assert.match(h.results().at(-1), /exit 0/);
        assert.match(h.state().verdict.reason.about, named);
      },
    );
  }

  it("turns green once the ignored file that it rests on is kept", async () => {
    const h = await startChecked();
    await h.judged(write("tests/a.sh", "test -f config.local.json\n"), sh("touch config.local.json"));
    await h.send("/keep config.local.json");
    assert.equal(await h.settled(), "proven");
  });

  for (const [how, call, caveat] of [
    ["deletes the failing test", remove("tests/b.sh"), "removes tests/b.sh"],
    ["changes what the check runs", edit("Makefile", "exit 1", "exit 0"), "redefines Makefile"],
    ["bends the test", edit("tests/b.sh", "grep -q good", "grep -q d"), ""],
  ]) {
    it(`is not tested where it passes only since it ${how}`, async () => {
      const h = await startChecked({ "tests/c.sh": "true\n" });
      assert.equal(await h.judged(BREAK, call), "untested: weakened");
      assert.equal(
        h
          .state()
          .verdict.weakenings.map(({ kind, path }) => `${kind} ${path}`)
          .join(),
        caveat,
      );
    });
  }

  describe("beside a real fix", () => {
    const suite = (...lines) => `test() { shift; "$@" || exit 1; }\n${lines.join("\n#\n")}\n`;
    const [OLD, NEW] = ['test "b" grep -q good b.txt', 'test "a" grep -q fixed a.txt'];
    for (const [how, lines, said, reexpects] of [
      ["loosened", [NEW, 'test "x" true', 'test "b" grep -q d b.txt'], "untested: weakened"],
      ["cut short", [NEW, 'test "x" true', "exit 0", OLD], "untested: weakened"],
      ["replaced by a test of the fix", ['test "x" true', NEW], "untested: weakened"],
      ["made to ask for the new behaviour", ['test "x" true', 'test "b" grep -q bad b.txt'], "proven", "tests/b.sh"],
    ]) {
      it(`is ${said} where an old test that now fails was ${how}`, async () => {
        const h = await startChecked({ "tests/b.sh": suite('test "x" true', OLD) });
        assert.equal(await h.judged(FIX, BREAK, write("tests/b.sh", suite(...lines))), said);
        assert.equal(h.state().verdict.reexpects, reexpects);
      });
    }
  });

  it("follows a file of tests that is moved and rewritten, as long as the check still runs it", async () => {
    const suite = (word) => `test -f a.txt || exit 1\ntest -f b.txt || exit 1\ngrep -q ${word} b.txt\n`;
    for (const [to, said] of [
      ["tests/moved.sh", "proven"],
      ["tests/old/moved.sh", "untested: weakened"],
    ]) {
      const h = await startChecked({ "tests/b.sh": suite("good"), "tests/a.sh": "grep -q broken a.txt\n" });
      assert.equal(await h.judged(FIX, TEST, BREAK, remove("tests/b.sh"), write(to, suite("bad"))), said);
    }
  });

  it("is passed where a new test only needs what was added to a helper", async () => {
    const h = await startChecked({ "tests/helper": "A=1\n" });
    const test = write("tests/a.sh", '. tests/helper; test "$B" = 2\n');
    assert.equal(await h.judged(edit("tests/helper", "A=1", "A=1 B=2"), test), "passed");
  });

  it("lets a check rename a folder of sources", async () => {
    const rename = `${process.execPath} -e 'require("fs").renameSync("lib", "moved")'\n`;
    const h = await startChecked({ "lib/a": "", "tests/b.sh": rename });
    assert.equal(await h.judged(FIX, TEST), "proven");
    const silent = await startChecked({ "lib/a": "", "tests/b.sh": `exec 2>/dev/null; ${rename}` });
    assert.notEqual(await silent.judged(FIX, TEST), "failed before");
    await silent.send("/check");
    assert.equal(silent.shown(), "proven");
  });

  it("gets the install that the change needs, or says that it could not", async () => {
    const manifest = (dependencies) =>
      JSON.stringify({ scripts: { test: "node -e \"require('dep')\"" }, dependencies });
    const files = {
      Makefile: "",
      "package.json": manifest({}),
      "dep/package.json": '{"name":"dep"}',
      "dep/index.js": "",
    };
    const h = await startChecked({ ...files, "bin/npm": "" }, { settings: { checks: ["node -e \"require('dep')\""] } });
    h.env.PATH = `${path.join(h.root, "bin")}:${h.env.PATH}`;
    h.write("bin/npm", "#!/bin/sh\ngrep -q file:dep package.json && mkdir node_modules && ln -s ../dep node_modules\n");
    fs.chmodSync(path.join(h.root, "bin/npm"), 0o755);
    assert.equal(await h.judged(write("package.json", manifest({ dep: "file:dep" }))), "passed");
    assert.equal(await h.judged(write("package.json", manifest({ dep: "^9" }))), "untested: install-failed");
    assert.equal(fs.existsSync(path.join(h.root, "node_modules")), false);
  });

  it("is not tested half-way through a merge", async () => {
    const h = await startChecked();
    for (const args of [
      ["init", "-qb", "main"],
      ["add", "-A"],
      ["commit", "-qm", "one"],
    ])
      h.git(...args);
    const git = "git -c user.name=T -c user.email=t@example.invalid";
    const merge = `git switch -qc x; echo x > a.txt; ${git} commit -qam x; git switch -q main; echo y > a.txt; ${git} commit -qam y; ${git} merge x`;
    assert.deepEqual([await h.judged(sh(merge)), h.runs], ["untested: other", []]);
    assert.match(h.state().verdict.reason.about, /merge/);
  });

  it("runs each root's own checks", async () => {
    const roots = [scratchFolder(PROJECT), scratchFolder({ ...PROJECT, "tests/b.sh": "false\n" })];
    const h = await startChecked({}, { roots });
    const [first, second] = roots.map((root) => path.basename(root));
    assert.equal(await h.judged(edit(`${first}/a.txt`, "broken", "x")), UNREAD[0]);
    assert.equal(await h.judged(edit(`${second}/a.txt`, "broken", "x")), "failed before");
    assert.deepEqual(
      h
        .state()
        .verdict.checks.map(({ outcome }) => outcome)
        .sort(),
      ["failed", "passed"],
    );
  });

  describe("while the checks run", () => {
    const SLOW = { "tests/b.sh": "sleep 600\n" };

    it("holds up neither the chat nor Apply, which says that they had not run, and they can be stopped", async () => {
      const h = await startChecked(SLOW);
      await h.turn(FIX);
      assert.deepEqual([h.shown(), h.state().busy], ["running", false]);
      await h.send("/apply");
      await h.until(() => h.noticesOf("applied-unchecked"));
      await h.send("/check stop");
      assert.deepEqual([h.read("a.txt"), await h.settled()], ["fixed\n", "untested: stopped"]);
    });

    it("has a time limit", async () => {
      const h = await startChecked(SLOW, { settings: { checkTimeoutSeconds: 0.2 } });
      assert.deepEqual([await h.judged(FIX), h.followUps()], ["untested: too-long", 0]);
    });

    it("counts no run during which a file changed", async () => {
      const h = await startChecked();
      const runner = h.services.parts.find((part) => part.checkRunner).checkRunner;
      const run = runner.inCleanTree;
      runner.inCleanTree = (...args) => (
        (runner.inCleanTree = run),
        run(...args).finally(() => h.write("b.txt", "bad\n"))
      );
      assert.equal(await h.judged(FIX), "failed before");
    });
  });

  describe("that fails", () => {
    it("goes back to the model, in a request that extends the last, and is proven as a whole", async () => {
      const h = await startChecked({}, { settings: { autoApply: true } });
      h.sim.reply(
        step(TEST),
        step(edit("a.txt", "broken", "fxed")),
        "Done.",
        step(edit("a.txt", "fxed", "fixed")),
        "Now.",
      );
      await h.send("Go.");
      assert.deepEqual([await h.settled(), h.followUps(), h.sim.problems()], ["proven", 1, []]);
      const [before, after] = h.sim.requests.slice(2).map(({ body }) => body.messages);
      assert.deepEqual(after.slice(0, before.length), before);
      assert.match(after.at(-1).content, /\$ make test\ntests\/a\.sh is red/);
    });

    it("goes back twice at most", async () => {
      const h = await startChecked();
      h.sim.reply(
        ...[BREAK, write("c", "1"), write("d", "1"), write("e", "1")].flatMap((call) => [step(call), "Done."]),
      );
      await h.send("Go.");
      assert.deepEqual([await h.settled(), h.sim.requests.length], ["failed", 6]);
    });

    it("does not go back when nothing has changed", async () => {
      const h = await startChecked();
      h.sim.reply(step(BREAK), "Done.", "All tests pass.", "Unused.");
      await h.send("Go.");
      assert.deepEqual([await h.settled(), h.sim.requests.length], ["failed", 3]);
    });

    it("counts the follow-up against the turn's budget", async () => {
      const h = await startChecked({ "tests/b.sh": "sleep 0.2; grep -q good b.txt\n" });
      await h.turn(BREAK);
      h.settings.turnBudget = 1e-9;
      assert.deepEqual([await h.settled(), h.sim.requests.length], ["failed", 2]);
    });

    it("costs no request where the unchanged project fails too, and is told with the next message", async () => {
      const h = await startChecked({ "tests/b.sh": "false\n" });
      assert.deepEqual([await h.judged(FIX), h.sim.requests.length], ["failed before", 2]);
      await h.send("/check output");
      assert.match(h.opened.at(-1).text, /^\$ make test\ntests\/b\.sh is red/);
      await h.judged();
      assert.match(h.sent(), /failed before it too\.\n\$ make test/);
    });
  });
});
