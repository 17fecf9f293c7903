import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { editsFit } from "../../../src/file-tools/reply-edits";
import { scratchFolder } from "../../support/scratch";
import { block, edit, move, numbered, read, remove, startReview, write } from "./support";

const signal = new AbortController().signal;
const threeHunks = [
  edit("a.ts", "line 2\n", "two\n"),
  edit("a.ts", "line 10\n", "ten\nmore\n"),
  edit("a.ts", "line 18\n", ""),
];

describe("review", () => {
  it("joins blocks and calls in one proposal, which writes nothing and survives a reload", async () => {
    const h = await startReview({ files: { "a.ts": "one\n", "b.ts": "b\n", "c.ts": "c\n" } });
    h.sim.reply(
      { calls: [remove("b.ts"), move("c.ts", "lib/c.ts"), write("d.ts", "d\n")] },
      `Fixed.\n\n${block("a.ts", "one", "1\n2")}`,
    );
    await h.send("Change them");
    await h.reopen();
    assert.deepEqual(fs.readdirSync(h.root), ["a.ts", "b.ts", "c.ts"]);
    assert.equal(h.read("a.ts"), "one\n");
    const rows = ["edit a.ts +2 -1", "delete b.ts +0 -1", "create d.ts +1 -0", "move lib/c.ts +0 -0"];
    assert.deepEqual(
      h.rows(),
      rows.map((row) => `pending ${row}`),
    );
    assert.equal(h.items("reply").at(-1).text, "Fixed.");
    await h.send("/apply");
    assert.deepEqual(
      [h.read("a.ts"), h.exists("b.ts"), h.read("lib/c.ts"), h.read("d.ts")],
      ["1\n2\n", false, "c\n", "d\n"],
    );
    assert.deepEqual(
      h.rows(),
      rows.map((row) => `applied ${row}`),
    );
    assert.equal(h.items("edits").length, 1);
  });

  it("stores no card, since its rows follow from the proposal", async () => {
    const h = await startReview();
    await h.call(...Array.from({ length: 60 }, (_, index) => write(`f${index}`, "x")));
    assert.equal(h.log.records.filter((record) => JSON.stringify(record).includes('"kind":"edits"')).length, 0);
    await h.reopen();
    assert.equal(h.rows().length, 60);
  });

  it("takes no block from the reasoning, from a cut-off reply, or in plan mode", async () => {
    const h = await startReview({ files: { "a.ts": "one\n" } });
    h.sim.reply({ reasoning: block("a.ts", "one", "1"), text: "No." });
    await h.send("Think");
    h.sim.reply("a.ts\n<<<<<<< SEARCH\none\n=======\nhalf", "Sorry.");
    await h.send("Cut");
    assert.match(h.sent(), /may be cut off/);
    await h.send("/plan on");
    h.sim.reply(block("a.ts", "one", "1"), "Sorry.");
    await h.send("Plan");
    assert.match(h.sent(), /No block of that reply was taken.*plan/i);
    assert.deepEqual(h.state().pending, []);
  });

  it("tells the model what was applied, discarded and rejected, and at once on Apply and continue", async () => {
    const h = await startReview({ answer: { option: "yes", text: "Too clever" } });
    await h.call(write("a b.ts", "a"), write("b.ts", "b"), write("c.ts", "c"));
    await h.send("/discard a b.ts");
    await h.command("reject", h.file("b.ts"));
    await h.chat.dispatch({ kind: "apply", andContinue: true });
    assert.equal(h.sim.requests.length, 3);
    assert.match(
      h.sent(),
      /discarded your edits to a b\.ts[^]*b\.ts\.\nThe user says: Too clever[^]*applied your edits to c\.ts/,
    );
    assert.deepEqual(fs.readdirSync(h.root), ["c.ts"]);
    await h.send("/apply");
    await h.send("/apply b.ts");
    assert.equal(h.notices().at(-2), "nothing-pending");
    assert.match(h.noticeAt(-1, "not-pending"), /b\.ts/);
  });

  it("accepts and rejects single hunks, and tells the model of each", async () => {
    const h = await startReview({ files: { "a.ts": numbered(20) } });
    await h.call(...threeHunks);
    const [review, file] = [h.review(), h.file("a.ts")];
    const hunks = await review.hunks(file);
    assert.deepEqual(
      hunks.map(({ line, added, removed }) => [line, added, removed]),
      [
        [1, 1, 1],
        [9, 2, 1],
        [18, 0, 1],
      ],
    );
    await review.decideHunk(file, hunks[1].id, true);
    assert.equal(h.read("a.ts"), numbered(20).replace("line 10", "ten\nmore"));
    await assert.rejects(review.decideHunk(file, hunks[1].id, true), /no longer as it was shown/);
    await review.decideHunk(file, hunks[0].id, false, "Keep digits");
    assert.deepEqual(h.rows(), ["pending edit a.ts +0 -1", "applied edit a.ts +2 -1", "discarded edit a.ts +1 -1"]);
    await review.decideHunk(file, hunks[2].id, true);
    assert.equal(h.read("a.ts"), numbered(20).replace("line 10", "ten\nmore").replace("line 18\n", ""));
    assert.deepEqual([h.state().pending, h.rows()], [[], ["applied edit a.ts +2 -2", "discarded edit a.ts +1 -1"]]);
    assert.match(
      await h.told(),
      /applied your change at a\.ts:10[^]*-line 2\n\+two\nThe user says: Keep digits[^]*the rest of your edits/,
    );
    await h.send("/undo");
    assert.equal(h.read("a.ts"), numbered(20));
    assert.match(await h.told(), /undid the applied edits to a\.ts/);
  });

  it("applies what the user made of the proposed side, in the file's endings, and shows the model", async () => {
    const h = await startReview({ files: { "a.ts": "a\r\nb\nc\r\n" } });
    await h.call(edit("a.ts", "a", "A"));
    const file = h.file("a.ts");
    await h.review().amend(file, "A!\nb\nc\n");
    assert.match(await h.told(), /changed your edit to a\.ts:\n@@ -1 \+1 @@\n-A\n\+A!/);
    h.review().onWillDecide(() => h.review().amend(file, "A!!\nb\nc\n", "A!\nb\nc\n"));
    h.write("a.ts", "a\r\nb\nc\r\nmine\r\n");
    await h.send("/apply");
    assert.equal(h.read("a.ts"), "A!!\r\nb\nc\r\nmine\r\n");
    assert.match(await h.told(), /-A!\n\+A!![^]*applied your edits/);
  });

  it("keeps a model's edit that lands while the user types on the proposed side", async () => {
    const h = await startReview({ files: { "a.ts": "a\nb\nc\n" } });
    await h.call(edit("a.ts", "a", "A"), edit("a.ts", "c", "C"));
    await h.review().amend(h.file("a.ts"), "A!\nb\nc\n", "A\nb\nc\n");
    assert.equal((await h.review().sides(h.file("a.ts"))).after, "A!\nb\nC\n");
  });

  it("counts each turn and the whole chat, and shows diffs in either front end", async () => {
    const h = await startReview({ files: { "a.ts": "one\n" }, kind: "cli" });
    await h.call(edit("a.ts", "one", "two"));
    await h.send("/apply");
    await h.call(edit("a.ts", "two", "three\nfour"), write("b.ts", "b\n"));
    await h.send("/diff a.ts");
    assert.ok(h.items("card").at(-1).markdown.includes("```diff\n@@ -1 +1 @@\n-two\n+three\n+four\n```"));
    await h.send("/apply a.ts");
    assert.deepEqual(
      [h.rows(0), h.rows(1)],
      [["applied edit a.ts +1 -1"], ["applied edit a.ts +2 -1", "pending create b.ts +1 -0"]],
    );
    await h.send("/changes");
    const { title, rows } = h.items("card").at(-1);
    assert.equal(title, "Changes in this chat: +3 −1");
    assert.deepEqual(
      rows.map(({ label, detail }) => `${label} ${detail}`),
      ["a.ts +2 −1 · applied", "b.ts (new) +1 −0 · pending"],
    );
    assert.match(h.services.review.recap(), /applied so far: a\.ts\.\n.*pending.*b\.ts/);

    const editor = await startReview();
    await editor.call(write("a.ts", "a"));
    await editor.send("/diff a.ts");
    assert.deepEqual(editor.opened, [{ kind: "diff", file: editor.file("a.ts") }]);
  });

  it("auto-applies only when asked, and never a protected or secret file", async () => {
    const h = await startReview({
      files: { "AGENTS.md": "rule\n" },
      flags: { allow: ["npm test"] },
      settings: { sandbox: false },
    });
    assert.equal(h.state().permitted.autoApply, false);
    await h.send("/auto-apply on");
    assert.match(h.noticeAt(-1, "runs-unseen"), /: npm test/);
    await h.reopen();
    assert.equal(h.state().permitted.autoApply, true);
    const held = [
      "REASONIX.md",
      "docs/agents.md",
      ".git/hooks/pre-commit",
      ".vscode/tasks.json",
      ".reasonix/settings.json",
      ".env",
    ];
    const results = await h.call(
      write("a.ts", "a"),
      ...held.map((name) => write(name, "x")),
      move("AGENTS.md", "old.md"),
    );
    assert.equal(results[0], "Applied.");
    assert.deepEqual(
      h.state().pending.map((change) => change.path),
      [...held, "old.md"].sort(),
    );
    assert.deepEqual(fs.readdirSync(h.root), ["AGENTS.md", "a.ts"]);
    h.trusted = false;
    assert.deepEqual(await h.call(write("b.ts", "b")), ["Proposed."]);
  });

  it("asks before a secret is read, edited or moved, and searches leave it out", async () => {
    const h = await startReview({
      files: { ".env": "TOKEN=fake-123\n", "keys/id_rsa": "fake-123", ".env.example": "TOKEN=\n" },
    });
    fs.symlinkSync(".env", h.file("plain.txt"));
    const search = (args) => ({ name: "search_content", args: { pattern: "TOKEN|fake", ...args } });
    const results = await h.call(
      read(".env"),
      read("plain.txt"),
      edit(".env", "TOKEN=x", "y"),
      move("keys", "open"),
      search({}),
      search({ path: ".env" }),
      search({ glob: ".env*", include_deps: true }),
    );
    assert.equal(h.questions.length, 4);
    assert.deepEqual([results[4], results[6]], [".env.example\n1: TOKEN=", ".env.example\n1: TOKEN="]);
    assert.ok(!h.sent().includes("fake-123"));
    h.answer = "yes";
    assert.deepEqual(await h.call(read(".env")), ["1: TOKEN=fake-123"]);
    assert.deepEqual(await h.call(edit(".env", "TOKEN", "KEY")), ["Proposed."]);
    assert.equal(h.questions.length, 5);
  });

  it("folds a formatter's change into the batch, once the file's last hunk is decided", async () => {
    const events = [];
    class Formatter {
      beforeApply(files) {
        events.push(`before ${files.map(({ toolName, toolArgs }) => `${toolName} ${toolArgs.path}`)}`);
      }
      afterApply(files) {
        events.push(`after ${files.length}`);
        for (const { file } of files) fs.appendFileSync(file, "formatted\n");
      }
    }
    const h = await startReview({ files: { "a.ts": numbered(20) }, frontEnd: { parts: [Formatter] } });
    await h.call(...threeHunks);
    const [first] = await h.review().hunks(h.file("a.ts"));
    await h.review().decideHunk(h.file("a.ts"), first.id, true);
    await h.send("/discard");
    assert.deepEqual(events, ["before edit_file a.ts", "after 0", "after 1"]);
    assert.match(await h.told(), /A hook then changed a\.ts:\n@@ -21 \+21 @@\n\+formatted/);
    await h.send("/undo");
    assert.equal(h.read("a.ts"), numbered(20));
  });

  it("merges whole texts, such as a rename, into what is pending, all or nothing", async () => {
    const h = await startReview({ files: { "a.ts": "old\r\n\r\nx\r\n", "b.ts": "old\n" } });
    await h.call(edit("a.ts", "x", "y"));
    const b = { file: h.file("b.ts"), before: "old\n", after: "new\n" };
    const a = (after) => ({ file: h.file("a.ts"), before: "old\n\nx\n", after });
    await assert.rejects(h.services.files.takeTexts([b, a("old\n\nz\n")], signal), /a\.ts has other changes/);
    assert.equal(h.state().pending.length, 1);
    await h.services.files.takeTexts([b, a("new\n\nx\n")], signal);
    await h.send("/apply");
    assert.deepEqual([h.read("a.ts"), h.read("b.ts")], ["new\r\n\r\ny\r\n", "new\n"]);
  });

  it("judges whether a sample's edits fit without proposing them", async () => {
    const h = await startReview({ files: { "a.ts": "one\n" } });
    const call = (search) => [
      { function: { name: "edit_file", arguments: JSON.stringify(edit("a.ts", search, "1").args) } },
    ];
    const samples = [
      { content: block("a.ts", "one", "1") },
      { content: block("a.ts", "x", "1") },
      { tool_calls: call("one") },
      { tool_calls: call("x") },
    ];
    assert.deepEqual(await Promise.all(samples.map((sample) => editsFit(h.review().scratch(), sample))), [
      true,
      false,
      true,
      false,
    ]);
    assert.deepEqual(h.state().pending, []);
  });

  it("loses neither edit when two chats apply to one file at once", async () => {
    const one = await startReview({ files: { "a.ts": numbered(5) } });
    const two = await startReview({ root: one.root, home: one.home });
    await one.call(edit("a.ts", "line 2", "two"));
    await two.call(edit("a.ts", "line 3", "three"));
    await Promise.all([one.send("/apply"), two.send("/apply")]);
    assert.equal(one.read("a.ts"), "line 1\ntwo\nthree\nline 4\nline 5\n");

    await one.call(edit("a.ts", "line 5", "mine"));
    await two.call(edit("a.ts", "line 5", "yours"));
    await one.send("/apply");
    await two.send("/apply");
    assert.match(one.read("a.ts"), /mine/);
    assert.match((await two.review().sides(two.file("a.ts"))).after, /yours/);
  });

  it("applies an edit once when two windows on one chat ask at once", async () => {
    const one = await startReview({ name: "shared", files: { "a.ts": numbered(5) } });
    await one.call(edit("a.ts", "line 2", "two"));
    const two = await startReview({ name: "shared", root: one.root, home: one.home });
    await Promise.all([one.send("/apply"), two.send("/apply")]);
    await one.reopen();
    assert.deepEqual(
      one.items("edits")[0].files.map(({ status, added }) => [status, added]),
      [["applied", 1]],
    );
  });

  it("finds, mentions and creates files in a second root", async () => {
    const base = scratchFolder({ "web/a.ts": "first\n", "服务 端/src/用户.ts": "second\n" });
    const h = await startReview({ roots: [path.join(base, "web"), path.join(base, "服务 端")] });
    const [{ insert }] = (await h.chat.complete("See @用户")).items;
    await h.send(`See ${insert}`);
    assert.match(h.sent(), /start with a root: web\/, 服务 端\/[^]*服务 端\/src\/用户\.ts\n```\nsecond/);
    const results = await h.call(
      { name: "search_content", args: { pattern: "first|second" } },
      write("服务 端/new.ts", "new"),
    );
    assert.equal(results[0], "web/a.ts\n1: first\n服务 端/src/用户.ts\n1: second");
    await h.send("/apply");
    assert.equal(h.read(path.join(base, "服务 端/new.ts")), "new");
  });

  it("writes only in the writable folder, and reads everywhere", async () => {
    const h = await startReview({ files: { "a.ts": "a", "src/b.ts": "b" }, settings: { writableFolder: "src" } });
    const results = await h.call(
      read("a.ts"),
      edit("a.ts", "a", "A"),
      move("src/b.ts", "b.ts"),
      edit("src/b.ts", "b", "B"),
    );
    assert.deepEqual(
      results.map((result) => /allows only src/.test(result)),
      [false, true, true, false],
    );
    assert.match(h.sent(), /Only src can be edited/);
  });
});
