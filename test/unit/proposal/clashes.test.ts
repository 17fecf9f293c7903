import assert from "node:assert/strict";
import fs from "node:fs";
import { conflictsIn, settleConflict, withConflicts } from "../../../src/support/conflicts";
import { edit, numbered, startReview, write } from "./support";

const MARKED = "line 1\n<<<<<<< your file\nmine\n=======\ntwo\n>>>>>>> proposed edit\nline 3\n";

async function startClash(options = {}) {
  const h = await startReview({ files: { "a.ts": numbered(3) }, ...options });
  await h.call(edit("a.ts", "line 2", "two"));
  h.write("a.ts", numbered(3).replace("line 2", "mine"));
  await h.reopen();
  return h;
}
const proposed = async (h, name) => (await h.chat.query({ kind: "sides", file: h.file(name) })).after;
const type = (h, name, text) => h.chat.decide({ kind: "amend", file: h.file(name), text });
const clashes = (h) => h.state().pending.map(({ clash }) => clash);

describe("a pending edit that clashes with its file", () => {
  it("says so as the chat opens, and holds both versions on its proposed side", async () => {
    const h = await startClash();
    assert.deepEqual(clashes(h), ["mergeable"]);
    assert.equal(await proposed(h, "a.ts"), MARKED);
    await h.send("/merge");
    assert.deepEqual(h.opened.at(-1), { kind: "diff", file: h.file("a.ts"), line: 2 });
  });

  it("cannot be applied while a marker is left, also after a reload, and can once it is merged", async () => {
    const h = await startClash();
    await type(h, "a.ts", MARKED.replace("<<<<<<< your file\n", ""));
    await h.reopen();
    await h.send("/apply");
    assert.deepEqual(
      h
        .items("notice")
        .at(-1)
        .actions.map(({ intent }) => intent.name),
      ["merge", "rework"],
    );
    await type(h, "a.ts", "line 1\nmine, two\nline 3\n");
    assert.deepEqual(clashes(h), [undefined]);
    await h.send("/apply");
    assert.equal(h.read("a.ts"), "line 1\nmine, two\nline 3\n");
    await h.send("/undo");
    assert.equal(h.read("a.ts"), "line 1\nmine\nline 3\n");
  });

  it("never takes typing for a merge of what it did not show", async () => {
    const h = await startClash();
    const amend = (shown, text) => h.chat.decide({ kind: "amend", file: h.file("a.ts"), shown, text });
    await amend("line 1\ntwo\nline 3\n", "line 1\nTWO\nline 3\n");
    assert.equal(await proposed(h, "a.ts"), MARKED.replace("two", "TWO"));
    h.write("a.ts", "line 1\nnewer\nline 3\n");
    await amend(MARKED.replace("two", "TWO"), "line 1\nTWO\nline 3\n");
    assert.deepEqual(clashes(h), ["mergeable"]);
    assert.match(await proposed(h, "a.ts"), /newer/);
  });

  it("keeps what each side changed elsewhere, and the file's line endings", async () => {
    const h = await startReview({ files: { "a.ts": numbered(7) } });
    await h.call(edit("a.ts", "line 1", "one"), edit("a.ts", "line 4", "four"));
    h.write("a.ts", numbered(7).replace("line 4", "mine").replace("line 7", "seven").replaceAll("\n", "\r\n"));
    const marked = await proposed(h, "a.ts");
    await type(h, "a.ts", settleConflict(marked, conflictsIn(marked)[0], "both"));
    await h.send("/apply");
    assert.equal(h.read("a.ts"), "one\r\nline 2\r\nline 3\r\nmine\r\nfour\r\nline 5\r\nline 6\r\nseven\r\n");
  });

  it("is merged in the user's own editor in a terminal, also where both made the file", async () => {
    const editText = async (_, text, onChange) => onChange(settleConflict(text, conflictsIn(text)[0], "both"));
    const h = await startReview({ kind: "terminal", frontEnd: { editText } });
    await h.call(write("new.ts", "same\ntheirs\n"));
    h.write("new.ts", "same\nmine\n");
    await h.send("/merge");
    h.noticeAt(-1, "merged");
    await h.send("/apply");
    assert.equal(h.read("new.ts"), "same\nmine\ntheirs\n");
  });

  it("is redone by the model on today's file", async () => {
    const h = await startClash();
    h.sim.reply({ calls: [edit("a.ts", "mine", "mine, two")] }, "Redone.");
    await h.send("/rework");
    assert.match(h.sent(), /a\.ts \(edit\) no longer fits[^]*\+two/);
    assert.deepEqual(clashes(h), [undefined]);
    await h.send("/apply");
    assert.equal(h.read("a.ts"), "line 1\nmine, two\nline 3\n");
  });

  it("offers no merge with a file that is gone, and asks nothing of the model without a clash", async () => {
    const h = await startClash();
    fs.rmSync(h.file("a.ts"));
    await h.send("/merge");
    assert.match(h.noticeAt(-1, "stale-edit"), /a\.ts has been deleted/);
    assert.deepEqual(clashes(h), ["whole"]);
    h.write("a.ts", numbered(3));
    const sent = h.sim.requests.length;
    await h.send("/rework");
    h.noticeAt(-1, "no-clash");
    assert.equal(h.sim.requests.length, sent);
  });

  it("gives back either text exactly when every conflict is settled its way", () => {
    let seed = 7;
    const below = (n) => (seed = (seed * 48271) % 2147483647) % n;
    const text = () => Array.from({ length: 1 + below(6) }, () => ["a", "b", "c", ""][below(4)]).join("\n");
    for (let round = 0; round < 500; round++) {
      const texts = { file: text(), edit: text() };
      const marked = withConflicts(texts.file, texts.edit);
      for (const side of ["file", "edit"]) {
        const settled = conflictsIn(marked).reduceRight((now, it) => settleConflict(now, it, side), marked);
        assert.equal(settled, texts[side], JSON.stringify(texts));
      }
    }
  });
});
