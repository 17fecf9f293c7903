import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { blobsInFolder } from "../../../src/log/blobs";
import { scratchFolder } from "../../support/scratch";
import { restoreSample } from "../release/stored-sample";
import { edit, numbered, startReview } from "./support";

const blobFiles = (h) => {
  const folder = h.services.identity.file.replace(/jsonl$/, "blobs");
  return fs.readdirSync(folder).map((name) => path.join(folder, name));
};
const filesIn = (h) =>
  fs
    .readdirSync(h.root, { recursive: true })
    .map((name) => name.replaceAll(path.sep, "/"))
    .sort();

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
        assert.equal(
          h.notices().at(-1),
          `This chat's stored copy of ${name} is missing or damaged, so no file was changed.`,
        );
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
      assert.match(h.notices().at(-1), /Restored big\.txt/);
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

// Release 0.1.0 wrote these samples. Never change them.
describe("a review that 0.1.0 stored", () => {
  const open = (sample) => {
    const folders = restoreSample(`../reviews/0.1.0/${sample}`, scratchFolder());
    return startReview({ ...folders, name: "sample", answer: "yes" });
  };
  const nine = numbered(9);

  it("shows every card, and tells the model only of the typing that it had not heard of", async () => {
    const h = await open("reviewed");
    assert.deepEqual([0, 1, 2, 3].map(h.rows), [
      [
        "applied folder empty +0 -0",
        "applied delete gone.txt +0 -1",
        "applied create made/new.txt +1 -0",
        "applied move new/deep/moved.txt +1 -1",
        "discarded edit no.txt +1 -1",
      ],
      ["applied edit kept.txt +1 -1", "undone edit undone.txt +1 -1"],
      [
        "pending edit half.txt +1 -1",
        "applied move half.txt +1 -1",
        "pending edit parts.txt +1 -1",
        "applied edit parts.txt +1 -1",
      ],
      ["pending edit amended.txt +2 -2", "pending move arriving.txt +0 -0", "pending edit stale.txt +1 -1"],
    ]);
    assert.equal(h.items("edits")[0].files[3].movedFrom, "old/moved.txt");
    assert.deepEqual((await h.told()).match(/The user .*|^\+\w+/gm), [
      "The user changed your edit to amended.txt:",
      "+typed",
    ]);
    assert.match(h.state().pending.find(({ path: name }) => name === "stale.txt").warning, /changed at line 1/);
  });

  it("applies what was pending, with the amendment and without the rejected hunk", async () => {
    const h = await open("reviewed");
    for (const command of ["/discard stale.txt", "/apply"]) await h.send(command);
    const ends = nine.replace("line 1", "one").replace("line 9", "nine");
    assert.deepEqual(
      ["parts.txt", "half.txt", "amended.txt", "arriving.txt"].map((name) => h.read(name)),
      [ends, ends, nine.replace("line 1", "one").replace("line 8", "typed"), nine],
    );
  });

  it("undoes and redoes every batch, and leaves the file that was kept", async () => {
    const h = await open("reviewed");
    const applied = filesIn(h);
    await h.send("/undo");
    assert.equal(h.notices().at(-1), "Restored parts.txt, half-moved.txt.");
    await h.send("/undo");
    assert.deepEqual(
      ["parts.txt", "half-moved.txt", "old/moved.txt", "gone.txt", "kept.txt"].map((name) => h.read(name)),
      [nine, nine, nine, "gone\n", "mine\n"],
    );
    assert.deepEqual(["new", "made", "half.txt"].filter(h.exists), []);
    await h.reopen();
    for (const _ of ["first", "third", "second"]) await h.send("/redo");
    assert.deepEqual([filesIn(h), h.read("undone.txt"), h.questions], [[...applied, "empty"].sort(), "after\n", []]);
  });

  it("takes back a batch that a crash left half written", async () => {
    const h = await open("half-written");
    assert.match(h.notices()[0], /was interrupted/);
    assert.deepEqual(
      [filesIn(h), h.read("a.txt"), h.state().pending.length],
      [["a.txt", "b.txt", "gone.txt"], "a old\n", 4],
    );
  });

  it("records a batch that was written whole before a crash, and can undo it", async () => {
    const h = await open("written");
    assert.deepEqual([h.notices(), h.state().pending, h.read("b.txt")], [[], [], "b new\n"]);
    assert.match(await h.told(), /applied your edits to a\.txt, lib\/deep\/c\.txt, b\.txt, gone\.txt\./);
    await h.send("/undo");
    assert.deepEqual([filesIn(h), h.read("b.txt")], [["a.txt", "b.txt", "gone.txt"], "b old\n"]);
  });
});
