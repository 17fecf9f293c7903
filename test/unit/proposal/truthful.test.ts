import assert from "node:assert/strict";
import { Buffers, decideHunk, edit, lines, move, read, remove, startReview, write } from "./support";

async function withEditor(files, options = {}) {
  const documents = new Buffers();
  const h = await startReview({ files, frontEnd: { documents }, ...options });
  const changed = (name) => h.review().refresh([h.file(name)]);
  return Object.assign(h, {
    buffer: (name) => documents.get(h.file(name)).text,
    type: (name, text) => (documents.type(h.file(name), text), changed(name)),
    save: (name) => documents.save(h.file(name)).then(() => changed(name)),
    revert: (name) => (documents.open.delete(h.file(name)), changed(name)),
  });
}

const resend = (h, index, restoreFiles = false) =>
  h.chat.dispatch({ kind: "resend", item: h.items("user").at(index).id, text: "Another way", restoreFiles });
const proposedSide = async (h, name) => (await h.review().sides(h.file(name))).after;
const editLines = (name, ...numbers) => numbers.map((number) => edit(name, `line ${number}\n`, `new ${number}\n`));

describe("the model and the cards", () => {
  it("call a file deleted just where the turn's last applied step left it so", async () => {
    const h = await startReview({ files: { a: "one\n", b: "one\n" }, settings: { autoApply: true } });
    await h.call(remove("a"), write("a", "two\n"), edit("b", "one", "two"), remove("b"));
    assert.deepEqual(h.rows(), ["applied edit a +1 -1", "applied delete b +1 -2"]);
  });

  for (const [way, again] of Object.entries({ retry: (h) => h.send("/retry"), resend: (h) => resend(h, -1) })) {
    it(`keep a rejection and its comment across a ${way}, and across another after a reload`, async () => {
      const h = await startReview({ files: { "a.ts": lines() }, answer: { option: "reject", text: "Too clever." } });
      await h.call(...editLines("a.ts", 2));
      await h.send("/reject");
      for (const _ of ["first", "second"]) {
        await again(h);
        assert.equal(
          h.sent().match(/rejected this change to a\.ts:[^]*\+new 2\nThe user says: Too clever\./g).length,
          1,
        );
        assert.deepEqual(h.notices(), ["comment"]);
        assert.match(h.noticesOf(), / a\.ts: Too clever\.$/);
        await h.reopen();
      }
    });
  }

  it("learn which edits gave way to a later one", async () => {
    const h = await startReview({ files: { "a.ts": lines() } });
    await h.call(...editLines("a.ts", 2, 6));
    h.write("a.ts", lines({ 2: "mine" }));
    const [result] = await h.call(...editLines("a.ts", 11));
    assert.match(result, /earlier pending edits to it are dropped:[^]*\+new 2[^]*\+new 6/);
    await h.send("/apply");
    assert.equal(h.read("a.ts"), lines({ 2: "mine", 11: "new 11" }));
    assert.deepEqual([h.rows(0), h.rows(1)], [["dropped edit a.ts +2 -2"], ["applied edit a.ts +1 -1"]]);
  });

  it("hear of typing on the proposed side while another edit to the file is on its way", async () => {
    const h = await startReview({ files: { "a.ts": lines() } });
    await h.call(...editLines("a.ts", 2));
    const stop = h.log.onRecord(({ type }) => {
      if (type !== "assistant") return;
      stop();
      void h.review().amend(h.file("a.ts"), lines({ 2: "amended" }), lines({ 2: "new 2" }));
    });
    await h.call(...editLines("a.ts", 9));
    await h.send("/apply");
    await h.send("And?");
    assert.equal(h.read("a.ts"), lines({ 2: "amended", 9: "new 9" }));
    assert.equal(h.sent().match(/changed your edit to a\.ts:\n.*\n-new 2\n\+amended/g).length, 1);
  });

  it("tell typing that was applied apart from typing that came after it", async () => {
    const h = await startReview({ files: { "a.ts": lines() } });
    await h.call(...editLines("a.ts", 2, 9));
    await h.review().amend(h.file("a.ts"), lines({ 2: "first", 9: "new 9" }));
    await decideHunk(h, "a.ts", 0, true);
    await h.review().amend(h.file("a.ts"), lines({ 2: "second", 9: "new 9" }));
    assert.match(await h.told(), /-new 2\n\+first[^]*applied your change at a\.ts:2[^]*-first\n\+second/);
  });

  it("show a move's other hunk against the moved file, and name the old path on undo", async () => {
    const h = await startReview({ files: { "a.ts": lines() } });
    await h.call(move("a.ts", "b.ts"), ...editLines("b.ts", 2, 9));
    await decideHunk(h, "b.ts", 0, true);
    const sides = { before: lines({ 2: "new 2" }), after: lines({ 2: "new 2", 9: "new 9" }) };
    assert.deepEqual(await h.review().sides(h.file("b.ts")), sides);
    assert.deepEqual(h.rows(), ["pending edit b.ts +1 -1", "applied move b.ts +1 -1"]);
    await decideHunk(h, "b.ts", 0, true);
    await h.send("/undo");
    assert.match(h.noticeAt(-1, "undone"), /^\w+ a\.ts\.$/);
    assert.deepEqual([h.read("a.ts"), h.exists("b.ts")], [lines(), false]);
  });

  it("show a change at the end of a very long line", async () => {
    const h = await startReview({ files: { "min.js": `${"x;".repeat(150_000)}old()\n` }, kind: "cli" });
    await h.call(edit("min.js", "old()", "fresh()"));
    await h.send("/diff");
    assert.match(h.items("card").at(-1).markdown, /\n-\[…\][x;]{80}old\(\)\n\+\[…\][x;]{80}fresh\(\)\n/);
  });

  it("offer an undo for hunks that were accepted while others wait", async () => {
    const h = await startReview({ files: { "a.ts": lines() } });
    await h.call(...editLines("a.ts", 2, 9));
    await decideHunk(h, "a.ts", 0, true);
    assert.deepEqual(h.rows(), ["pending edit a.ts +1 -1", "applied edit a.ts +1 -1"]);
    await h.chat.dispatch({ kind: "undo", scope: { card: h.items("edits")[0].card } });
    assert.deepEqual([h.read("a.ts"), await proposedSide(h, "a.ts")], [lines(), lines({ 9: "new 9" })]);
  });

  it("stop saying that there is no key once there is one", async () => {
    const h = await startReview({ env: { DEEPSEEK_API_KEY: undefined } });
    await h.send("Hello");
    assert.ok(h.notices().includes("no-key"));
    await h.chat.dispatch({ kind: "setKey", key: h.sim.apiKey });
    await h.until(() => !h.notices().includes("no-key"));
    assert.equal(h.state().key.status, "present");
  });

  it("close the question of a rejection once its file is decided", async () => {
    const h = await startReview({ files: { "a.ts": lines() }, answer: null });
    await h.call(...editLines("a.ts", 2));
    const rejecting = h.command("reject");
    await h.question();
    await h.review().apply();
    await rejecting;
    assert.deepEqual([h.state().question, h.rows()], [undefined, ["applied edit a.ts +1 -1"]]);
  });
});

