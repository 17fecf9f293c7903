import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { needing } from "../../../support/pairings";
import { writeFiles } from "../../../support/scratch";
import { COMMIT_ALL, describeOnLinux, itWith, project, snapshot, treesOf } from "./support";

const MAKE = {
  Makefile: "out/app: app.src\n\t@mkdir -p out; cp app.src $@; echo built\n",
  "app.src": "disk",
  ".gitignore": "out/",
};
const BUILD = "make -s; cat out/app";

describeOnLinux("sandbox: output that lasts", () => {
  needing("an overlay").it(
    "keeps ignored output, the temp folder and the home from command to command, and nowhere else",
    async () => {
      const p = project({ ".gitignore": "out/", "out/real": "", "out/deleted": "" });
      writeFiles(p.home, { ".cache/pip/real": "", "bin/tool": "#!/bin/sh\necho $1 >> ~/.cache/pip/log" });
      fs.chmodSync(path.join(p.home, "bin/tool"), 0o755);
      const before = snapshot(p.base);
      p.env.PATH = `${p.home}/bin:${p.env.PATH}`;
      const first = await p.ok(`tool 1; touch out/new; rm out/deleted; echo t > ${p.base}-t`);
      assert.deepEqual([first.changes, first.leftOut], [[], []]);
      await p.ok("tool 2; mkdir -p ~/go/mod/x; touch ~/go/mod/x/f; chmod -R a-w ~/go/mod");
      assert.equal(await p.says(`ls out; cat ${p.base}-t ~/.cache/pip/log ~/go/mod/x/f`), "new\nreal\nt\n1\n2");
      await p.ok("rm -r out; mkdir out; touch out/only");
      assert.equal(await p.says("ls out"), "only");
      await p.ok("rm -r out; mkdir out; touch out/real out/deleted");
      await p.sandbox.dispose();
      assert.deepEqual(treesOf(p), []);
      fs.rmSync(path.join(p.home, ".reasonix"), { recursive: true });
      assert.deepEqual(snapshot(p.base), before);
    },
  );

  needing("an overlay").it("drops a cache that the user has written over without a word", async () => {
    const p = project();
    writeFiles(p.home, { ".npm/_cacache/old.log": "" });
    await p.ok("echo sandbox > ~/.npm/_cacache/old.log");
    writeFiles(p.home, { ".npm/_cacache/old.log": "real" });
    const { output, notes } = await p.ok("cat ~/.npm/_cacache/old.log");
    assert.deepEqual([output, notes], ["real", []]);
  });

  needing("an overlay").it("says that a write to the user's files in the home is not real", async () => {
    const p = project();
    const { leftOut } = await p.ok("git config --global user.name Other");
    assert.deepEqual(leftOut, [{ file: path.join(p.home, ".gitconfig"), reason: "outside", kept: true }]);
  });

  itWith(["make"], "builds once for an edit, and again when it is rejected", async () => {
    const p = project(MAKE);
    p.edit("app.src", "edit");
    assert.equal(await p.says(BUILD), "built\nedit");
    assert.equal(await p.says(BUILD), "edit");
    p.layer.clear();
    assert.equal(await p.says(BUILD), "built\ndisk");
    assert.equal(await p.says(BUILD), "disk");
  });

  itWith(["make"], "rebuilds in the temp folder too, when a command's own edit is rejected", async () => {
    const p = project({ Makefile: "$(OUT): app.src\n\t@cp app.src $@\n", "app.src": "disk" });
    const build = `make -s OUT=${p.base}-app; cat ${p.base}-app`;
    assert.equal(await p.says(`printf edit > app.src; ${build}`), "edit");
    p.layer.clear();
    assert.equal(await p.says(build), "disk");
    fs.writeFileSync(p.at("app.src"), "the user's");
    assert.equal(await p.says("cat app.src"), "the user's");
  });

  itWith(["make"], "rebuilds after a command that built from other bytes and put the files back", async () => {
    const p = project(MAKE);
    p.real(COMMIT_ALL);
    assert.equal(await p.says(`printf trial > app.src; ${BUILD}; git checkout -q app.src`), "built\ntrial");
    assert.equal(await p.says(BUILD), "built\ndisk");
    p.edit("app.src", "edit");
    assert.equal(await p.says(`git stash -q; ${BUILD}; git stash pop -q`), "built\ndisk");
    assert.equal(await p.says(BUILD), "built\nedit");
  });

  it("lets a build replace an ignored file whose edit was rejected", async () => {
    const p = project({ ".gitignore": "out", out: "disk" });
    p.edit("out", "edit");
    await p.ok("true");
    p.layer.clear();
    assert.deepEqual((await p.ok("echo built > out")).changes, []);
    assert.equal(await p.says("cat out"), "built");
  });

  it("keeps output when the edit is applied, and leaves no trace of a rejected folder", async () => {
    const p = project({ ".gitignore": "*.o" });
    p.edit("applied/a.c", "a");
    await p.ok("touch applied/a.o");
    p.edit("rejected/b.c", "b");
    await p.ok("mkdir rejected/__pycache__; touch rejected/__pycache__/b.pyc");
    writeFiles(p.root, { "applied/a.c": "a" });
    p.layer.clear();
    assert.equal(await p.says("find * | sort"), "applied\napplied/a.c\napplied/a.o");
  });

  it("proposes output that is no longer ignored", async () => {
    const p = project({ ".gitignore": "gen/\n" });
    await p.ok("mkdir gen; touch gen/a");
    p.edit(".gitignore", "gen/\nmore/\n");
    await p.ok("test -e gen/a");
    p.edit(".gitignore", "more/\n");
    assert.deepEqual((await p.ok("true")).changed, { "gen/a": [undefined, ""] });
  });

  itWith(["make"], "does not take the user's own build for one of the pending edit", async () => {
    const p = project(MAKE);
    p.edit("app.src", "edit");
    await p.ok("true");
    p.real("make");
    assert.equal(await p.says(BUILD), "built\nedit");
    p.real("make -B");
    assert.equal(await p.says(BUILD), "built\nedit");
  });

  it("gives way to what the user installs or builds later, in the project and in the home", async () => {
    const p = project({ ".gitignore": "dist/", "dist/deep/a": "old" });
    const install = (who) =>
      `for d in node_modules/x ~/.local/lib/x dist/deep; do mkdir -p $d; echo ${who} > $d/a; done`;
    await p.ok(`${install("sandbox")}; touch node_modules/only-here`);
    p.real(install("user"));
    assert.equal(
      await p.says("cat node_modules/x/a ~/.local/lib/x/a dist/deep/a; ls node_modules"),
      "user\nuser\nuser\nx",
    );
    assert.deepEqual(await p.sandbox.ignoredFiles(), []);
  });

  it("drops installed packages with a rejected package list, and with no other edit", async () => {
    const p = project({ "node_modules/real/i.js": "", "a.js": "" });
    p.edit("a.js", "edit");
    p.edit("package.json", "{}");
    await p.ok("mkdir node_modules/left-pad");
    p.layer.delete(p.at("a.js"));
    assert.equal(await p.says("ls node_modules"), "left-pad\nreal");
    p.layer.clear();
    const { output, notes } = await p.ok("ls node_modules");
    assert.equal(output, "real\n");
    assert.match(notes.join(), /dropped first.*: node_modules$/);
  });

  it("names ignored files by what was written, moved or removed, but no dependencies or caches", async () => {
    const p = project({
      ".gitignore": "*.db\nout/",
      "app/a": "",
      "app/dev.db": "data",
      "same.db": "same",
      "old.db": "1",
    });
    const listed = (files) => files.map(({ file, operation }) => `${operation} ${path.relative(p.root, file)}`);
    const { ignored } = await p.ok(
      "mv app server; echo 2 >> old.db; printf same > same.db; mkdir -p out/.cache node_modules; touch out/a out/.cache/b node_modules/c",
    );
    const all = ["delete app/dev.db", "edit old.db", "create out/a", "create server/dev.db"];
    assert.deepEqual(listed(ignored), all);
    assert.deepEqual(listed((await p.ok("echo >> out/a")).ignored), ["create out/a"]);
    assert.deepEqual(listed(await p.sandbox.ignoredFiles()), all);
    assert.equal(String((await p.sandbox.read(p.at("server/dev.db")))?.bytes), "data");
  });
});
