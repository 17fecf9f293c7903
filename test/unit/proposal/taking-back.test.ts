import assert from "node:assert/strict";
import { decideHunk, edit, lines, move, remove, startReview, write } from "./support";

function onCard(h, kind, index) {
  const { card } = h.items("edits").at(index);
  return h.chat.dispatch(kind === "undo" ? { kind, scope: { card } } : { kind, card });
}
const texts = (h) => ["a.ts", "b.ts"].map((name) => h.read(name).trim()).join(" ");
const pending = (h) => h.state().pending.map(({ path }) => path);

async function twoTurns(options = {}) {
  const h = await startReview({ files: { "a.ts": "a\n", "b.ts": "b\n" }, ...options });
  await h.call(edit("a.ts", "a", "A"));
  await h.call(edit("b.ts", "b", "B"));
  return h;
}

describe("undo and redo", () => {
  it("leave a kept file whole, with every hunk that was accepted", async () => {
    const h = await startReview({ files: { "a.ts": lines(), "b.ts": "b\n" }, answer: "yes" });
    await h.call(edit("a.ts", "line 2", "two"), edit("a.ts", "line 9", "nine"), edit("b.ts", "b", "B"));
    for (const name of ["a.ts", "a.ts", "b.ts"]) await decideHunk(h, name, 0, true);
    h.write("a.ts", lines({ 2: "mine", 9: "nine" }));
    await h.send("/undo");
    assert.deepEqual([h.read("a.ts"), h.read("b.ts")], [lines({ 2: "mine", 9: "nine" }), "b\n"]);
    assert.deepEqual(h.rows(), ["applied edit a.ts +2 -2", "undone edit b.ts +1 -1"]);
    assert.match(await h.told(), /applied your change at a\.ts:2[^]*undid, your edits to b\.ts\./);
  });

  it("redo a file that an earlier undo passed over", async () => {
    const h = await twoTurns({ answer: "yes" });
    await h.send("/apply");
    h.write("a.ts", "mine\n");
    await h.send("/undo");
    h.write("a.ts", "A\n");
    await onCard(h, "undo", 0);
    await h.send("/redo");
    assert.equal(texts(h), "A b");
  });

  it("act on the card that they stand on, once", async () => {
    const h = await twoTurns();
    for (const input of ["/apply b.ts", "Meanwhile", "/apply a.ts"]) await h.send(input);
    await Promise.all([onCard(h, "undo", 1), onCard(h, "undo", 1)]);
    assert.deepEqual(
      [texts(h), h.rows(0), h.rows(1)],
      ["A b", ["applied edit a.ts +1 -1"], ["undone edit b.ts +1 -1"]],
    );
    await onCard(h, "undo", 0);
    await h.reopen();
    await Promise.all([onCard(h, "redo", 1), onCard(h, "redo", 1)]);
    assert.equal(texts(h), "a B");
  });

  it("go back and forth one batch at a time, and tell the model only what came of it", async () => {
    const h = await twoTurns();
    for (const input of ["/apply a.ts", "Meanwhile", "/apply b.ts", "And?"]) await h.send(input);
    const seen = [];
    for (const input of ["/undo", "/undo", "/redo", "/redo", "/redo"])
      seen.push(await h.send(input).then(() => texts(h)));
    assert.deepEqual(seen, ["A b", "a b", "A b", "A B", "A B"]);
    assert.deepEqual([h.notices().at(-1), await h.told()], ["nothing-to-redo", "And?"]);
  });

  it("ask before a redo over the user's change", async () => {
    const h = await twoTurns();
    for (const input of ["/apply", "/undo"]) await h.send(input);
    h.write("a.ts", "mine\n");
    await h.send("/redo");
    assert.deepEqual([texts(h), h.questions.length], ["mine b", 1]);
    h.answer = "yes";
    await h.send("/redo");
    assert.equal(texts(h), "mine B");
    assert.match(h.noticeAt(-1, "redone"), /: b\.ts\. .* a\.ts /);
  });

  it("take a whole turn back at once, however many batches it had", async () => {
    const h = await startReview({ files: { "a.ts": "a\n", "b.ts": "b\n" }, settings: { autoApply: true } });
    await h.call(edit("a.ts", "a", "1"));
    const steps = [edit("a.ts", "1", "2"), edit("b.ts", "b", "B"), move("b.ts", "lib/c.ts")];
    h.sim.reply(...steps.map((call) => ({ calls: [call] })), "Done.");
    await h.send("Go on");
    await h.send("/undo turn");
    assert.deepEqual([texts(h), h.exists("lib")], ["1 b", false]);
    await h.send("/redo");
    assert.deepEqual([h.read("a.ts"), h.read("lib/c.ts"), h.exists("b.ts")], ["2\n", "B\n", false]);
  });

  it("name their arguments when given another", async () => {
    const h = await twoTurns();
    for (const input of ["/apply", "/undo a.ts"]) await h.send(input);
    assert.match(h.noticeAt(-1, "usage"), /\/undo \[turn \| discard\]/);
    assert.equal(texts(h), "A B");
  });
});

