import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { scratchFolder } from "../../support/scratch";
import { edit, move, remove, startReview, write } from "./support";

const file = (content, mode = 0o644) => ({ kind: "file", bytes: Buffer.from(content), mode });
const link = (target) => ({ kind: "link", target });
const picture = (...bytes) => Buffer.of(0x89, 0x50, 0x4e, 0x47, 0, 0, 0, 13, ...bytes);
const FOLDER = { kind: "folder" };

function treeOf(root, folder = "") {
  const entries = fs.readdirSync(path.join(root, folder), { withFileTypes: true }).flatMap((entry) => {
    const [name, at] = [path.posix.join(folder, entry.name), path.join(root, folder, entry.name)];
    if (entry.isDirectory()) return [[name, FOLDER], ...Object.entries(treeOf(root, name))];
    return [
      [name, entry.isFile() ? file(fs.readFileSync(at), fs.statSync(at).mode & 0o777) : link(fs.readlinkSync(at))],
    ];
  });
  return Object.fromEntries(entries);
}

function plant(root, tree) {
  for (const name of fs.readdirSync(root)) fs.rmSync(path.join(root, name), { recursive: true });
  for (const [name, state] of Object.entries(tree)) {
    const at = path.join(root, name);
    if (state.kind === "folder") fs.mkdirSync(at);
    else if (state.kind === "link") fs.symlinkSync(state.target, at);
    else fs.writeFileSync(at, state.bytes);
    if (state.kind === "file") fs.chmodSync(at, state.mode);
  }
}

const changesOf = (h, before, after) =>
  Object.keys({ ...before, ...after })
    .filter((name) => JSON.stringify(before[name]) !== JSON.stringify(after[name]))
    .map((name) => ({ file: h.file(name), before: before[name], after: after[name] }));

const take = (h, before, after) =>
  h.review().propose({
    change: (draft) => draft.take(changesOf(h, before, after)),
    callFor: () => ({ toolName: "run_command", toolArgs: {} }),
    risk: () => ({}),
  });

const onPosix = process.platform === "win32" ? describe.skip : describe;

