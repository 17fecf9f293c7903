import assert from "node:assert/strict";
import fs from "node:fs";
import { Buffers, edit, lines, move, remove, startReview, write } from "./support";

const change = (at, to = `changed ${at}`) => edit("a.txt", `line ${at}\n`, `${to}\n`);
const allRows = (h) => h.items("edits").map((_, index) => h.rows(index).join());

describe("two turns in one file", () => {
  async function start(first = [change(2)], second = [change(6), change(10)], text = lines()) {
    const h = await startReview({ files: { "a.txt": text } });
    await h.call(...first);
    await h.call(...second);
    const press = (kind, index) => {
      const { card } = h.items("edits")[index];
      return h.chat.dispatch({ kind, card, scope: { card }, files: [h.file("a.txt")] });
    };
    return Object.assign(h, { press });
  }

  it("each show their own lines, and Discard and Bring back act on those", async () => {
    const h = await start();
    assert.deepEqual(allRows(h), ["pending edit a.txt +1 -1", "pending edit a.txt +2 -2"]);
    await h.press("discard", 1);
    assert.deepEqual(allRows(h), ["pending edit a.txt +1 -1", "discarded edit a.txt +2 -2"]);
    assert.match(await h.told(), /rejected this change to a.txt:\n@@ -6 .*\n-line 6\n\+changed 6\n@@ -10 /);
    await h.press("discard", 0);
    await h.press("restore", 1);
    await h.send("/apply");
    assert.deepEqual(allRows(h), ["discarded edit a.txt +1 -1", "applied edit a.txt +2 -2"]);
    assert.equal(h.read("a.txt"), lines({ 6: "changed 6", 10: "changed 10" }));
  });

  it("are applied apart, and the model hears which lines", async () => {
    const h = await start();
    await h.press("apply", 1);
    assert.equal(h.read("a.txt"), lines({ 6: "changed 6", 10: "changed 10" }));
    assert.deepEqual(allRows(h), ["pending edit a.txt +1 -1", "applied edit a.txt +2 -2"]);
    assert.match(await h.told(), /applied your change at a.txt:6, 10\./);
    await h.press("apply", 1);
    assert.equal(h.notices().at(-1), "changed-since-shown");
  });

  for (const [index, left, gone] of [
    [0, { 6: "changed 6", 10: "changed 10" }, 2],
    [1, { 2: "changed 2" }, 6],
  ]) {
    it(`are applied together, and Undo on card ${index + 1} leaves the other's lines`, async () => {
      const h = await start();
      await h.send("/apply");
      assert.match(await h.told(), /applied your edits to a.txt\./);
      await h.reopen();
      await h.press("undo", index);
      assert.equal(h.read("a.txt"), lines(left));
      assert.deepEqual(
        allRows(h).map((row) => row.startsWith("undone")),
        [index === 0, index === 1],
      );
      assert.match(await h.told(), new RegExp(`undid only this change to a.txt:\\n.*\\n-line ${gone}\\n`));
    });
  }

  it("tell alike changes apart, also once the lines have moved", async () => {
    const h = await start(
      [edit("a.txt", "top\n", "top\n1\n2\n3\n4\n5\n6\n"), edit("a.txt", "a\nx\n", "a\ny\n")],
      [edit("a.txt", "b\nx\n", "b\ny\n")],
      "top\na\nx\nb\nx\n",
    );
    const [inserted] = await h.review().hunks(h.file("a.txt"));
    await h.review().decideHunk(h.file("a.txt"), inserted.id, true);
    await h.press("apply", 1);
    assert.match(h.read("a.txt"), /a\nx\nb\ny\n$/);
  });

  it("leave lines that both changed, and a new file, whole to the later card", async () => {
    const h = await start(
      [change(2), write("b.txt", "1\n2\n")],
      [edit("a.txt", "changed 2", "again"), edit("b.txt", "2", "3")],
    );
    assert.deepEqual(allRows(h), ["", "pending edit a.txt +1 -1,pending create b.txt +2 -0"]);
  });
});

