import assert from "node:assert/strict";
import path from "node:path";
import { intent } from "../../../src/protocol/intents";
import { startChat } from "../../support/chat";

/** A function makes the clone throw, and an instance of a class makes it differ. */
function carried(value) {
  const copy = structuredClone(value);
  assert.deepEqual(copy, value);
  return copy;
}

/** A front end at the far end of a wire. It holds nothing of the chat but copies of what it was sent. */
async function remote(frontEnd = {}) {
  const h = await startChat({ files: { "a.txt": lines("one", "two") }, frontEnd, answer: null });
  const { chat } = h;
  const items = new Map();
  const [sent, received] = [(value) => intent.parse(carried(value)), []];
  // A listener's failure would not reach the test, so what it hears is judged later.
  const hear = (listener) => (value) => {
    try {
      listener(carried(value));
    } catch (error) {
      received.push(error);
    }
  };
  const ui = {
    state: carried(chat.state()),
    changes: [],
    items: (kind) => [...items.values()].filter((item) => item.kind === kind),
    async send(value) {
      await chat.dispatch(sent(value));
      assert.deepEqual(received, []);
    },
    decide: (value) => chat.decide(sent(value)),
    ask: async (query) => carried(await chat.query(carried(query))),
    read: (what) => carried(chat[what]()),
  };
  chat.onChange(hear((change) => ui.changes.push(change.kind)));
  chat.onEvent(
    hear((event) => {
      if (event.kind === "state") ui.state = event.state;
      if (event.kind === "item") items.set(event.item.id, event.item);
    }),
  );
  const edit = (search, replace) => ({ name: "edit_file", args: { path: "a.txt", search, replace } });
  h.sim.reply({ calls: [edit("one", "ONE"), edit("two", "TWO")] }, "Done.");
  await ui.send({ kind: "send", text: "Shout." });
  return { h, ui, file: path.join(h.root, "a.txt") };
}

const lines = (first, last) => `${first}\na\nb\nc\nd\n${last}\n`;

describe("a front end that has only copies of plain data", () => {
  it("asks, reads the diff, rejects a hunk, amends, applies and undoes", async () => {
    const { h, ui, file } = await remote();
    const [{ card }] = ui.items("edits");
    assert.deepEqual(
      ui.state.pending.map((change) => change.file),
      [file],
    );
    const sides = await ui.ask({ kind: "sides", file });
    assert.deepEqual(sides, { before: lines("one", "two"), after: lines("ONE", "TWO") });
    const hunks = await ui.ask({ kind: "hunks", file });
    assert.deepEqual(
      hunks.map(({ line }) => line),
      [0, 5],
    );

    await ui.send({ kind: "decideHunk", file, hunk: hunks[1].id, accept: false, comment: "Not the second." });
    assert.equal(await ui.ask({ kind: "isAmendable", file }), true);
    await ui.send({ kind: "amend", file, text: lines("ONE!", "two"), shown: lines("ONE", "two") });
    assert.equal(h.read("a.txt"), lines("one", "two"));

    h.sim.reply("Noted.");
    await ui.send({ kind: "apply", files: [file], andContinue: true });
    assert.equal(h.read("a.txt"), lines("ONE!", "two"));
    assert.match(h.sent(), /Not the second\./);
    assert.deepEqual(ui.state.pending, []);
    const [applied] = await ui.ask({ kind: "appliedDiffs", card });
    assert.deepEqual([applied.before, applied.after], [lines("one", "two"), lines("ONE!", "two")]);

    await ui.send({ kind: "undo", scope: { card } });
    assert.equal(h.read("a.txt"), lines("one", "two"));
    assert.deepEqual(await ui.ask({ kind: "appliedFiles" }), []);
    await ui.send({ kind: "redo", card });
    await ui.send({ kind: "revert", file, hunk: applied.hunks[0].id, card });
    assert.equal(h.read("a.txt"), lines("one", "two"));

    assert.deepEqual(
      ui.items("notice").filter(({ level }) => level !== "info"),
      [],
    );
    assert.ok(ui.changes.includes("edits") && ui.changes.includes("record"));
    for (const what of ["page", "inputs", "settings"]) ui.read(what);
  });

  it("hands over what was typed on the proposed side before anything is decided", async () => {
    const typed = [];
    const { h, ui, file } = await remote({ handOverTyping: () => Promise.all(typed.map(ui.decide)) });
    typed.push({ kind: "amend", file, text: lines("mine", "TWO") });
    await ui.send({ kind: "apply" });
    assert.equal(h.read("a.txt"), lines("mine", "TWO"));
  });

  it("gets the reason back for a decision made outside the chat, and a notice for one made in it", async () => {
    const { h, ui } = await remote();
    h.write("a.txt", lines("1", "2"));
    const reason = await ui.decide({ kind: "apply" }).then(assert.fail, ({ message }) => message);
    assert.deepEqual(ui.items("notice"), []);
    await ui.send({ kind: "apply" });
    assert.deepEqual(
      ui.items("notice").map(({ text }) => text),
      [reason],
    );
  });

  it("attaches a file to the draft", async () => {
    const { ui, file } = await remote();
    const attachment = await ui.ask({ kind: "attachment", file });
    assert.match(attachment.text, /ONE/);
    await ui.send({ kind: "draft", text: "And this?" });
    await ui.send({ kind: "draft", attachments: [attachment] });
    assert.deepEqual(ui.read("draft"), { text: "And this?", images: [], attachments: [attachment] });
    assert.ok(ui.changes.includes("draft"));
  });
});
