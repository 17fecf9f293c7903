import assert from "node:assert/strict";
import fs from "node:fs";
import fc from "fast-check";
import { ScrollPositions } from "../../../src/editor/panel/places";
import { panelMessage } from "../../../src/protocol/panel";
import { holdAfter } from "../../simulator";
import { startChat } from "../../support/chat";
import { pngUrl } from "../../support/images";
import { connectPanel } from "../../support/panel";

const OPEN_FILE = { key: "activeFile", kind: "file", label: "a.ts", text: "Open in the editor: a.ts" } as const;
const ADDED = { key: "terminal:1", kind: "terminal", label: "Terminal", text: "npm ERR! missing script" } as const;

async function connect(options = {}, stored = new Map()) {
  const h = await startChat(options);
  return { h, ...connectPanel(h, stored) };
}

describe("the host's side of the panel", () => {
  it("says nothing until the page is ready, then opens the chat before what was waiting", async () => {
    const { connection, posted, send } = await connect();
    await send("Hello");
    connection.focus("/tool ");
    assert.deepEqual(posted, []);
    await connection.receive({ kind: "ready" });
    assert.deepEqual(
      posted.map((message) => message.kind),
      ["open", "chips", "images", "focus"],
    );
    assert.deepEqual(posted[0].inputs, ["Hello"]);
    assert.ok(posted[0].page.items.some((item) => item.kind === "reply" && item.text === "OK."));
  });

  it("keeps the draft, its image and the scroll position for the next window", async () => {
    const { h, connection, posted, storage, type, nextStore } = await connect();
    const place = { anchor: "item-1", offset: 12 };
    await connection.receive({ kind: "ready" });
    await type("half a thought");
    await connection.receive({ kind: "addImage", url: pngUrl(2) });
    await Promise.all([nextStore(), connection.receive({ kind: "remember", ...place })]);
    connection.show(await h.reopen());
    assert.deepEqual([posted.at(-3).draft, posted.at(-1).images], ["half a thought", [pngUrl(2)]]);
    assert.deepEqual(new ScrollPositions(storage).restore(h.chat), place);
  });

  it("takes over a draft that the first release stored, once", async () => {
    const stored = new Map([["drafts.v1", [["old", { draft: "from before", offset: 0 }]]]]);
    const { connection, posted, type } = await connect({ name: "old" }, stored);
    await connection.receive({ kind: "ready" });
    await type("changed");
    await connection.receive({ kind: "ready" });
    assert.deepEqual(
      posted.flatMap(({ draft }) => draft ?? []),
      ["from before", "changed"],
    );
  });

  it("loses nothing to a key that was pressed before the page heard of a hand-back or of another chat", async () => {
    const { h, connection, type } = await connect();
    const first = h.chat;
    await connection.receive({ kind: "ready" });
    await h.send("/nosuch");
    await type("a", { returned: 0 });
    assert.equal(first.draft().text, "/nosuch\na");
    connection.show(await h.reopen({ name: undefined }));
    await type("ab", { chat: first.name, returned: 1 });
    assert.deepEqual([h.chat.draft().text, (await h.reopen({ name: first.name })).draft().text], ["", "ab"]);
  });

  it("becomes the current chat when the user types, not when it loads or scrolls", async () => {
    const { connection, calls, type } = await connect();
    await connection.receive({ kind: "ready" });
    await connection.receive({ kind: "remember", anchor: "item-1", offset: 3 });
    assert.equal(calls.length, 0);
    await type("a");
    assert.deepEqual(calls, [["used", undefined]]);
  });

  it("stores nothing of a temporary chat's draft", async () => {
    const { h, connection, type } = await connect({ temporary: true });
    await connection.receive({ kind: "ready" });
    await type("private");
    await h.chat.dispose();
    assert.deepEqual([h.chat.draft().text, fs.existsSync(`${h.home}/pair/chats`)], ["private", false]);
  });

  it("sends the open file once, and again only when it changed", async () => {
    const { h, inEditor, send } = await connect();
    inEditor.push(OPEN_FILE);
    await send("one");
    await send("two");
    inEditor[0] = { ...OPEN_FILE, text: "Open in the editor: b.ts" };
    await send("three");
    inEditor[0] = OPEN_FILE;
    await send("four");
    const mentioned = h.sim.requests.map((request) => /Open in the editor: (\w\.ts)/.exec(request.lastText)?.[1]);
    assert.deepEqual(mentioned, ["a.ts", undefined, "b.ts", "a.ts"]);
  });

  it("does not send a removed chip, which returns when the editor shows something else", async () => {
    const { h, connection, inEditor, send, labels } = await connect();
    inEditor.push(OPEN_FILE);
    await connection.receive({ kind: "removeChip", key: "activeFile" });
    await send("one");
    assert.doesNotMatch(h.sim.requests[0].raw, /a\.ts/);
    inEditor[0] = { ...OPEN_FILE, label: "b.ts", text: "Open in the editor: b.ts" };
    assert.deepEqual(labels(), ["b.ts"]);
  });

  it("spends added chips on the next message, not on a command or a message that is handed back", async () => {
    const { h, chips, send, labels } = await connect();
    chips.add(h.chat, [ADDED]);
    await send("/status");
    const hold = holdAfter();
    h.sim.reply({ text: "Never sent.", hold });
    const turn = h.send("First");
    await hold.reached;
    await send("Why?");
    assert.deepEqual(labels(), []);
    await Promise.all([h.stop(), turn]);
    assert.deepEqual(labels(), ["Terminal"]);
    await send("Why?");
    assert.equal(h.sim.requests.at(-1).raw.split(ADDED.text).length, 2);
    assert.deepEqual(labels(), []);
  });

  it("keeps input that was handed back while the page was away", async () => {
    const { connection, posted, send } = await connect({ env: { DEEPSEEK_API_KEY: "" } });
    await send("Do not lose me");
    await connection.receive({ kind: "ready" });
    assert.equal(posted[0].draft, "Do not lose me");
  });

  it("survives any message, and acts on none that does not parse", async () => {
    const { h, connection, posted, calls, send } = await connect();
    await connection.receive({ kind: "ready" });
    const kinds = [
      "ready",
      "intent",
      "older",
      "complete",
      "removeChip",
      "drop",
      "copy",
      "insert",
      "remember",
      "typed",
      "removeImage",
      "watchInbox",
      "inbox",
    ];
    const value = fc.oneof(
      { weight: 4, arbitrary: fc.string({ unit: "binary" }) },
      fc.double(),
      fc.jsonValue({ maxDepth: 1 }),
    );
    const fields = (...names) => Object.fromEntries(names.map((name) => [name, value]));
    const intent = fc.record({
      kind: fc.constantFrom(
        "stop",
        "answer",
        "resend",
        "editQueued",
        "write",
        "openOutput",
        "editDocument",
        "command",
        "open",
        "x",
      ),
      answer: fc.record(fields("option")),
      restoreFiles: fc.boolean(),
      ...fields("text", "question", "item", "id", "name", "target", "box"),
    });
    const shaped = fc.record({
      kind: fc.constantFrom(...kinds, "intent", "intent", "__proto__"),
      intent,
      action: fc.constantFrom("open", "delete", "x"),
      uris: fc.array(value, { maxLength: 2 }),
      request: fc.double(),
      offset: fc.double(),
      index: fc.double(),
      returned: fc.double(),
      ...fields("before", "text", "key", "chat", "anchor", "name"),
    });
    const property = fc.asyncProperty(fc.oneof(fc.anything(), shaped, shaped, shaped), async (message) => {
      const before = posted.length + calls.length;
      const handled = connection.receive(message);
      if (!panelMessage.safeParse(message).success) assert.equal(posted.length + calls.length, before);
      await handled;
    });
    await fc.assert(property, { seed: 11, numRuns: 1000 });
    assert.ok(calls.length > 0);
    await send("Still there?");
    assert.match(h.sim.requests.at(-1).lastText, /Still there\?/);
    assert.deepEqual(h.sim.problems(), []);
  });
});