describe("unsaved typing", () => {
  it("that was reverted is not written along with an amendment", async () => {
    const h = await withEditor({ "a.ts": lines() });
    await h.call(...editLines("a.ts", 2));
    await h.type("a.ts", lines({ 8: "typed" }));
    await h.review().amend(h.file("a.ts"), lines({ 2: "amended", 8: "typed" }), await proposedSide(h, "a.ts"));
    await h.revert("a.ts");
    await h.send("/apply");
    assert.equal(h.read("a.ts"), lines({ 2: "amended" }));
  });

  it("that was reverted is not written along with a later edit, or with the rest of the hunks", async () => {
    const h = await withEditor({ "a.ts": lines() });
    await h.type("a.ts", lines({ 8: "typed" }));
    await h.call(...editLines("a.ts", 2, 5));
    await decideHunk(h, "a.ts", 1, false);
    await h.revert("a.ts");
    await h.send("/apply");
    assert.equal(h.read("a.ts"), lines({ 2: "new 2" }));
  });

  it("ends its notice, for the model too, once it is saved", async () => {
    const h = await withEditor({ "a.ts": lines() });
    await h.call(...editLines("a.ts", 2));
    await h.type("a.ts", lines({ 8: "typed" }));
    await h.send("/apply");
    assert.ok(h.notices().includes("edit-unsaved"));
    await h.save("a.ts");
    assert.doesNotMatch(await h.told(), /unsaved/);
    assert.deepEqual([h.notices(), h.rows()], [[], ["applied edit a.ts +1 -1"]]);
  });

  it("ends the word of a clash once it is taken back", async () => {
    const h = await withEditor({ "a.ts": lines() });
    await h.call(...editLines("a.ts", 3));
    await h.type("a.ts", lines({ 3: "typed" }));
    await h.send("/apply");
    for (const text of [h.noticesOf("stale-edit"), h.state().pending[0].warning])
      assert.match(text, /has changed at line 3/);
    await h.type("a.ts", lines());
    await h.until(() => h.notices().length === 0);
    assert.equal(h.state().pending[0].warning, undefined);
  });

  it("takes an applied edit with it when it is reverted, which can then be redone", async () => {
    const h = await withEditor({ "a.ts": lines() });
    await h.call(...editLines("a.ts", 2));
    await h.type("a.ts", lines({ 8: "typed" }));
    await h.send("/apply");
    await h.revert("a.ts");
    assert.deepEqual(h.rows(), ["undone edit a.ts +1 -1"]);
    await h.send("/redo");
    assert.deepEqual([h.read("a.ts"), h.review().applied.unsaved()], [lines({ 2: "new 2" }), []]);
  });

  it("takes an undo with it when it is reverted, since the disk never lost the edit", async () => {
    const h = await withEditor({ "a.ts": lines() });
    await h.call(...editLines("a.ts", 2));
    await h.send("/apply");
    await h.type("a.ts", lines({ 2: "new 2", 8: "typed" }));
    await h.send("/undo");
    assert.equal(h.buffer("a.ts"), lines({ 8: "typed" }));
    assert.match(await h.told(), /a\.ts is unsaved in the editor/);
    await h.revert("a.ts");
    assert.deepEqual(h.rows(), ["applied edit a.ts +1 -1"]);
    assert.match(await h.told(), /applied again the undone edits to a\.ts/);
  });

  it("leaves an edit applied that a later one in the same buffer took out again", async () => {
    const h = await withEditor({ "a.ts": lines() });
    await h.type("a.ts", lines({ 8: "typed" }));
    for (const call of [edit("a.ts", "line 2\n", "line 2\nadded\n"), edit("a.ts", "added\n", "")]) {
      await h.call(call);
      await h.send("/apply");
    }
    await h.save("a.ts");
    assert.deepEqual([h.rows(0), h.rows(1)], [["applied edit a.ts +1 -0"], ["applied edit a.ts +0 -1"]]);
  });
});

