import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { slashCommands } from "../../../src/features";
import { exportChat, listChats } from "../../../src/log/stored-chats";
import { holdAfter } from "../../simulator";
import { startChat } from "../../support/chat";

const lastCard = (h) => h.items("card").at(-1);
const drafts = (h) => h.events.filter(({ kind }) => kind === "draft").map(({ text }) => text);

describe("slash commands", () => {
  it("shows what the sidebar's menu offers during a turn too, and changes nothing then", async () => {
    const h = await startChat();
    const hold = holdAfter(1);
    h.sim.reply({ text: "Working on it.", hold });
    const turn = h.send("Start");
    await hold.reached;
    for (const name of ["mcp", "memory", "skill", "hooks", "cost", "stats", "models"]) await h.command(name);
    assert.ok(!h.notices().includes("busy"));
    await h.command("mcp", "restart one");
    assert.equal(h.notices().at(-1), "busy");
    hold.release();
    await turn;
  });

  it("have distinct names, all in /help and /?", async () => {
    const names = slashCommands().flatMap((command) => [command.name, ...(command.aliases ?? [])]);
    assert.equal(new Set(names).size, names.length);
    const h = await startChat();
    await h.send("/?");
    const listed = lastCard(h).rows.map(({ label }) => label.split(/,? /)[0]);
    for (const { name, hidden, only } of slashCommands())
      assert.ok(hidden || only === "cli" || listed.includes(`/${name}`), name);
    await h.send("/keys");
    assert.ok(lastCard(h).rows.some(({ label }) => label === "Shift+Enter"));
  });

  it("complete names and arguments, the exact name first", async () => {
    const h = await startChat();
    assert.deepEqual(
      (await h.chat.complete("/think")).items.map(({ insert }) => insert),
      ["/think", "/thinking "],
    );
    const { from, items } = await h.chat.complete("/preset s");
    assert.deepEqual([from, items.map(({ insert }) => insert)], [8, ["smart"]]);
  });

  it("hand an unknown command back with a hint, and take a path for a message", async () => {
    const h = await startChat();
    await h.send("/hepl me");
    await h.send("/retri");
    assert.deepEqual(drafts(h), ["/hepl me", "/retri"]);
    assert.match(h.noticeAt(-1, "unknown-command"), /\/retry/);
    await h.send("/etc/hosts is wrong");
    assert.equal(h.sim.requests[0].lastText, "/etc/hosts is wrong");
  });

  it("/status shows version, model, flags, context and chat", async () => {
    const h = await startChat({ name: "mine" });
    await h.send("/plan on");
    await h.send("/status");
    assert.match(lastCard(h).markdown, /\d+\.\d+\.\d+.*deepseek-flash · max effort.*plan mode.*1,048,576.*mine/s);
  });

  it("/clear empties the view, after a reload too, and keeps the context", async () => {
    const h = await startChat();
    await h.send("remember me");
    await h.send("/clear");
    await h.reopen();
    assert.deepEqual(h.items("user"), []);
    await h.send("next");
    assert.match(h.sent(), /remember me/);
  });

  it("/retry drops the last answer and its edits, and sends the cached request again", async () => {
    const h = await startChat();
    h.sim.reply({ calls: [{ name: "write_file", args: { path: "b", content: "b" } }] }, "First.", "Second.");
    await h.send("go");
    await h.send("/retry");
    assert.deepEqual([h.items("reply").map(({ text }) => text), h.state().pending], [["Second."], []]);
    assert.ok(h.sim.requests[2].raw.startsWith(h.sim.requests[0].raw.slice(0, -2)));
    assert.ok(h.sim.requests[2].usage.prompt_cache_hit_tokens > 0);
  });

  it("/retry keeps the user's plan mode and model", async () => {
    const h = await startChat({ answer: "yes" });
    for (const input of ["go", "/plan on", "/model deepseek-v4-pro", "/retry"]) await h.send(input);
    assert.deepEqual([h.state().permitted.planMode, h.sim.requests[1].body.model], [true, "deepseek-v4-pro"]);
  });

  it("/new, /reset, /sessions and /quit ask the front end, and keep the chat", async () => {
    const h = await startChat({ name: "old" });
    await h.send("an old chat");
    await h.reopen({ name: undefined });
    await h.send("/sessions");
    assert.equal(lastCard(h).rows[0].label, "1. an old chat");
    for (const input of ["/sessions 1", "/new", "/reset", "/new chat", "/quit"]) await h.send(input);
    assert.deepEqual(JSON.parse(JSON.stringify(h.opened)), [
      { kind: "chat", name: "old" },
      { kind: "chat" },
      { kind: "chat" },
      { kind: "chat", mode: "chat" },
      { kind: "exit" },
    ]);
  });

  it("/forget deletes the chat only after a yes", async () => {
    const h = await startChat();
    await h.send("hi");
    await h.send("/forget");
    assert.ok(fs.existsSync(h.services.identity.file));
    h.answer = "yes";
    await h.send("/forget");
    await h.chat.dispose();
    assert.deepEqual(fs.readdirSync(path.dirname(h.services.identity.file)), []);
  });

  it("chats can be renamed, searched by what was said, and exported", async () => {
    const h = await startChat();
    h.sim.reply('The "Zebra" is here.');
    await h.send("where?");
    await h.send("/rename Animals");
    const titles = async (query) => (await listChats(h.home, [h.root], query)).map(({ title }) => title);
    assert.deepEqual(
      [await titles("anim"), await titles('"zebra"'), await titles("assistant")],
      [["Animals"], ["Animals"], []],
    );
    assert.equal(
      await exportChat(h.home, [h.root], h.chat.name),
      '# Animals\n\n## You\n\nwhere?\n\n## Reasonix Pair\n\nThe "Zebra" is here.\n',
    );
  });

  it("chat mode has no file or shell tool, and says what needs a folder", async () => {
    const h = await startChat({ roots: [] });
    await h.send("hi");
    assert.doesNotMatch(h.sim.requests[0].raw, /read_file|run_command|submit_plan/);
    await h.send("!ls");
    assert.equal(h.notices().at(-1), "needs-folder");
  });

  it("opens only web links and files inside the workspace, also by a bare name", async () => {
    const h = await startChat({ files: { "src/lib/users.ts": "" } });
    const targets = [
      { kind: "url", url: "command:workbench.action.quit" },
      { kind: "file", path: "../x" },
      { kind: "file", path: "users.ts", line: 2 },
    ];
    for (const target of targets) await h.chat.dispatch({ kind: "open", target });
    assert.deepEqual(h.opened, [{ kind: "file", path: path.join(h.root, "src/lib/users.ts"), line: 2 }]);
  });
});

