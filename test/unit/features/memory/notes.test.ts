import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { MAX_NOTES_LENGTH } from "../../../../src/features/memory/notes-reader";
import { MAX_LOADED_BYTES } from "../../../../src/workspace/load-text";
import { startChat } from "../../../support/chat";
import { scratchFolder } from "../../../support/scratch";

const system = (h) => h.sim.requests.at(-1).body.messages[0].content;

describe("notes", () => {
  it("are pinned, the user's before each root's, with AGENTS.md where there is no REASONIX.md", async () => {
    const roots = [
      scratchFolder({ "REASONIX.md": Buffer.from("\uFEFFFirst 规则\r\nline\r\n", "utf16le"), "AGENTS.md": "Unused" }),
      scratchFolder({ "AGENTS.md": "\uFEFFSecond" }),
    ];
    const h = await startChat({ roots, homeFiles: { "REASONIX.md": "Mine" } });
    await h.send("Hi");
    assert.match(system(h), /notes\nMine\n.*REASONIX.md\)\nFirst 规则\nline\n.*AGENTS.md\)\nSecond$/s);
    assert.doesNotMatch(system(h), /Unused/);
  });

  it("reach a running chat as a note when they change, and the next chat's prefix", async () => {
    const h = await startChat({ files: { "REASONIX.md": "Use tabs.\n" } });
    await h.send("One");
    const noteAfter = async (change) => {
      change();
      await h.send("Next");
      return h.sim.requests.at(-1).body.messages.at(-2).content;
    };
    assert.match(
      await noteAfter(() => h.write("REASONIX.md", "Use tabs.\nNo semicolons.\n")),
      /added at the end:\nNo semicolons.</,
    );
    assert.match(await noteAfter(() => fs.rmSync(path.join(h.root, "REASONIX.md"))), /Project notes no longer apply/);
    assert.match(await noteAfter(() => h.write("AGENTS.md", "Use spaces.")), /Use spaces/);
    assert.match(await noteAfter(() => h.write("AGENTS.md", "Use both.")), /replace.*Use both/s);
    assert.equal(await noteAfter(() => {}), "OK.");
    assert.ok(h.sim.requests.every((request) => request.extendsPrevious));
    await h.reopen({ name: undefined });
    await h.send("New");
    assert.match(system(h), /Use both/);
  });

  it("are not read through a link to a secret or out of the workspace", async () => {
    const h = await startChat({ files: { ".env": "TOKEN=inside" } });
    fs.symlinkSync(path.join(h.root, ".env"), path.join(h.root, "REASONIX.md"));
    fs.symlinkSync(path.join(scratchFolder({ "a.md": "TOKEN=outside" }), "a.md"), path.join(h.root, "AGENTS.md"));
    await h.send("One");
    await h.send("Two");
    assert.doesNotMatch(h.sent(), /TOKEN/);
    assert.deepEqual(h.notices(), ["file-problem", "file-problem"]);
    assert.match(h.noticesOf(), /may hold secrets.*\n.*outside the workspace/);
  });

  it("are cut or refused past their limits, with a warning", async () => {
    const h = await startChat({
      files: { "REASONIX.md": `${"123456789\n".repeat(MAX_NOTES_LENGTH / 10)}Beyond` },
      homeFiles: { "REASONIX.md": "x".repeat(MAX_LOADED_BYTES + 1) },
    });
    await h.send("Hi");
    assert.match(system(h), /123456789\n+\[The rest of this file is cut off/);
    assert.match(h.noticesOf("file-problem"), /1 MB[^]*REASONIX.md, line 3201/);
  });

  it("can be created and opened from /memory", async () => {
    const h = await startChat({ files: { "AGENTS.md": "Rules" } });
    await h.send("/memory");
    const { rows } = h.items("card")[0];
    assert.deepEqual(
      rows.map(({ label, actions }) => `${label} ${actions[0].label}`),
      ["~/.reasonix/REASONIX.md Create", "AGENTS.md Open"],
    );
    for (const { actions } of rows) await h.chat.dispatch(actions[0].intent);
    assert.deepEqual(
      h.opened.map((opened) => opened.path),
      [path.join(h.home, "REASONIX.md"), path.join(h.root, "AGENTS.md")],
    );
    assert.equal(h.read(h.opened[0].path), "");
  });
});