describe("an applied edit that is taken back by other means", () => {
  const applied = lines({ 2: "changed 2" });
  async function start(...turns) {
    const documents = new Buffers();
    const h = await startReview({ files: { "a.txt": lines() }, frontEnd: { documents } });
    for (const calls of turns) {
      await h.call(calls);
      await h.send("/apply");
    }
    await h.told();
    const lookAgain = () => h.chat.dispatch({ kind: "lookAgain", files: [h.file("a.txt")] });
    const statuses = () => allRows(h).map((row) => row.split(" ")[0]);
    return Object.assign(h, { documents, lookAgain, statuses });
  }

  it("in the editor is undone once that is saved, and applied again once it is back", async () => {
    const h = await start(change(2));
    for (const [text, was, status, note] of [
      [lines(), "applied", "undone", /undid the applied edits to a.txt/],
      [applied, "undone", "applied", /applied again the undone edits to a.txt/],
    ]) {
      h.documents.type(h.file("a.txt"), text);
      await h.lookAgain();
      assert.deepEqual(h.statuses(), [was]);
      await h.documents.save(h.file("a.txt"));
      await h.lookAgain();
      assert.deepEqual(h.statuses(), [status]);
      assert.match(await h.told(), note);
    }
  });

  const again = edit("a.txt", "changed 2", "again");
  const cases = {
    "among other changes": [[change(2)], lines({ 9: "mine" }), ["undone"]],
    "below a later edit": [[change(2), change(6)], lines({ 6: "changed 6" }), ["undone", "applied"]],
    "with a later edit of its lines": [[change(2), again], lines(), ["undone", "undone"]],
    "without an earlier edit of its lines": [[change(2), again], applied, ["applied", "undone"]],
    "where it deleted the file": [[remove("a.txt")], lines(), ["undone"]],
    "but not where the user only changed its lines": [[change(2)], lines({ 2: "mine" }), ["applied"]],
    "but not where the model took it back": [
      [change(2), edit("a.txt", "changed 2", "line 2")],
      lines(),
      ["applied", "applied"],
    ],
  };
  for (const [name, [turns, text, statuses]] of Object.entries(cases)) {
    it(`on disk is noticed by the next turn, ${name}`, async () => {
      const h = await start(...turns);
      h.write("a.txt", text);
      assert.equal(/undid/.test(await h.told()), statuses.includes("undone"));
      assert.deepEqual(h.statuses(), statuses);
    });
  }

  it("is noticed for a move, and Redo then works", async () => {
    const h = await start(move("a.txt", "b.txt"));
    fs.renameSync(h.file("b.txt"), h.file("a.txt"));
    await h.lookAgain();
    assert.deepEqual(h.statuses(), ["undone"]);
    await h.send("/redo");
    assert.deepEqual([h.exists("a.txt"), h.read("b.txt")], [false, lines()]);
  });
});

describe("what is said of a review", () => {
  it("reaches the model in the order in which it happened", async () => {
    const h = await startReview({ files: { "a.txt": lines(), "b.txt": "b\n" } });
    await h.call(change(2), edit("b.txt", "b", "B"));
    for (const input of ["/discard b.txt", "!echo checked", "/apply"]) await h.send(input);
    assert.deepEqual((await h.told()).match(/(?<=The user )\w+/g), ["discarded", "ran", "applied"]);
  });

  it("does not blame the user for a later turn's change", async () => {
    const h = await startReview({ files: { "a.txt": lines() }, settings: { autoApply: true } });
    await h.call(change(2));
    await h.call(edit("a.txt", "changed 2", "again"));
    await h.chat.dispatch({ kind: "undo", scope: { card: h.items("edits")[0].card } });
    assert.equal(h.questions[0].title, "Later changes to a.txt stand in the way.");
  });
});
