import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { selectionOf } from "../../../src/features/mentions/selection";
import { deleteChat, listChats } from "../../../src/log/stored-chats";
import { messageOf, queuedBox, resendBox } from "../../../src/protocol/message";
import { holdAfter } from "../../simulator";
import { startChat, startOnRealFiles } from "../../support/chat";
import { pngUrl } from "../../support/images";

const IMAGE = pngUrl(2);
const TERMINAL = { key: "terminal:1", label: "Terminal", text: "Selected in the terminal:\nnpm ERR!" };
const CODE = "const first = 1;\nconst second = 2;\nconst third = 3;\n";
const count = (text, part) => text.split(part).length - 1;
const typed = (h) => h.items("user").map(({ text }) => text);
const write = (h, box, text?) => h.chat.dispatch({ kind: "write", box, text });
const sendWith = (h, text, attachments = [TERMINAL]) =>
  h.chat.dispatch({ kind: "send", text, images: [IMAGE] }, attachments);
const resend = (h, text, more = {}) =>
  h.chat.dispatch({ kind: "resend", item: h.items("user")[0].id, text, restoreFiles: false, ...more });
const unsentFile = (h) => path.join(h.services.identity.file.replace(/jsonl$/, "unsent"), "editor.json");
const secondLine = (h) => {
  const [before, text, after] = CODE.split(/(?<=\n)/);
  return selectionOf("a.ts", { before, text, after, line: 2 }, path.join(h.root, "a.ts"));
};

async function heldTurn(h) {
  const hold = holdAfter(1);
  h.sim.reply({ text: "Working on it.", hold });
  const turn = h.send("first");
  await hold.reached;
  return { turn, hold };
}

describe("a message that is not sent yet", () => {
  it("is back in the input after a reload, with its image and context, and says so", async () => {
    const h = await startChat();
    await heldTurn(h);
    await sendWith(h, "queued");
    h.services.unsent.set({ text: "half" });
    await h.reopen();
    const { text, images, attachments } = h.chat.draft();
    assert.deepEqual([text, images, attachments], ["queued\nhalf", [IMAGE], [TERMINAL]]);
    assert.ok(h.notices().includes("back-in-input"));
  });

  it("comes back whole from Stop with two queued", async () => {
    const h = await startChat();
    const { turn } = await heldTurn(h);
    await sendWith(h, "one");
    await h.chat.dispatch({ kind: "send", text: "two", images: [pngUrl(3)], guided: true });
    await Promise.all([h.stop(), turn]);
    const whole = { text: "one\n\ntwo", images: [IMAGE, pngUrl(3)], attachments: [TERMINAL], guided: true };
    assert.deepEqual(h.chat.draft(), whole);
  });

  it("waits while it is edited, past the end of the reply, and goes with its new text", async () => {
    const h = await startChat();
    const { turn, hold } = await heldTurn(h);
    await sendWith(h, "old");
    await h.send("behind");
    const { id } = h.state().queued[0];
    await write(h, queuedBox(id), "ne");
    hold.release();
    await turn;
    assert.deepEqual([typed(h), h.state().busy], [["first"], false]);
    await h.chat.dispatch({ kind: "editQueued", id, text: "new" });
    assert.deepEqual([typed(h), h.items("user")[1].images], [["first", "new", "behind"], 1]);
  });

  it("does not come back where its edit began just after it went, unless something was typed", async () => {
    for (const [edit, back] of [
      ["second", ""],
      ["second!", "second!"],
    ]) {
      const h = await startChat();
      const { turn, hold } = await heldTurn(h);
      await h.send("second");
      const box = queuedBox(h.state().queued[0].id);
      h.log.onAppend((record) => void (record.typed === "second" && write(h, box, edit)));
      hold.release();
      await turn;
      assert.deepEqual([typed(h), h.chat.draft().text, h.state().boxes], [["first", "second"], back, {}]);
    }
  });

  it("keeps a half-made edit of a queued message through a reload", async () => {
    const h = await startChat();
    await heldTurn(h);
    await h.send("old");
    await write(h, queuedBox(h.state().queued[0].id), "half new");
    await h.reopen();
    assert.deepEqual([h.chat.draft().text, h.state().boxes], ["half new", {}]);
  });

  it("is not handed back where a crash came just after it was logged", async () => {
    const h = await startChat();
    const folder = path.dirname(unsentFile(h));
    let stored;
    h.log.onAppend(
      (record) => void (record.typed && (stored = fs.readFileSync(path.join(folder, fs.readdirSync(folder)[0])))),
    );
    await h.send("only once");
    await h.chat.dispose();
    fs.mkdirSync(path.dirname(unsentFile(h)));
    fs.writeFileSync(unsentFile(h), stored);
    await h.reopen();
    assert.deepEqual([typed(h), h.chat.draft().text], [["only once"], ""]);
  });

  it("stays with the window that is sending it", async () => {
    const h = await startChat({ name: "shared" });
    const { turn, hold } = await heldTurn(h);
    await h.send("queued");
    const other = await startChat({ name: "shared", root: h.root, home: h.home, sim: h.sim });
    hold.release();
    await turn;
    await other.send("later");
    assert.deepEqual([typed(other), other.chat.draft().text], [["first", "queued", "later"], ""]);
  });

  it("is not erased by what another window on the chat types and sends", async () => {
    const h = await startChat({ name: "shared" });
    await h.send("first");
    const other = await startChat({ name: "shared", root: h.root, home: h.home, sim: h.sim });
    h.services.unsent.set({ text: "mine", images: [IMAGE] });
    await h.chat.dispose();
    await sendWith(other, "sent there");
    other.services.unsent.set({ text: "theirs" });
    await other.chat.dispose();
    await h.reopen();
    const { text, images } = h.chat.draft();
    assert.deepEqual([text.split("\n").sort(), images], [["mine", "theirs"], [IMAGE]]);
    h.services.unsent.set(messageOf());
    await h.reopen();
    assert.deepEqual([h.chat.draft().text, fs.existsSync(path.dirname(unsentFile(h)))], ["", false]);
  });

  it("makes a new chat show in the history, until that is deleted", async () => {
    const h = await startChat();
    const { name } = h.chat;
    h.services.unsent.set({ text: "an idea", images: [IMAGE] });
    await h.reopen({ name: undefined });
    const listed = async () => (await listChats(h.home, [h.root])).map(({ title }) => title);
    assert.deepEqual(await listed(), ["Draft: an idea"]);
    await h.reopen({ name });
    assert.deepEqual(h.chat.draft().images, [IMAGE]);
    await h.command("rename", "Later");
    assert.deepEqual(await listed(), ["Later"]);
    await deleteChat(h.home, [h.root], name);
    assert.deepEqual(await listed(), []);
  });

  it("leaves nothing on disk once it is sent or removed, and never the key", async () => {
    const h = await startChat();
    h.services.unsent.set({ text: `use ${h.sim.apiKey}`, images: [IMAGE] });
    await h.reopen();
    assert.equal(h.chat.draft().text, "use [DeepSeek key]");
    h.services.unsent.set(messageOf());
    await sendWith(h, "hello");
    assert.equal(fs.existsSync(path.dirname(unsentFile(h))), false);
  });

  it("keeps a damaged or newer file, and says so", async () => {
    const h = await startChat();
    fs.mkdirSync(path.dirname(unsentFile(h)), { recursive: true });
    fs.writeFileSync(unsentFile(h), '{"format":1,"draft":{"text":"cut');
    await h.reopen();
    assert.match(h.noticeAt(0, "unsent-unreadable"), /editor\.json\.damaged/);
    fs.writeFileSync(unsentFile(h), '{"format":2}');
    await h.reopen();
    await h.send("hello");
    assert.match(h.noticeAt(0, "unsent-unreadable"), /newer Reasonix Pair/);
    assert.equal(fs.readFileSync(unsentFile(h), "utf8"), '{"format":2}');
  });
});

