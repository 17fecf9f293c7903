import assert from "node:assert/strict";
import { queuedBox, sentImage } from "../../../src/protocol/message";
import { holdAfter } from "../../simulator";
import { startChat } from "../../support/chat";
import { pngUrl } from "../../support/images";

const edit = (search, replace) => `a.txt\n<<<<<<< SEARCH\n${search}\n=======\n${replace}\n>>>>>>> REPLACE`;
const goBack = (h, index) => h.chat.dispatch({ kind: "goBack", item: h.items("user").at(index).id });
const messages = (h) => h.items("user").map(({ text }) => text);

describe("going back to before a message", () => {
  async function twoAppliedTurns(answer) {
    const h = await startChat({ files: { "a.txt": "one\n" }, answer });
    for (const [from, to] of [
      ["one", "two"],
      ["two", "three"],
    ]) {
      h.sim.reply(edit(from, to));
      await h.send(`Make it ${to}`);
      await h.command("apply");
    }
    return h;
  }

  for (const [answer, text, left] of [
    ["restore", "two\n", ["Make it two"]],
    ["keep", "three\n", ["Make it two"]],
    ["cancel", "three\n", ["Make it two", "Make it three"]],
  ]) {
    it(`sends nothing, and leaves the files as the answer "${answer}" says`, async () => {
      const h = await twoAppliedTurns(answer);
      await goBack(h, -1);
      await h.reopen();
      assert.deepEqual([h.read("a.txt"), messages(h), h.sim.requests.length], [text, left, 2]);
      assert.equal(h.chat.draft().text, answer === "cancel" ? "" : "Make it three");
      assert.ok(!h.notices().includes("turn-unfinished"));
    });
  }

  it("hands the first message back with its image, drops its edit, and goes on validly", async () => {
    const h = await startChat({ files: { "a.txt": "one\n" }, answer: "yes" });
    const image = pngUrl(20, 20);
    h.sim.reply(edit("one", "two"));
    await h.chat.dispatch({ kind: "send", text: "Regretted", images: [image] });
    assert.equal(await h.chat.query({ kind: "image", name: sentImage(h.items("user")[0].id, 0) }), image);
    await goBack(h, 0);
    assert.deepEqual([h.chat.draft().images, h.state().pending, messages(h)], [[image], [], []]);
    await h.send("Anew");
    assert.doesNotMatch(h.sent(), /Regretted/);
    assert.deepEqual(h.sim.problems(), []);
  });

  it("leaves the turn that a message joined as stopped", async () => {
    const h = await startChat({ files: { "a.txt": "one\n" }, answer: "yes" });
    const hold = holdAfter(1);
    h.sim.reply({ text: "Reading.", calls: [{ name: "read_file", args: { path: "a.txt" } }], hold });
    const turn = h.send("First");
    await hold.reached;
    await h.send("Joined");
    hold.release();
    await turn;
    await goBack(h, -1);
    await h.reopen();
    assert.deepEqual([messages(h), h.notices(), h.results().length], [["First"], ["stopped"], 1]);
  });
});

describe("an edit of a queued message that comes too late", () => {
  it("is handed back at once", async () => {
    const h = await startChat();
    const hold = holdAfter(1);
    h.sim.reply({ text: "Slowly.", hold });
    const turn = h.send("First");
    await hold.reached;
    await h.send("Queued");
    const box = queuedBox(h.state().queued[0].id);
    hold.release();
    await turn;
    await h.chat.dispatch({ kind: "write", box, text: "Queued" });
    assert.equal(h.chat.draft().text, "");
    await h.chat.dispatch({ kind: "write", box, text: "Queued, and more" });
    assert.deepEqual([h.chat.draft().text, h.state().boxes], ["Queued, and more", {}]);
  });
});