describe("a rewind", () => {
  async function twoTurnsInOneFile() {
    const h = await startReview({ files: { "a.ts": lines() } });
    await h.call(...editLines("a.ts", 2, 6));
    await h.call(...editLines("a.ts", 11));
    return h;
  }

  it("keeps an earlier turn's hunks when only the last turn's was rejected", async () => {
    const h = await twoTurnsInOneFile();
    await decideHunk(h, "a.ts", 2, false, "Not there.");
    await h.send("/retry");
    assert.equal(await proposedSide(h, "a.ts"), lines({ 2: "new 2", 6: "new 6" }));
    assert.match(h.sent(), /\+new 11\nThe user says: Not there\./);
  });

  it("keeps an earlier turn's open hunk when its other one was accepted", async () => {
    const h = await twoTurnsInOneFile();
    await decideHunk(h, "a.ts", 0, true);
    await h.send("/retry");
    await h.send("/apply");
    assert.equal(h.read("a.ts"), lines({ 2: "new 2", 6: "new 6" }));
  });

  it("does not bring back a rejected hunk along with the files", async () => {
    const h = await twoTurnsInOneFile();
    await decideHunk(h, "a.ts", 0, false);
    await h.send("/apply");
    await resend(h, 1, true);
    assert.deepEqual([h.read("a.ts"), await proposedSide(h, "a.ts")], [lines(), lines({ 6: "new 6" })]);
  });

  it("drops nothing a second time", async () => {
    const h = await twoTurnsInOneFile();
    await h.send("/retry");
    await decideHunk(h, "a.ts", 0, false);
    await h.send("/retry");
    assert.deepEqual(h.rows(), ["pending edit a.ts +1 -1", "discarded edit a.ts +1 -1"]);
  });

  it("makes a move pending again when it takes that back", async () => {
    const h = await startReview({ files: { "a.ts": lines() } });
    await h.call(move("a.ts", "b.ts"));
    await h.send("Later");
    await h.send("/apply");
    await resend(h, 1, true);
    assert.deepEqual([h.rows(), h.exists("a.ts")], [["pending move b.ts +0 -0"], true]);
  });

  it("carries the user's typing over, and offers back what it cannot", async () => {
    const h = await twoTurnsInOneFile();
    await h.review().amend(h.file("a.ts"), lines({ 2: "mine", 6: "new 6", 11: "mine too" }));
    await h.send("/retry");
    assert.equal(await proposedSide(h, "a.ts"), lines({ 2: "mine", 6: "new 6" }));
    await h.chat.dispatch(h.items("notice").at(-1).actions[0].intent);
    assert.equal(await proposedSide(h, "a.ts"), lines({ 2: "mine", 6: "new 6", 11: "mine too" }));
  });
});

