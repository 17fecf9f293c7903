import assert from "node:assert/strict";
import fs from "node:fs";
import os from "node:os";
import { onDriveOf } from "../../src/workspace/real-path";
import { afterTest } from "../support/scratch";
import { edit, move, write } from "../unit/proposal/support";
import { call, run, turn } from "../unit/features/shell/support";
import { namesIn, startOnWindows } from "./support";

const DRIVE = os.tmpdir().slice(0, 2).toUpperCase();
/** A share by its form, on no host: as in VS Code, nothing can be read or written through it. */
const SHARE = "\\\\.\\no-such-share\\team";

/** From now on, the system gives the real paths of the scratch folders' drive as it does those of a mapped one. */
function mapDrive() {
  const [{ native }, { realpath }] = [fs.realpathSync, fs.promises];
  const onShare = (real) => real.replace(new RegExp(`^${DRIVE}`, "i"), SHARE);
  afterTest(() => {
    fs.realpathSync.native = native;
    fs.promises.realpath = realpath;
  });
  fs.realpathSync.native = (file) => onShare(native(file));
  fs.promises.realpath = async (file) => onShare(await realpath(file));
}

async function startOnDrive(options) {
  const h = await startOnWindows(options);
  mapDrive();
  await h.reopen({ name: undefined });
  return h;
}

describe("a project on a drive for which Windows gives no real paths", () => {
  it("is read and edited, though not by a short name", async () => {
    const h = await startOnWindows({ files: { "AGENTS.md": "Use tabs.", "a.txt": "one\n" } });
    const [{ native }, { realpath }] = [fs.realpathSync, fs.promises];
    afterTest(() => ([fs.realpathSync.native, fs.promises.realpath] = [native, realpath]));
    fs.realpathSync.native = () => {
      throw Object.assign(new Error("EISDIR: illegal operation on a directory"), { code: "EISDIR" });
    };
    fs.promises.realpath = async (file) => fs.realpathSync.native(file);
    const results = await h.call(edit("a.txt", "one", "two"), write("ENV~1", "x\n"));
    await h.send("/apply");
    assert.deepEqual([h.read("a.txt"), /Use tabs/.test(h.sent()), /EISDIR/.test(results[1])], ["two\n", true, true]);
  });
});

describe("a project and a home on a mapped network drive", () => {
  it("gives its notes, and applies and undoes edits", async () => {
    const h = await startOnDrive({ files: { "AGENTS.md": "Use tabs.", "a.txt": "one\n", "b.txt": "b\n" } });
    await h.call(edit("a.txt", "one", "two"), write("new/c.txt", "c\n"), move("b.txt", "d.txt"));
    assert.match(h.sent(), /Use tabs\./);
    await h.send("/apply");
    assert.deepEqual(
      [h.read("a.txt"), namesIn(h.root)],
      ["two\n", ["AGENTS.md", "a.txt", "d.txt", "new", "new/c.txt"]],
    );
    await h.reopen();
    await h.send("/undo");
    assert.deepEqual([h.read("a.txt"), namesIn(h.root)], ["one\n", ["AGENTS.md", "a.txt", "b.txt"]]);
  });

  it("tracks what a command changed, and takes it back", async () => {
    const h = await startOnDrive({ files: { "a.txt": "one\r\n" }, answer: "yes" });
    assert.match(await run(h, "echo more>>a.txt"), /a\.txt/);
    await h.send("/undo turn");
    assert.equal(h.read("a.txt"), "one\r\n");
  });

  it("runs commands on a copy", async () => {
    const settings = { shell: "cmd", sandbox: true };
    const h = await startOnDrive({ files: { "a.txt": "one\r\n" }, settings, answer: "yes" });
    const command = `type "${h.root}\\a.txt" & echo new>b.txt`;
    assert.match(await turn(h, { calls: [edit("a.txt", "one", "two")] }, call("run_command", { command })), /^two/);
    assert.deepEqual([namesIn(h.root), h.state().pending.length], [["a.txt"], 2]);
  });

  it("still asks before a secret is read, and refuses what is outside", async () => {
    const h = await startOnDrive({ files: { ".env": "TOKEN=fake-123456789\n" } });
    await turn(h, call("read_file", { path: ".env" }));
    assert.deepEqual(
      h.questions.map(({ title }) => title),
      ["Let the model read .env?"],
    );
    assert.match(await turn(h, call("read_file", { path: "..\\other.txt" })), /outside the workspace/);
  });

  it("spells a repository's top with the drive's letter, unless it is on another share", () => {
    mapDrive();
    const tops = [`${SHARE}\\p`, `${SHARE}\\`, `${SHARE}-other\\p`];
    assert.deepEqual(
      tops.map((top) => onDriveOf(`${DRIVE.toLowerCase()}\\p\\src`, top)),
      [`${DRIVE}\\p`, `${DRIVE}\\`, tops[2]],
    );
  });
});
