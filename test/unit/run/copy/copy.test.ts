import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { COPY_LIMITS } from "../../../../src/run/tree/copy/size";
import { TreeRunner } from "../../../../src/run/tree/runner";
import { NO_WALL } from "../../../../src/run/wall/none";
import { asIfLarge, comeToRest } from "../../../support/large";
import { COPY, needing } from "../../../support/pairings";
import { afterTest, writeFiles } from "../../../support/scratch";
import { COMMIT_ALL, describeOnLinux, drive, project, snapshot } from "../tree/support";

const copy = () => COPY ?? NO_WALL;
const copied = (files, more = {}) => project(files, () => ({ copy, ...more }));
const DEPENDENCIES = { "node_modules/a/deep/i.js": "a", "node_modules/b/i.js": "b" };
const LISTING =
  "find . -name .git -prune -o -printf '%p %y %m\\n' | sort; find . -type f ! -path '*/.git/*' | sort | xargs cat";

describeOnLinux("a copied tree", () => {
  it("has the project as it stands, and writes nothing through to it", async () => {
    const p = copied({ ...DEPENDENCIES, ".gitignore": ".env\n", ".env": "A=1", a: "a" });
    p.real(`${COMMIT_ALL}; echo more >> a; echo new > b; ln -s a link; chmod +x b`);
    const before = snapshot(p.top);
    assert.equal(
      (await p.ok(`${LISTING}; git status -s`)).output,
      p.real(`${LISTING}; GIT_OPTIONAL_LOCKS=0 git status -s`),
    );
    await p.ok("for f in a .env node_modules/b/i.js; do echo + >> $f; done; git commit -qam second");
    assert.deepEqual(snapshot(p.top), before);
  });

  it("has large folders as they stand too, but no repository or hidden file in them", async () => {
    const names = ["a b", "nested", "secret"].flatMap((folder) =>
      Array.from({ length: 100 }, (_, n) => `${folder}/${n}`),
    );
    const p = project(Object.fromEntries(names.map((name) => [name, name])), ({ top }) => ({
      copy,
      hidden: [`${top}/secret/0`],
    }));
    p.real(`cd 'a b'; chmod 751 1; ln 2 hard; ln -s "$PWD/3" link; mkdir -m 700 empty; cd ../nested; ${COMMIT_ALL}`);
    await new Promise((resolve) => setTimeout(resolve, 60));
    const listing = "find 'a b' nested -name .git -prune -o -printf '%p %y %m\\n' | sort; stat -c %Y 'a b/1'";
    assert.equal((await p.ok(listing)).output, p.real(listing));
    const { output, changed } = await p.ok("cd 'a b'; echo + >> 3; cat link ../secret/0 2>&-; echo + >> hard");
    assert.deepEqual([output, Object.keys(changed)], ["a b/3+\n", ["a b/3", "a b/hard"]]);
  });

  it("looks at each large folder only once it has arrived whole", async () => {
    const p = copied({});
    const names = Array.from({ length: 1600 }, (_, n) => `d${n % 8}/${n}`);
    writeFiles(p.root, Object.fromEntries(names.map((name) => [name, `${p.root}/${name}\n`])));
    const { output, changes } = await p.ok('cat d*/* | grep -c "^$PWD/d"');
    assert.deepEqual([output, changes], ["1600\n", []]);
  });

  it("serves the next chat, with nothing left of the last and without copying again", async () => {
    const p = copied({ ...DEPENDENCIES, a: "a", "d/b": "b" });
    await new Promise((resolve) => setTimeout(resolve, 60));
    const born = await p.says("stat -c '%i %w' node_modules/a/deep/i.js");
    await p.ok("cp -p node_modules/b/i.js t; printf X > node_modules/b/i.js; touch -r t node_modules/b/i.js; mv d e");
    p.layer.clear();
    await p.sandbox.dispose();
    fs.writeFileSync(p.at("a"), "A");
    const runner = new TreeRunner(p.options);
    afterTest(() => runner.dispose());
    assert.equal((await p.ok(LISTING, { runner })).output, p.real(LISTING));
    assert.equal(await p.says("stat -c '%i %w' node_modules/a/deep/i.js", { runner }), born);
  });

  it("follows the user's installs, and before a message their patches too", async () => {
    const many = Object.fromEntries(Array.from({ length: 120 }, (_, n) => [`node_modules/a/${n % 3}/${n}`, ""]));
    const p = copied({ ...DEPENDENCIES, ...many, "node_modules/z/z/z/z": "old" });
    await p.ok("true");
    writeFiles(p.root, { "node_modules/c/i.js": "c", ".venv/pyvenv.cfg": "v" });
    assert.equal(await p.says("cat node_modules/c/i.js .venv/pyvenv.cfg"), "cv");
    writeFiles(p.root, { "node_modules/z/z/z/z": "new" });
    await p.sandbox.lookDeeper();
    assert.equal(await p.says("cat node_modules/z/z/z/z"), "new");
  });

  it("finds each write in a large one, though it looks only at what was written lately", async () => {
    asIfLarge();
    const p = copied({
      ...DEPENDENCIES,
      "a/x/f": "a",
      "b/x/f": "b",
      "d/mine": "1",
      "d/users": "1",
      "e/x/f": "e",
      "g/x/f": "g",
    });
    await comeToRest(() => p.ok("true"));
    await p.ok("printf rejected > g/x/f");
    await comeToRest(() => p.ok("true"));
    p.layer.clear();
    assert.equal(await p.says("cat g/x/f"), "g");
    await comeToRest(() => p.ok("true"));
    const swap = (one, other) => `mv ${one} t; mv ${other} ${one}; mv t ${other}`;
    p.real(`printf 2 > d/users; ${swap("a", "b")}`);
    const { output, changed } = await p.ok(
      `cat d/users a/x/f; printf 2 > d/mine; touch -r .. d/mine; ${swap("e", "g")}`,
    );
    assert.deepEqual([output, changed], ["2b", { "d/mine": ["1", "2"], "e/x/f": ["e", "g"], "g/x/f": ["g", "e"] }]);
  });

  needing("an overlay").it("lies in a home on overlayfs, as in a dev container", async () => {
    const p = project({ a: "a" });
    const layers = `cd ${p.base}; mkdir l u w m; mount -t overlay overlay -o userxattr,lowerdir=l,upperdir=u,workdir=w m; cd "$OLDPWD"`;
    const options = { ...p.options, stateFolder: `${p.base}/m/state` };
    const { results } = await drive({ options, chooses: true, scripts: ["cat a; mv a b"] }, layers).report();
    assert.deepEqual(results, [{ output: "a", changed: [p.at("a"), p.at("b")] }]);
  });

  it("is refused past its size, before anything is copied", async () => {
    const p = copied({ a: "a", data: "" });
    fs.truncateSync(p.at("data"), COPY_LIMITS.bytes);
    await assert.rejects(p.run("true"), ({ problem }) => problem.kind === "size");
    const [tree] = fs.readdirSync(p.options.stateFolder);
    assert.deepEqual(fs.readdirSync(path.join(p.options.stateFolder, tree, "files")), []);
    p.real("mv data ..");
    await p.ok("true");
    p.real("mkdir new; mv ../data new; echo a > new/a");
    for (const _ of [1, 2]) await assert.rejects(p.run("true"), ({ problem }) => problem.kind === "size");
  });

  it("is not waited for by a turn that has run nothing", async () => {
    const { sandbox: runner } = copied(DEPENDENCIES);
    const made = runner.prepare(new Map(), []).then(() => "the copy");
    assert.equal(await Promise.race([made, runner.catchUp().then(() => "the turn")]), "the turn");
    await made;
  });

  it("says how far it is, and does not keep Stop waiting", async () => {
    const [shares, stop] = [[], new AbortController()];
    const onProgress = (share) => (shares.push(share), stop.abort());
    const p = copied(Object.fromEntries(Array.from({ length: 512 }, (_, n) => [n, ""])), { onProgress });
    assert.equal((await p.run("touch ran", { signal: stop.signal })).ending.kind, "stopped");
    assert.equal(await p.says("ls | wc -l"), "512");
    assert.deepEqual(shares, [0.5, 1, undefined]);
  });
});