describe("models", () => {
  it("shows the price of a switch first, and declares the break", async () => {
    const h = await startChat();
    await h.send("hi");
    await h.send("/effort high");
    assert.match(h.questions[0].detail, /tokens uncached: \$0\.\d+ instead of \$0\.\d+/);
    assert.equal(h.state().effort, "max");
    h.answer = "yes";
    await h.send("/effort high");
    await h.reopen();
    await h.send("again");
    assert.deepEqual([h.sim.requests[1].body.reasoning_effort, h.log.last("call").lineage.reason], ["high", "effort"]);
  });

  it("leaves a running chat alone when the settings change", async () => {
    const h = await startChat();
    await h.send("hi");
    h.settings.model = "deepseek-v4-pro";
    await h.send("again");
    assert.ok(h.sim.requests[1].extendsPrevious);
  });

  it("has three presets, of which 0.11's saved one sets only the model", async () => {
    const h = await startChat({ homeFiles: { "config.json": '{"preset":"max","reasoningEffort":"high"}' } });
    const options = ({ model, harvest, branches } = h.state()) => [model, harvest, branches];
    assert.deepEqual([...options(), h.state().effort], ["deepseek-v4-pro", false, 1, "high"]);
    for (const [name, expected] of [
      ["smart", ["deepseek-flash", true, 1]],
      ["max", ["deepseek-v4-pro", true, 3]],
      ["fast", ["deepseek-flash", false, 1]],
    ]) {
      await h.send(`/preset ${name}`);
      assert.deepEqual(options(), expected);
    }
  });

  it("maps retired ids, lists the API's models, and never shows an unknown price as zero", async () => {
    const h = await startChat({ simulator: { extraModels: ["deepseek-next"] } });
    await h.send("/model deepseek-reasoner");
    assert.equal(h.state().model, "deepseek-flash");
    await h.send("/models");
    assert.equal(lastCard(h).rows.at(-1).label, "deepseek-next");
    await h.send("/model deepseek-next");
    await h.send("hi");
    assert.equal(h.state().meter.chatCost, "unknown");
  });

  it("/refresh pins today's notes, as a declared break", async () => {
    const h = await startChat({ answer: "yes" });
    await h.send("hi");
    h.write("REASONIX.md", "Use tabs.");
    await h.send("/refresh");
    await h.send("again");
    assert.match(h.sim.requests[1].body.messages[0].content, /Use tabs/);
    assert.equal(h.log.last("call").lineage.reason, "refresh");
  });

  it("sends images where the model takes them, and otherwise keeps the text", async () => {
    const h = await startChat({ answer: "yes" });
    const images = ["data:image/png;base64,iVBORw0KGgo="];
    await h.chat.dispatch({ kind: "send", text: "look", images });
    assert.equal(h.sim.requests[0].body.messages.at(-1).content[1].image_url.url, images[0]);
    await h.send("/model deepseek-v4-pro");
    await h.chat.dispatch({ kind: "send", text: "and this", images });
    assert.equal(h.notices().at(-1), "no-vision");
    assert.deepEqual(drafts(h), ["and this"]);
  });
});
