import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import { randomUUID } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import { mock } from "node:test";
import fc from "fast-check";
import { Tracker, TRACKING_LIMITS } from "../../../../src/run/tracking/tracker";
import { asIfLarge, comeToRest } from "../../../support/large";
import { afterTest, scratchFolder, writeFiles } from "../../../support/scratch";
import { commitEverything, git, GIT_ENV, posixOnly, project } from "../../features/shell/support";

function sh(cwd, command) {
  execFileSync("sh", ["-c", command], { cwd, env: GIT_ENV, stdio: "pipe" });
}

function repository(files) {
  const root = project(files);
  commitEverything(root);
  return root;
}

const shown = (state) => (!state ? "-" : state.kind === "file" ? `${state.bytes}` : (state.target ?? "/"));

function track(root, { limits = {}, ...options }: Record<string, object | string> = {}) {
  const tracker = new Tracker({
    roots: [root],
    storage: path.join(scratchFolder(), "tracking"),
    env: { ...GIT_ENV, HOME: scratchFolder() },
    limits: { ...TRACKING_LIMITS, ...(limits as object) },
    ...options,
  });
  afterTest(() => tracker.dispose());
  /** Each path as "before > after", or why it was left out. */
  const summary = (result) =>
    result.kind === "untracked"
      ? result.reason
      : Object.fromEntries([
          ...result.changes.map((c) => [path.relative(root, c.file), `${shown(c.before)} > ${shown(c.after)}`]),
          ...result.leftOut.map(({ file, reason }) => [path.relative(root, file), reason]),
        ]);
  const result = async (command) => {
    const tracked = await tracker.begin();
    if (typeof command === "string") sh(root, command);
    else command();
    return tracked.finish();
  };
  return { tracker, summary, result, run: async (command) => summary(await result(command)) };
}

function tree(folder, skipped = ".git") {
  return fs.readdirSync(folder).flatMap((name) => {
    const file = path.join(folder, name);
    const stats = fs.lstatSync(file);
    if (name === skipped) return [];
    if (stats.isDirectory()) return [file, ...tree(file, skipped)];
    return [`${file} ${stats.isFile() ? `${stats.mode} ${fs.readFileSync(file, "hex")}` : fs.readlinkSync(file)}`];
  });
}

function put(changes, side) {
  const other = side === "before" ? "after" : "before";
  for (const change of changes.toReversed()) {
    if (change[other]?.kind === "folder") fs.rmdirSync(change.file);
    else if (change[other]) fs.unlinkSync(change.file);
  }
  for (const { file, [side]: state } of changes) {
    if (state?.kind === "folder") fs.mkdirSync(file);
    if (state?.kind === "link") fs.symlinkSync(state.target, file);
    if (state?.kind === "file") {
      fs.writeFileSync(file, state.bytes);
      fs.chmodSync(file, state.mode);
    }
  }
}

/** Moves the clock on, so that all that is on disk counts as old. */
function later(ms) {
  const now = Date.now;
  const moved = mock.method(Date, "now", () => now() + ms);
  afterTest(() => moved.mock.restore());
}

