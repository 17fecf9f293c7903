import assert from "node:assert/strict";
import path from "node:path";
import { deniedPaths } from "../../../../src/workspace/secrets/denied";
import { writeFiles } from "../../../support/scratch";
import { commitEverything, GIT_ENV } from "../../features/shell/support";
import { edit, read, startReview, write } from "../../proposal/support";

const deny = ["Read(./private/**)", "Read(*.ledger)", "Edit(/frozen/**)", "Bash(curl:*)"];
const files = {
  ".claude/settings.json": JSON.stringify({ permissions: { deny } }),
  "private/plan.txt": "note KEPT-1\n",
  "src/deep/a.ledger": "note KEPT-2\n",
  "src/private/open.txt": "note open\n",
  "frozen/a.txt": "note frozen\n",
};

describe("the paths that .claude/settings.json denies", () => {
  it("are not read, searched or mentioned, and nobody is asked", async () => {
    const h = await startReview({ files, answer: "yes" });
    const search = (more) => ({ name: "search_content", args: { pattern: "note", ...more } });
    const results = await h.call(
      ...[search({}), read("private/plan.txt"), read("src/deep/a.ledger")],
      ...[search({ path: "private/plan.txt" }), edit("private/plan.txt", "note other", "x")],
    );
    await h.send("See @private/plan.txt");
    assert.match(results[0], /note frozen[^]*note open/);
    assert.match(results[1], /denied by .*settings\.json/);
    assert.deepEqual([h.sent().includes("KEPT"), h.questions, h.notices().at(-1)], [false, [], "not-attached"]);
  });

  it("are hidden in git's diffs", async () => {
    const h = await startReview({ files, env: GIT_ENV, settings: { sandbox: false } });
    commitEverything(h.root);
    const [shown] = await h.call({ name: "run_command", args: { command: "git show" } });
    assert.deepEqual([shown.includes("note open"), shown.includes("KEPT")], [true, false]);
  });

  it("are hidden in what a script or a search prints of them, however large", async () => {
    const more = {
      "private/big.csv": `${"a,b\n".repeat(99_000)}note,KEPT-3\nKEPT-4\n`,
      "print.sh": "cat private/plan.txt",
    };
    const h = await startReview({
      files: { ...files, ...more },
      env: GIT_ENV,
      answer: "run",
      settings: { sandbox: false },
    });
    commitEverything(h.root);
    const [printed] = await h.call({ name: "run_command", args: { command: "sh print.sh; git grep -n -A1 note" } });
    assert.match(printed, /^\[masked[^]*big\.csv:99001:\[masked[^]*note open/);
    assert.ok(!h.sent().includes("KEPT"));
  });

  it("are hidden though they came a moment ago, and in the copies that a build makes", async function () {
    if (process.platform !== "linux") this.skip();
    const more = { ".gitignore": "out\n", "build.sh": "mkdir -p out; cat private/* | tee out/all.txt" };
    const h = await startReview({ files: { ...files, ...more }, env: GIT_ENV });
    commitEverything(h.root);
    await h.send("/show private");
    const build = { name: "run_command", args: { command: "sh build.sh" } };
    await h.call(build);
    h.write("private/new.txt", "note KEPT-5\n");
    const search = { name: "search_content", args: { pattern: "note", path: "out", context: 0 } };
    const results = await h.call(build, read("out/all.txt"), search);
    for (const result of results) assert.match(result, /\[masked[^]*\[masked/);
    h.write("copy.sh", "cp out/all.txt all.txt");
    const copy = { name: "run_command", args: { command: "sh copy.sh" } };
    const [, pending, missed] = await h.call(copy, read("all.txt"), edit("out/all.txt", "note KEP-1", "x"));
    assert.match(pending, /\[masked/);
    assert.match(missed, /SEARCH is not in/);
    assert.ok(!h.sent().includes("KEPT"));
  });

  it("stop the work while a slip in that file may have lost one", async () => {
    const broken = (rules) => ({ ".claude/settings.json": `{"permissions": {"allow": ["a", "deny": [${rules}]}}` });
    const h = await startReview({ files: { ...files, ...broken('"Read(./private/**)"') } });
    await h.send("See @private/plan.txt");
    assert.deepEqual([h.sim.requests.length, h.notices().at(-1)], [0, "hook-blocked"]);
    writeFiles(h.root, broken(""));
    assert.match((await h.call(read("frozen/a.txt")))[0], /note frozen/);
    assert.ok(!h.sent().includes("KEPT"));
  });

  it("are not edited", async () => {
    const h = await startReview({ files });
    assert.match((await h.call(write("frozen/new.txt", "x")))[0], /denied/);
    assert.deepEqual(h.state().pending, []);
  });

  it("make a command ask that names one, or searches a folder with one", async () => {
    const h = await startReview({ files, settings: { sandbox: false } });
    for (const command of ["cat private/plan.txt", "grep -r note src", "grep -r note frozen"]) {
      await h.call({ name: "run_command", args: { command } });
    }
    assert.deepEqual([h.questions.length, h.sent().includes("KEPT")], [2, false]);
    const names = (await deniedPaths(h.root)).map((file) => path.relative(h.root, file));
    assert.deepEqual(names, [path.join("private", "plan.txt"), path.join("src", "deep", "a.ledger")]);
  });
});
