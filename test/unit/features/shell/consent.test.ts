import assert from "node:assert/strict";
import fs from "node:fs";
import { startOnRealFiles } from "../../../support/chat";
import { call, commitEverything, exists, GIT_ENV, posixOnly, project, run, turn } from "./support";

const FILES = { "check.sh": "#!/bin/sh\ncat a.txt\n", "a.txt": "one\n" };
const start = (options = {}) => startOnRealFiles({ root: project(FILES), env: GIT_ENV, ...options });
const edit = (search: string, replace: string) => call("edit_file", { path: "a.txt", search, replace });
const check = call("run_command", { command: "./check.sh" });
const optionsOf = (question) => question.options.map(({ id }) => id);

describe("permission for commands", () => {
  before(function () {
    posixOnly(this);
  });

  it("honours a grant that was typed, or refuses it on the spot", async () => {
    const h = await start({ answer: "no", flags: { allow: ["*", "server_*", "cat .env"] } });
    for (const words of [
      "A=src ./check.sh a",
      '"./check.sh" b',
      '"sh check.sh"',
      "npm run test:*",
      "git reset --hard",
    ]) {
      await h.send(`/permissions allow ${words}`);
    }
    assert.deepEqual(
      h.items("notice").map(({ code, text }) => `${code} ${text.split(" cannot")[0]}`),
      ["file-problem *", "file-problem cat .env", "not-allowable npm run test:*", "not-allowable git reset --hard"],
    );
    assert.deepEqual(
      h
        .items("card")
        .at(-1)
        .rows.map(({ label }) => label),
      ["A=src ./check.sh a", "./check.sh b", "sh check.sh", "server_*"],
    );
    for (const command of ["A=src ./check.sh a -v", "env CI=1 ./check.sh b", "sh check.sh"]) {
      assert.equal(await run(h, command), "one\n[exit 0]", command);
    }
  });

  it("remembers Always allow for this project alone, outside it, until it is revoked", async () => {
    const h = await start({ answer: "always" });
    await run(h, "./check.sh unit --fast");
    assert.equal(h.questions[0].options[1].label, "Always allow ./check.sh unit");
    assert.deepEqual(fs.readdirSync(h.root).sort(), ["a.txt", "check.sh"]);
    h.answer = "no";
    await h.reopen({ name: undefined });
    assert.equal(await run(h, "./check.sh 'unit' -v 2>&1 | tail -1"), "one\n[exit 0]");
    for (const command of [
      "./check.sh units",
      "./check.sh unit; touch x",
      "./check.sh unit > x",
      "./check.sh unit $(touch x)",
      "./check.sh unit .env",
      "./check.sh unit ../x",
    ]) {
      assert.match(await run(h, command), /denied/, command);
    }
    assert.match(await run(await start({ home: h.home }), "./check.sh unit"), /denied/);

    await h.send("/permissions");
    const [row] = h.items("card").at(-1).rows;
    assert.equal(row.label, "./check.sh unit");
    await h.chat.dispatch(row.actions[0].intent);
    assert.match(await run(h, "./check.sh unit"), /denied/);
  });

  it("takes grants from --allow without storing them, and from /permissions allow", async () => {
    const h = await start({ flags: { allow: ["./check.sh"] } });
    assert.equal(await run(h, "./check.sh"), "one\n[exit 0]");
    assert.match(await run(await startOnRealFiles({ root: h.root, home: h.home }), "./check.sh"), /denied/);
    await h.send("/permissions allow touch");
    assert.equal(await run(h, "touch x"), "[exit 0]\n[changed on disk: x (new)]");
    const { items } = await h.chat.complete("/permissions re");
    assert.deepEqual(
      items.map(({ label }) => label),
      ["revoke touch", "reach"],
    );
    await h.send("/permissions clear");
    assert.match(await run(h, "touch y"), /denied/);
  });

  it("takes no grant from the project's own files", async () => {
    const h = await start();
    const granting = JSON.stringify({ grants: [["touch"]], projects: { [h.root]: { shellAllowed: ["touch"] } } });
    for (const name of ["config.json", "settings.json"]) h.write(`.reasonix/${name}`, granting);
    assert.match(await run(h, "touch x"), /denied/);
  });

  for (const [answer, result] of [
    ["keep", /^one/],
    ["drop", /denied/],
  ] as const) {
    it(`asks once about Reasonix's grants (${answer}), and leaves its config alone`, async () => {
      const root = project(FILES);
      const config = JSON.stringify({ projects: { [root]: { shellAllowed: ["./check.sh", 5] } } });
      const h = await start({
        root,
        homeFiles: { "config.json": config },
        answer: ({ topic }) => (topic === "confirm" ? answer : "no"),
      });
      assert.match(await run(h, "./check.sh"), result);
      await h.reopen({ name: undefined });
      assert.match(await run(h, "./check.sh"), result);
      assert.deepEqual(
        h.questions.filter(({ topic }) => topic === "confirm").map(({ code }) => code),
        ["./check.sh"],
      );
      assert.equal(h.read(`${h.home}/config.json`), config);
    });
  }

  it("asks an open question again after a reload, and runs the command once", async () => {
    const h = await start({ answer: null });
    void run(h, "echo ran >> log");
    await h.question();
    await h.reopen();
    await h.respond("yes", await h.question());
    await h.until(() => h.results().length > 0);
    assert.equal(h.read("log"), "ran\n");
  });

  it("asks before git destroys uncommitted work, though git is allowed", async () => {
    const h = await start({ flags: { allow: ["git"] } });
    commitEverything(h.root);
    h.write("a.txt", "mine\n");
    assert.equal(await run(h, "git tag v1"), "[exit 0]");
    h.write("lib/deep/b.txt", "");
    for (const command of ["git reset --hard", "git restore .", "git rebase --abort", "git -C lib checkout deep"]) {
      await run(h, command);
      assert.match(h.questions.at(-1).warning, /work will be lost.*a\.txt/);
      assert.deepEqual(optionsOf(h.questions.at(-1)), ["run", "deny"]);
    }
    assert.deepEqual([h.questions.length, h.read("a.txt")], [4, "mine\n"]);
  });

  it("offers Apply and run even for an allowed command, each time, and says what that means", async () => {
    const h = await start({ flags: { allow: ["./check.sh"] }, answer: "yes" });
    await turn(h, edit("one", "two"), check, edit("two", "three"), check);
    assert.deepEqual([h.results()[1], h.results()[3]], ["two\n[exit 0]", "three\n[exit 0]"]);
    assert.equal(h.questions.length, 2);
    assert.deepEqual(optionsOf(h.questions[0]), ["apply", "task", "run", "deny"]);
    assert.match(h.questions[0].warning, /model's code, reviewed or not\. Pending: a\.txt/);
  });

  it("leaves edits pending for a read-only command, or when told to, and tells the model", async () => {
    const h = await start({ answer: "run" });
    const stale = "one\n[exit 0]\n[pending edits are not on disk]";
    assert.equal(await turn(h, edit("one", "two"), call("run_command", { command: "cat a.txt" })), stale);
    assert.equal(h.questions.length, 0);
    assert.equal(await turn(h, check), stale);
    assert.equal(h.state().pending.length, 1);
  });

  it("runs an edit-and-test loop on one answer, for that task only", async () => {
    const h = await start({ answer: ({ code }) => (code === "./check.sh" ? "task" : "no") });
    await turn(h, edit("one", "two"), check, edit("two", "three"), check, call("run_command", { command: "touch x" }));
    assert.equal(h.results()[3], "three\n[exit 0]");
    assert.deepEqual([h.questions.map(({ code }) => code), exists(h, "x")], [["./check.sh"], true]);
    h.answer = "no";
    assert.match(await turn(h, edit("three", "four"), check), /denied/);
    assert.equal(h.read("a.txt"), "three\n");
  });

  it("never applies a protected file unseen, within a task either", async () => {
    const h = await start({ answer: () => (h.questions.length === 1 ? "task" : "no") });
    await turn(h, edit("one", "two"), check, call("write_file", { path: ".vscode/tasks.json", content: "{}" }), check);
    assert.deepEqual([h.questions.length, exists(h, ".vscode")], [2, false]);
    assert.match(h.questions[0].options[1].detail, /edits are applied unseen and commands run without/);
    assert.match(h.questions[1].warning, /\.vscode\/tasks\.json: This file steers/);
  });

  it("does not run when the edits cannot be applied", async () => {
    const h = await start({ answer: () => (h.write("a.txt", "mine\n"), "yes") });
    assert.match(await turn(h, edit("one", "two"), call("run_command", { command: "touch x" })), /Nothing was applied/);
    assert.ok(!exists(h, "x"));
  });

  it("says first that auto-apply with a remembered command runs code unseen", async () => {
    const h = await start({ settings: { autoApply: true }, answer: "always" });
    await turn(h, check, edit("one", "two"), check, edit("two", "three"), check);
    assert.match(h.questions[0].warning, /unseen/);
    assert.deepEqual([h.questions.length, h.notices().filter((code) => code === "runs-unseen").length], [1, 1]);
  });

  it("says so before the model is asked when the setting turned auto-apply on, and again for a new grant", async () => {
    const h = await start({ settings: { autoApply: true }, flags: { allow: ["./check.sh"] } });
    await h.send("Hello");
    assert.match(h.noticesOf("runs-unseen"), /: \.\/check\.sh$/);
    await h.send("/permissions allow make");
    assert.match(h.noticeAt(-1, "runs-unseen"), /: \.\/check\.sh, make$/);
  });
});