describe("with auto-apply, text that the model has not seen", () => {
  const ways = {
    "a rewrite": [write("a.ts", "one line\n")],
    "a rewrite after reading a part": [read("a.ts", { range: "1-3" }), write("a.ts", "one line\n")],
    "a rewrite after an edit": [edit("a.ts", "line 2\n", "line 2 \n"), write("a.ts", "one line\n")],
    "a rewrite in two steps": [write("a.ts", "one\n"), write("a.ts", "one line\n")],
    "a rewrite that is then moved": [write("a.ts", "one\n"), move("a.ts", "b.ts")],
  };
  for (const [way, calls] of Object.entries(ways)) {
    it(`is not replaced unreviewed by ${way}`, async () => {
      const h = await startReview({ files: { "a.ts": lines() }, settings: { autoApply: true } });
      await h.call(...calls);
      assert.match(h.read("a.ts"), /line 12/);
      assert.match(h.state().pending[0].warning, /has not read/);
    });
  }

  it("waits for review in a notebook's cell, until the model has read that", async () => {
    const cells = ["keep = 1", "other = 2"].map((source) => ({ cell_type: "code", source, outputs: [], metadata: {} }));
    const files = { "n.ipynb": JSON.stringify({ cells, nbformat: 4 }) };
    const h = await startReview({ files, settings: { autoApply: true } });
    const toCell = (cell, mode) => ({
      name: "edit_file",
      args: { path: "n.ipynb", replace: "x", cell, cell_mode: mode },
    });
    assert.match((await h.call(toCell(0, "insert")))[0], /^Applied/);
    assert.match((await h.call(toCell(2, "replace")))[0], /waits.*have not read/);
    await h.send("/discard");
    await h.call(read("n.ipynb"));
    assert.match((await h.call(toCell(3, "replace")))[0], /^Applied/);
  });

  it("is replaced once the model has read it", async () => {
    const h = await startReview({ files: { "a.ts": lines() }, settings: { autoApply: true } });
    await h.call(read("a.ts"));
    await h.call(write("a.ts", "one line\n"));
    assert.equal(h.read("a.ts"), "one line\n");
  });
});

describe("a name that changes its kind", () => {
  const [file, folder] = [{ util: "file\n" }, { "util/index.js": "folder\n" }];
  const ways = {
    "from a file to a folder": [file, folder, remove("util"), write("util/index.js", "folder\n")],
    "from a folder to a file": [folder, file, remove("util/index.js"), write("util", "file\n")],
    "by a move": [file, { "util/index.js": "file\n" }, move("util", "tmp"), move("tmp", "util/index.js")],
  };
  for (const [way, [before, after, ...calls]] of Object.entries(ways)) {
    it(`${way} is applied, undone and redone`, async () => {
      const h = await startReview({ files: before });
      await h.call(...calls);
      for (const [command, files] of Object.entries({ "/apply": after, "/undo": before, "/redo": after })) {
        await h.send(command);
        for (const [name, text] of Object.entries(files)) assert.equal(h.read(name), text, h.noticesOf());
      }
    });
  }
});
