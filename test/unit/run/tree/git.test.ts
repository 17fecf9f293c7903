import assert from "node:assert/strict";
import path from "node:path";
import { COMMIT_ALL, describeOnLinux, project, snapshot } from "./support";

const FILES = { a: "a", b: "b", "sub/a": "a", "sub/b": "b" };
const PLACES = {
  "a repository": ({ real }) => void real(COMMIT_ALL),
  "a linked worktree": ({ real, base }) => {
    real(`${COMMIT_ALL}; git worktree add -q ${base}/linked`);
    return { roots: [`${base}/linked`] };
  },
  "a subfolder of a repository": ({ real, top }) => {
    real(`${COMMIT_ALL}; echo dirty > b`);
    return { roots: [path.join(top, "sub")] };
  },
};

describeOnLinux("sandbox: git", () => {
  for (const [place, arrange] of Object.entries(PLACES)) {
    it(`reads, stashes and restores in ${place}, and keeps a commit from the user's repository`, async () => {
      const p = project(FILES, arrange);
      const before = snapshot(p.top);
      p.edit("a", "edit");
      const stashed = await p.ok("git diff --relative --name-only; git stash -q; cat a; git stash pop -q; cat a");
      assert.deepEqual(
        [stashed.output, stashed.changes, stashed.git, stashed.leftOut],
        ["a\naedit", [], undefined, []],
      );

      await p.ok("git stash -q");
      assert.equal(await p.says("cat a; git stash pop -q; cat a"), "aedit");

      const committed = await p.ok("echo more > b; git commit -qm second b");
      assert.deepEqual([Object.keys(committed.changed), committed.git.length], [["b"], 1]);
      assert.equal(await p.says("git log --format=%s; git stash list"), "second\nfirst");

      assert.deepEqual((await p.ok("git checkout -q a")).changed, { a: ["edit", "a"] });
      assert.deepEqual(snapshot(p.top), before);
    });
  }

  it("names a change beside a root that is a subfolder, and gives way to the user there", async () => {
    const p = project({ ...FILES, ".gitignore": "*.o" }, PLACES["a subfolder of a repository"]);
    const { changes, left } = await p.ok("echo x > ../a; touch y.o");
    assert.deepEqual([changes, left], [[], [{ name: "../a", reason: "outside", kept: true }]]);
    p.real("echo user > a");
    assert.equal(await p.says("cat ../a y.o"), "user");
  });

  it("reviews a project that a repository around it ignores", async () => {
    const p = project({}, ({ real }) => void real("cd ~; git init -q; echo '*' > .gitignore"));
    assert.deepEqual(Object.keys((await p.ok("touch a")).changed), ["a"]);
  });
});
