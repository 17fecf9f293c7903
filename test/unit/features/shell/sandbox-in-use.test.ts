import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { namesIn } from "../../../../src/run/files";
import { treesFolder } from "../../../../src/run/tree/store";
import { holdAfter } from "../../../simulator";
import { needing } from "../../../support/pairings";
import { scratchFolder, writeFiles } from "../../../support/scratch";
import { Buffers } from "../../proposal/buffers";
import { describeOnLinux, itWith, snapshot } from "../../run/tree/support";
import { edit, MAKEFILE, sh, start } from "./sandbox-chat";

const TEXT = "one\n2\n3\n4\n5\n6\n7\n8\nnine\n";

describeOnLinux("the sandbox, while the user works too", () => {
  async function withEditor(files) {
    const documents = new Buffers();
    const h = await start(files, { frontEnd: { documents } });
    const file = path.join(h.root, "a.txt");
    return { h, documents, file, type: (text) => documents.type(file, text) };
  }

  needing("an overlay").it(
    "makes a real project's tree while the model thinks, and keeps it only once it is used",
    async () => {
      const h = await start(Object.fromEntries(Array.from({ length: 80 }, (_, n) => [`${n}.txt`, "one\n"])));
      for (const args of ["init -q", "add -A"]) h.git(...args.split(" "));
      const trees = () => namesIn(treesFolder(h.home)).filter((name) => name.startsWith("chat-"));
      await h.turn(edit("0.txt", "one", "two"));
      await h.services.parts.find((part) => part.unconfined).preparing;
      assert.equal(trees().length, 1);
      await h.reopen();
      assert.deepEqual([trees(), h.pending()], [[], ["edit 0.txt"]]);
    },
  );

  it("shows unsaved text under the pending edits, and proposes none of it", async () => {
    const { h, documents, file, type } = await withEditor({ "a.txt": TEXT });
    type(TEXT.replace("one", "typed"));
    assert.deepEqual(await h.turn(sh("head -1 a.txt"), sh("touch a.txt")), ["typed\n[exit 0]", "[exit 0]"]);
    assert.deepEqual(h.pending(), []);
    await h.turn(sh("sed -i s/nine/ten/ a.txt"));
    assert.deepEqual([h.state().pending[0].added, h.state().pending[0].removed], [1, 1]);
    type(TEXT.replace("one", "retyped"));
    assert.deepEqual(await h.turn(sh("sed -n '1p;$p' a.txt")), ["retyped\nten\n[exit 0]"]);
    await h.send("/apply");
    assert.deepEqual([documents.get(file).text, h.read("a.txt")], ["retyped\n2\n3\n4\n5\n6\n7\n8\nten\n", TEXT]);
  });

  it("keeps what the user types while a command runs", async () => {
    const { h, type } = await withEditor({ "a.txt": TEXT });
    h.sim.reply({ calls: [sh("sed -i s/nine/ten/ a.txt; echo begun; sleep 1000")] });
    const turn = h.send("Go.");
    await h.until(() => h.items("tool").at(-1)?.text?.includes("begun"));
    type(TEXT.replace("one", "typed"));
    await h.stop();
    await turn;
    assert.deepEqual(await h.turn(sh("sed -n '1p;$p' a.txt")), ["typed\nten\n[exit 0]"]);
  });

  it("keeps a save that comes while a command changes the same file, pending or not", async () => {
    const h = await start({ "a.txt": TEXT, "b.txt": TEXT });
    await h.turn(edit("a.txt", "5", "five"));
    for (const name of ["a.txt", "b.txt"]) {
      h.sim.reply({ calls: [sh(`sed -i s/nine/ten/ ${name}; printf 'begun %s' ${name}; sleep 1000`)] });
      const turn = h.send("Go.");
      await h.until(() => h.items("tool").at(-1)?.text?.includes(`begun ${name}`));
      h.write(name, TEXT.replace("one", "saved"));
      await h.stop();
      await turn;
    }
    await h.send("/apply");
    assert.equal(h.read("a.txt"), "saved\n2\n3\n4\nfive\n6\n7\n8\nten\n");
    assert.equal(h.read("b.txt"), TEXT.replace("one", "saved"));
  });

  it("loses nothing of a command that a reload cuts short, and the chat goes on", async () => {
    const h = await start({ "a.txt": "one\n" });
    h.sim.reply({ calls: [sh("echo two > a.txt; echo begun; sleep 1000")] });
    const turn = h.send("Go.");
    await h.until(() => h.items("tool").at(-1)?.text?.includes("begun"));
    await h.reopen();
    await turn;
    assert.match((await h.turn(sh("cat a.txt")))[0], /^two\n/);
    assert.deepEqual([h.pending(), h.read("a.txt"), h.sim.problems()], [["edit a.txt"], "one\n", []]);
  });

  it("takes what a job writes as it goes, so that later edits and commands build on it", async () => {
    const h = await start({ "a.txt": TEXT, "b.txt": TEXT });
    const command = "sed -i s/one/job/ a.txt b.txt; echo job > new.txt; echo listening; sleep 300";
    await h.turn(
      { name: "run_background", args: { command, waitSec: 60 } },
      edit("a.txt", "job", "later"),
      edit("b.txt", "nine", "later"),
      sh("echo later >> new.txt"),
      { name: "stop_job", args: { jobId: 1 } },
    );
    await h.send("/apply");
    assert.deepEqual(
      ["a.txt", "b.txt", "new.txt"].map((name) => h.read(name)),
      [TEXT.replace("one", "later"), TEXT.replace("one", "job").replace("nine", "later"), "job\nlater\n"],
    );
  });

  needing("a wall").it(
    "keeps our key in a start-up file that is shown from a script, and tokens from one that has no network",
    async () => {
      const token = "ghp_0123456789abcdefghij";
      const script = ". ~/.profile; cat ~/.zshrc ~/.profile > seen; echo $GITHUB_TOKEN $MAX_TOKEN $EDITOR >> seen";
      const h = await start({ "s.sh": script }, { env: { GITHUB_TOKEN: token, MAX_TOKEN: "9" }, answer: "network" });
      const profile = (key) => `export DEEPSEEK_API_KEY=${key}\nEDITOR=vi\n`;
      writeFiles(h.env.HOME, { "dotfiles/profile": profile(h.env.DEEPSEEK_API_KEY), ".zshrc": "plain\n" });
      fs.symlinkSync("dotfiles/profile", path.join(h.env.HOME, ".profile"));
      await h.send("/show ~");
      const results = await h.turn(sh("sh s.sh; wc -c < seen"), sh("echo ${#GITHUB_TOKEN}", { needs: "network" }));
      const expected = `plain\n${profile("masked")}[masked] 9 vi\n`;
      assert.deepEqual(results.map(parseFloat), [expected.length, token.length]);
    },
  );

  it("calls a check stale with the next message, once the user has changed an applied file", async () => {
    const h = await start({ "a.txt": "one\n", Makefile: MAKEFILE });
    await h.turn(edit("a.txt", "one", "fixed"), sh("make test"));
    await h.verdict();
    await h.send("/apply");
    await h.verdict();
    h.write("a.txt", "broken\n");
    const hold = holdAfter(1);
    h.sim.reply({ text: "Looking.", hold });
    void h.send("Go on");
    await hold.reached;
    assert.equal(h.state().verdict.standing, "stale");
  });

  it("works on several roots", async () => {
    const roots = [scratchFolder({ "a.txt": "one\n" }), scratchFolder({ "b.txt": "one\n" })];
    const [first, second] = roots.map((root) => path.basename(root));
    const h = await start({}, { roots });
    const results = await h.turn(
      edit(`${second}/b.txt`, "one", "two"),
      sh(`cat ${roots[1]}/b.txt >> a.txt`),
      sh("mv b.txt c.txt", { cwd: second }),
    );
    assert.equal(results[1], `[exit 0]\n[changed: ${first}/a.txt. Proposed.]`);
    await h.send("/apply");
    assert.deepEqual(
      [roots.map((root) => snapshot(root)), h.questions],
      [[{ "a.txt": "one\ntwo\n" }, { "c.txt": "two\n" }], []],
    );
  });

  it("works in a project that was opened through a link, whichever way a command spells it", async () => {
    const real = scratchFolder({ "a.txt": "broken\n", Makefile: MAKEFILE });
    const root = path.join(scratchFolder(), "link");
    fs.symlinkSync(real, root);
    const h = await start({}, { root });
    await h.turn(edit("a.txt", "broken", "1"), sh(`echo 2 >> ${root}/a.txt`), sh(`echo fixed >> ${real}/a.txt`));
    await h.turn(sh("make test", { cwd: real }));
    assert.deepEqual([h.pending(), h.questions, h.read("a.txt")], [["edit a.txt"], [], "broken\n"]);
    await h.send("/apply");
    assert.deepEqual([h.read("a.txt"), await h.verdict()], ["1\n2\nfixed\n", "proven"]);
  });

  it("tells two chats of a shared file, however each has opened its folder", async () => {
    const top = scratchFolder({ "web/a.txt": "one\n", "a.txt": "one\n" });
    const link = path.join(scratchFolder(), "link");
    fs.symlinkSync(path.join(top, "web"), link);
    const one = await start({}, { root: top });
    const two = await start({}, { root: link, home: one.home });
    await one.turn(edit("a.txt", "one", "other"));
    await two.turn(edit("a.txt", "one", "second"));
    assert.deepEqual(two.notices(), []);
    await one.turn(edit("web/a.txt", "one", "first"));
    assert.match(one.noticesOf("neighbour-edits"), /web\/a.txt/);
    await two.until(() => two.noticesOf("neighbour-edits").includes(" a.txt"));
  });

  it("never proposes half of a move that is too large", async () => {
    const h = await start({ "src/1": "x" });
    const [result] = await h.turn(sh("mv src lib; cd lib; truncate -s 16M $(seq 33)"));
    assert.deepEqual(h.pending(), []);
    assert.match(result, /too many files; dropped/);
  });
});

