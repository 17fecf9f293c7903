import assert from "node:assert/strict";
import fs from "node:fs";
import { numbered, edit, read, startReview } from "../../proposal/support";

const megabytes = async (h) => {
  await h.send("/doctor");
  return Number(/in ([\d\\.]+) MB/.exec(h.items("card").at(-1).markdown)[1].replace("\\", ""));
};

describe("old chats", () => {
  it("are compressed, as the check-up shows, and their outputs and undo still work", async () => {
    const text = `first\n${"x".repeat(600_000)}\n${numbered(50_000)}`;
    const old = await startReview({ files: { "a.txt": text }, settings: { autoApply: true } });
    await old.call(read("a.txt", { range: "2" }), edit("a.txt", "first", "changed"));
    const before = await megabytes(old);
    await old.chat.dispose();
    fs.utimesSync(old.services.identity.file, new Date(2020, 1), new Date(2020, 1));

    const other = await startReview({ home: old.home });
    await other.send("Hello");
    assert.ok((await megabytes(other)) < before / 3);

    await old.reopen();
    const { blob } = old.log.path.find((record) => record.blob);
    assert.ok(String(old.log.blobs.get(blob)).includes("x".repeat(600_000)));
    await old.send("/undo");
    assert.equal(old.read("a.txt"), text);
  });
});
