import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { LARGE } from "../../../../src/features/checks/subject";
import { itAtLength, sampleOf } from "../../../support/at-length";
import { startChat } from "../../../support/chat";
import { bash } from "../../../support/git";
import { afterTest, scratchFolder } from "../../../support/scratch";
import { Buffers } from "../../proposal/buffers";
import { describeOnLinux } from "../../run/tree/support";
import { BREAK, FIX, PROJECT, sh, startChecked, TEST } from "./support";

async function inRepository(files = {}, options = {}) {
  const h = await startChecked(files, options);
  for (const args of [
    ["init", "-qb", "main"],
    ["add", "-A"],
    ["commit", "-qm", "one"],
  ])
    h.git(...args);
  return h;
}

describeOnLinux("a verdict and its tree", () => {
  it("stays through Apply and a reload, with no further run, also with commits", async () => {
    const h = await inRepository();
    const commit = sh(
      "git switch -qc fix; git add -A; git -c user.name=T -c user.email=t@example.invalid commit -qm two",
    );
    assert.equal(await h.judged(FIX, TEST, commit), "proven");
    await h.send("/apply");
    assert.deepEqual([await h.looked(), h.runs.length, h.noticesOf("applied-unchecked")], ["proven", 2, ""]);
    await h.reopen();
    assert.deepEqual([await h.looked(), h.git("branch", "--show-current")], ["proven", "fix\n"]);
  });

  for (const [what, change, then] of sampleOf([
    ["the user changes another file", (h) => h.write("b.txt", "bad!\n"), "failed before"],
    ["an ignored setting appears", (h) => h.write("x.local.json", "{}"), "proven"],
    ["a source appears in an ignored folder", (h) => h.write("out/lib/a.js", ""), "proven"],
    ["a source appears in a package named as a build is", (h) => h.write("out/target/a.js", ""), "proven"],
    ["an ignored temporary file appears", (h) => h.write("out/a.tmp", ""), "proven"],
    ["an ignored lockfile appears", (h) => h.write("out/Cargo.lock", ""), "proven"],
    ["the user switches branch", (h) => h.git("switch", "-qc", "other"), "proven"],
    ["a file is rejected", (h) => h.send("/discard a.txt"), "failed"],
    ["the checks are others", (h) => (h.settings.checks = ["false"]), "failed before"],
    [
      "the proposed side is changed",
      (h) => h.chat.decide({ kind: "amend", file: path.join(h.root, "a.txt"), text: "typo\n" }),
      "failed",
    ],
    [
      "another chat applies an edit",
      async ({ root, home }) => {
        const other = await startChat({ root, home, settings: { autoApply: true, checkTimeoutSeconds: 0 } });
        other.sim.reply({ calls: [BREAK] }, "Done.");
        await other.send("Go.");
      },
      "failed before",
    ],
  ])) {
    it(`is run again, at no request, when ${what}`, async () => {
      const h = await inRepository();
      await h.judged(FIX, TEST);
      await change(h);
      assert.notEqual(await h.looked(), "proven");
      assert.deepEqual([await h.settled(), h.followUps()], [then, 0]);
    });
  }

  it("is never shown green once an edit is rejected, and is back with the edit", async () => {
    const h = await startChecked();
    await h.judged(FIX, TEST);
    await h.chat.decide({ kind: "discard", files: ["a.txt"] });
    assert.notEqual(h.shown(), "proven");
    await h.settled();
    const runs = h.runs.length;
    await h.send("/restore");
    assert.deepEqual([await h.settled(), h.runs.length], ["proven", runs]);
  });

  it("is stale after a change of the same size and time, and once applied waits for /check", async () => {
    const h = await startChecked();
    const file = path.join(h.root, "b.txt");
    fs.utimesSync(file, 1000, 1000);
    await h.judged(FIX, TEST);
    await h.send("/apply");
    await h.settled();
    h.write("b.txt", "evil\n");
    fs.utimesSync(file, 1000, 1000);
    await h.reopen();
    assert.equal(await h.settled(), "stale");
    await h.send("/check");
    assert.equal(h.shown(), "failed before");
  });

  describe("with ignored files", () => {
    const DEEP = "node_modules/dep/lib/deep/index.js";
    const files = { ".gitignore": "out/\n*.log\nnode_modules/\n", "dev.log": "1\n", "out/b.log": "1\n", [DEEP]: "1" };
    const reading = (name) => ({ ...files, "tests/b.sh": `! grep -q evil ${name}\n` });
    const append = (h, name, text = "more\n") => fs.appendFileSync(path.join(h.root, name), text);
    const duringEachRun = (h, write) => {
      const runner = h.services.parts.find((part) => part.checkRunner).checkRunner;
      const run = runner.inCleanTree;
      runner.inCleanTree = (...args) => run(...args).finally(write);
    };

    it("is not moved by a log that no check reads, also after Apply and a reload", async () => {
      const h = await startChecked({ ...files, "tests/b.sh": "echo ran >> dev.log\n" });
      duringEachRun(h, () => append(h, "dev.log"));
      assert.equal(await h.judged(FIX, TEST), "proven");
      h.write("out/b.log", "12");
      assert.equal(await h.looked(), "proven");
      await h.send("/apply");
      await h.reopen();
      append(h, "dev.log");
      assert.deepEqual([await h.settled(), h.runs.length, h.noticesOf("applied-unchecked")], ["proven", 2, ""]);
    });

    it("takes the result of /check in the place of a run that was stopped", async () => {
      const h = await startChecked(files);
      const runner = h.services.parts.find((part) => part.checkRunner).checkRunner;
      const run = runner.inCleanTree;
      runner.inCleanTree = (...args) => ((runner.inCleanTree = run), void h.send("/check stop"), run(...args));
      assert.equal(await h.judged(FIX, TEST), "untested: stopped");
      await h.send("/check");
      assert.equal(h.shown(), "proven");
    });

    for (const name of [DEEP, "out/b.log", "out/.next/server/a.js", "node_modules/.cache/x"]) {
      it(`is run again at once when ${name} changes, which a check reads`, async () => {
        const h = await startChecked({ [name]: "1\n", ...reading(name) });
        assert.equal(await h.judged(FIX, TEST), "proven");
        append(h, name, "evil");
        assert.deepEqual([await h.looked(), await h.settled()], ["running", "failed before"]);
      });
    }

    it("looks at them at Apply, which then says that the checks had not run", async () => {
      const h = await startChecked(reading(DEEP));
      await h.judged(FIX, TEST);
      h.write(DEEP, "evil");
      await h.send("/apply");
      await h.until(() => h.noticesOf("applied-unchecked"));
    });

    it("stays through Apply of a file that was kept among them", async () => {
      const h = await startChecked({ "out/0.js": "", "out/1.js": "" });
      await h.judged(FIX, TEST, sh("echo 1 > out/0.js; echo 1 > out/new.js"));
      await h.send("/keep out");
      await h.settled();
      const runs = h.runs.length;
      await h.send("/apply");
      assert.deepEqual([await h.settled(), h.runs.length, h.read("out/new.js")], ["proven", runs, "1\n"]);
    });

    itAtLength("is green beside one that never rests only if no check reads it", async () => {
      for (const restless of ["out/pages", "out/.next/cache/pages"]) {
        for (const read of [DEEP, restless]) {
          const h = await startChecked({ ...reading(read), [restless]: "0" });
          duringEachRun(h, () => append(h, restless));
          assert.equal(await h.judged(FIX), read === DEEP ? "passed" : "untested: files-changed");
        }
      }
    });

    it("sets a cache apart only while no check could find a new name in it", async () => {
      const h = await startChecked({ ...reading("-s out/.next/new/a"), "out/.next/cache/pages": "0" });
      duringEachRun(h, () => append(h, "out/.next/cache/pages"));
      assert.equal(await h.judged(FIX), "passed");
      h.write("out/.next/new/a", "evil");
      assert.equal(await h.settled(), "failed before");
    });
  });

  describe("with what lies outside the project", () => {
    it("follows the rest of its repository", async () => {
      const files = Object.entries({ ...PROJECT, "tests/b.sh": "grep -q good ../lib/c.txt\n" });
      const top = scratchFolder({
        ...Object.fromEntries(files.map(([name, it]) => [`app/${name}`, it])),
        "lib/c.txt": "good",
      });
      bash(top, "git init -qb main; git add -A; git commit -qm one");
      const h = await startChecked({}, { root: path.join(top, "app"), files: {} });
      assert.equal(await h.judged(FIX, TEST), "proven");
      fs.writeFileSync(path.join(top, "lib/c.txt"), "evil");
      assert.equal(await h.settled(), "failed before");
    });

    it("follows a folder that the user has shown", async () => {
      const data = scratchFolder({ "deep/c.txt": "good" });
      const h = await startChecked({ "tests/b.sh": `grep -q good ${data}/deep/c.txt\n` });
      await h.send(`/show ${data}`);
      assert.equal(await h.judged(FIX, TEST), "proven");
      fs.writeFileSync(path.join(data, "deep/c.txt"), "evil");
      assert.equal(await h.settled(), "failed before");
    });

    it("follows the programs on PATH, and the packages of a Python", async () => {
      const site = "lib/python3.12/site-packages";
      const tools = scratchFolder({ "bin/python": "", [`${site}/dep.py`]: "" });
      const install = (text) => fs.writeFileSync(`${tools}/bin/verify`, `#!/bin/sh\n${text}\n`, { mode: 0o755 });
      install(`test -f ${tools}/${site}/dep.py`);
      fs.chmodSync(`${tools}/bin/python`, 0o755);
      const h = await startChecked({}, { settings: { checks: ["verify"] } });
      h.env.PATH = `${tools}/bin:${h.env.PATH}`;
      assert.equal(await h.judged(FIX), "passed");
      fs.rmSync(`${tools}/${site}/dep.py`);
      assert.equal(await h.settled(), "failed before");
      install("true");
      assert.equal(await h.settled(), "passed");
    });
  });

  it("counts no run of a large project that began on files which had changed since they were seen", async () => {
    const { paths } = LARGE;
    LARGE.paths = 0;
    afterTest(() => (LARGE.paths = paths));
    const h = await startChecked();
    await h.judged(FIX);
    const stop = h.chat.onChange(({ record }) => {
      if (record?.type !== "toolResult") return;
      h.write("b.txt", "bad\n");
      stop();
    });
    assert.deepEqual([await h.judged(TEST), h.followUps()], ["failed before", 0]);
  });

  it("is not tested while an edit is in conflict", async () => {
    const h = await startChecked();
    await h.judged(FIX, TEST);
    h.write("a.txt", "mine\n");
    assert.equal(await h.settled(), "untested: conflict");
  });

  it("is of the disk, and not tested while an edit would only reach an unsaved buffer", async () => {
    const documents = new Buffers();
    let hasTyping = false;
    const h = await startChecked(
      { "a.txt": "broken\n1\n2\n3\n" },
      { frontEnd: { documents, hasTyping: () => hasTyping } },
    );
    documents.type(path.join(h.root, "b.txt"), "bad\n");
    assert.equal(await h.judged(FIX, TEST), "proven");
    hasTyping = true;
    assert.equal(await h.looked(), "stale");
    hasTyping = false;
    documents.type(path.join(h.root, "a.txt"), "broken\n1\n2\n3\nmine\n");
    assert.equal(await h.settled(), "untested: unsaved");
    await h.send("/apply");
    assert.equal(await h.settled(), "untested: unsaved");
  });

  describe("when the user switches branch during a turn", () => {
    async function switched(options) {
      const h = await inRepository({}, options);
      const stop = h.chat.onChange(({ record }) => {
        if (record?.type !== "toolResult") return;
        h.git("switch", "-qc", "other");
        stop();
      });
      await h.judged({ name: "read_file", args: { path: "a.txt" } }, FIX);
      return h;
    }

    it("both are told, and Apply asks", async () => {
      const h = await switched({});
      assert.match(h.sent(1), /switched from branch main to other/);
      assert.match(h.noticesOf("branch-switched"), /other.*main/);
      await h.send("/apply");
      assert.deepEqual([h.read("a.txt"), h.questions.length], ["broken\n", 1]);
      h.answer = "yes";
      await h.send("/apply");
      assert.deepEqual([h.read("a.txt"), h.noticesOf("branch-switched")], ["fixed\n", ""]);
    });

    it("auto-apply writes nothing there unasked, and back on the branch nothing is asked", async () => {
      const h = await switched({ settings: { autoApply: true } });
      assert.deepEqual([h.read("a.txt"), h.questions.length], ["broken\n", 1]);
      h.git("switch", "-q", "main");
      await h.send("/apply");
      assert.deepEqual([h.read("a.txt"), h.questions.length], ["fixed\n", 1]);
    });
  });
});
