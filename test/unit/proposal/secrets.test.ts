import assert from "node:assert/strict";
import fs from "node:fs";
import { storedFiles } from "../../support/stored";
import { edit, read, remove, startReview, write } from "./support";

describe("edits to secret and protected files", () => {
  for (const encoding of ["utf8", "utf16le"]) {
    it(`stores no copy of the DeepSeek key from a file in ${encoding}, and undoes byte for byte`, async () => {
      const h = await startReview({ answer: "yes" });
      const bytes = Buffer.from(`\uFEFFKEY=${h.sim.apiKey}\nPORT=1\n`, encoding);
      h.write(".env", bytes);
      await h.call(edit(".env", "PORT=1", "PORT=2"));
      await h.reopen();
      await h.send("/apply");
      assert.equal(h.read(".env", encoding), `\uFEFFKEY=${h.sim.apiKey}\nPORT=2\n`);
      await h.call(remove(".env"));
      await h.send("/apply");
      assert.ok([...storedFiles(h.home).values()].every((text) => !text.replaceAll("\0", "").includes(h.sim.apiKey)));
      await h.reopen();
      await h.send("/undo");
      await h.send("/undo");
      assert.deepEqual(h.bytes(".env"), bytes);
    });
  }

  it("restores the rest of a file whose key is no longer set, and says what is missing", async () => {
    const h = await startReview();
    h.write(".env", `KEY=${h.sim.apiKey}\nPORT=1\n`);
    await h.call(remove(".env"));
    await h.send("/apply");
    h.env.DEEPSEEK_API_KEY = "sk-another-fake-key";
    await h.reopen();
    await h.send("/undo");
    assert.match(h.read(".env"), /^KEY=\[DeepSeek key #\w+\]\nPORT=1\n$/);
    assert.match(h.noticesOf("key-lost"), /\.env/);
  });

  it("never writes a mask that the model read over the value behind it unseen", async () => {
    const h = await startReview({
      files: { "db.ts": 'url = "pg://fake"\n' },
      answer: "yes",
      settings: { autoApply: true },
    });
    h.write(".env", `KEY=${h.sim.apiKey}\n`);
    await h.call(read(".env"));
    const results = await h.call(write(".env", "KEY=[DeepSeek key]\nPORT=1\n"), write("db.ts", 'url = "[masked]"\n'));
    assert.match(results[0], /in a secret's place/);
    assert.match(results[1], /waits for the user's review/);
  });

  it("guards the file behind a link named AGENTS.md, .vscode or .env", async () => {
    const files = { "NOTES.md": "rule\n", "shared/editor/tasks.json": "{}\n", "local.txt": "TOKEN=fake-123\n" };
    const h = await startReview({ files, settings: { autoApply: true } });
    const links = { "AGENTS.md": "NOTES.md", ".vscode": "shared/editor", ".env": "local.txt" };
    for (const [link, target] of Object.entries(links)) fs.symlinkSync(target, h.file(link));
    await h.call(
      edit("AGENTS.md", "rule", "other"),
      write("shared/editor/tasks.json", "[]\n"),
      edit(".env", "TOKEN=x", "y"),
      read("local.txt"),
      { name: "search_content", args: { pattern: "TOKEN" } },
    );
    assert.deepEqual(
      [h.read("NOTES.md"), h.read(".vscode/tasks.json"), h.state().pending.length],
      ["rule\n", "{}\n", 2],
    );
    assert.ok(!h.sent().includes("fake-123"));
  });
});