describeOnLinux("real projects, through a chat", () => {
  itWith(["make", "cc"], "make builds again what a rejected edit went into, and what the user changed", async () => {
    const h = await start({
      Makefile: "test: app\n\t@./app\napp: main.o value.o\n\t@cc -o $@ $^\n%.o: %.c\n\t@cc -c $<\n",
      ".gitignore": "*.o\napp\n",
      "main.c": "int value(void); int main(void) { return value(); }",
      "value.c": "int value(void) { return 1; }",
    });
    await h.turn(edit("value.c", "1", "0"), sh("make test"));
    assert.deepEqual([await h.verdict(), h.pending()], ["proven", ["edit value.c"]]);
    /** In the model's tree, and by the checks. */
    const tested = async () => {
      await h.send("/try make test");
      await h.send("/check");
      return `${h.items("tool").at(-1).status} ${h.state().verdict.checks[0].outcome}`;
    };
    await h.send("/discard");
    assert.equal(await tested(), "failed failed");
    await h.send("/restore");
    assert.equal(await tested(), "done passed");
    await h.send("/apply");
    await h.send("/undo");
    assert.equal(await tested(), "failed failed");
    h.write("value.c", "int value(void) { return 0; }");
    assert.deepEqual([await tested(), fs.existsSync(path.join(h.root, "app"))], ["done passed", false]);
  });

  itWith(["npm"], "npm workspaces test the pending edit, and are installed for real after Apply", async () => {
    const h = await start({
      "package.json": JSON.stringify({ workspaces: ["packages/*"] }),
      "packages/lib/package.json": JSON.stringify({ name: "lib", version: "1.0.0" }),
      "packages/lib/index.js": "module.exports = 1",
      "packages/app/package.json": JSON.stringify({ name: "app", scripts: { test: "node test.js" } }),
      "packages/app/test.js": "process.exit(require('lib'))",
    });
    const quiet = "--offline --no-audit --no-update-notifier";
    await h.turn(sh(`(cd . && npm install ${quiet})`), edit("packages/lib/index.js", "1", "0"));
    assert.deepEqual([await h.verdict(), h.questions], ["proven", []]);
    await h.send("/apply");
    await h.send("/install");
    assert.equal(h.read("node_modules/lib/index.js"), "module.exports = 0");
  });

  itWith(["/usr/bin/python3"], "an editable Python install follows an edit and its rejection", async () => {
    const h = await start({
      "src/calc.py": "value = 1",
      "test_calc.py": "import calc\nassert calc.value == 2",
    });
    const install = `/usr/bin/python3 -m venv --without-pip .venv && for d in .venv/lib/*/site-packages; do echo $PWD/src > $d/calc.pth; done`;
    await h.turn(sh(install), sh("sed -i s/1/2/ src/calc.py && . .venv/bin/activate && python test_calc.py"));
    const check = ". .venv/bin/activate && python test_calc.py";
    assert.deepEqual([h.items("tool").at(-1).status, h.pending()], ["done", ["edit src/calc.py"]]);
    await h.send("/discard");
    await h.send(`/try ${check}`);
    assert.match(h.items("tool").at(-1).text, /AssertionError/);
  });
});
