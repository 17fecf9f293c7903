import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { ignoreCaseIn } from "../../support/case-blind-disk";
import { scratchFolder } from "../../support/scratch";
import { edit, move, read, remove, startReview, write } from "./support";

describe("a disk that ignores case", () => {
  async function start(test, files, blind = ".") {
    const root = path.join(scratchFolder(), "project");
    ignoreCaseIn(test, path.join(root, blind));
    const h = await startReview({ root, files, answer: "yes" });
    const listing = () => fs.readdirSync(root, { recursive: true }).map((name) => name.replaceAll(path.sep, "/"));
    return Object.assign(h, { listing: () => listing().sort() });
  }

  for (const [where, blind] of Object.entries({ "a whole project": ".", "one folder": "ui" })) {
    for (const text of ["old\n", "new\n"]) {
      it(`in ${where} takes a write of ${text.trim()} text and a deletion of the other spelling for a rename`, async function () {
        const h = await start(this, { "ui/Button.ts": "old\n" }, blind);
        await h.call(write("ui/button.ts", text), remove("ui/Button.ts"));
        await h.send("/apply");
        assert.deepEqual([h.listing(), h.read("ui/button.ts")], [["ui", "ui/button.ts"], text]);
        await h.send("/undo");
        assert.deepEqual([h.listing(), h.read("ui/Button.ts")], [["ui", "ui/Button.ts"], "old\n"]);
      });
    }
  }

  it("renames a file and a folder by case alone", async function () {
    const h = await start(this, { "Src/a.ts": "a\n", "Readme.md": "r\n" });
    await h.call(move("Src", "src"), move("Readme.md", "README.md"));
    await h.send("/apply");
    assert.deepEqual(h.listing(), ["README.md", "src", "src/a.ts"]);
    await h.send("/undo");
    assert.deepEqual(h.listing(), ["Readme.md", "Src", "Src/a.ts"]);
  });

  it("keeps one edit for a file, however it is spelled", async function () {
    const h = await start(this, { "Src/App.ts": "one\ntwo\n" });
    await h.call(edit("src/app.ts", "one", "1"), edit("SRC/APP.TS", "two", "2"));
    assert.deepEqual(h.rows(), ["pending edit Src/App.ts +2 -2"]);
  });

  it("does not delete the renamed file by its old name, once the rename is applied", async function () {
    const h = await start(this, { "Button.ts": "old\n" });
    await h.send("/auto-apply on");
    await h.call(read("Button.ts"));
    const results = await h.call(write("button.ts", "new\n"), remove("Button.ts"));
    assert.deepEqual([h.listing(), h.read("button.ts")], [["button.ts"], "new\n"]);
    assert.match(results[1], /gone already, or is spelled button.ts/);
  });
});