describe("tracking what a real command changes", () => {
  before(function () {
    posixOnly(this);
  });

  it("gives bytes, modes, links and folders, without a repository and without git", async () => {
    const root = project({ a: "1", "old/b": "2", same: "s", run: "r", swap: "f" });
    const { result, summary } = track(root, { env: { PATH: scratchFolder() } });
    const tracked = await result(
      "printf '\\377\\000' > a; rm -r old swap; mkdir -p new/empty; ln -s ../a swap; touch same; chmod 751 run; mkfifo pipe",
    );
    assert.deepEqual(summary(tracked), {
      a: "1 > \uFFFD\0",
      new: "- > /",
      "new/empty": "- > /",
      old: "/ > -",
      "old/b": "2 > -",
      run: "r > r",
      swap: "f > ../a",
    });
    assert.deepEqual(tracked.changes[0].after.bytes, Buffer.of(255, 0));
    assert.equal(tracked.changes[5].after.mode, 0o751);
  });

  it("starts from the user's latest work, dirty or untracked, and never counts it as the command's", async () => {
    const root = repository({ a: "committed", b: "b" });
    const { run } = track(root);
    assert.deepEqual(await run("true"), {});
    writeFiles(root, { a: "dirty", b: "typed", new: "untracked" });
    assert.deepEqual(await run("printf x > a; rm new"), { a: "dirty > x", new: "untracked > -" });
  });

  it("gives the bytes on disk, whatever git's filters make of them, and runs none", async () => {
    const root = repository({ ".gitattributes": "* text filter=up\n", a: "one\n" });
    writeFiles(root, { a: "one\r\n" });
    git(root, "config", "core.autocrlf", "true");
    git(root, "config", "filter.up.clean", "touch ran; tr a-z A-Z");
    git(root, "config", "core.fsmonitor", "touch ran");
    assert.deepEqual(await track(root).run("printf 'one\\n' > a"), { a: "one\r\n > one\n" });
    assert.ok(!fs.existsSync(path.join(root, "ran")));
  });

  it("sees a change that keeps the size and sets the time back", async () => {
    const root = project({ a: "1" });
    const { run } = track(root);
    sh(root, "touch -t 202001010000 a");
    assert.deepEqual(await run("printf 2 > a; touch -t 202001010000 a"), { a: "1 > 2" });
  });

  it("sees changes within one tick of a coarse clock", async () => {
    const root = project({ a: "1" });
    const [lstat, tick] = [fs.lstatSync, Math.floor(Date.now() / 1000) * 1000];
    afterTest(() => mock.restoreAll());
    mock.method(Date, "now", () => tick + 1500);
    mock.method(fs, "lstatSync", (file) => Object.assign(lstat(file), { mtimeMs: tick, ctimeMs: tick }));
    assert.deepEqual(await track(root).run("printf 2 > a; printf 3 > b"), { a: "1 > 2", b: "- > 3" });
  });

  it("reads only the files and folders that changed, once it is warm", async () => {
    const root = project({ "a/1": "1", "a/2": "2", "b/3": "3" });
    later(10_000);
    const { run } = track(root);
    await run("true");
    const spies = [mock.method(fs, "openSync"), mock.method(fs, "readdirSync")];
    afterTest(() => spies.forEach((spy) => spy.mock.restore()));
    assert.deepEqual(await run("printf new > b/4"), { "b/4": "- > new" });
    const read = spies.flatMap((spy) => spy.mock.calls.map((call) => path.relative(root, `${call.arguments[0]}`)));
    // The spies see the whole process, in which an earlier test's sandbox may still be tidying up.
    assert.deepEqual(
      read.filter((name) => !name.startsWith("..")),
      ["b/4", "b"],
    );
  });

  it("finds each write in a large project, though it looks only at what was written lately", async function () {
    if (process.platform !== "linux") this.skip();
    asIfLarge();
    const root = project({ "a/x/f": "a", "b/x/f": "b", "d/same": "1", "d/written": "1", "gone/f": "1" });
    const { run } = track(root);
    await comeToRest(() => run("true"));
    assert.deepEqual(await run("printf c > a/x/f"), { "a/x/f": "a > c" });
    assert.deepEqual(await run("printf a > a/x/f"), { "a/x/f": "c > a" });
    await comeToRest(() => run("true"));
    const command = "printf 2 > d/written; touch -r d/same d/written; mv a t; mv b a; mv t b";
    assert.deepEqual(await run(command), { "a/x/f": "a > b", "b/x/f": "b > a", "d/written": "1 > 2" });
    assert.deepEqual(await run("rm -r gone"), { gone: "/ > -", "gone/f": "1 > -" });
  });

  it("follows the ignored files that it is asked to, and copies the nearest first", async () => {
    const root = project({ ".gitignore": "*", "a/deep/f": "123", db: "123", skipped: "1" });
    const ignored = { follows: (file) => (file.endsWith("skipped") ? undefined : "copied"), bytes: 5 };
    const { run } = track(root, { limits: { ignored, paths: 1, totalBytes: 1 } });
    assert.deepEqual(await run("rm a/deep/f db skipped"), { "a/deep/f": "large", db: "123 > -" });
  });

  it("follows git's own commands, up to the removal of the repository", async () => {
    const root = repository({ a: "1" });
    const { run } = track(root);
    writeFiles(root, { a: "dirty", u: "mine" });
    assert.deepEqual(await run("git stash -u"), { a: "dirty > 1", u: "mine > -" });
    assert.deepEqual(await run("git stash pop"), { a: "1 > dirty", u: "- > mine" });
    assert.deepEqual(await run("git checkout -b other; git commit -am two"), {});
    assert.deepEqual(await run("git checkout main; git clean -fd"), { a: "dirty > 1", u: "mine > -" });
    assert.deepEqual(await run("git reset --hard other"), { a: "1 > dirty" });
    assert.deepEqual(await run("rm -rf .git a"), { a: "dirty > -" });
  });

  it("writes nothing into the repository", async () => {
    const root = repository({ a: "1" });
    const state = () => tree(path.join(root, ".git")).concat(fs.statSync(path.join(root, ".git")).mtimeMs);
    const before = state();
    assert.deepEqual(await track(root).run("touch a; printf 2 > b"), { b: "- > 2" });
    assert.deepEqual(state(), before);
  });

  it("leaves out what git ignores by any of its files, but not what it tracks all the same", async () => {
    const root = repository({ ".gitignore": "*.log\nbuild/\n", "web/.gitignore": "!build/\n", "web/build/a": "1" });
    writeFiles(root, { "build/kept": "1", ".git/info/exclude": "local\n", "../global": "*.swp\n" });
    git(root, "config", "core.excludesFile", path.join(root, "../global"));
    const { run } = track(root);
    await run("true");
    git(root, "add", "-f", "build/kept");
    const command = `for f in a.log local a.swp build/new build/kept web/build/new web/build/b.log; do printf 2 > $f; done
      mkdir -p node_modules/x .cache; touch node_modules/x/y; echo '*' > .cache/.gitignore`;
    assert.deepEqual(await run(command), { "build/kept": "1 > 2", "web/build/new": "- > 2" });
    assert.deepEqual(await run("rm -r .cache node_modules"), {});
  });

  it("still gives the change to a file that the same command ignores, and then lets it go", async () => {
    const root = repository({ "out/a": "1" });
    git(root, "rm", "-r", "--cached", "out");
    const { run } = track(root);
    assert.deepEqual(await run("printf out > .gitignore; printf 2 > out/a; touch out/new"), {
      ".gitignore": "- > out",
      "out/a": "1 > 2",
    });
    assert.deepEqual(await run("printf 3 > out/a"), {});
  });

  it("never takes a file that is no longer ignored for a new one", async () => {
    const root = project({ ".gitignore": "*.env\nout", "a.env": "mine", "out/deep/b": "1" });
    const { result, run, summary } = track(root);
    const tracked = await result("rm .gitignore; printf 2 > out/deep/b; printf 3 > new.env");
    assert.deepEqual(summary({ ...tracked, leftOut: [] }), { ".gitignore": "*.env\nout > -", "new.env": "- > 3" });
    assert.equal(summary(tracked)["out/deep/b"], "ignored");
    assert.deepEqual(await run("rm a.env"), { "a.env": "mine > -" });
  });

  it("keeps to a root that is a subfolder, under the rules from above unless they hide the root", async () => {
    const top = repository({ ".gitignore": "*.log\n/apps/web/gen\ntmp\n", "apps/web/a": "1", "tmp/a": "1" });
    const command = "for f in a b.log gen ../sibling; do printf 2 > $f; done";
    assert.deepEqual(await track(path.join(top, "apps/web")).run(command), { a: "1 > 2" });
    assert.deepEqual(await track(path.join(top, "tmp")).run("printf 2 > a"), { a: "1 > 2" });
  });

  it("works in a linked worktree, a submodule and a nested repository, each under its own rules", async () => {
    const main = repository({ ".gitignore": "*.log\n" });
    const library = repository({ ".gitignore": "*.o\n", a: "1" });
    const root = path.join(main, "../linked");
    writeFiles(main, { ".git/info/exclude": "local\n" });
    git(main, "worktree", "add", root);
    git(root, "-c", "protocol.file.allow=always", "submodule", "add", library, "sub");
    sh(root, "git init nested; printf 1 > nested/a");
    const command = "for f in local a.log sub/a sub/a.o sub/a.log nested/a; do printf 2 > $f; done";
    assert.deepEqual(await track(root).run(command), { "nested/a": "1 > 2", "sub/a": "1 > 2", "sub/a.log": "- > 2" });
  });

  it("gives each change once with several roots, under the path as it was opened", async () => {
    const real = project({ ".gitignore": "hidden", "hidden/a": "1", "inner/a": "1", "../other/a": "1" });
    const root = path.join(real, "../link");
    fs.symlinkSync(real, root);
    const roots = [root, real, ...["hidden", "inner", "../other"].map((name) => path.join(root, name))];
    const { changes } = await track(root, { roots }).result("for f in hidden inner ../other .; do echo > $f/a; done");
    assert.deepEqual(
      changes.map(({ file }) => path.relative(root, file)),
      ["a", "hidden/a", "inner/a", "../other/a"],
    );
  });

  it("does not follow a link that takes a folder's place, and survives the loss of the root", async () => {
    const root = project({ "d/a": "1", "../outside/a": "other" });
    const { run } = track(root);
    assert.deepEqual(await run("rm -r d; ln -s ../outside d"), { d: "/ > ../outside", "d/a": "1 > -" });
    assert.deepEqual(await run("rm -r ../project"), { "": "/ > -", d: "../outside > -" });
  });

  it("gives each change once and in order when commands overlap", async () => {
    const root = project({ a: "0" });
    const { tracker, summary } = track(root);
    const job = await tracker.begin();
    writeFiles(root, { a: "1" });
    const command = await tracker.begin();
    writeFiles(root, { a: "2" });
    const [result, again] = await Promise.all([command.finish(), command.finish()]);
    writeFiles(root, { a: "3" });
    assert.deepEqual([job.earlier, command.earlier, result, await job.finish()].map(summary), [
      {},
      { a: "0 > 1" },
      { a: "1 > 2" },
      { a: "2 > 3" },
    ]);
    assert.equal(again, result);
  });

  it("takes odd names, and names those that it cannot spell", async () => {
    const names = ["-rf", "a\nb", " x ", "中😀", "a\\b", "*", "...", '"', "__proto__", "\uFFFD", "[a]/!b"];
    const root = project();
    writeFiles(root, Object.fromEntries(names.map((name) => [name, "1"])));
    commitEverything(root);
    const { run } = track(root);
    const written = await run(() => names.forEach((name) => fs.writeFileSync(path.join(root, name), "2")));
    assert.deepEqual(written, Object.fromEntries(names.map((name) => [name, "1 > 2"])));
    if (process.platform !== "linux") return;
    assert.deepEqual(await run("echo > \"$(printf 'caf\\351')\""), { "caf\uFFFD": "name" });
    assert.deepEqual(await run("true"), {});
  });

  it("names a folder or a file that it can no longer read, and calls nothing in it removed", async () => {
    const root = project({ "d/a": "1", f: "1" });
    const { run } = track(root);
    // Modes do not stop the superuser, who may be running this.
    const refuse = (method, name) => {
      const real = fs[method];
      const spy = mock.method(fs, method, (file, ...rest) => {
        if (path.basename(`${file}`) === name) throw Object.assign(new Error(), { code: "EACCES" });
        return real(file, ...rest);
      });
      afterTest(() => spy.mock.restore());
    };
    const command = () => [sh(root, "touch d/b; echo >> f"), refuse("readdirSync", "d"), refuse("openSync", "f")];
    assert.deepEqual(await run(command), { d: "unreadable", f: "unreadable" });
    assert.deepEqual(await run("true"), {});
  });

  it("names the files that are too large, alone or together, and keeps what was lost first", async () => {
    const root = project({ big: "123456", idle: "123456", grows: "1", z: "1234" });
    const { result, summary } = track(root, { limits: { fileBytes: 5, changedBytes: 6 } });
    const tracked = await result("rm big z; printf 123456 > grows; printf 123 > a");
    assert.deepEqual(summary(tracked), { big: "large", grows: "large", z: "1234 > -", a: "total" });
    assert.match(tracked.leftOut.map(({ reason }) => reason).join(), /total,large/);
  });

  it("says that it is not tracking a project past the limits, and starts again once it fits", async () => {
    const root = project({ a: "123", b: "123" });
    assert.equal(await track(root, { limits: { totalBytes: 5 } }).run("true"), "totalBytes");
    const { run, result } = track(root, { limits: { paths: 2 } });
    assert.match((await result("touch c")).message, /more than 2 files and folders\. Add generated folders/);
    assert.equal(await run("rm c"), "paths");
    later(61_000);
    assert.deepEqual(await run("rm b"), { b: "123 > -" });
  });

  it("says why when its storage cannot be used, and when it was closed meanwhile", async () => {
    const root = project({ a: "1" });
    assert.match((await track(root, { storage: path.join(root, "a/x") }).result("true")).message, /not tracked.*a\/x/);
    const { tracker } = track(root);
    const command = await tracker.begin();
    await tracker.dispose();
    assert.equal((await command.finish()).kind, "untracked");
  });

  it("can be stopped while it copies, and starts afresh", async () => {
    const root = project({ a: "1" });
    const { tracker, run } = track(root);
    const stopper = new AbortController();
    let clock = performance.now();
    const slow = mock.method(performance, "now", () => (clock += 100));
    afterTest(() => slow.mock.restore());
    setImmediate(() => stopper.abort());
    await assert.rejects(tracker.begin(stopper.signal), { name: "AbortError" });
    assert.deepEqual(await run("rm a"), { a: "1 > -" });
  });

  it("leaves nothing in its storage, clears what a dead process left, and outlasts the folder", async () => {
    const [dead, live] = [spawnSync("true").pid, process.pid].map((pid) => `${pid}-${randomUUID()}.pack`);
    const storage = scratchFolder({ [dead]: "", [live]: "" });
    const { run } = track(project({ a: "1" }), { storage });
    await run("true");
    assert.deepEqual(fs.readdirSync(storage), [live]);
    assert.deepEqual(await run(`rm -r a '${storage}'`), { a: "1 > -" });
  });

  it("drops old copies as files are rewritten, and keeps the current ones", async () => {
    const root = project({ a: "0000", kept: "kept" });
    const { run } = track(root, { limits: { fileBytes: 4 } });
    const reads = mock.method(fs, "readSync");
    afterTest(() => reads.mock.restore());
    for (let n = 1; n < 20; n++) await run(() => writeFiles(root, { a: `${1000 + n}` }));
    assert.deepEqual(await run("rm a kept"), { a: "1019 > -", kept: "kept > -" });
    assert.ok(Math.max(...reads.mock.calls.map((call) => Number(call.arguments[4] ?? 0))) <= 24);
  });

  it("restores the tree exactly after random commands, and redoes them", async () => {
    const name = fc.constantFrom("a", "b", "d", "d/a", "d/e", "d/e/a", "'x y'", "A");
    const step = fc.oneof(
      fc.tuple(fc.constantFrom("printf 1 >", "printf 2 >", "printf '\\377\\r\\n' >>", "mkdir -p", "rm -rf"), name),
      fc.tuple(fc.constantFrom("chmod 700", "chmod 755", "touch"), name),
      fc.tuple(fc.constantFrom("mv", "cp -R", "ln -sf", "ln"), name, name),
      fc.tuple(
        fc.constant("git"),
        fc.constantFrom("stash -u", "stash pop", "reset --hard", "clean -fd", "add -A", "commit -am x", "checkout @~"),
      ),
      fc.constant(["rm -rf .git"]),
    );
    const line = fc.array(step, { minLength: 1, maxLength: 5 }).map((steps) => steps.map((s) => s.join(" ")).join(";"));
    const start = repository({ a: "1", b: "2", "d/a": "3" });
    await fc.assert(
      fc.asyncProperty(fc.array(line, { minLength: 2, maxLength: 5 }), async ([own, ...commands]) => {
        const root = project();
        fs.cpSync(start, root, { recursive: true });
        const ceiling = `export GIT_CEILING_DIRECTORIES='${path.dirname(root)}'`;
        sh(root, `${ceiling}; ${own}; true`);
        const { result } = track(root);
        const [trees, results] = [[tree(root)], [] as object[]];
        for (const command of commands) {
          results.push((await result(`${ceiling}; ${command}; true`)).changes);
          trees.push(tree(root));
        }
        for (const [index, changes] of [...results.entries()].reverse()) {
          put(changes, "before");
          assert.deepEqual(tree(root), trees[index]);
        }
        for (const changes of results) put(changes, "after");
        assert.deepEqual(tree(root), trees.at(-1));
      }),
      { seed: 12, numRuns: 25 },
    );
  });
});
