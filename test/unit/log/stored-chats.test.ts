import assert from "node:assert/strict";
import { listChats } from "../../../src/log/stored-chats";
import { writeFiles } from "../../support/scratch";
import { startReview } from "../proposal/support";
import { scratchHome } from "../../support/folders";

const json = JSON.stringify;

describe("a search of the chats", () => {
  it("looks at titles and messages only, in Reasonix's chats too", async () => {
    const home = scratchHome();
    const h = await startReview({ home, name: "20261225-121212", files: { "a.txt": "line 12\n" } });
    h.sim.reply({ calls: [{ name: "read_file", args: { path: "a.txt" } }] }, "A zebra.");
    await h.send("Hello");
    const said = (...texts) => texts.map((content) => `${json({ role: "user", content })}\n`).join("");
    writeFiles(home, { "sessions/old-12.jsonl": said("Hi"), "sessions/other.jsonl": said("Hi", "See line 12") });
    const found = async (query) => (await listChats(home, [h.root], query)).map(({ name }) => name);
    assert.deepEqual(
      [await found("12"), await found("ZEBRA"), await found("assistant")],
      [["other"], ["20261225-121212"], []],
    );
  });
});
