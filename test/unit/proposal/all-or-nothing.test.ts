import assert from "node:assert/strict";
import { execFile, spawnSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { projectHash } from "../../../src/support/home";
import { afterTest, scratchFolder, writeFiles } from "../../support/scratch";
import { Buffers, edit, remove, startReview, write } from "./support";

const BEFORE = { "a.txt": "a old\n", "b.txt": "b old\n", "gone.txt": "gone\n" };
const AFTER = { "a.txt": "a new\n", "b.txt": "b new\n", "lib/c.txt": "c\n" };

function snapshot(root) {
  const files = fs.readdirSync(root, { recursive: true }).filter((name) => fs.statSync(path.join(root, name)).isFile());
  return Object.fromEntries(files.map((name) => [name, fs.readFileSync(path.join(root, name), "utf8")]));
}

const journals = (h) => path.join(h.home, "pair", "journal", projectHash(h.root));

async function proposeBatch(options = {}) {
  const h = await startReview({ files: BEFORE, ...options });
  await h.call(edit("a.txt", "old", "new"), write("lib/c.txt", "c\n"), edit("b.txt", "old", "new"), remove("gone.txt"));
  return h;
}

async function killApply(h, fatal) {
  const args = ["--import=tsx", path.join(__dirname, "crashing-apply.ts"), h.root, h.home, h.chat.name, fatal];
  const error = await new Promise((resolve) => execFile(process.execPath, args, resolve));
  assert.equal(error?.signal, "SIGKILL", String(error));
  // The dead process's lock runs out after some seconds, which the test need not sit through.
  fs.utimesSync(path.join(h.home, "pair", "journal", "apply.lock"), 0, 0);
}

function smallDisk(test) {
  const folder = scratchFolder();
  if (spawnSync("mount", ["-t", "tmpfs", "-o", "size=512k", "tmpfs", folder]).status === 0) {
    afterTest(() => spawnSync("umount", ["-l", folder]));
    return folder;
  }
  console.log("Skipped: a full disk needs the right to mount a tmpfs.");
  return test.skip();
}

function fill(folder, spared) {
  const filler = path.join(folder, "filler");
  assert.throws(() => fs.writeFileSync(filler, Buffer.alloc(1 << 20)), { code: "ENOSPC" });
  fs.truncateSync(filler, fs.statSync(filler).size - spared);
  return () => fs.rmSync(filler);
}

describe("a batch is all or nothing", function () {
  this.timeout(90_000);

  it("with a read-only file", async () => {
    const h = await proposeBatch();
    fs.chmodSync(h.file("b.txt"), 0o444);
    await h.send("/apply");
    assert.match(h.noticeAt(-1, "read-only"), /b\.txt/);
    assert.deepEqual([snapshot(h.root), h.state().pending.length], [BEFORE, 4]);
  });

  it("when the editor refuses its part, after the other files were written", async () => {
    const documents = Object.assign(new Buffers(), { edit: () => Promise.reject(new Error("The editor refused.")) });
    const h = await proposeBatch({ frontEnd: { documents } });
    documents.type(h.file("b.txt"), "b old\ntyped\n");
    await h.send("/apply");
    assert.equal(h.noticeAt(-1, "failed"), "The editor refused.");
    assert.deepEqual([snapshot(h.root), h.exists("lib"), fs.readdirSync(journals(h))], [BEFORE, false, []]);
  });

  for (const place of ["root", "home"]) {
    it(`when the disk of the ${place} is full`, async function () {
      const disk = smallDisk(this);
      // The sandbox's proof would free its room in the home at some later moment.
      const h = await proposeBatch({ [place]: path.join(disk, place), settings: { sandbox: false } });
      const free = fill(disk, place === "root" ? 4096 : 0);
      await h.send("/apply");
      assert.equal(h.notices().at(-1), "disk-full");
      assert.deepEqual([snapshot(h.root), h.exists("lib")], [BEFORE, false]);
      free();
      await h.send("/apply");
      assert.deepEqual(snapshot(h.root), AFTER);
    });
  }

  const moments = { "while the journal is written": "writeFile .*journal", "between two files": "rename .*b\\.txt" };
  for (const [moment, fatal] of Object.entries(moments)) {
    it(`after kill -9 ${moment}`, async () => {
      const h = await proposeBatch();
      await killApply(h, fatal);
      await h.reopen();
      assert.deepEqual([snapshot(h.root), h.exists("lib"), fs.readdirSync(journals(h))], [BEFORE, false, []]);
      await h.send("/apply");
      assert.deepEqual(snapshot(h.root), AFTER);
    });
  }

  it("after kill -9 inside a file that is written in place, keeping what the user changed since", async () => {
    const h = await proposeBatch();
    fs.linkSync(h.file("b.txt"), h.file("twin"));
    await killApply(h, "^writeFile .*b\\.txt$");
    assert.equal(h.read("b.txt"), "b ");
    h.write("a.txt", "mine\n");
    await h.reopen({ name: undefined });
    assert.equal(h.notices()[0], "write-interrupted");
    assert.deepEqual(snapshot(h.root), { ...BEFORE, "a.txt": "mine\n", twin: BEFORE["b.txt"] });
  });

  it("after kill -9 between the last file and the chat's record, even if another chat opens first", async () => {
    const h = await proposeBatch();
    await killApply(h, "rename .*c\\.txt|afterwards");
    await startReview({ root: h.root, home: h.home, sim: h.sim });
    await h.reopen();
    assert.deepEqual([snapshot(h.root), h.state().pending, fs.readdirSync(journals(h))], [AFTER, [], []]);
    await h.send("/undo");
    assert.deepEqual(snapshot(h.root), BEFORE);
  });

  it("leaves a journal of a newer format untouched", async () => {
    const h = await startReview();
    const journal = { [`${process.pid}-abc.json`]: '{"format":5}' };
    writeFiles(journals(h), journal);
    await h.reopen();
    assert.match(h.noticeAt(0, "not-taken-back"), /newer version/);
    assert.deepEqual(snapshot(journals(h)), journal);
  });
});
