import assert from "node:assert/strict";
import { startChat } from "../../support/chat";
import { block, edit, numbered, read, startReview } from "../proposal/support";
import { call } from "../tools/support";

const run = (command) => call("run_command", { command });
const asksForSummary = ({ lastText }) => /replaced by your summary/.test(lastText);

describe("the loop guard", () => {
  it("lets the same call go on while its result changes", async () => {
    let step = 0;
    const h = await startChat({
      script() {
        h.write("build.log", numbered(++step));
        return step > 6 ? "Built." : { calls: [run("tail build.log"), read("build.log")] };
      },
    });
    await h.send("Watch the build");
    assert.equal(h.results().length, 12);
    assert.doesNotMatch(h.results().join(), /loop/);
  });

  it("does not run a command a third time after the same result twice", async () => {
    const h = await startReview({ answer: "yes" });
    const same = run('node -e "console.log(1)"');
    const results = await h.call(same, same, same);
    assert.deepEqual(
      results.map((text) => /^Not run.*loop/.test(text)),
      [false, false, true],
    );
  });

  it("allows 500 steps", async () => {
    const h = await startChat();
    assert.equal(h.chat.settings().maxSteps, 500);
  });
});

describe("a step whose edit fails", () => {
  it("skips its commands, and still reads and edits", async () => {
    const h = await startReview({ files: { a: "one\n", b: "one\n" }, answer: "yes" });
    const results = await h.call(edit("a", "nothing", "x"), edit("b", "one", "two"), run("touch ran"), read("b"));
    assert.deepEqual([results[1], results[3]], ["Proposed.", "1: two"]);
    assert.match(results[2], /^Not run: an edit before it failed/);
    assert.deepEqual([h.questions, h.exists("ran")], [[], false]);
    assert.match((await h.call(run("echo again")))[0], /again/);
  });

  it("skips them when the edit's tool does not exist, but not for any other unknown tool", async () => {
    const h = await startReview();
    const skipped = [];
    for (const name of ["apply_patch", "edit_fiel", "todo_write"]) {
      skipped.push(/an edit before it failed/.test((await h.call(call(name), run(`echo ${name}`)))[1]));
    }
    assert.deepEqual(skipped, [true, true, false]);
  });

  it("skips them too when the edit was a block, or had a wrong argument", async () => {
    const h = await startReview({ files: { a: "one\n" }, answer: "yes" });
    h.sim.reply(
      { text: block("a", "nothing", "x"), calls: [run("echo 1")] },
      { calls: [call("edit", { file_path: "a" }), run("echo 2")] },
      "Done.",
    );
    await h.send("go");
    assert.deepEqual(
      h.results().map((text) => /an edit before it failed/.test(text)),
      [true, false, true],
    );
  });
});

describe("a command that counts on a lasting shell", () => {
  it("is refused with the way to do it, and the next does not run in the wrong folder", async () => {
    const h = await startReview({ files: { "build/a": "", "web/build/a": "" }, answer: "yes" });
    for (const command of ["cd web", "export OUT=web", "source .venv/bin/activate"]) {
      const results = await h.call(call("bash", { command }), run("rm -r build"));
      assert.match(results[0], /^Not run: each call is a new shell.*cwd/);
      assert.match(results[1], /^Not run/);
    }
    assert.ok(h.exists("build/a"));
    assert.match((await h.call(run("cd web && ls")))[0], /^build/);
  });
});

describe("a summary", () => {
  it("is asked for again when it comes back empty", async () => {
    const answers = ["", "THE SUMMARY"];
    const h = await startChat({
      script: (request) => (asksForSummary(request) ? { reasoning: "Hm.", text: answers.shift() } : undefined),
    });
    for (const text of ["early", "later", "/compact summary", "next"]) await h.send(text);
    assert.match(h.sent(), /THE SUMMARY/);
  });

  it("that cannot be had leaves the history as it is, and is reported", async () => {
    const h = await startChat({
      script: (request) => (asksForSummary(request) ? { reasoning: "Hm.", text: "" } : undefined),
    });
    for (const text of ["early", "later", "/compact summary", "next"]) await h.send(text);
    assert.equal(h.sim.requests.filter(asksForSummary).length, 3);
    assert.ok(h.notices().includes("no-summary"));
    assert.equal(h.log.last("break"), undefined);
  });

  it("gives way to excerpts in a full window, and both sides are told", async () => {
    const h = await startChat();
    h.sim.reply(numbered(9000));
    await h.send("the first task");
    h.sim.options.contextWindow = 12_000;
    await h.send("next");
    assert.ok(h.notices().includes("summary-from-excerpts"));
    assert.match(h.sent(), /No summary could be made[^]*the first task/);
  });
});
