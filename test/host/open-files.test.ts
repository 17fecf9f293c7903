import assert from "node:assert/strict";
import fs from "node:fs";
import iconv from "iconv-lite";
import * as vscode from "vscode";
import { sampleOf } from "../support/at-length";
import { Host, run, type, until } from "./support";

async function trimmingOnSave(work: () => Promise<void>) {
  const set = (value?: true) =>
    vscode.workspace.getConfiguration("files").update("trimTrailingWhitespace", value, true);
  await set(true);
  await work().finally(() => set());
}

describe("an edit to an open file", () => {
  const host = new Host("open");
  const bytes = (name: string) => fs.readFileSync(host.file(name));

  it("leaves the cursor where it was, and is taken back by Ctrl+Z, which its card then shows", async () => {
    host.write({ "a.txt": "one\ntwo\nthree\n" });
    const editor = await host.show("a.txt");
    editor.selection = new vscode.Selection(2, 3, 2, 3);
    await host.call([host.edit("a.txt", "one", "1")]);
    await host.command("apply");
    const { document } = editor;
    assert.deepEqual([host.read("a.txt"), document.getText()], ["1\ntwo\nthree\n", "1\ntwo\nthree\n"]);
    assert.deepEqual([document.isDirty, editor.selection.active], [false, new vscode.Position(2, 3)]);
    await run("undo");
    await until("the undo", () => document.getText() === "one\ntwo\nthree\n");
    await document.save();
    await until("the card to follow", () => JSON.stringify(host.chat.page().items).includes('"status":"undone"'));
  });

  it("starts the diff from unsaved typing, which survives a discard and an apply", async () => {
    host.write({ "a.txt": "one\ntwo\nthree\n" });
    const { document } = await host.show("a.txt");
    await type(document, 2, "typed ");
    await host.call([host.edit("a.txt", "one", "1")]);
    const { left, right } = await host.openDiff("a.txt");
    assert.deepEqual([left.getText(), right.getText()], ["one\ntwo\ntyped three\n", "1\ntwo\ntyped three\n"]);
    await type(document, 2, "more ");
    await until("the diff to follow", () => right.getText() === "1\ntwo\nmore typed three\n");
    await run("reasonixPair.review.discardFile");
    assert.equal(document.getText(), "one\ntwo\nmore typed three\n");

    await host.call([host.edit("a.txt", "one", "1")]);
    await host.command("apply");
    assert.deepEqual([document.getText(), document.isDirty], ["1\ntwo\nmore typed three\n", true]);
    assert.doesNotMatch(host.read("a.txt"), /typed/);
    await vscode.window.showTextDocument(document);
    await run("undo");
    await until("the undo", () => document.getText() === "one\ntwo\nmore typed three\n");
  });

  it("saves unsaved typing only on the user's word, and then without what VS Code does on save", async () => {
    host.write({ "a.txt": "one  \ntwo\n" });
    const { document } = await host.show("a.txt");
    await type(document, 2, "typed");
    await host.call([host.edit("a.txt", "two", "2")]);
    await host.command("apply");
    assert.equal(host.read("a.txt"), "one  \ntwo\n");
    await trimmingOnSave(() => host.chat.dispatch({ kind: "save", file: host.file("a.txt") }));
    assert.deepEqual([host.read("a.txt"), document.isDirty], ["one  \n2\ntyped", false]);
  });

  for (const [encoding, opened, word] of sampleOf([
    ["gbk", "gbk", "你好，世界。这是一个中文文件"],
    ["gbk", undefined, "你好，世界。这是一个中文文件"],
    ["shift_jis", "shiftjis", "こんにちは、世界。これは日本語です"],
    ["windows-1252", "windows1252", "Le café était déjà fermé à côté"],
    ["utf-16le", undefined, "\uFEFF你好"],
  ] as const)) {
    it(`keeps the bytes of a ${encoding} file that is open as ${opened ?? "VS Code sees fit"}`, async () => {
      const text = (value: string) =>
        iconv.encode(`${word}\nvalue = ${value}\n${word.replace("\uFEFF", "")}\n`, encoding);
      host.write({ "a.txt": text("1") });
      const { document } = await host.show("a.txt", opened);
      await host.call([host.edit("a.txt", "value = 1", "value = 2")]);
      const { right } = await host.openDiff("a.txt");
      assert.ok(right.getText().includes(word.slice(1)));
      await host.command("apply");
      assert.deepEqual(bytes("a.txt"), text("2"));
      await until("the buffer to follow", () => document.getText().includes("value = 2") && !document.isDirty);
    });
  }

  it("never writes an emoji that was typed on the proposed side into a GBK file, and can discard it", async () => {
    const original = iconv.encode("你好，世界。这是一个中文文件\nvalue = 1\n", "gbk");
    host.write({ "a.txt": original });
    await host.show("a.txt", "gbk");
    await host.call([host.edit("a.txt", "value = 1", "value = 2")]);
    await type((await host.openDiff("a.txt")).right, 1, "🙂");
    await run("reasonixPair.review.applyFile");
    assert.deepEqual([bytes("a.txt"), host.pending()], [original, ["a.txt"]]);
    await run("reasonixPair.review.discardFile");
    assert.deepEqual([bytes("a.txt"), host.pending()], [original, []]);
  });

  for (const [kind, before, after] of sampleOf([
    ["CRLF", "a\r\nb\r\nc\r\n", "a\r\nB\r\n+\r\nc\r\n"],
    ["mixed endings", "a\nb\r\nc\nd\n", "a\nB\r\n+\r\nc\nd\n"],
    ["a BOM", "\uFEFFa\nb\nc\n", "\uFEFFa\nB\n+\nc\n"],
    ["no final newline", "a\nb\nc", "a\nB\n+\nc"],
  ])) {
    it(`keeps ${kind} in a file that is open`, async () => {
      host.write({ "a.txt": before });
      const { document } = await host.show("a.txt");
      await host.call([host.edit("a.txt", "b\nc", "B\n+\nc")]);
      await host.command("apply");
      assert.deepEqual([host.read("a.txt"), document.isDirty], [after, false]);
      assert.match(document.getText(), /B\r?\n\+/);
    });
  }

  it("is not touched by what VS Code does on save", async () => {
    await trimmingOnSave(async () => {
      host.write({ "a.txt": "one  \ntwo\n", "b.txt": "b" });
      await host.show("a.txt");
      await host.show("b.txt");
      await host.call([host.edit("a.txt", "two", "2"), host.edit("b.txt", "b", "B")]);
      await type((await host.openDiff("a.txt")).right, 1, "+");
      await host.openDiff("b.txt");
      await host.openDiff("a.txt");
      await run("reasonixPair.review.applyFile");
      assert.equal(host.read("a.txt"), "one  \n+2\n");
    });
  });
});