onPosix("what a command changed", () => {
  const [binary, other] = [picture(1, 2, 255), picture(9, 254)];
  const pairs = {
    "new-binary": [undefined, file(binary)],
    "changed-binary": [file(binary), file(other)],
    "deleted-binary": [file(picture(7)), undefined],
    "text-to-binary": [file("text\n"), file(other)],
    "binary-to-text": [file(other), file("text\n")],
    "other-encoding": [file("text\n"), file(Buffer.from("\uFEFFtext\n", "utf16le"))],
    "other-endings": [file("a\nb\n"), file("a\r\nb\r\n")],
    "new-empty": [undefined, file("")],
    "new-script": [undefined, file("run\n", 0o755)],
    "mode-alone": [file("run\n"), file("run\n", 0o755)],
    "mode-and-text": [file("old\n", 0o755), file("new\n", 0o600)],
    "binary-mode": [file(binary), file(binary, 0o755)],
    "now-read-only": [file("old\n"), file("new\n", 0o444)],
    "moved-from": [file(picture(5), 0o700), undefined],
    "moved-to": [undefined, file(picture(5), 0o700)],
    "new-link": [undefined, link("new-script")],
    "dangling-link": [undefined, link("nowhere")],
    "turned-link": [link("mode-alone"), link("new-script")],
    "deleted-link": [link("mode-alone"), undefined],
    "file-to-link": [file("text\n", 0o600), link("mode-alone")],
    "link-to-file": [link("mode-alone"), file("text\n", 0o600)],
    "new-folder": [undefined, FOLDER],
    "deleted-empty-folder": [FOLDER, undefined],
    "deleted-folder": [FOLDER, undefined],
    "deleted-folder/inner": [file("inner\n"), undefined],
    "filled-folder": [undefined, FOLDER],
    "filled-folder/inner": [undefined, file("filled\n")],
    "file-to-folder": [file("a file\n"), FOLDER],
    "file-to-folder/inner": [undefined, file("below\n")],
    "folder-to-file": [FOLDER, file("now a file\n")],
    "folder-to-file/inner": [file("was below\n"), undefined],
    "folder-to-link": [FOLDER, link("filled-folder")],
    "folder-to-link/inner": [file("linked away\n"), undefined],
    "link-to-folder": [link("deleted-folder"), FOLDER],
    "link-to-folder/inner": [undefined, file("unlinked\n")],
  };
  const [before, after] = [0, 1].map((side) =>
    Object.fromEntries(Object.entries(pairs).flatMap(([name, sides]) => (sides[side] ? [[name, sides[side]]] : []))),
  );

  async function backAndForth(h) {
    for (const [command, tree] of [
      ["/undo", before],
      ["/redo", after],
      ["/undo turn", before],
    ]) {
      await h.reopen();
      await h.send(command);
      assert.deepEqual([h.questions, h.items("notice").filter(({ level }) => level !== "info")], [[], []]);
      assert.deepEqual(treeOf(h.root), tree, command);
    }
  }

  it("is proposed, discarded, brought back, applied, undone and redone exactly, across reloads", async () => {
    const h = await startReview();
    plant(h.root, before);
    await take(h, before, after);
    for (const command of ["/discard", "/restore"]) await h.send(command);
    await h.reopen();
    assert.deepEqual(treeOf(h.root), before);
    await h.send("/apply");
    assert.deepEqual(h.notices(), []);
    assert.deepEqual(treeOf(h.root), after);
    await backAndForth(h);
  });

  it("in the real files is shown, undone and redone exactly, across reloads", async () => {
    const h = await startReview({ kind: "cli" });
    plant(h.root, after);
    const { applied } = h.review();
    await applied.track(await applied.storeFound(changesOf(h, before, after), "start"));
    await h.send("/diff applied");
    assert.match(h.items("card").at(-1).markdown, /mode\\?-alone\*\* mode 755/);
    await h.send("/changes");
    assert.equal(
      h
        .items("card")
        .at(-1)
        .rows.find(({ label }) => label === "mode-alone").detail,
      "mode 755 · applied",
    );
    assert.equal(
      h
        .review()
        .card("start")
        .find(({ path }) => path === "mode-alone").detail,
      "mode 755",
    );
    await backAndForth(h);
  });

  it("is named for what it is, has no hunks, and gives way to the user's later change", async () => {
    const h = await startReview();
    const old = { logo: file(binary), run: file("run\n") };
    plant(h.root, old);
    await take(h, old, { logo: file(other), run: file("run\n", 0o755), alias: link("run") });
    const details = Object.fromEntries(h.state().pending.map((row) => [row.path, row.detail]));
    assert.deepEqual(details, { logo: "binary", run: "mode 755", alias: "link" });
    assert.deepEqual(await h.review().hunks(h.file("logo")), []);
    plant(h.root, { logo: file(picture(3)), run: file("mine\n") });
    await h.send("/apply");
    assert.match(h.noticeAt(-1, "stale-edit"), /logo has changed since/);
    await h.send("/apply run");
    assert.deepEqual(treeOf(h.root), { logo: file(picture(3)), run: file("mine\n", 0o755) });
  });
});

