import assert from "node:assert/strict";
import fs from "node:fs";
import { namesIn } from "../../../../src/run/files";
import { CHANGE_LIMITS } from "../../../../src/run/runner";
import { itAtLength } from "../../../support/at-length";
import { COPY, needing } from "../../../support/pairings";
import { writeFiles } from "../../../support/scratch";
import { COMMIT_ALL, describeOnLinux, node, project, tooLargeToCopy } from "./support";

/** Under a name that says nothing of what it does. */
const SCRIPT = { "go.js": "require('fs').renameSync(process.env.FROM, process.env.TO)" };
const rename = (FROM, TO) => [node('require("./go.js")'), { env: { FROM, TO } }];

describeOnLinux("tree: owned and borrowed folders", () => {
  it("renames a folder, with the ignored files and caches in it", async () => {
    const p = project({ ...SCRIPT, ".gitignore": "*.db", "d/a": "a", "d/dev.db": "1", "d/__pycache__/a.pyc": "2" });
    const { changed } = await p.ok(...rename("d", "e"));
    assert.deepEqual(changed, { "d/a": ["a", undefined], d: ["folder", undefined], "e/a": [undefined, "a"] });
    assert.equal(await p.says("cat e/dev.db e/__pycache__/a.pyc"), "12");
  });

  it("renames a folder that has been applied, or that the user has made since", async () => {
    const p = project(SCRIPT);
    await p.ok("mkdir made; touch made/a");
    writeFiles(p.root, { "made/a": "", "users/b": "" });
    p.layer.clear();
    await p.ok(...rename("made", "x"));
    await p.ok(...rename("users", "y"));
  });

  it("takes over a borrowed folder that a moving command names", async () => {
    const p = project({ "src/d/a": "a" });
    p.real(COMMIT_ALL);
    tooLargeToCopy(p.at("src"));
    assert.deepEqual(Object.keys((await p.ok("git mv src/d src/e")).changed), ["src/d/a", "src/d", "src/e/a"]);
  });

  needing("an overlay").it("takes over a borrowed folder that an error names, and says to try again", async () => {
    const p = project({ ...SCRIPT, "src/d/a": "a" });
    tooLargeToCopy(p.at("src"));
    const { code, notes, obstacle } = await p.run(...rename("src/d", "src/e"));
    assert.deepEqual([code, obstacle], [1, undefined]);
    assert.match(notes.join(), /run the command again/);
    await p.ok(...rename("src/d", "src/e"));
  });

  needing("an overlay").it("renames for a command whose writes are dropped, as in plan mode", async () => {
    const p = project({ ...SCRIPT, "src/d/a": "a", "node_modules/.vite/deps/a": "a" });
    p.real(COMMIT_ALL);
    const dropped = ([script, options]) => p.run(script, { ...options, writes: "drop" });
    assert.equal((await dropped(["git mv src/d src/e"])).code, 0);
    assert.equal((await dropped(rename("node_modules/.vite/deps", "node_modules/.vite/old"))).code, 0);
    assert.match((await dropped(rename("src/d", "src/e"))).notes.join(), /run the command again/);
    assert.equal((await dropped(rename("src/d", "src/e"))).code, 0);
    assert.equal(await p.says("ls src"), "d");
  });

  it("owns Vite's folder among borrowed dependencies", async () => {
    const p = project({ ...SCRIPT, "node_modules/.vite/deps/a": "a" });
    tooLargeToCopy(p.at("node_modules"));
    await p.ok(...rename("node_modules/.vite/deps", "node_modules/.vite/old"));
  });

  for (const size of ["small", "large"]) {
    it(`follows what the user saves, adds, moves and removes in a ${size} project, and in the home`, async () => {
      const p = project({ "d/a": "old", "d/gone": "", "d/sub/b": "b", "d/turns": "" });
      writeFiles(p.home, { ".local/bin/tool": "old" });
      if (size === "large") tooLargeToCopy(p.at("d"));
      const look = `find . ! -name large -printf '%p %y\\n' | sort; cat d/a d/new ${COPY ? "" : "~/.local/bin/tool ~/.local/bin/new"} 2>&1; true`;
      await p.ok(look);
      p.real("echo new > t; mv t d/a; echo new > d/new; rm d/gone d/turns; mkdir d/turns; mv d/sub moved");
      p.real("cd ~/.local/bin; echo new > t; mv t tool; echo new > new");
      const { output, changes } = await p.ok(look);
      assert.deepEqual([output, changes], [p.real(look), []]);
    });
  }

  needing("an overlay").it(
    "borrows what the user installs in an owned folder, whose deleted files stay deleted",
    async () => {
      const p = project({ ...SCRIPT, "app/gone": "", "app/src/a": "" });
      await p.ok("rm app/gone");
      tooLargeToCopy(p.at("app/node_modules"));
      const { output, changes } = await p.ok("ls app app/node_modules");
      assert.deepEqual([output, changes], ["app:\nnode_modules\nsrc\n\napp/node_modules:\nlarge\n", []]);
      assert.ok(Number.parseInt(p.real(`du -sm --apparent-size '${p.options.stateFolder}'/*/files`)) < 10);
      await p.ok(...rename("app/src", "app/lib"));
    },
  );

  itAtLength("takes back the deletion of more borrowed files than can be proposed", async () => {
    const p = project(
      Object.fromEntries(Array.from({ length: CHANGE_LIMITS.files + 1 }, (_, n) => [`src/d/${n}`, ""])),
    );
    tooLargeToCopy(p.at("src"));
    assert.deepEqual((await p.ok("rm -r src/d")).left, [{ name: "", reason: "many", kept: false }]);
    const { output, changes } = await p.ok("ls src/d | wc -l");
    assert.deepEqual([output, changes], [`${CHANGE_LIMITS.files + 1}\n`, []]);
  });

  it("works on a project that is the home, and so holds the tree", async () => {
    const p = project({}, ({ home }) => ({ roots: [home] }));
    writeFiles(p.home, { ".ssh/id": "secret", a: "old" });
    assert.deepEqual((await p.ok("cat a .ssh/* .reasonix/* > b 2>&-; true")).changed, { b: [undefined, "old"] });
    p.real("echo new > t; mv t a", p.home);
    assert.equal(await p.says("cat a"), "new");
    assert.deepEqual(
      fs
        .readdirSync(p.options.stateFolder)
        .flatMap((tree) => namesIn(`${p.options.stateFolder}/${tree}/files${p.home}/.reasonix/pair`)),
      [],
    );
  });

  it("tells pnpm the store that the project was installed from", async () => {
    const p = project({
      "node_modules/.modules.yaml": '{\n  "packageManager": "pnpm@12.1.0",\n  "storeDir": "/a/store/v11"\n}',
    });
    assert.equal(await p.says("echo $pnpm_config_store_dir"), "/a/store");
  });

  it("keeps the times of the user's files", async () => {
    const p = project({ "d/a": "" });
    fs.utimesSync(p.at("d/a"), 1000, 1000);
    assert.equal(await p.says("stat -c %Y d/a"), "1000");
  });
});
