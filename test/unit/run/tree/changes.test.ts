import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import fc from "fast-check";
import { CHANGE_LIMITS } from "../../../../src/run/runner";
import { needing } from "../../../support/pairings";
import { runCleanUps, writeFiles } from "../../../support/scratch";
import { COMMIT_ALL, describeOnLinux, file, project, snapshot, tooLargeToCopy } from "./support";

const none = undefined;

describeOnLinux("sandbox: changes", () => {
  it("shows the layer at the project's real path, and leaves the disk alone", async () => {
    const p = project({ "a.txt": "disk", "gone.txt": "x", "old/b": "b" });
    const before = snapshot(p.root);
    p.edit("a.txt", "edited ");
    p.edit("new/deep/run.sh", file("echo ran", 0o755));
    p.edit("new/never-existed", none);
    p.edit("link", { kind: "link", target: "a.txt" });
    for (const name of ["gone.txt", "old/b", "old"]) p.edit(name, none);
    const { output, changes } = await p.ok("pwd -P; ls . new; cat link; new/deep/run.sh");
    assert.equal(output, `${p.root}\n.:\na.txt\nlink\nnew\n\nnew:\ndeep\nedited ran\n`);
    assert.deepEqual(changes, []);
    assert.equal(await p.says("pwd", { cwd: p.at("new/deep") }), p.at("new/deep"));
    assert.deepEqual(snapshot(p.root), before);
  });

  it("gives bytes, modes, links, moves and empty folders against what the command saw", async () => {
    const p = project({ a: "disk", b: "b", c: "c", d: "d", same: "same", touched: "t" });
    p.edit("a", "layer");
    const { changed } = await p.ok(
      "printf + >> a; chmod 755 b; mv c moved; rm d; ln -s a d; printf '\\377\\0' > bin; mkdir -p x/empty; " +
        "printf same > same; touch touched",
    );
    assert.deepEqual(changed, {
      a: ["layer", "layer+"],
      b: ["b", "b (755)"],
      bin: [none, "\xff\0"],
      c: ["c", none],
      d: ["d", "-> a"],
      moved: [none, "c"],
      "x/empty": [none, "folder"],
    });
  });

  it("gives a deleted folder as its files, also when it is made again", async () => {
    const p = project({ "gone/a": "a", "gone/sub/b": "b", "anew/kept": "k", "anew/lost": "l", "anew/sub/c": "c" });
    p.edit("gone/pending", "p");
    const { changed } = await p.ok("rm -r gone anew; mkdir -p anew/sub; printf k > anew/kept");
    assert.deepEqual(changed, {
      "anew/lost": ["l", none],
      "anew/sub/c": ["c", none],
      "gone/a": ["a", none],
      "gone/pending": ["p", none],
      "gone/sub/b": ["b", none],
      "gone/sub": ["folder", none],
      gone: ["folder", none],
    });
  });

  it("leaves the tree that a plain shell leaves, over any run of commands", async () => {
    const name = fc.constantFrom("a", "b", "d", "d/a", "d/e", "d/e/a", "n", "n/a");
    const step = fc.oneof(
      name.map((x) => `echo $((i += 1)) >> ${x}`),
      name.map((x) => `rm -rf ${x}`),
      name.map((x) => `mkdir -p ${x}`),
      name.map((x) => `rm -rf ${x}; mkdir ${x}`),
      name.map((x) => `[ -f ${x} ] && chmod 700 ${x}`),
      name.map((x) => `ln -sT nowhere/at/all ${x}`),
      fc.tuple(name, name).map(([x, y]) => `[ -e ${y} ] || mv -T ${x} ${y}`),
    );
    const commands = fc.array(fc.array(step, { minLength: 1, maxLength: 5 }), { minLength: 2, maxLength: 3 });
    const files = { a: "a", b: "b", "d/a": "da", "d/e/a": "dea" };
    const property = fc.asyncProperty(commands, async (scripts) => {
      const p = project(files);
      const plain = path.join(p.base, "plain");
      writeFiles(plain, files);
      for (const steps of scripts) {
        const script = `set +e; ${steps.map((each) => `(${each})`).join("; ")}; true`;
        p.real(script, plain);
        assert.deepEqual((await p.ok(script)).leftOut, []);
      }
      const listing = "find . -printf '%p %y %m %l\\n' | sort; find . -type f | sort | xargs -r cat";
      assert.equal((await p.ok(listing)).output, p.real(listing, plain));
      for (const [target, state] of [...p.layer].sort(([a], [b]) => (a < b ? -1 : 1))) {
        if (!state && !fs.existsSync(`${path.dirname(target)}/.`)) continue;
        fs.mkdirSync(path.dirname(target), { recursive: true });
        const isFolder = fs.lstatSync(target, { throwIfNoEntry: false })?.isDirectory();
        if (!isFolder || state?.kind !== "folder") fs.rmSync(target, { recursive: true, force: true });
        if (state?.kind === "file") fs.writeFileSync(target, state.bytes, { mode: state.mode });
        if (state?.kind === "link") fs.symlinkSync(state.target, target);
        if (state?.kind === "folder") fs.mkdirSync(target, { recursive: true });
      }
      assert.deepEqual(snapshot(p.root), snapshot(plain));
    });
    await fc.assert(property.afterEach(runCleanUps), { seed: 12, numRuns: 10 });
  });

  it("follows no link that a command or the layer puts in a folder's place", async () => {
    const p = project({ "d/a": "a" });
    writeFiles(p.base, { "other/a": "other" });
    fs.symlinkSync(path.join(p.base, "other"), p.at("l"));
    const { changed } = await p.ok(`rm -r d l; ln -s '${p.base}/other' d; mkdir l; printf new > l/a`);
    assert.deepEqual(
      [changed["d/a"], changed["l/a"]],
      [
        ["a", none],
        [none, "new"],
      ],
    );
    assert.equal(await p.says("cat d/a l/a"), "othernew");
    p.edit("d/b", "b");
    await p.ok("true");
    assert.deepEqual(snapshot(path.join(p.base, "other")), { a: "other" });
  });

  it("works in several roots, one of them under /tmp and opened through a link", async () => {
    const p = project({ a: "a" }, ({ base, top }) => {
      writeFiles(base, { "second/b": "b" });
      fs.symlinkSync("second", path.join(base, "link"));
      return { roots: [path.join(base, "link"), top] };
    });
    p.edit("b", "edited");
    const { changes, output } = await p.ok(`pwd; cat b >> '${p.top}/a'; rm b`);
    assert.equal(output.trim(), p.root);
    assert.deepEqual(changes, [
      { file: path.join(p.base, "link/b"), before: file("edited"), after: none },
      { file: path.join(p.top, "a"), before: file("a"), after: file("aedited") },
    ]);
  });

  needing("namespaces").it("drops every write when it is told to", async () => {
    const p = project({ a: "a" });
    await p.ok(`echo kept > ${p.base}-t`);
    const script = `cat ${p.base}-t; rm a ${p.base}-t; mkdir node_modules; touch node_modules/x ~/x`;
    const { changes, output } = await p.ok(script, { writes: "drop" });
    assert.deepEqual([changes, output], [[], "kept\n"]);
    assert.equal(await p.says(`ls; cat ${p.base}-t; test ! -e ~/x`), "a\nkept");
  });

  it("ignores by git's rules, with and without git, but never a tracked or a proposed file", async () => {
    const files = { ".gitignore": "*.log\nout/\n!keep.log\n", "out/tracked": "t", "sub/.gitignore": "/local\n" };
    const script =
      "for f in a.log keep.log out/new out/tracked out/proposed sub/local local mine global; do echo >> $f; done";
    for (const withGit of [true, false]) {
      const p = project(files);
      writeFiles(p.home, { ".config/git/ignore": "global\n" });
      if (withGit) p.real(`${COMMIT_ALL}; git add -f out/tracked; echo mine > .git/info/exclude`);
      p.edit("out/proposed", "p");
      const names = Object.keys((await p.ok(script)).changed).sort();
      assert.deepEqual(
        names,
        ["keep.log", "local", "out/proposed", ...(withGit ? ["out/tracked"] : ["mine", "global"])].sort(),
      );
    }
  });

  it("takes dependencies and caches for output where nothing ignores them", async () => {
    const p = project();
    const made = "node_modules/x/i.js __pycache__/a.pyc env/pyvenv.cfg env/bin/python target/CACHEDIR.TAG";
    const { changes, leftOut } = await p.ok(`for f in ${made}; do mkdir -p $(dirname $f); echo > $f; done`);
    assert.deepEqual([changes, leftOut], [[], []]);
    await p.ok(`ls ${made}`);
  });

  needing("an overlay").it("names large and special files, and reads what has no permissions", async () => {
    const p = project({ big: "", "old/a": "" });
    fs.truncateSync(p.at("big"), CHANGE_LIMITS.fileBytes + 1);
    const { changed, left } = await p.ok(
      `truncate -s ${CHANGE_LIMITS.fileBytes + 1} huge; mkfifo pipe; touch "$(printf 'x\\377')"; ` +
        "mkdir shut; printf s > shut/s; chmod 0 shut/s shut old",
    );
    assert.deepEqual(changed, { "shut/s": [none, "s (0)"] });
    assert.deepEqual(left, [
      { name: "huge", reason: "large", kept: true },
      { name: "pipe", reason: "special", kept: true },
      { name: "x\ufffd", reason: "special", kept: true },
    ]);
    assert.equal(await p.says("ls; rm huge"), "big\nhuge\nold\npipe\nshut\nx\ufffd");
    assert.equal(await p.says("ls"), "big\nold\npipe\nshut\nx\ufffd");
  });

  needing("an overlay").it("refuses a command whole that moves a large file of the user's", async () => {
    const p = project({ a: "a", big: "" });
    fs.truncateSync(p.at("big"), CHANGE_LIMITS.fileBytes + 1);
    const { changes, left } = await p.ok("mkdir assets; mv big assets; echo assets/big > a");
    assert.deepEqual([changes, left.at(-1)], [[], { name: "big", reason: "large", kept: false }]);
    assert.equal(await p.says("find * -type f; cat a"), "a\nbig\na");
  });

  it("keeps the ignored files of a deleted folder deleted when an edit makes it again", async () => {
    const p = project({ ".gitignore": "*.db", "src/a": "", "src/dev.db": "" });
    await p.ok("rm -r src");
    p.layer.delete(p.at("src"));
    p.edit("src/new", "");
    assert.equal(await p.says("ls src"), "new");
  });

  it("sets a flood of new files aside by its folder, and takes nothing of any other flood", async () => {
    const p = project({ a: "a" });
    const count = CHANGE_LIMITS.bytes / 2 ** 24 + 1;
    const inFolder = await p.ok(
      `mkdir site few; touch few/x; (cd site; seq ${count} | xargs truncate -s 16M); echo >> a`,
    );
    assert.deepEqual(Object.keys(inFolder.changed), ["a", "few/x"]);
    assert.deepEqual(inFolder.left, [{ name: "site", reason: "many", kept: true }]);
    const loose = await p.ok(`ls site | wc -l; seq ${count} | xargs truncate -s 16M`);
    assert.deepEqual([loose.output.trim(), loose.changes], [String(count), []]);
    assert.deepEqual(loose.left, [{ name: "", reason: "many", kept: false }]);
    assert.equal(await p.says("ls"), "a\nfew\nsite");
  });

  for (const [what, meanwhile, seen] of [
    ["saved", "printf typed > d/a", "d/a:typed\nd/b:b"],
    ["deleted", "rm d/a", "d/b:b"],
    ["moved", "mv d/a d/c", "d/b:b\nd/c:old"],
  ]) {
    for (const size of ["small", "large"]) {
      it(`refuses a command's changes whole where the user has ${what} one of its files, in a ${size} project`, async () => {
        const p = project({ "d/a": "old", "d/b": "b" });
        if (size === "large") tooLargeToCopy(p.at("d"));
        const stop = new AbortController();
        const command = p.start("echo + >> d/a; echo + >> d/b; touch new; echo wrote; sleep 60", {
          signal: stop.signal,
        });
        await command.prints("wrote");
        p.real(meanwhile);
        stop.abort();
        const { changed, left, ending, notes } = await command.done;
        assert.deepEqual([ending, changed], [{ kind: "stopped" }, {}]);
        assert.deepEqual(left, [{ name: "d/a", reason: "raced", kept: false }]);
        assert.match(notes.join(), /none of its changes/);
        assert.equal(await p.says("grep -H . d/?; test ! -e new"), seen);
      });
    }
  }

  it("takes back the changes that the next layer lacks", async () => {
    const p = project({ a: "a", "d/e/b": "b", "d/db.log": "data", ".gitignore": "*.log" });
    const listing = "find . -printf '%p %y %m\\n' | sort; cat a d/e/b d/db.log";
    const before = await p.says(listing);
    await p.ok("echo + >> a; chmod +x a; rm -r d; ln -s a d; mkdir -p n/m; touch n/m/x");
    p.layer.clear();
    assert.equal(await p.says(listing), before);
  });

  it("does not write an unchanged layer file again", async () => {
    const p = project();
    p.edit("a", "a");
    const first = await p.says("stat -c '%i %w' a");
    p.edit("a", "a");
    p.edit("b", { kind: "link", target: "a" });
    assert.equal(await p.says("stat -c '%i %w' a"), first);
  });
});
