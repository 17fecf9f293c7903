import assert from "node:assert/strict";
import fs from "node:fs";
import { mock } from "node:test";
import * as vscode from "vscode";
import { itAtLength } from "../support/at-length";
import { whyNoSandbox } from "../support/machine";
import { Host, run, tabLabels, tabs, type, until } from "./support";

const lines = (...changed: [number, string][]) => {
  const all = Array.from({ length: 12 }, (_, index) => `line ${index}.\n`);
  for (const [index, text] of changed) all[index] = `${text}\n`;
  return all.join("");
};
const review = (name: string, ...args: unknown[]) => run(`reasonixPair.review.${name}`, ...args);

describe("the diff review", () => {
  const host = new Host("review");
  const proposeTwoHunks = async () => {
    host.write({ "a.txt": lines() });
    await host.call([host.edit("a.txt", "line 1.", "one"), host.edit("a.txt", "line 9.", "nine")]);
    return host.openDiff("a.txt");
  };
  const lensesOf = async ({ uri }: vscode.TextDocument, title: string) => {
    const lenses = await run<vscode.CodeLens[]>("vscode.executeCodeLensProvider", uri);
    return lenses.flatMap(({ command }) => (command?.title.endsWith(title) ? command : []));
  };
  const click = (command: vscode.Command) => run(command.command, ...command.arguments!);

  it("shows both sides, and Apply edit writes the file and closes the diff", async () => {
    const { left, right } = await proposeTwoHunks();
    assert.deepEqual(tabLabels(), ["a.txt (proposed edit)"]);
    assert.deepEqual([left.getText(), right.getText()], [lines(), lines([1, "one"], [9, "nine"])]);
    assert.equal(host.read("a.txt"), lines());
    await review("applyFile", right.uri);
    assert.equal(host.read("a.txt"), lines([1, "one"], [9, "nine"]));
    assert.deepEqual(tabLabels(), []);
  });

  it("follows typing on either side of a diff, and any other file, with its verdict", async function () {
    if (whyNoSandbox(false)) this.skip();
    host.write({
      "a.txt": lines(),
      "b.txt": "good\n",
      Makefile: "test:\n\t@grep -q one a.txt && grep -q good b.txt\n",
    });
    await host.call([host.edit("a.txt", "line 1.", "one")]);
    const shows = (expected) =>
      until(`the verdict to be ${expected}`, () => {
        const { standing, reason, kind } = host.chat.state().verdict ?? {};
        return (standing === "current" ? (reason?.code ?? kind) : standing) === expected;
      });
    await shows("proven");
    host.write({ "b.txt": "bad\n" });
    await shows("failed");
    const { right } = await host.openDiff("a.txt");
    await type(right, 5, "typed ");
    await shows("stale");
    await right.save();
    await shows("failed");
    await type((await host.show("a.txt")).document, 9, "typed ");
    await shows("unsaved");
  });

  it("accepts one hunk and rejects another, and tells the model", async () => {
    const { left, right } = await proposeTwoHunks();
    await click((await lensesOf(right, "Accept"))[1]);
    assert.equal(host.read("a.txt"), lines([9, "nine"]));
    await until("the left side to follow", () => left.getText() === lines([9, "nine"]));
    await click((await lensesOf(right, "Reject"))[0]);
    assert.equal(host.read("a.txt"), lines([9, "nine"]));
    assert.deepEqual([host.pending(), tabLabels()], [[], []]);
    assert.match(await host.nextRequest(), /a\.txt/);
  });

  it("decides nothing on a click that is out of date", async () => {
    const { right } = await proposeTwoHunks();
    const [accept] = await lensesOf(right, "Accept");
    await type(right, 1, "not ");
    await click(accept);
    assert.equal(host.read("a.txt"), lines());
  });

  it("applies unsaved typing on the proposed side, from the panel too, and closes without a question", async () => {
    const { right } = await proposeTwoHunks();
    await type(right, 5, "mine ");
    await host.command("apply");
    assert.equal(host.read("a.txt"), lines([1, "one"], [5, "mine line 5."], [9, "nine"]));
    await until("the diff to close", () => tabs().length === 0);
    assert.match(await host.nextRequest(), /mine line 5/);
  });

  itAtLength("drops typing on the proposed side that was closed without saving", async () => {
    const { right } = await proposeTwoHunks();
    await type(right, 5, "mine ");
    await until("buttons for the typing", async () => (await lensesOf(right, "Accept")).length === 3);
    await host.nextRequest();
    await until("typing that was sent to count as saved", () => !right.isDirty);
    await type(right, 7, "thrown away ");
    await until("buttons for the typing", async () => (await lensesOf(right, "Accept")).length === 4);
    await run("workbench.action.focusActiveEditorGroup");
    await run("workbench.action.revertAndCloseActiveEditor");
    await host.command("apply");
    assert.equal(host.read("a.txt"), lines([1, "one"], [5, "mine line 5."], [9, "nine"]));
  });

  itAtLength("keeps unsaved typing on the proposed side when its chat is left", async () => {
    const { right } = await proposeTwoHunks();
    await type(right, 5, "mine ");
    await host.command("new");
    await until("the diff to close", () => tabs().length === 0);
    await (await host.chats.current()).dispatch({ kind: "command", name: "sessions", args: host.chat.name });
    await (await host.chats.current()).dispatch({ kind: "command", name: "apply" });
    assert.equal(host.read("a.txt"), lines([1, "one"], [5, "mine line 5."], [9, "nine"]));
  });

  it("takes a double click on Discard for one file, not for the next one too", async () => {
    host.write({ "a.txt": "a\n", "b.txt": "b\n" });
    await host.call([host.edit("a.txt", "a", "A"), host.edit("b.txt", "b", "B")]);
    const { right } = await host.openDiff("a.txt");
    const now = mock.method(Date, "now", () => 1e12);
    await review("discardFile", right.uri);
    await review("discardFile", right.uri.with({ path: right.uri.path.replace("a.txt", "b.txt") }));
    now.mock.restore();
    assert.deepEqual(host.pending(), ["b.txt"]);
  });

  it("after a move's first hunk, shows the other against the moved file, and the file's own tab follows", async () => {
    host.write({ "a.txt": lines() });
    await host.show("a.txt");
    const move = { name: "move_file", args: { source: host.path("a.txt"), destination: host.path("b.txt") } };
    await host.call([host.edit("a.txt", "line 1.", "one"), host.edit("a.txt", "line 9.", "nine"), move]);
    await click((await lensesOf((await host.openDiff("b.txt")).right, "Accept"))[0]);
    assert.deepEqual(tabLabels().sort(), ["b.txt", "b.txt (proposed edit)"]);
    const { left, right } = await host.diffOf("b.txt");
    assert.deepEqual([left.getText(), right.getText()], [lines([1, "one"]), lines([1, "one"], [9, "nine"])]);
    await host.command("discard");
    await host.command("undo");
    await until("the tab to go back", () => tabLabels().join() === "a.txt");
  });

  it("takes a warning off a card when the typing that clashed is undone", async () => {
    host.write({ "a.txt": lines() });
    await host.call([host.edit("a.txt", "line 1.", "one")]);
    const { document } = await host.show("a.txt");
    await type(document, 1, "mine ");
    await until("the warning", () => /changed at line 2/.test(host.chat.state().pending[0].warning ?? ""));
    await run("workbench.action.files.revert");
    await until("the warning to go", () => host.chat.state().pending[0].warning === undefined);
  });

  it("says that an edit is not on disk only until its file is saved", async () => {
    host.write({ "a.txt": lines() });
    const { document } = await host.show("a.txt");
    await type(document, 5, "mine ");
    await host.call([host.edit("a.txt", "line 1.", "one")]);
    await host.command("apply");
    const says = () => host.chat.page().items.some(({ code }) => code === "edit-unsaved");
    assert.ok(says());
    await document.save();
    await until("the notice to go", () => !says());
    assert.doesNotMatch(await host.nextRequest(), /not yet on disk/);
  });

  it("spells out a change that lies too far along its line to be seen", async () => {
    host.write({ "a.txt": `${"x".repeat(300_000)} old $(zap)\n` });
    await host.call([host.edit("a.txt", " old", " new")]);
    const [{ title }] = await lensesOf((await host.openDiff("a.txt")).right, "zap)");
    assert.match(title, /Column 300002: …x+ old \\\$\(zap\) becomes …x+ new/);
  });

  it("shows a turn's applied edit, reverts one change of it, and closes when none is left", async () => {
    await proposeTwoHunks();
    await host.command("apply");
    await until("the diff to close", () => tabs().length === 0);
    await host.command("diff", "turn");
    const { left, right } = await host.diffOf("a.txt");
    assert.deepEqual(tabLabels(), ["a.txt (applied edit)"]);
    assert.deepEqual([left.getText(), right.getText()], [lines(), lines([1, "one"], [9, "nine"])]);
    const [first, second] = await lensesOf(right, "Revert");
    await Promise.all([click(first), click(first)]);
    assert.equal(host.read("a.txt"), lines([9, "nine"]));
    await until("the diff to follow", () => right.getText() === lines([9, "nine"]));
    await click(second);
    await until("the diff to close", () => tabs().length === 0);
    assert.equal(host.read("a.txt"), lines());
  });

  it("keeps mixed line endings when the proposed side is typed in", async () => {
    host.write({ "a.txt": "a\r\nb\nc\r\nd\ne" });
    await host.call([host.edit("a.txt", "b", "B")]);
    const { right } = await host.openDiff("a.txt");
    await type(right, 2, "+");
    await review("applyFile");
    assert.equal(host.read("a.txt"), "a\r\nB\n+c\r\nd\ne");
  });

  itAtLength("follows the proposal, with and without typing in it", async () => {
    const { right } = await proposeTwoHunks();
    await host.call([host.edit("a.txt", "line 3.", "three")]);
    await until("the model's edit", () => right.getText().includes("three"));
    await type(right, 5, "mine ");
    await host.call([host.edit("a.txt", "line 7.", "seven")]);
    const all = lines([1, "one"], [3, "three"], [5, "mine line 5."], [7, "seven"], [9, "nine"]);
    await until("both changes", () => right.getText() === all);
    assert.ok(await right.save());
    assert.equal(host.read("a.txt"), lines());
    await review("applyFile");
    assert.equal(host.read("a.txt"), all);
  });

  it("follows a change of the file, which stays after the apply", async () => {
    const { left, right } = await proposeTwoHunks();
    host.write({ "a.txt": lines([5, "theirs"]) });
    const merged = lines([1, "one"], [5, "theirs"], [9, "nine"]);
    await until("both sides to follow", () => left.getText() === lines([5, "theirs"]) && right.getText() === merged);
    await review("applyFile");
    assert.equal(host.read("a.txt"), merged);
  });

  it("refuses an edit whose line the user has changed, and keeps the diff open", async () => {
    const { left } = await proposeTwoHunks();
    host.write({ "a.txt": lines([1, "theirs"]) });
    await until("the left side to follow", () => left.getText().includes("theirs"));
    await review("applyFile");
    assert.equal(host.read("a.txt"), lines([1, "theirs"]));
    assert.deepEqual([host.pending(), tabs().length], [["a.txt"], 1]);
  });

  it("closing the diff leaves the file unchanged and the proposal waiting", async () => {
    await proposeTwoHunks();
    await vscode.window.tabGroups.close(tabs());
    assert.deepEqual([host.read("a.txt"), host.pending()], [lines(), ["a.txt"]]);
    const { right } = await host.openDiff("a.txt");
    assert.equal(right.getText(), lines([1, "one"], [9, "nine"]));
  });

  itAtLength("takes 15 files through one tab, whoever decides them", async () => {
    const names = Array.from({ length: 15 }, (_, index) => `f${index + 10}.txt`);
    host.write(Object.fromEntries(names.map((name) => [name, "old\n"])));
    await host.call(names.map((name) => host.edit(name, "old", "new")));
    await host.openDiff(names[0]);
    for (const [index, name] of names.entries()) {
      await until(`${name} alone`, () => tabLabels().join() === `${name} (proposed edit)`);
      await [() => review("applyFile"), () => review("discardFile"), () => host.command("apply", host.file(name))][
        index % 3
      ]();
    }
    await until("the last diff to close", () => tabs().length === 0);
    assert.deepEqual(
      names.map((name) => host.read(name)),
      names.map((_, index) => (index % 3 === 1 ? "old\n" : "new\n")),
    );
  });

  itAtLength("shows new, moved and deleted files as such", async () => {
    host.write({ "gone.txt": "bye\n", "from.txt": "same\n" });
    await host.call([
      { name: "write_file", args: { path: host.path("新 #1?.txt"), content: "hi\n" } },
      { name: "delete_file", args: { path: host.path("gone.txt") } },
      { name: "move_file", args: { source: host.path("from.txt"), destination: host.path("to.txt") } },
    ]);
    const shown = [];
    for (const name of ["新 #1?.txt", "gone.txt", "to.txt"]) {
      const { left, right } = await host.openDiff(name);
      shown.push([...tabLabels(), left.getText(), right.getText()]);
    }
    assert.deepEqual(shown, [
      ["新 #1?.txt (proposed new file)", "", "hi\n"],
      ["gone.txt (proposed deletion)", "bye\n", ""],
      [`${host.path("from.txt")} → ${host.path("to.txt")} (proposed move)`, "same\n", "same\n"],
    ]);
    for (let count = 0; count < 3; count++) await review("acceptChange");
    assert.deepEqual(fs.readdirSync(host.file("")).sort(), ["to.txt", "新 #1?.txt"]);
  });

  itAtLength("applies from the multi-file diff only what it lists, typing included", async () => {
    host.write({ "a.txt": "a\n", "b.txt": "b\n", "late.txt": "c\n" });
    await host.call([host.edit("a.txt", "a", "A"), host.edit("b.txt", "b", "B")]);
    await host.chat.dispatch({ kind: "open", target: { kind: "diff" } });
    const isB = ({ uri }: vscode.TextDocument) => /proposed/.test(uri.scheme) && uri.path.endsWith(host.path("b.txt"));
    await type(await until("the second file", () => vscode.workspace.textDocuments.find(isB)), 0, "+");
    await host.call([host.edit("late.txt", "c", "C")]);
    assert.match(tabLabels().join(), /^Proposed by Reasonix/);
    await review("applyAll");
    assert.deepEqual([host.read("a.txt"), host.read("b.txt"), host.pending()], ["A\n", "+B\n", ["late.txt"]]);
    assert.deepEqual(tabLabels(), []);
  });

  itAtLength("keeps two chats' edits of one file apart, and loses neither", async () => {
    host.write({ "a.txt": lines() });
    await host.call([host.edit("a.txt", "line 1.", "one")]);
    const first = await host.openDiff("a.txt");
    await run("reasonixPair.newTab");
    const other = await until("the second chat", () => host.chats.all().find((chat) => chat !== host.chat));
    await host.call([host.edit("a.txt", "line 9.", "nine")], other);
    const second = await host.openDiff("a.txt", other);
    assert.deepEqual([first.right.getText(), second.right.getText()], [lines([1, "one"]), lines([9, "nine"])]);
    await review("applyFile", first.right.uri);
    await until("the other diff to follow", () => second.right.getText() === lines([1, "one"], [9, "nine"]));
    await review("applyFile", second.right.uri);
    assert.equal(host.read("a.txt"), lines([1, "one"], [9, "nine"]));
  });

  itAtLength("closes the diffs of a chat that is closed", async () => {
    await proposeTwoHunks();
    await host.command("new");
    await until("the diff to close", () => tabs().length === 0);
    assert.equal(host.read("a.txt"), lines());
  });

  it("shows a real syntax error on the proposed side, and no error about its imports", async () => {
    host.write({ "a.ts": 'import { b } from "./b";\nexport const a = b;\n', "b.ts": "export const b = 1;\n" });
    await host.call([host.edit("a.ts", "a = b;", "a = (b;")]);
    const { left, right } = await host.openDiff("a.ts");
    let polls = 0;
    await until("the syntax error", async () => {
      // On a busy machine the first check can stay out. A keystroke asks for another.
      if (++polls % 200 === 0) await type(right, 2, " ");
      return vscode.languages.getDiagnostics(right.uri).length > 0;
    });
    await host.call([{ name: "diagnostics", args: { path: host.path("a.ts") } }]);
    const codes = [left, right].map(({ uri }) => vscode.languages.getDiagnostics(uri).map(({ code }) => code));
    assert.deepEqual(codes, [[], [1005]]);
  });
});
