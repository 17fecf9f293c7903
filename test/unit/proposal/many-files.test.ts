import assert from "node:assert/strict";
import fs from "node:fs";
import { mock } from "node:test";
import v8 from "node:v8";
import vm from "node:vm";
import { hashOf } from "../../../src/support/bytes";
import { Spool } from "../../../src/support/spool";
import { afterTest } from "../../support/scratch";
import { startReview } from "./support";

v8.setFlagsFromString("--expose-gc");
const collectGarbage = vm.runInNewContext("gc");

function megabytesHeld() {
  // The second waits until the buffers that the first found are freed.
  collectGarbage();
  collectGarbage();
  const { heapUsed, external } = process.memoryUsage();
  return (heapUsed + external) / 2 ** 20;
}

const FORMS = [
  (text) => Buffer.from(text),
  (text) => Buffer.from(`\ufeff${text}é\r\n`),
  (text) => Buffer.from(`\ufeff${text.slice(0, text.length / 2)}`, "utf16le"),
  (text) => Buffer.from(`\0\0\0\x01${text}\xff`, "latin1"),
];
/** About a megabyte. */
const bytesFor = (index, word) => FORMS[index % 4](`${word} ${index}\n${`${"x ".repeat(5000)}\n`.repeat(100)}`);

describe("a change to many files", () => {
  it("is proposed, applied and undone byte for byte, without being held in memory", async () => {
    const names = Array.from({ length: 24 }, (_, index) => `${index}.txt`);
    const h = await startReview();
    names.forEach((name, index) => fs.writeFileSync(h.file(name), bytesFor(index, "old")));
    const start = megabytesHeld();
    const held = [];
    const look = () => held.push(Math.round(megabytesHeld() - start));
    const { rename } = fs.promises;
    fs.promises.rename = (from, to) => (to === h.file("7.txt") && look(), rename(from, to));
    afterTest(() => void (fs.promises.rename = rename));

    const spool = new Spool();
    const state = (index, word) => spool.aside({ kind: "file", bytes: bytesFor(index, word) });
    await h.services.review.files.takeChanges(
      names.map((name, index) => ({ file: h.file(name), before: state(index, "old"), after: state(index, "new") })),
      {},
    );
    assert.equal((await h.review().overlay().layer()).size, names.length);
    look();
    for (const [command, word] of Object.entries({ "/apply": "new", "/undo": "old" })) {
      await h.send(command);
      assert.deepEqual(
        names.map((name) => hashOf(fs.readFileSync(h.file(name)))),
        names.map((_, index) => hashOf(bytesFor(index, word))),
      );
    }
    assert.equal(held.length, 3);
    // About 50 at any size. Held whole, these files would take 170.
    assert.ok(Math.max(...held) < 100, `${held.join(", ")} MB were held.`);
  });

  it("stays in memory where the disk has no room for it", () => {
    const [spool, bytes] = [new Spool(), Buffer.alloc(9 * 2 ** 20, "x")];
    const full = mock.method(fs, "writeSync", () => 5);
    const kept = spool.aside({ bytes });
    full.mock.restore();
    assert.equal(kept.bytes, bytes);
    assert.ok(spool.aside({ bytes: Buffer.from("next") }).bytes.equals(Buffer.from("next")));
  });
});