describe("a message's context", () => {
  it("is a file's text at the time of sending, and a file that is gone hands the message back", async () => {
    const h = await startChat({ files: { "a.ts": "old text\n" } });
    const added = await h.chat.query({ kind: "attachment", file: path.join(h.root, "a.ts") });
    h.write("a.ts", "new text\n");
    await h.send("look", [added]);
    assert.deepEqual(h.sent().match(/\w+ text\n/g), ["new text\n"]);
    fs.rmSync(path.join(h.root, "a.ts"));
    await h.send("again", [added]);
    assert.match(h.noticeAt(-1, "not-sent"), /a\.ts/);
    assert.deepEqual([h.sim.requests.length, h.chat.draft().attachments.length], [1, 1]);
  });

  it("follows a selection that has moved or changed, and says when it is gone", async () => {
    const h = await startChat();
    const sentFor = async (text) => (
      h.write("a.ts", text),
      await h.send("see", [secondLine(h)]),
      h.sim.requests.at(-1).lastText
    );
    assert.match(await sentFor(`// top\r\n${CODE.replaceAll("\n", "\r\n")}`), /a\.ts:3:\n```\nconst second = 2;\n```$/);
    assert.match(await sentFor(CODE.replace("= 2;", "=\n  22;")), /a\.ts:2-3:\n```\nconst second =\n {2}22;\n```$/);
    assert.match(await sentFor("other\n"), /the file has changed since\):\n```\nconst second = 2;/);
    assert.equal(h.notices().at(-1), "selection-stale");
  });

  it("is paid for once, however it is given", async () => {
    const h = await startChat({ files: { "a.ts": CODE, "b.ts": "the other file\n" } });
    const added = await h.chat.query({ kind: "attachment", file: path.join(h.root, "b.ts") });
    await h.send("see @a.ts:2 and @b.ts", [secondLine(h), added]);
    await h.send("again", [secondLine(h)]);
    await h.send("and @./b.ts");
    assert.deepEqual([count(h.sent(), "const second"), count(h.sent(), "the other file")], [1, 1]);
    assert.equal(h.sim.requests[1].lastText, "again");
  });

  it("is said to be as before where the user has put back a file that the model changed", async () => {
    const h = await startChat({ files: { "a.ts": "one\n" }, settings: { autoApply: true } });
    h.sim.reply("a.ts\n<<<<<<< SEARCH\none\n=======\ntwo\n>>>>>>> REPLACE");
    await h.send("change @a.ts");
    h.write("a.ts", "one\n");
    await h.send("see @a.ts");
    assert.match(h.sim.requests.at(-1).lastText, /\n\na\.ts \(now exactly as it was last attached\)$/);
  });

  it("is named, not repeated, when the user selects it again after something else", async () => {
    const h = await startChat({ files: { "a.ts": CODE } });
    const other = selectionOf("b.ts", { before: "", text: "other", after: "", line: 1 });
    for (const selection of [secondLine(h), other, secondLine(h)]) await h.send("this", [selection]);
    assert.equal(h.sim.requests[2].lastText, "this\n\nSelected in a.ts:2: (unchanged, as above)");
  });
});

describe("a resent message", () => {
  it("has the same context and images after a restart, less what was removed", async () => {
    const h = await startChat({ files: { "a.ts": CODE } });
    await sendWith(h, "explain this", [secondLine(h), TERMINAL]);
    await h.reopen();
    assert.deepEqual(h.items("user")[0].context, ["a.ts:2", "Terminal"]);
    await resend(h, "explain it briefly");
    assert.deepEqual(
      [count(h.sent(), "const second"), count(h.sent(), "npm ERR"), h.items("user")[0].images],
      [1, 1, 1],
    );
    await resend(h, "only the code", { without: ["Terminal"], withoutImages: true });
    assert.deepEqual(
      [count(h.sent(), "const second"), count(h.sent(), "npm ERR"), h.items("user")[0].images],
      [1, 0, 0],
    );
  });

  it("keeps the context of a message that the first release stored", async () => {
    const h = await startChat();
    await h.send("explain this", [TERMINAL]);
    await h.chat.dispose();
    fs.writeFileSync(
      h.services.identity.file,
      fs.readFileSync(h.services.identity.file, "utf8").replace(/"given":\{.*?\},/, ""),
    );
    await h.reopen();
    await resend(h, "briefly");
    assert.equal(h.sim.requests[1].lastText, `briefly\n\n${TERMINAL.text}`);
  });

  it("runs its skill again", async () => {
    const skill = "---\nname: tidy\ndescription: Tidies\n---\nSort the imports.";
    const h = await startChat({ homeFiles: { "skills/tidy/SKILL.md": skill } });
    await h.send("/skill tidy a.ts");
    await resend(h, "/skill tidy b.ts");
    assert.match(h.sim.requests[1].lastText, /Sort the imports[^]*b\.ts/);
    assert.deepEqual([typed(h), h.chat.draft().text], [["/skill tidy b.ts"], ""]);
  });

  it("keeps a half-edited form through a restart, and hands its text back when its message goes", async () => {
    const h = await startChat();
    for (const text of ["one", "two"]) await h.send(text);
    const box = resendBox(h.items("user")[1].id);
    await write(h, box, "two, but");
    await h.reopen();
    assert.deepEqual(h.state().boxes, { [box]: "two, but" });
    await resend(h, "one again");
    assert.deepEqual([h.state().boxes, h.chat.draft().text], [{}, "two, but"]);
  });
});

describe("what is typed at a question", () => {
  async function asking() {
    const h = await startOnRealFiles({ answer: null });
    h.sim.reply({ calls: [{ name: "run_command", args: { command: "touch x" } }] });
    const turn = h.send("go");
    await write(h, (await h.question()).box, "not that file");
    return { h, turn };
  }

  it("is there again when a reload brings the question back, and an answer to the old one decides nothing", async () => {
    const { h } = await asking();
    const old = h.state().question;
    await h.reopen();
    const again = await h.question();
    await h.respond("yes", old);
    assert.deepEqual([h.state().question, h.state().boxes[again.box]], [again, "not that file"]);
  });

  it("goes into the input on Stop, and the command is known not to have run", async () => {
    const { h, turn } = await asking();
    await Promise.all([h.stop(), turn]);
    assert.deepEqual([h.chat.draft().text, h.state().boxes], ["not that file", {}]);
    assert.match(h.results()[0], /^Not run/);
    await h.reopen();
    assert.doesNotMatch(JSON.stringify(h.items()), /unknown/);
  });
});