describe("a discard", () => {
  it("takes one file however often it is clicked, and can be taken back after a reload", async () => {
    const h = await twoTurns();
    await Promise.all([h.command("discard", h.file("a.ts")), h.command("discard", h.file("a.ts"))]);
    assert.deepEqual(pending(h), ["b.ts"]);
    assert.match(await h.told(), /discarded your edits to a\.ts/);
    await h.reopen();
    await h.send("/undo discard");
    assert.deepEqual(h.rows(0), ["pending edit a.ts +1 -1"]);
    assert.match(await h.told(), /brought back, as pending, your edits to a\.ts/);
    await h.send("/apply");
    assert.equal(texts(h), "A B");
  });

  it("is taken back by its file's name in any spelling, or by its card", async () => {
    const h = await twoTurns();
    for (const name of ["a.ts", "./a.ts", '"a.ts"', h.file("a.ts")]) {
      await h.send("/discard");
      await h.send(`/restore ${name}`);
      assert.deepEqual(pending(h), ["a.ts"], name);
    }
    await onCard(h, "restore", 1);
    assert.deepEqual(pending(h), ["a.ts", "b.ts"]);
  });

  it("comes back with the user's typing, beside later edits to its file", async () => {
    const h = await startReview({ files: { "a.ts": lines() } });
    await h.call(edit("a.ts", "line 2", "two"));
    await h.review().amend(h.file("a.ts"), lines({ 2: "mine" }));
    await h.send("/discard");
    await h.call(edit("a.ts", "line 9", "nine"));
    for (const input of ["/restore", "/apply"]) await h.send(input);
    assert.equal(h.read("a.ts"), lines({ 2: "mine", 9: "nine" }));
  });

  it("stays where a pending edit is in its way", async () => {
    const h = await twoTurns();
    await h.send("/discard");
    await h.call(remove("a.ts"));
    await h.send("/restore");
    assert.match(h.noticeAt(-1, "other-edits-pending"), /a\.ts/);
    assert.deepEqual(pending(h), ["a.ts"]);
  });

  it("is not called pending where the file holds its change already", async () => {
    const h = await twoTurns();
    await h.send("/discard a.ts");
    h.write("a.ts", "A\n");
    await h.send("/restore");
    assert.deepEqual([pending(h), h.notices().at(-1)], [["b.ts"], "nothing-discarded"]);
  });
});

describe("applied edits", () => {
  async function applied() {
    const h = await startReview({ files: { "a.ts": lines() }, kind: "cli", settings: { autoApply: true } });
    await h.call(edit("a.ts", "line 2", "two"), write("new.ts", "new\n"));
    await h.call(edit("a.ts", "line 9", "nine"));
    h.write("a.ts", lines({ 2: "two", 5: "mine", 9: "nine" }));
    return h;
  }
  async function diff(h, args) {
    await h.send(`/diff ${args}`);
    const { markdown } = h.items("card").at(-1);
    return { changed: markdown.match(/^[+-].*/gm), ids: markdown.match(/(?<=@@ )[0-9a-f]{4}$/gm) };
  }

  it("show as the diff of the last turn or of the chat, without the user's own changes", async () => {
    const h = await applied();
    assert.deepEqual((await diff(h, "turn")).changed, ["-line 9", "+nine"]);
    for (const args of ["applied", ""])
      assert.deepEqual((await diff(h, args)).changed, ["-line 2", "+two", "-line 9", "+nine", "+new"]);
    assert.deepEqual((await diff(h, "new.ts")).changed, ["+new"]);
  });

  it("open in the editor", async () => {
    const h = await twoTurns();
    for (const input of ["/apply", "/diff turn"]) await h.send(input);
    assert.deepEqual(h.opened, [{ kind: "applied", card: h.items("edits")[1].card, file: undefined }]);
  });

  it("give up one hunk, once, which the card and the model learn and an undo brings back", async () => {
    const h = await applied();
    const [id] = (await diff(h, "applied")).ids;
    for (const _ of ["first", "second"]) await h.send(`/revert a.ts ${id}`);
    assert.equal(h.notices().at(-1), "changed-since-shown");
    assert.equal(h.read("a.ts"), lines({ 5: "mine", 9: "nine" }));
    assert.deepEqual(h.rows(0), ["reverted edit a.ts +1 -1", "applied create new.ts +1 -0"]);
    assert.match(await h.told(), /took back an applied change, by this edit to a\.ts:\n.*\n-two\n\+line 2/);
    await h.send("/undo");
    assert.equal(h.read("a.ts"), lines({ 2: "two", 5: "mine", 9: "nine" }));
    assert.deepEqual(h.rows(0), ["applied edit a.ts +1 -1", "applied create new.ts +1 -0"]);
  });

  it("give up a whole file, and a new one, which has no hunk to name", async () => {
    const h = await applied();
    await h.send("/revert a.ts");
    assert.equal((await diff(h, "new.ts")).ids, null);
    await h.send("/revert new.ts");
    assert.deepEqual([h.read("a.ts"), h.exists("new.ts")], [lines({ 5: "mine" }), false]);
  });

  it("are undone and redone along with a hunk that was reverted", async () => {
    const h = await applied();
    await h.send(`/revert a.ts ${(await diff(h, "applied")).ids[0]}`);
    await onCard(h, "undo", 0);
    assert.deepEqual([h.read("a.ts"), h.exists("new.ts")], [lines({ 5: "mine", 9: "nine" }), false]);
    await onCard(h, "redo", 0);
    assert.deepEqual([h.read("a.ts"), h.exists("new.ts")], [lines({ 5: "mine", 9: "nine" }), true]);
  });

  it("are not reverted over the user's change to the same line", async () => {
    const h = await applied();
    h.write("a.ts", lines({ 2: "mine", 9: "nine" }));
    for (const args of ["", (await diff(h, "a.ts")).ids[0]]) {
      await h.send(`/revert a.ts ${args}`);
      assert.match(h.noticeAt(-1, "clash"), / a\.ts /);
    }
    assert.equal(h.read("a.ts"), lines({ 2: "mine", 9: "nine" }));
  });
});
