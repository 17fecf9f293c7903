import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { sampleOf } from "../../../support/at-length";
import { needing } from "../../../support/pairings";
import fs from "node:fs";
import { scratchFolder } from "../../../support/scratch";
import { describeOnLinux, snapshot } from "../../run/tree/support";
import { sh, start } from "./sandbox-chat";

const IGNORE = "*.gz\n*.tgz\n*.db\nout/\n.cache/\n";
const FILES = { ".gitignore": IGNORE, "data.csv": "a,b\n1,2\n", "raw/one.txt": "one\n", "raw/two.txt": "two\n" };

function commit(h) {
  h.git("init", "-q");
  h.git("add", ".");
  h.git("commit", "-qm", "First");
}

describeOnLinux("a deletion and its other half", () => {
  const TAR = "tar --mtime=@0 --sort=name -czf";
  for (const commands of [
    ["gzip -n data.csv"],
    ["mkdir out && mv data.csv out/renamed"],
    ["mkdir .cache && mv data.csv .cache/"],
    ["mkdir -p node_modules/x && mv data.csv node_modules/x/"],
    ["mkdir out && cp data.csv out/log && : > data.csv"],
    [`${TAR} backup.tgz raw && rm -r raw`],
    ["gzip -nk data.csv", "rm data.csv"],
    [`${TAR} backup.tgz raw`, "rm -r raw"],
    ["rev data.csv > store.db", "true", "rm data.csv"],
    ["mv app server"],
  ]) {
    it(`leave the user's files as bash would, after ${commands.join(", then ")}`, async () => {
      const files = { ...FILES, "app/main.js": "start()", "app/dev.db": "rows" };
      const [h, copy] = [await start(files), scratchFolder(files)];
      const before = snapshot(h.root);
      await h.turn(...commands.map((command) => sh(command)));
      execFileSync("sh", ["-ec", commands.join("\n")], { cwd: copy });
      await h.send("/apply");
      assert.deepEqual([snapshot(h.root), h.state().shell.ignored], [snapshot(copy), []]);
      await h.send("/undo");
      assert.deepEqual(snapshot(h.root), before);
    });
  }

  for (const [command, holder] of sampleOf([
    ["gzip data.csv", "data.csv.gz"],
    ["rev data.csv > store.db; rm data.csv", "store.db"],
    ["mv data.csv raw/one.txt", "raw/one.txt"],
    ["cp data.csv copy.csv; : > data.csv", "copy.csv"],
  ])) {
    it(`are discarded together, and come back together, after ${command}`, async () => {
      const h = await start(FILES);
      await h.turn(sh(`${command}; echo x > other.txt; echo y > more.txt`));
      await h.send("/discard more.txt");
      const pending = h.pending().sort();
      await h.send(`/discard ${holder}`);
      assert.deepEqual([pending.length, h.pending(), h.notices()], [3, ["create other.txt"], ["other-half"]]);
      await h.send("/restore");
      assert.deepEqual(h.pending().sort(), pending);
    });
  }

  it("take a moved folder's dependencies along, and back", async () => {
    const packages = { "app/node_modules/a/i.js": "a", "app/sub/__pycache__/m.pyc": "b" };
    const files = { ...FILES, ...packages, "app/main.js": "start()", "app/sub/m.py": "m", "app/src/n.js": "n" };
    const [h, copy] = [await start(files), scratchFolder(files)];
    const before = snapshot(h.root);
    await h.turn(sh("mv app server"));
    execFileSync("mv", ["app", "server"], { cwd: copy });
    for (const [input, expected] of Object.entries({
      "/apply": snapshot(copy),
      "/undo": before,
      "/redo": snapshot(copy),
    })) {
      await h.send(input);
      assert.deepEqual([snapshot(h.root), fs.existsSync(`${h.root}/app`)], [expected, input === "/undo"], input);
    }
    assert.deepEqual(h.notices(), ["undone", "redone"]);
  });

  it("can be parted on purpose, and a discard warns where the deletion is applied", async () => {
    const h = await start(FILES);
    await h.turn(sh("gzip data.csv raw/one.txt"));
    for (const input of ["/apply data.csv", "/discard data.csv.gz"]) await h.send(input);
    assert.match(h.noticesOf("other-half"), /of data\.csv, whose removal is applied/);
    for (const input of ["/discard raw/one.txt.gz", "/restore raw/one.txt", "/revert data.csv"]) await h.send(input);
    assert.deepEqual([h.pending(), h.read("data.csv")], [["delete raw/one.txt"], FILES["data.csv"]]);
  });

  it("are named where only the archive is reverted", async () => {
    const h = await start(FILES);
    await h.turn(sh("gzip data.csv; echo x > other.txt"));
    for (const input of ["/apply", "/revert other.txt"]) await h.send(input);
    assert.equal(h.noticesOf("other-half"), "");
    await h.send("/revert data.csv.gz");
    assert.match(h.noticesOf("other-half"), /of data\.csv\. /);
  });

  it("come together where the deletion came first, or from the file tool", async () => {
    const h = await start(FILES);
    commit(h);
    await h.turn(sh("mv data.csv ${TMPDIR:-/tmp}"), sh("mkdir out; mv ${TMPDIR:-/tmp}/data.csv out/"));
    await h.turn(sh("gzip -k raw/one.txt"), { name: "delete_file", args: { path: "raw/one.txt" } });
    assert.deepEqual(h.pending().sort(), [
      "create out/data.csv",
      "create raw/one.txt.gz",
      "delete data.csv",
      "delete raw/one.txt",
    ]);
  });

  for (const [command, holder] of [
    ["mv data.csv /tmp/moved.csv", "/tmp/moved.csv"],
    ["tar czf /tmp/all.tgz raw && rm -r raw", "/tmp/all.tgz"],
    ["cp data.csv big.db; truncate -s 3G big.db; rm data.csv", "big.db"],
    ["cp data.csv big.bin; truncate -s 3G big.bin; rm data.csv", "big.bin"],
  ]) {
    // With no wall, what is in /tmp is really there.
    (holder.startsWith("/") ? needing("namespaces").it : it)(
      `are both left, and both told of, after ${command}`,
      async () => {
        const h = await start(FILES);
        const [result, seen] = await h.turn(sh(`${command}; touch new.txt`), sh("cat data.csv raw/one.txt"));
        assert.match(result, new RegExp(`all its changes were dropped: .* since ${holder} cannot be proposed`));
        assert.deepEqual([h.pending(), seen.split("[")[0]], [[], "a,b\n1,2\none\n"]);
        assert.ok(h.noticesOf("changes-dropped").includes(holder));
      },
    );
  }

  it("take no build along where git, or only the proposal, had the file", async () => {
    const h = await start(FILES);
    commit(h);
    await h.turn(sh("echo x > scratch.py"), sh("mkdir out; echo built > out/app; rm data.csv scratch.py"));
    assert.deepEqual(h.pending(), ["delete data.csv"]);
  });

  it("count a tracked file's uncommitted lines as what git cannot bring back", async () => {
    const h = await start(FILES);
    commit(h);
    h.write("data.csv", "typed\n");
    await h.turn(sh("rev data.csv > store.db; rm data.csv"));
    assert.deepEqual(h.pending().sort(), ["create store.db", "delete data.csv"]);
  });

  it("take no earlier build along, nor any cache", async () => {
    const h = await start(FILES);
    const build = "mkdir out .cache; for n in $(seq 30); do echo $n > out/$n.js; done";
    await h.turn(sh(build), sh("echo x > .cache/x; rm data.csv"));
    assert.deepEqual(h.pending(), ["delete data.csv"]);
  });
});
