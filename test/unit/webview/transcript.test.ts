import assert from "node:assert/strict";
import { itemAnnouncement, questionAnnouncement } from "../../../webview/model/announcements";
import { MAX_LIVE_OUTPUT, Transcript } from "../../../webview/model/transcript";

const reply = (id, text = id, streaming = false) => ({ id, kind: "reply", text, streaming });
const user = (id) => ({ id, kind: "user", text: id, attached: [], images: 0 });
const cost = (id) => ({ id, kind: "cost", text: "$0.01", detail: "" });
const edits = (id, status) => ({ id, kind: "edits", files: [{ status }] });
const ids = (transcript) => transcript.entries.value.map(({ id }) => id);

function transcriptOf(...items) {
  const transcript = new Transcript();
  transcript.reset({ items, hasOlder: true });
  return transcript;
}

describe("Transcript", () => {
  it("changes one item without touching the list", () => {
    const transcript = transcriptOf(user("u"), reply("r", "He", true));
    const list = transcript.entries.value;
    transcript.append("r", "llo");
    transcript.append("unknown", "!");
    assert.equal(transcript.get("r").text, "Hello");
    assert.equal(transcript.entries.value, list);
  });

  it("adds, replaces in place and removes", () => {
    const transcript = transcriptOf(user("a"), reply("b"));
    transcript.put(cost("c"));
    transcript.put(cost("b"));
    transcript.remove("a");
    assert.deepEqual(ids(transcript), ["b", "c"]);
    assert.equal(transcript.get("b").kind, "cost");
  });

  it("puts an older page in front, and shows no item twice", () => {
    const transcript = transcriptOf(user("c"));
    transcript.put(edits("b", "undone"));
    transcript.prepend({ items: [user("a"), edits("b", "undone")], hasOlder: false });
    assert.deepEqual(ids(transcript), ["a", "b", "c"]);
    assert.equal(transcript.hasOlder.value, false);
  });

  it("keeps only the end of a 5 MB output", () => {
    const transcript = transcriptOf({ id: "t", kind: "tool", text: "", clipped: false });
    for (let count = 0; count < 100; count++) transcript.append("t", `${"x".repeat(50_000)}${count}`);
    const { text, clipped } = transcript.get("t");
    assert.deepEqual([text.length, text.slice(-3), clipped], [MAX_LIVE_OUTPUT, "x99", true]);
  });

  it("copies and retries by turn", () => {
    const transcript = transcriptOf(user("a"), reply("b"), cost("c"), user("d"), reply("e"), reply("f"), cost("g"));
    assert.equal(transcript.repliesBefore("g"), "e\n\nf");
    assert.equal(transcript.lastTurnEnd.value, "g");
    transcript.put(user("h"));
    assert.equal(transcript.lastTurnEnd.value, undefined);
  });
});

describe("announcements", () => {
  it("speak a reply once, when it is finished", () => {
    const [streaming, finished] = [reply("r", "Use", true), reply("r", "## Use `it`")];
    assert.equal(itemAnnouncement(streaming, undefined), undefined);
    assert.equal(itemAnnouncement(finished, streaming), "Use it");
    assert.equal(itemAnnouncement(finished, finished), undefined);
    assert.equal(itemAnnouncement(cost("c"), undefined), undefined);
  });

  it("speak a question once, with its command", () => {
    const question = { id: "q", title: "Run this?", code: "npm test", options: [] };
    assert.match(questionAnnouncement(question, undefined), /^Question: Run this\?\nnpm test\n/);
    assert.equal(questionAnnouncement({ ...question }, question), undefined);
  });
});
