import assert from "node:assert/strict";
import fs from "node:fs";
import { parse } from "jsonc-parser";
import * as vscode from "vscode";
import { textEditing } from "../../src/editor/edit-text";
import { SUSPENDED } from "../../src/loop/turn";
import { holdAfter } from "../simulator";
import { runCleanUps } from "../support/scratch";
import { proxyTo } from "../support/servers";
import { Host, run, tabLabels, type, until } from "./support";

const manifest = () => vscode.extensions.getExtension("reasonix-pair.reasonix-pair").packageJSON.contributes;
const activeEditor = (what: string, matches: (document: vscode.TextDocument) => boolean) =>
  until(what, () => [vscode.window.activeTextEditor].find((editor) => editor && matches(editor.document)));

describe("the editor's front end", () => {
  const host = new Host("editor");
  const lastItem = () => JSON.stringify(host.chat.page().items.at(-1));

  it("registers every command of the manifest", async () => {
    const registered = await vscode.commands.getCommands();
    assert.deepEqual(
      manifest().commands.filter(({ command }) => !registered.includes(command)),
      [],
    );
  });

  it("binds no key that VS Code uses", async () => {
    const defaults = await vscode.workspace.openTextDocument(
      vscode.Uri.parse("vscode://defaultsettings/keybindings.json"),
    );
    const theirs = parse(defaults.getText()).filter(({ command }) => !command.startsWith("reasonixPair."));
    const firstChord = (key: string) => key.split(" ")[0].split("+").sort().join("+");
    const ours = manifest().keybindings.map(({ key, mac }) => firstChord(process.platform === "darwin" ? mac : key));
    assert.ok(theirs.length > 500);
    assert.deepEqual(
      theirs.filter(({ key }) => ours.includes(firstChord(key))),
      [],
    );
  });

  it("lists its keys in /keys, and passes a key binding's arguments to a slash command", async () => {
    await run("reasonixPair.keys");
    assert.match(lastItem(), /Add to Reasonix Chat/);
    await run("reasonixPair.effort", "high");
    assert.equal(host.chat.state().effort, "high");
  });

  it("follows a setting as it changes, and falls back when it is unset", async () => {
    const set = (value) => vscode.workspace.getConfiguration("reasonixPair").update("thinkBlocks", value, true);
    let shown;
    const stop = host.chat.onEvent((event) => event.kind === "state" && (shown = event.state.thinkBlocks));
    await set("hide");
    await until("the new value", () => shown === "hide");
    await set(undefined);
    await until("the default", () => shown === "fold");
    stop();
    assert.deepEqual(host.chat.services.frontEnd.settings(), {});
  });

  it("lets a workspace narrow the writable folder, but not replace the user's", async () => {
    const set = (value, global) =>
      vscode.workspace.getConfiguration("reasonixPair").update("writableFolder", value, global);
    try {
      await set("src", false);
      assert.equal(host.chat.settings().writableFolder, "src");
      await set("docs", true);
      assert.equal(host.chat.settings().writableFolder, "docs");
    } finally {
      await Promise.all([set(undefined, true), set(undefined, false)]);
    }
  });

  it("reaches DeepSeek through the http.proxy setting", async () => {
    const port = Number(new URL(host.sim.url).port);
    const proxy = await proxyTo(port);
    const set = (value) => vscode.workspace.getConfiguration("http").update("proxy", value, true);
    try {
      // The simulator does not listen there, and VS Code sends nothing for 127.0.0.1 to a proxy.
      process.env.DEEPSEEK_BASE_URL = `http://127.0.0.2:${port}`;
      await set(proxy.url);
      assert.match(await host.nextRequest("Through the proxy"), /Through the proxy/);
      assert.ok(proxy.asked.includes(`127.0.0.2:${port}`));
    } finally {
      process.env.DEEPSEEK_BASE_URL = host.sim.url;
      await set(undefined);
      await runCleanUps();
    }
  });

  it("finds VS Code's own ripgrep", () => {
    assert.ok(host.chat.services.frontEnd.ripgrepPaths.some((file) => fs.existsSync(file)));
  });

  it("opens a file at its line, one that is only proposed as its diff, and no link that could run something", async () => {
    host.write({ "a.txt": "one\ntwo\nthree\n" });
    await host.chat.dispatch({ kind: "open", target: { kind: "file", path: host.path("a.txt"), line: 3 } });
    const editor = await activeEditor("the file", ({ fileName }) => fileName === host.file("a.txt"));
    await until("the line", () => editor.selection.active.line === 2);
    await host.call([{ name: "write_file", args: { path: host.path("new.txt"), content: "proposed\n" } }]);
    await host.chat.dispatch({ kind: "open", target: { kind: "file", path: host.path("new.txt") } });
    assert.equal((await host.diffOf("new.txt")).right.getText(), "proposed\n");
    await assert.rejects(
      host.chat.services.frontEnd.open({ kind: "url", url: "command:noop" }),
      /Only web and mail links/,
    );
  });

  it("shows a tool's output in a tab that is never dirty", async () => {
    host.write({ "a.txt": "the whole output\n" });
    await host.call([{ name: "read_file", args: { path: host.path("a.txt") } }]);
    await run("reasonixPair.tool");
    const { document } = await activeEditor("the output", (document) =>
      document.getText().includes("the whole output"),
    );
    assert.deepEqual([document.isDirty, document.uri.scheme], [false, "reasonix-pair-text"]);
  });

  it("lets a plan be edited, unsaved, and closes it with the answer", async () => {
    host.sim.reply({ calls: [{ name: "submit_plan", args: { plan: "1. Tidy up\n" } }] }, "Done.");
    const turn = host.chat.dispatch({ kind: "send", text: "Plan it." });
    const { id, options } = await until("the question", () => host.chat.state().question);
    await host.chat.dispatch({ kind: "editDocument", question: id });
    const { document } = await activeEditor("the plan", ({ languageId }) => languageId === "markdown");
    await type(document, 0, "Keep the tests green.\n");
    await until("the edit", () => host.chat.state().question.document.includes("green"));
    await host.chat.dispatch({ kind: "answer", question: id, answer: { option: options[0].id } });
    await turn;
    assert.match(host.sim.requests.at(-1).lastText, /Keep the tests green/);
    await until("the plan to go", () => !fs.existsSync(document.fileName) && tabLabels().length === 0);
  });

  it("gives a plan's restored tab the typing that VS Code had not backed up, and keeps what is typed since", async () => {
    const heard = [];
    const hear = (text) => heard.push(text);
    const [before, after] = [new AbortController(), new AbortController()];
    const { editText, resumeEditing } = textEditing(host.file("home"), () => "chat");
    await editText("Plan", "1. Measure\n", hear, before.signal);
    before.abort(SUSPENDED);
    await resumeEditing("Plan", "1. Measure twice\n", hear, after.signal);
    const { document } = vscode.window.activeTextEditor;
    assert.deepEqual([document.getText(), heard.at(-1)], ["1. Measure twice\n", "1. Measure twice\n"]);
    await resumeEditing("Plan", "1. Older\n", hear, after.signal);
    assert.equal(heard.at(-1), "1. Measure twice\n");
    after.abort();
    await until("the plan to go", () => !fs.existsSync(document.fileName));
  });

  it("closes a replaced chat once it is idle, and opens a name only once", async () => {
    const { chat, chats, sim } = host;
    const hold = holdAfter();
    sim.reply({ text: "Never finished.", hold });
    const turn = chat.dispatch({ kind: "send", text: "Take your time." });
    await hold.reached;
    await host.command("new");
    assert.notEqual(await chats.current(), chat);
    await Promise.all([1, 2].map(() => run("reasonixPair.sessions", chat.name)));
    assert.equal(await chats.current(), chat);

    await host.command("new");
    await Promise.all([chat.dispatch({ kind: "stop" }), turn]);
    await until("the chat to close", () => !chats.all().includes(chat));
    await Promise.all([1, 2].map(() => run("reasonixPair.sessions", chat.name)));
    assert.equal(chats.all().filter(({ name }) => name === chat.name).length, 1);
  });

  it("starts a new chat, and says why, when the last one is from a newer release", async () => {
    await host.nextRequest();
    const { chat, chats } = host;
    await run("reasonixPair.focus");
    await host.command("exit");
    await until("the chat to close", () => !chats.all().includes(chat));
    const newer = fs.readFileSync(chat.services.identity.file, "utf8").replace(/"format":\d+/, '"format":99');
    fs.writeFileSync(chat.services.identity.file, newer);
    host.chat = await chats.current();
    assert.match(lastItem(), /could not be opened.*newer/);
    assert.equal(fs.readFileSync(chat.services.identity.file, "utf8"), newer);
  });
});
