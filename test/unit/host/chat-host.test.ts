import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { treePath, treesFolder } from "../../../src/run/tree/store";
import { ChatHost } from "../../../src/host/chat-host";
import { startChat } from "../../support/chat";
import { afterTest, scratchFolder } from "../../support/scratch";

const EDIT = { calls: [{ name: "edit_file", args: { path: "a.txt", search: "one", replace: "two" } }] };
const files = { "a.txt": "one\n" };

function hostBeside(h, options = {}) {
  const host = new ChatHost({
    home: h.home,
    roots: () => [h.root],
    frontEndFor: () => h.services.frontEnd,
    isInUse: () => true,
    onFailure: assert.ifError,
    ...options,
  });
  afterTest(() => host.closeAll());
  return host;
}

const next = (subscribe) => new Promise((resolve) => subscribe(resolve));
const summaryFile = (h) => h.services.identity.file.replace(/jsonl$/, "summary");

describe("the host", () => {
  it("opens a name once, and lists, renames and deletes chats with no window", async () => {
    const h = await startChat();
    const host = hostBeside(h);
    const [chat, again] = await Promise.all([host.open({ name: "work" }), host.open({ name: "work" })]);
    assert.equal(chat, again);
    await chat.dispatch({ kind: "send", text: "Hello" });
    await host.rename("work", "Greeting");
    assert.deepEqual([chat.state().title, (await host.list()).map(({ title }) => title)], ["Greeting", ["Greeting"]]);
    const tree = treePath(treesFolder(h.home), h.services.identity.file.replace(/[^\\/]+$/, "work.jsonl"));
    if (process.platform === "linux") fs.mkdirSync(tree, { recursive: true });
    await host.delete("work");
    assert.equal(fs.existsSync(tree), false);
    assert.deepEqual([host.all(), fs.readdirSync(path.dirname(h.services.identity.file))], [[], []]);
  });

  it("lists a draft as it was left, while the list is watched", async () => {
    const h = await startChat();
    await h.send("Hello");
    const host = hostBeside(h);
    const chat = await host.open({});
    const title = async () => (await host.list()).find(({ name }) => name === chat.name)?.title;
    const listed = new Promise((resolve) => afterTest(host.onListChange(async () => (await title()) && resolve())));
    await chat.dispatch({ kind: "draft", text: "first" });
    await listed;
    await chat.dispatch({ kind: "draft", text: "second" });
    await host.close(chat);
    assert.equal(await title(), "Draft: second");
  });

  it("closes a chat that nobody uses only once its turn is over", async () => {
    const h = await startChat();
    const host = hostBeside(h, { isInUse: () => false });
    const chat = await host.open({});
    h.sim.reply("Done.");
    const closed = next(host.onClose);
    void chat.dispatch({ kind: "send", text: "Go" });
    host.closeIfUnused(chat);
    assert.equal(await closed, chat);
    assert.equal(chat.services.log.last("turnEnd").outcome, "done");
  });

  it("says which chat to open again when the project's folders change", async () => {
    const h = await startChat();
    const roots = [h.root];
    const host = hostBeside(h, { roots: () => [...roots] });
    const chat = await host.open({});
    roots.push(scratchFolder());
    host.closeIfUnused(chat);
    assert.deepEqual([await next(host.onOutdated), host.all()], [chat, []]);
  });
});

describe("a chat's summary", () => {
  async function leavePending() {
    const h = await startChat({ files, name: "earlier" });
    h.sim.reply(EDIT, "Done.");
    await h.send("Count up");
    const summary = summaryFile(h);
    await h.reopen({ name: undefined });
    return { h, summary };
  }
  const pointsTo = (h) => h.items("notice").at(-1).actions?.[0].intent.args;

  it("leads /apply to the chat that has the edits, until they are decided", async () => {
    const { h } = await leavePending();
    await h.send("/apply");
    assert.equal(pointsTo(h), "earlier");
    await h.reopen({ name: "earlier" });
    await h.send("/discard");
    await h.reopen({ name: undefined });
    await h.send("/apply");
    assert.equal(pointsTo(h), undefined);
  });

  for (const [state, spoil] of Object.entries({ missing: fs.rmSync, damaged: (file) => fs.writeFileSync(file, "{") })) {
    it(`gives way to the log where it is ${state}, and is written again`, async () => {
      const { h, summary } = await leavePending();
      spoil(summary);
      await h.send("/apply");
      assert.equal(pointsTo(h), "earlier");
      await h.reopen({ name: "earlier" });
      assert.deepEqual(JSON.parse(fs.readFileSync(summary, "utf8")).pending, [path.join(h.root, "a.txt")]);
    });
  }
});