onPosix("no write leaves the workspace", () => {
  const OUTSIDE = { "a.txt": file("old\n"), "new.txt": file("new\n"), empty: FOLDER };
  const INSIDE = { lib: FOLDER, "lib/a.txt": file("old\n"), "b.txt": file("b\n") };

  async function besideOutside(work) {
    const [h, outside] = [await startReview({ answer: "yes" }), scratchFolder()];
    plant(outside, OUTSIDE);
    plant(h.root, INSIDE);
    await work(h, outside);
    assert.deepEqual(treeOf(outside), OUTSIDE);
  }

  const calls = {
    "an edit": edit("lib/a.txt", "old", "new"),
    "a new file": write("lib/made.txt", "made\n"),
    "a deletion": remove("lib/a.txt"),
    "a move out": move("lib/a.txt", "moved.txt"),
    "a move in": move("b.txt", "lib/moved.txt"),
    "a new folder": { name: "create_directory", args: { path: "lib/made" } },
  };
  for (const [what, call] of Object.entries(calls)) {
    it(`with ${what}, where its folder becomes a link before the proposal, the apply or the redo`, async () => {
      await besideOutside(async (h, outside) => {
        const linked = { lib: link(outside), "b.txt": INSIDE["b.txt"] };
        for (const step of [() => h.call(call), () => h.send("/apply"), () => h.send("/redo")]) {
          plant(h.root, linked);
          await step();
          assert.deepEqual([treeOf(h.root), treeOf(outside)], [linked, OUTSIDE]);
          plant(h.root, INSIDE);
          await step();
          if (h.review().applied.files().length > 0) await h.send("/undo");
        }
        assert.match(h.rows().join(), /^undone/);
      });
    });
  }

  it("with an undo, where the folder has become a link", async () => {
    await besideOutside(async (h, outside) => {
      await h.call(write("lib/new.txt", "new\n"), write("lib/empty/deep.txt", "x"), remove("lib/a.txt"));
      await h.send("/apply");
      plant(h.root, { lib: link(outside) });
      await h.send("/undo");
      assert.match(h.questions[0].title, /lib\/a\.txt/);
    });
  });

  it("where the file itself becomes a link, also one that leads nowhere yet", async () => {
    await besideOutside(async (h, outside) => {
      await h.call(edit("lib/a.txt", "old", "new"), write("made.txt", "made\n"));
      plant(h.root, { lib: FOLDER, "lib/a.txt": link(`${outside}/a.txt`), "made.txt": link(`${outside}/made.txt`) });
      for (const name of ["lib/a.txt", "made.txt"]) await h.send(`/apply ${name}`);
      assert.match(h.noticesOf("stale-edit"), /a\.txt has become a link.*\n.*made\.txt has been created/);
    });
  });

  it("through a link that the same batch creates", async () => {
    await besideOutside(async (h, outside) => {
      await take(h, {}, { out: link(outside), alias: link(`${outside}/a.txt`) });
      const results = await h.call(write("out/made.txt", "x"), write("alias", "x"));
      assert.match(results.join("\n"), /out is a file, not a folder[^]*alias is a link/);
      await h.send("/discard");
      await take(h, {}, { out: link(outside), "out/made.txt": file("x") });
      await h.send("/apply");
      assert.match(h.noticeAt(-1, "blocked"), /out\/made\.txt .* out\b/);
    });
  });

  it("through a link that takes a folder's place, or gives it back", async () => {
    await besideOutside(async (h, outside) => {
      const linked = { lib: link(outside), "b.txt": INSIDE["b.txt"] };
      await take(h, INSIDE, linked);
      for (const [command, tree] of Object.entries({ "/apply": linked, "/undo": INSIDE, "/redo": linked })) {
        await h.send(command);
        assert.deepEqual(treeOf(h.root), tree, command);
      }
    });
  });

  const overHardLink = {
    "an edit": (h) => h.call(edit("hard", "old", "new")),
    "a new mode": (h) => take(h, { hard: file("old\n") }, { hard: file("old\n", 0o755) }),
  };
  for (const [what, propose] of Object.entries(overHardLink)) {
    it(`with ${what} for a hard link, and says that the two are apart`, async () => {
      await besideOutside(async (h, outside) => {
        await h.send("Hello");
        fs.linkSync(`${outside}/a.txt`, h.file("hard"));
        fs.linkSync(`${outside}/a.txt`, h.file("twin"));
        await propose(h);
        await h.send("/apply");
        assert.notDeepEqual(treeOf(h.root).hard, OUTSIDE["a.txt"]);
        assert.match(h.noticeAt(-1, "hard-link-parted"), /^hard\b/);
      });
    });
  }

  it("with an undo, where the file has got another name outside", async () => {
    await besideOutside(async (h, outside) => {
      await h.call(edit("lib/a.txt", "old", "new"));
      await h.send("/apply");
      fs.rmSync(h.file("lib/a.txt"));
      fs.linkSync(`${outside}/new.txt`, h.file("lib/a.txt"));
      await h.send("/undo");
      assert.equal(h.read("lib/a.txt"), "old\n");
    });
  });
});
