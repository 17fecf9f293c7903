import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { blobsInFolder } from "../../../src/log/blobs";
import { scratchFolder } from "../../support/scratch";
import { edit, numbered, startReview } from "./support";

const blobFiles = (h) => {
  const folder = h.services.identity.file.replace(/jsonl$/, "blobs");
  return fs.readdirSync(folder).map((name) => path.join(folder, name));
};

describe("stored copies", () => {
  const harms = {
    "cut short": (file) => fs.truncateSync(file, 2),
    emptied: (file) => fs.truncateSync(file),
    altered: (file) => fs.writeFileSync(file, "other\n"),
    missing: (file) => fs.rmSync(file),
  };
  for (const [what, harm] of Object.entries(harms)) {
    it(`that are ${what} change no file, and the chat goes on`, async () => {
      const h = await startReview({ files: { "a.ts": "first\n", "b.ts": "b\n" }, answer: "yes" });
      await h.call(edit("a.ts", "first", "second"), edit("b.ts", "b", "B"));
      await h.send("/apply a.ts");
      blobFiles(h).forEach(harm);
      await h.reopen();
      for (const [command, name] of Object.entries({ "/undo": "a.ts", "/apply": "b.ts" })) {
        await h.send(command);
        assert.ok(h.noticeAt(-1, "copy-damaged").includes(` ${name} `));
      }
      assert.deepEqual([h.read("a.ts"), h.read("b.ts")], ["second\n", "b\n"]);
      assert.match(await h.told(), /applied your edits to a\.ts/);
      assert.deepEqual(await h.call(edit("a.ts", "second", "third")), ["Proposed."]);
      for (const command of ["/retry", "/discard"]) await h.send(command);
      assert.deepEqual([h.items("edits").length, h.state().pending], [1, []]);
    });
  }

  for (const autoApply of [false, true]) {
    it(`grow with the changes, not with the file, when these are ${autoApply ? "applied" : "pending"}`, async () => {
      const text = numbered(1000).replaceAll("\n", `${" ".repeat(1000)}\n`);
      const h = await startReview({ files: { "big.txt": text }, settings: { autoApply } });
      await h.call(...Array.from({ length: 20 }, (_, index) => edit("big.txt", `line ${index + 1} `, `new ${index} `)));
      for (const command of autoApply ? ["/undo turn"] : ["/discard", "/restore", "/apply", "/undo"])
        await h.send(command);
      assert.match(h.noticeAt(-1, "undone"), /Restored big\.txt/);
      assert.ok(h.read("big.txt") === text);
      assert.ok(blobFiles(h).reduce((sum, file) => sum + fs.statSync(file).size, 0) < 1.1 * text.length);
    });
  }

  it("read back exactly along any chain of changes, or not at all where a link of it is damaged", () => {
    const folder = scratchFolder();
    const blobs = blobsInFolder(folder);
    const versions = [Buffer.from(numbered(1000))];
    for (let step = 1; step < 40; step++) {
      const [last, at] = [versions.at(-1), (step * 7919) % 8000];
      versions.push(
        Buffer.concat([last.subarray(0, at), Buffer.of(step * 6, 13, 255), last.subarray(at + (step % 5))]),
      );
    }
    const names = versions.reduce((all, bytes) => [...all, blobs.put(bytes, all.at(-1))], []);
    assert.deepEqual(names.map(blobs.get), versions);
    fs.truncateSync(path.join(folder, `${names[1]}.delta`), 60);
    assert.deepEqual(names.slice(0, 3).map(blobs.get), [versions[0], undefined, undefined]);
    assert.deepEqual(blobs.get(blobs.put(versions[1], names[2])), versions[1]);
  });
});
