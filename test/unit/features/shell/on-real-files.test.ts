import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { startOnRealFiles } from "../../../support/chat";
import { scratchCli } from "../../../support/cli";
import { Buffers } from "../../proposal/buffers";
import { snapshot } from "../../run/tree/support";

const sh = (command, more = {}) => ({ name: "run_command", args: { command, ...more } });
const edit = (path, search, replace) => ({ name: "edit_file", args: { path, search, replace } });
const FILES = { "a.txt": "one\n", "web/b.txt": "one\r\n", "gone.bin": Buffer.from([0, 255]), ".gitignore": "out/\n" };

async function turn(h, ...calls) {
  h.sim.reply(...calls.map((call) => ({ calls: [call] })), "Done.");
  await h.send("Go.");
  return h.results().slice(-calls.length);
}

describe("commands on the real files", () => {
  const CHANGE =
    "perl -pi -e s/one/two/ a.txt web/b.txt; rm gone.bin; mkdir -p new/deep; echo x > new/deep/c; chmod +x a.txt";

  it("have what they change in /changes, and /undo takes it back byte for byte", async () => {
    const h = await startOnRealFiles({ files: FILES, answer: "yes" });
    const before = snapshot(h.root);
    const [result] = await turn(h, sh(CHANGE));
    assert.match(result, /\[changed on disk: a.txt, gone.bin \(deleted\), new\/deep\/c \(new\), web\/b.txt\]/);
    const after = snapshot(h.root);
    await h.reopen();
    await h.send("/changes");
    assert.equal(h.items("card").at(-1).rows.length, 4);
    await h.send("/undo");
    assert.deepEqual(snapshot(h.root), before);
    await h.send("/redo");
    assert.deepEqual(snapshot(h.root), after);
  });

  it("are taken back by a rewind that restores files, while ignored output stays", async () => {
    const h = await startOnRealFiles({ files: FILES, answer: "yes" });
    const before = snapshot(h.root);
    await turn(h, sh(`${CHANGE}; mkdir out`));
    await h.chat.dispatch({ kind: "resend", item: h.items("user")[0].id, text: "No.", restoreFiles: true });
    assert.deepEqual(snapshot(h.root), { ...before, out: "folder" });
  });

  it("run in their working folder, which the question shows", async () => {
    const h = await startOnRealFiles({ files: { "build/keep": "", "web/build/old": "" }, answer: "yes" });
    const results = await turn(h, sh("rm -r build", { cwd: "web" }), sh("rm -r build", { cwd: "wbe" }));
    assert.equal(h.questions[0].detail, "In the folder web");
    assert.match(results[1], /there is no folder .*Nearest: web$/);
    assert.deepEqual(Object.keys(snapshot(h.root)), ["build", "build/keep", "web"]);
  });

  it("are judged from their working folder", async () => {
    const h = await startOnRealFiles({ files: { "web/.env": "A=1\n", "web/a": "" } });
    await turn(h, sh("ls", { cwd: "web" }), sh("cat .env", { cwd: "web" }), sh("ls", { cwd: path.dirname(h.root) }));
    assert.deepEqual(
      h.questions.map(({ warning }) => /secrets|outside/.exec(warning)?.[0]),
      ["secrets", "outside"],
    );
  });

  it("need one answer for a whole task, but for secrets, outside paths and git that destroys work", async () => {
    const h = await startOnRealFiles({ files: { ...FILES, ".env": "A=1\n" } });
    h.answer = () => (h.questions.length === 1 ? "task" : "no");
    const risky = ["cat .env", "touch ../x", "git reset --hard"];
    await turn(h, sh("touch x"), edit("a.txt", "one", "two"), sh("cp a.txt y"), ...risky.map((line) => sh(line)));
    assert.deepEqual([h.questions.map(({ code }) => code), h.read("y")], [["touch x", ...risky], "two\n"]);
    await turn(h, sh("touch z"));
    assert.deepEqual([h.questions.length, h.state().permitted.runsTask], [5, false]);
  });

  it("can get that answer with a plan's approval", async () => {
    const h = await startOnRealFiles({ files: FILES, answer: "task" });
    await turn(h, { name: "submit_plan", args: { plan: "1. Do it" } }, edit("a.txt", "one", "two"), sh("cp a.txt y"));
    assert.deepEqual([h.questions.map(({ topic }) => topic), h.read("y")], [["plan"], "two\n"]);
  });

  it("do not pass the user's own apply, or what follows the turn, for a job's doing", async () => {
    const h = await startOnRealFiles({ files: FILES, answer: "task" });
    const job = { name: "run_background", args: { command: "touch made; echo listening; sleep 1000", waitSec: 100 } };
    await turn(h, job, edit("a.txt", "one", "two"));
    h.write("mine.txt", "typed");
    await h.send("/jobs stop all");
    const rows = h.items("edits").flatMap(({ files }) => files.map(({ path, added }) => `${path} +${added}`));
    assert.deepEqual(rows, ["a.txt +1", "made +0"]);
  });

  it("leave a file that the user saved meanwhile out of the undo, and say so", async () => {
    const documents = { get: () => undefined, unsaved: () => [], reloaded: async () => {}, savedSince: () => saved };
    const h = await startOnRealFiles({ files: FILES, answer: "yes", frontEnd: { documents } });
    const saved = [path.join(h.root, "a.txt")];
    await turn(h, sh("echo mine > a.txt; touch x"));
    assert.match(h.noticesOf("not-undoable"), /: a.txt \(you saved it meanwhile\)/);
    await h.send("/undo");
    assert.deepEqual([h.read("a.txt"), fs.existsSync(path.join(h.root, "x"))], ["mine\n", false]);
  });

  it("say, as they are undone, that a save in another program may be among them, which /redo brings back", async () => {
    const h = await startOnRealFiles({ files: FILES, answer: "yes" });
    const running = turn(h, sh("touch made; echo begun; until grep -q mine a.txt; do sleep 0.02; done"));
    await h.until(() => h.items("tool").at(-1)?.text?.includes("begun"));
    h.write("a.txt", "mine\n");
    await running;
    await h.send("/undo");
    assert.match(h.noticesOf("undone"), /a\.txt.*If you saved.*\/redo/);
    for (const line of ["/redo", "/revert made"]) await h.send(line);
    assert.deepEqual([h.read("a.txt"), fs.existsSync(path.join(h.root, "made"))], ["mine\n", false]);
  });

  for (const where of ["this process", "another process"]) {
    it(`leave out of the undo what a chat in ${where} applies meanwhile`, async () => {
      const cli = await scratchCli({ files: FILES });
      const { root, home } = cli;
      const h = await startOnRealFiles({ root, home, answer: "yes" });
      const running = turn(h, sh("touch mine; echo begun; until grep -q two a.txt; do sleep 0.02; done"));
      await h.until(() => h.items("tool").at(-1)?.text?.includes("begun"));
      const other = where === "this process" ? await startOnRealFiles({ root, home, sim: cli.sim }) : undefined;
      cli.sim.reply({ calls: [edit("a.txt", "one", "two")] }, "Done.");
      if (other) for (const line of ["Edit.", "/apply"]) await other.send(line);
      else await cli.run(["code", "--new"], ["Edit.", "/apply"]);
      await running;
      await h.send("/undo");
      assert.deepEqual([h.read("a.txt"), fs.existsSync(path.join(root, "mine"))], ["two\n", false]);
      assert.match(h.noticesOf("not-undoable"), /a\.txt/);
    });
  }

  it("are listed and undone on disk where the file has unsaved typing, which stays as it is", async () => {
    const documents = new Buffers();
    const h = await startOnRealFiles({ files: FILES, answer: "yes", frontEnd: { documents } });
    const file = path.join(h.root, "a.txt");
    const sides = () => [h.read("a.txt"), documents.get(file).text];
    documents.type(file, "one\ntyped\n");
    await turn(h, sh("echo ONE > a.txt"));
    const [diff] = await h.chat.query({ kind: "appliedDiffs" });
    assert.deepEqual([diff.before, diff.after, diff.change.warning], ["one\n", "ONE\n", undefined]);
    await h.send("/undo");
    assert.deepEqual([sides(), h.notices()], [["one\n", "one\ntyped\n"], ["undone"]]);
    await h.send("/redo");
    assert.deepEqual(sides(), ["ONE\n", "one\ntyped\n"]);

    h.answer = "apply";
    await turn(h, edit("a.txt", "typed", "edited"), sh("echo Again > a.txt"));
    assert.deepEqual(sides(), ["Again\n", "one\nedited\n"]);
    await h.send("/undo turn");
    assert.deepEqual(sides(), ["ONE\n", "one\ntyped\n"]);
  });

  it("keep the user's own apply apart from a running command's changes, and name those in its result", async () => {
    const h = await startOnRealFiles({ files: FILES, answer: "run" });
    const waits = sh("touch made; echo begun; until grep -q two a.txt; do sleep 0.02; done");
    const running = turn(h, edit("a.txt", "one", "two"), waits);
    await h.until(() => h.items("tool").at(-1)?.text?.includes("begun"));
    await h.chat.dispatch({ kind: "apply" });
    assert.match((await running)[1], /\[changed on disk: made \(new\)\]/);
  });

  it("can open their output by name", async () => {
    const h = await startOnRealFiles({ answer: "yes" });
    const results = await turn(h, sh("echo x > /dev/stderr"), sh("echo y | tee /dev/stdout"));
    assert.deepEqual(results, ["x\n[exit 0]", "y\ny\n[exit 0]"]);
  });

  it("count as a check only where they saw the edits", async () => {
    const h = await startOnRealFiles({ files: { ...FILES, Makefile: "test:\n\tgrep two a.txt\n" }, answer: "run" });
    await turn(h, edit("a.txt", "one", "two"), sh("make test"));
    const verdict = async () => (await h.chat.query({ kind: "verdict", wait: true })).kind;
    assert.equal(await verdict(), "untested");
    h.answer = "apply";
    await turn(h, sh("make test"));
    assert.equal(await verdict(), "passed");
  });
});
